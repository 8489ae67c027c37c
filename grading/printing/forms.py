"""Forms for printing, exporting and practice sheets."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.db.models import QuerySet

from bayes_engine import LEVELS
from bayes_engine.problem_sets import (
    MAX_COVER_LINE_LENGTH,
    MAX_FORMULA_SHEET_LENGTH,
    MAX_SPARE_PAGES,
    PaperOptions,
    format_cover_duration,
)
from courses.models import Membership
from courses.selectors import get_visible_sections, get_visible_students
from exports.pdf.papers import MAX_PAPERS
from grading.models import Assignment
from grading.problem_sets.forms import INSTRUCTIONS_HELP, validate_instructions
from practice.forms import TopicField

PAPER_SIZES = {"a4": "A4", "letter": "US Letter"}


class PrintForm(forms.Form):
    """The options of a print run.

    Online work has no `what` or `is_plain` field: it is one paper per student, and is never scanned.
    """

    what = forms.ChoiceField(label="What to print", widget=forms.RadioSelect, initial="worksheet")
    versions = forms.IntegerField(
        label="Number of versions", min_value=1, max_value=MAX_PAPERS, initial=4, required=False
    )
    size = forms.ChoiceField(label="Paper", choices=PAPER_SIZES)
    working_space = forms.ChoiceField(
        choices={"none": "None", "small": "A little", "medium": "Some", "large": "A lot"}
    )
    name_box = forms.BooleanField(label="A box for the student's name", required=False)
    large_print = forms.BooleanField(required=False)
    is_plain = forms.BooleanField(
        label="Plain answer boxes, for papers that will not be scanned",
        required=False,
        help_text="Otherwise each page has a QR code, and students write one character in each cell.",
    )
    spare_pages = forms.IntegerField(
        label="Blank pages for extra working", min_value=0, max_value=MAX_SPARE_PAGES, required=False
    )
    cover = forms.BooleanField(
        label="A cover page, with a table of points",
        required=False,
        help_text="Without one, the course, date and duration are printed under the title.",
    )
    course = forms.CharField(label="Course (optional)", max_length=MAX_COVER_LINE_LENGTH, required=False)
    date = forms.CharField(label="Date (optional)", max_length=MAX_COVER_LINE_LENGTH, required=False)
    duration = forms.CharField(label="Duration (optional)", max_length=MAX_COVER_LINE_LENGTH, required=False)
    formula_sheet = forms.CharField(
        label="Formula sheet (optional)",
        max_length=MAX_FORMULA_SHEET_LENGTH,
        required=False,
        validators=[validate_instructions],
        widget=forms.Textarea({"rows": 4}),
        help_text=f"It follows the last problem. {INSTRUCTIONS_HELP}",
    )

    def __init__(
        self,
        membership: Membership | None,
        *args: Any,
        assignment: Assignment | None = None,
        paper_assignments: Sequence[Assignment] = (),
        **kwargs: Any,
    ) -> None:
        """`assignment` is None when a set is printed. `paper_assignments` were published from that set."""
        super().__init__(*args, **kwargs)
        self.membership = membership
        self.initial["is_plain"] = not self.initial.get("scannable", True)
        choices = {"worksheet": "One worksheet, the same for everyone", "versions": "Several versions"}
        if membership:
            choices["students"] = "One paper for each student, with their name on it"
            self.fields["section"] = forms.ModelChoiceField(
                get_visible_sections(membership),
                label="Students",
                required=False,
                empty_label="All your students",
            )
            self.fields["student"] = forms.ModelChoiceField(
                get_visible_students(membership), label="Or only one student", required=False, empty_label="–"
            )
        if assignment:
            choices = {"students": choices["students"], "versions": "Versions without names, or spare papers"}
            self.fields["what"].initial, self.fields["what"].required = "students", False
        self.fields["what"].choices = choices  # type: ignore[attr-defined]
        if assignment and not assignment.is_paper:
            del self.fields["what"], self.fields["versions"], self.fields["is_plain"]
        if paper_assignments:
            titles = " or ".join(f"“{paper_assignment}”" for paper_assignment in paper_assignments)
            self.fields["is_separate"] = forms.BooleanField(
                label=f"These papers are not for {titles}",
                required=False,
                help_text="If this is not selected, that assignment uses these papers. "
                "If it already has papers, you are asked to choose.",
            )

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("what") == "versions" and data.get("versions", 1) is None:
            self.add_error("versions", "Enter the number of versions.")
        if not self.errors and (students := self.students) is not None:
            if not (count := students.count()):
                self.add_error("section", "There are no students to print for.")
            elif count > MAX_PAPERS:
                self.add_error(
                    "section", f"A run prints at most {MAX_PAPERS:,} papers. Print a section at a time."
                )
        return data

    def clean_duration(self) -> str:
        """Read a bare number as minutes, as a set file does."""
        text = self.cleaned_data["duration"]
        return str(format_cover_duration(int(text))) if text.isdecimal() and len(text) < 5 else text

    @property
    def students(self) -> QuerySet[Membership] | None:
        """The students to print for, or None for unnamed papers."""
        data = self.cleaned_data
        if self.membership is None or (data.get("what") or "students") != "students":
            return None
        students = get_visible_students(self.membership).order_by("section__name", "name", "pk")
        if data["student"]:
            return students.filter(pk=data["student"].pk)
        return students.filter(section=data["section"]) if data["section"] else students

    @property
    def paper_count(self) -> int:
        """The number of unnamed papers, if `students` is None."""
        return self.cleaned_data["versions"] if self.cleaned_data.get("what") == "versions" else 1

    @property
    def options(self) -> PaperOptions:
        data = self.cleaned_data | {"scannable": not self.cleaned_data.get("is_plain")}
        return PaperOptions.model_validate(
            {name: data[name] for name in PaperOptions.model_fields if data[name] is not None}
        )


class ExportForm(forms.Form):
    """The options of an export to Moodle or Canvas."""

    platform = forms.ChoiceField(
        choices={"moodle": "Moodle (Moodle XML)", "canvas": "Canvas (QTI 1.2)"},
        widget=forms.RadioSelect,
        initial="moodle",
    )
    count = forms.IntegerField(
        label="Variants of each problem",
        min_value=1,
        max_value=200,
        initial=20,
        help_text="The platform gives each student one of them.",
    )


class PracticeSheetForm(forms.Form):
    """The options of a practice sheet. `topics` maps the keys of the available topics to their titles."""

    topic = TopicField()
    level = forms.TypedChoiceField(
        choices={"": "Any level", **{str(n): name for n, name in LEVELS.items()}}, coerce=int, required=False
    )
    count = forms.IntegerField(label="Problems", min_value=1, max_value=20, initial=6)
    size = forms.ChoiceField(label="Paper", choices=PAPER_SIZES)
    large_print = forms.BooleanField(required=False)

    def __init__(self, topics: Mapping[str, str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["topic"] = TopicField(choices=topics)


class SeededPracticeSheetForm(PracticeSheetForm):
    """The options of a practice sheet, with the seed that determines its problems and variants."""

    seed = forms.IntegerField(min_value=0, max_value=2**32)
    # The version code when the sheet was made. Links from 0.1.0 have none, so they cannot be verified.
    code = forms.CharField(required=False, max_length=7)
    # The comma-separated slugs, which keep a sheet the same when its topic grows. Else the seed chooses.
    problems = forms.CharField(required=False, max_length=2000)
