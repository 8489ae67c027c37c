"""Forms that create and edit problem sets."""

from collections.abc import Mapping
from typing import Any, cast

from django import forms
from django.http import QueryDict

from bayes_engine import LEVELS, Problem, problem_sets
from bayes_engine.documents import DocumentError
from bayes_engine.problem_format.topics import list_topics
from bayes_engine.problem_sets import (
    MAX_FILE_BYTES,
    MAX_INSTRUCTIONS_LENGTH,
    MAX_POINTS,
    MAX_PROBLEMS,
    MAX_TITLE_LENGTH,
    ProblemSet,
    SetEntry,
    SetError,
    find_size_error,
    parse_set,
)
from grading.models import SavedSet
from grading.problem_sets.rules import ProblemCriteria
from grading.problem_sets.selectors import ListedProblem

INSTRUCTIONS_HELP = "Markdown, with maths between dollar signs. Write \\$ for a dollar sign."


def validate_instructions(markdown: str) -> None:
    """Raise `ValidationError` unless `markdown` is valid as the instructions of a set or an assignment."""
    try:
        problem_sets.validate_instructions(markdown)
    except DocumentError as error:
        raise forms.ValidationError(str(error)) from None


class ProblemPickerForm(forms.Form):
    """Selects any of `problems`, which are keyed by slug."""

    title = forms.CharField(max_length=MAX_TITLE_LENGTH, required=False)

    def __init__(self, problems: Mapping[str, Problem], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._problems = problems
        self.fields["problems"] = forms.MultipleChoiceField(
            choices=[(slug, slug) for slug in problems],
            error_messages={"required": "Select at least one problem."},
        )

    @property
    def groups(self) -> list[tuple[str, list[ListedProblem]]]:
        """The available problems, grouped under topic titles in teaching order."""
        problems = self._problems.values()
        return [
            (title, [ListedProblem(problem.slug, problem) for problem in problems if problem.topic == topic])
            for topic, title in list_topics(problems).items()
        ]


class ProblemCriteriaForm(forms.Form):
    """The criteria for generating a set from `problems`."""

    count = forms.IntegerField(label="How many problems", min_value=1, max_value=MAX_PROBLEMS, initial=10)
    topics = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Select none to allow every topic.",
    )
    levels = forms.TypedMultipleChoiceField(
        choices={level: f"{level}: {name}" for level, name in LEVELS.items()},
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    tools = forms.ChoiceField(
        label="Software",
        choices={
            "no-sampler": "Distribution functions or tables",
            "by-hand": "No software or tables",
            "any": "Any software, including samplers",
        },
    )
    on_paper = forms.BooleanField(label="Only problems that can be printed", required=False)
    paper_tasks = forms.BooleanField(label="Include tasks that are marked by hand", required=False)

    def __init__(self, problems: Mapping[str, Problem], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        cast("forms.ChoiceField", self.fields["topics"]).choices = list_topics(problems.values())

    @property
    def criteria(self) -> ProblemCriteria:
        return ProblemCriteria(**self.cleaned_data)


class SetUploadForm(forms.Form):
    """Parses an uploaded set file, which may name only `problems`."""

    file = forms.FileField(label="Set file", widget=forms.FileInput({"accept": ".toml"}))

    def __init__(self, problems: Mapping[str, Problem], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.problems = problems

    def clean_file(self) -> ProblemSet:
        upload = self.cleaned_data["file"]
        try:
            content = parse_set(upload.read(MAX_FILE_BYTES + 1), upload.name, self.problems)
        except SetError as error:
            raise forms.ValidationError(str(error)) from None
        if "\0" in content.title + content.instructions:
            raise forms.ValidationError(f"{upload.name}: the title or instructions contain a null character.")
        if cause := find_size_error(content.problems, self.problems):
            raise forms.ValidationError(f"{upload.name}: {cause}")
        return content.apply_default_points(self.problems)


class SetForm(forms.Form):
    """A set's title, instructions and points.

    Every button on the page submits all fields, so no input is lost.
    """

    revision = forms.IntegerField(widget=forms.HiddenInput)
    title = forms.CharField(max_length=MAX_TITLE_LENGTH)
    instructions = forms.CharField(
        label="Instructions (optional)",
        max_length=MAX_INSTRUCTIONS_LENGTH,
        required=False,
        validators=[validate_instructions],
        widget=forms.Textarea({"rows": 4}),
        help_text=INSTRUCTIONS_HELP,
    )

    def __init__(self, problem_set: SavedSet, data: QueryDict | None = None) -> None:
        initial = {
            "revision": problem_set.revision,
            "title": problem_set.title,
            "instructions": problem_set.instructions,
        }
        super().__init__(data, initial=initial)
        self.problem_set = problem_set
        for index, entry in enumerate(problem_set.entries):
            self.fields[f"points_{index}"] = forms.DecimalField(
                min_value=0,
                max_value=MAX_POINTS,
                decimal_places=2,
                initial=f"{entry.points.normalize():f}",
                widget=forms.NumberInput({"step": "any"}),
                label=f"Points for problem {index + 1}",
            )
            self.fields[f"working_{index}"] = forms.BooleanField(required=False, initial=entry.grade_working)
            if len(entry.pool) > 1:
                self.fields[f"pick_{index}"] = forms.IntegerField(
                    min_value=1,
                    max_value=len(entry.pool),
                    initial=entry.pick,
                    label=f"Pick from pool {index + 1}",
                )

    def get_entry_fields(self, index: int) -> dict[str, forms.BoundField]:
        """Return the fields "points" and "working" of the entry at `index`, and "pick" if it is a pool."""
        names = ("points", "working", "pick")
        return {name: self[f"{name}_{index}"] for name in names if f"{name}_{index}" in self.fields}

    @property
    def entries(self) -> list[SetEntry]:
        data = self.cleaned_data
        return [
            SetEntry(
                pool=entry.pool,
                pick=data.get(f"pick_{index}", 1),
                points=data[f"points_{index}"],
                grade_working=data[f"working_{index}"],
            )
            for index, entry in enumerate(self.problem_set.entries)
        ]
