"""Forms that record which print runs were handed out, and which version each student took."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from courses.models import Membership, User
from grading.issuing.printed_papers import prepare_default_papers
from grading.models import Assignment, PrintedPaper, PrintRun
from grading.printing.adoption.selectors import describe_runs, get_selectable_runs

MAX_CODE_LENGTH = 20


@dataclass(frozen=True)
class RunOption:
    """One checkbox of a `PrintRunsForm`."""

    run: PrintRun
    description: str
    is_checked: bool
    # It was printed from the assignment or its set, or the assignment has used it.
    is_related: bool


class PrintRunsForm(forms.Form):
    """Selects the print runs of paper work. It is invalid if they changed after the page was loaded."""

    runs = forms.MultipleChoiceField(
        required=False,
        error_messages={
            "invalid_choice": "Another assignment now uses one of the print runs that you chose."
        },
    )
    # The runs that the page listed, and those of them that the assignment was using.
    listed = forms.CharField(required=False)
    adopted = forms.CharField(required=False)

    def __init__(self, assignment: Assignment, user: User | None, data: QueryDict | None) -> None:
        super().__init__(data)
        related, other_runs = get_selectable_runs(assignment, user)
        self._runs_by_id = {run.pk.hex: run for run in (*related, *other_runs)}
        self.fields["runs"].choices = [(pk, pk) for pk in self._runs_by_id]  # type: ignore[attr-defined]
        adopted_ids = sorted(pk for pk, run in self._runs_by_id.items() if run.assignment_id)
        self.adopted_value, self.listed_value = " ".join(adopted_ids), " ".join(self._runs_by_id)
        is_current = data is not None and data.get("adopted", "") == self.adopted_value
        checked_ids = data.getlist("runs") if data is not None and is_current else adopted_ids
        descriptions = describe_runs(list(self._runs_by_id.values()))
        self.options = [
            RunOption(run, descriptions[run], pk in checked_ids, run in related)
            for pk, run in self._runs_by_id.items()
        ]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        is_saved = " ".join(sorted(data.get("runs", ()))) == self.adopted_value
        if data.get("adopted") != self.adopted_value and not is_saved:
            raise forms.ValidationError(
                "The print runs of this assignment were changed after you opened the page. "
                "The page now shows the current ones. Choose again."
            )
        return data

    def get_chosen_runs(self) -> list[PrintRun]:
        """Return the checked runs, without duplicates."""
        return [self._runs_by_id[pk] for pk in dict.fromkeys(self.cleaned_data["runs"])]

    def get_declined_runs(self) -> list[PrintRun]:
        """Return the related runs that the page listed and that were left unchecked."""
        declined_ids = set(self.cleaned_data["listed"].split()) - set(self.cleaned_data["runs"])
        return [
            option.run for option in self.options if option.is_related and option.run.pk.hex in declined_ids
        ]


def normalize_code(text: str) -> str:
    """Return `k7q f2m` as `K7Q-F2M`."""
    characters = re.sub(r"[\W_]", "", text).upper()
    return f"{characters[:3]}-{characters[3:]}" if characters else ""


@dataclass
class VersionRow:
    """One student's row of a `VersionTable`. `text` is the value of its input."""

    student: Membership
    stored_code: str
    # The codes of the papers that carry the student's name.
    named_codes: Sequence[str]
    text: str
    error: str = ""


class VersionTable:
    """A version code input for each of `students`. `changed_papers` has the valid changes in `data`."""

    def __init__(
        self, assignment: Assignment, students: Sequence[Membership], data: QueryDict | None
    ) -> None:
        self.assignment = assignment
        self.changed_papers: dict[int, PrintedPaper | None] = {}
        self._papers = PrintedPaper.objects.filter(print_run__assignment=assignment).order_by("pk")
        named_codes = defaultdict(list)
        named_papers = self._papers.filter(membership__in=students)
        for membership_id, code in named_papers.values_list("membership", "code"):
            named_codes[membership_id].append(code)
        instances = assignment.assignment_instances.filter(membership__in=students)
        codes = dict(instances.values_list("membership", "paper__code"))
        unissued_ids = [student.pk for student in students if student.pk not in codes]
        codes |= {pk: paper.code for pk, paper in prepare_default_papers(assignment, unissued_ids).items()}
        self.rows = []
        for student in students:
            code = codes.get(student.pk) or ""
            row = VersionRow(student, code, list(dict.fromkeys(named_codes[student.pk])), code)
            if data is not None and f"code-{student.pk}" in data:
                self._read_row(row, data)
            self.rows.append(row)

    @property
    def has_errors(self) -> bool:
        return any(row.error for row in self.rows)

    def get_unnamed_codes(self) -> list[str]:
        """Return the codes of the assignment's papers that have no student's name."""
        return list(self._papers.filter(membership=None).values_list("code", flat=True))

    def _read_row(self, row: VersionRow, data: QueryDict) -> None:
        text = data.get(f"code-{row.student.pk}", "")[:MAX_CODE_LENGTH]
        code, shown_code = normalize_code(text), data.get(f"was-{row.student.pk}", "")
        if code in (shown_code, row.stored_code):
            return
        row.text = text
        paper = self._papers.filter(code=code, problems__number=1).last() if code else None
        if code and paper is None:
            row.error = self._describe_unknown_code(code)
        elif shown_code != row.stored_code:
            action = f"recorded {row.stored_code}" if row.stored_code else "cleared this code"
            row.error = f"Someone else has just {action}. Save again to overwrite it."
        else:
            self.changed_papers[row.student.pk] = paper

    def _describe_unknown_code(self, code: str) -> str:
        course_papers = PrintedPaper.objects.filter(code=code, print_run__course=self.assignment.course_id)
        if course_papers.exclude(print_run__assignment=self.assignment).exists():
            return f"Version {code} is from a print run that this assignment does not use."
        return f"No paper of this assignment has the version code {code}."
