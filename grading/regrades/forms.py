"""The form that proposes a regrade, void or restore of one problem or one of its parts."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from bayes_engine import Problem, bank
from grading.models import AssignmentProblem, Regrade
from grading.rules.formatting import format_part_name

Action = Regrade.Action


def list_corrected_versions(
    assignment_problem: AssignmentProblem, problems: Mapping[str, Problem]
) -> dict[str, Problem]:
    """Return, by slug, the `problems` that can replace the issued one, its own latest version first.

    A built-in problem is corrected in a copy, so custom problems with the same parameters qualify too.
    """
    issued_problem = assignment_problem.version.problem
    return {
        slug: problem
        for slug, problem in sorted(problems.items(), key=lambda pair: pair[0] != issued_problem.slug)
        if _can_replace_problem(issued_problem, slug, problem)
    }


def _can_replace_problem(issued: Problem, slug: str, candidate: Problem) -> bool:
    is_marked_alike = candidate.answer_type.is_manually_graded == issued.answer_type.is_manually_graded
    if slug == issued.slug:
        # With parts, `find_part_mismatch` reports a difference when the regrade is previewed.
        return is_marked_alike or candidate.has_parts or issued.has_parts
    return is_marked_alike and slug not in bank() and candidate.parameter_names == issued.parameter_names


def _format_part_choice(part: AssignmentProblem) -> str:
    return f"({part.part_letter}) {format_part_name(part.part)}{', void' if part.void else ''}"


class RegradeForm(forms.Form):
    """Choose the action and reason for one problem. It is bound only if `data` has its prefix."""

    part = forms.ChoiceField(
        label="Which part",
        required=False,
        help_text="A regrade also covers any other part that the correction changes.",
    )
    action = forms.ChoiceField(
        label="What to do",
        widget=forms.RadioSelect,
        error_messages={
            "invalid_choice": "This problem has changed since you opened the page. Choose again."
        },
    )
    reason = forms.CharField(max_length=500, help_text="Kept in the log, for staff only.")

    def __init__(
        self, parts: Sequence[AssignmentProblem], problems: Mapping[str, Problem], data: QueryDict
    ) -> None:
        assignment_problem = parts[0]
        prefix = f"item{assignment_problem.pk}"
        super().__init__(data if f"{prefix}-reason" in data else None, prefix=prefix)
        self.assignment_problem, self.parts = assignment_problem, parts
        self.versions = list_corrected_versions(assignment_problem, problems)
        latest = self.versions.get(assignment_problem.version.slug)
        self.is_edited = bool(
            latest and latest.content_signature != assignment_problem.version.problem.content_signature
        )
        choices = [
            (f"{Action.REKEY}:{slug}", self._format_choice_label(problem))
            for slug, problem in self.versions.items()
        ]
        if not self.is_void:
            choices.append((Action.VOID, "Void it: it counts neither for nor against anyone"))
        if self.void_parts:
            choices.append((Action.RESTORE, "Count it again"))
        self.fields["action"].choices = choices  # type: ignore[attr-defined]
        if len(parts) == 1:
            del self.fields["part"]
        else:
            self.fields["part"].choices = [  # type: ignore[attr-defined]
                ("", "The whole problem"),
                *((part.part, _format_part_choice(part)) for part in parts),
            ]

    @property
    def void_parts(self) -> list[AssignmentProblem]:
        return [part for part in self.parts if part.void]

    @property
    def is_void(self) -> bool:
        return all(part.void for part in self.parts)

    def clean(self) -> dict[str, Any]:
        part = self.get_part()
        if part and self.cleaned_data.get("action") == (Action.VOID if part.void else Action.RESTORE):
            state = "is already void" if part.void else "is not void"
            self.add_error("part", f"Part ({part.part_letter}) {state}.")
        return self.cleaned_data

    def get_part(self) -> AssignmentProblem | None:
        """Return the chosen part, or None for the whole problem."""
        name = self.cleaned_data.get("part")
        return next(part for part in self.parts if part.part == name) if name else None

    def get_action(self) -> tuple[str, Problem | None]:
        """Return the valid form's `Regrade.Action` value, and the corrected problem if it has one."""
        action, _, slug = self.cleaned_data["action"].partition(":")
        return action, self.versions[slug] if slug else None

    def _format_choice_label(self, problem: Problem) -> str:
        if problem.slug != self.assignment_problem.version.slug:
            return f"Regrade with your problem “{problem.title}” ({problem.slug})"
        return (
            "Regrade with the edited version" if self.is_edited else "Mark it again (it has not been edited)"
        )
