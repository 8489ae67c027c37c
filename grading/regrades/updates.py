"""What a regrade stores for one student, and the credit that they retain if a decrease is not confirmed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from courses.models import Membership
from grading.models import ProblemInstance, RegradeChange, RegradedSubmission
from grading.rules.scoring import Attempt, ProblemScore, Score
from grading.scores.regraded_attempts import RegradedVerdict
from practice.models import IssuedVariant


@dataclass
class PartUpdate:
    """What a regrade stores for one problem instance, which is a whole problem or one part."""

    problem_instance: ProblemInstance
    score_before: ProblemScore
    # The remaining fields describe the state after the regrade.
    is_void: bool
    rekeyed_variant: IssuedVariant | None = None
    # By submission id, in the order of `score_before.attempts`.
    verdicts: dict[int, RegradedVerdict] = field(default_factory=dict)
    # A new `Remedy` value, or an empty string.
    remedy: str = ""
    # The student's points for this part decrease unless credit is retained.
    is_decrease: bool = False
    change: RegradeChange = field(default_factory=RegradeChange)

    @property
    def attempts(self) -> Sequence[Attempt]:
        if not self.rekeyed_variant:
            return self.score_before.attempts
        return [verdict.apply_to(attempt) for verdict, attempt in self._pair_verdicts()]

    @property
    def is_losing_answer(self) -> bool:
        """Whether an answer on paper was right, and neither is nor retains its credit now."""
        before = self.score_before
        return before.is_read_from_paper and before.solved and not self.attempts[-1].correct

    def _pair_verdicts(self) -> Iterator[tuple[RegradedVerdict, Attempt]]:
        return zip(self.verdicts.values(), self.score_before.attempts, strict=True)

    def retain_accepted_answers(self) -> None:
        """Preserve the full or partial credit that each attempt had before the regrade."""
        if self.verdicts:
            retained = [verdict.retain_credit(attempt) for verdict, attempt in self._pair_verdicts()]
            self.verdicts = dict(zip(self.verdicts, retained, strict=True))

    def retain_score(self) -> None:
        """Revert everything that could lower a grade. The key is still replaced."""
        self.retain_accepted_answers()
        # A remedy can lower a total by removing earned points, or by completing partly marked work.
        is_remedy_harmless = not self.is_decrease and self.change.state_before == self.change.state_after
        if not (self.remedy and is_remedy_harmless):
            self.is_void, self.remedy = self.score_before.assignment_problem.void, ""

    def build_regraded_submissions(self) -> list[RegradedSubmission]:
        """Return the unsaved rows for `verdicts`."""
        if not self.rekeyed_variant:
            return []
        return [
            RegradedSubmission(submission_id=pk, revision=self.rekeyed_variant.revision, **verdict._asdict())
            for pk, verdict in self.verdicts.items()
        ]


@dataclass
class StudentUpdate:
    """What a regrade stores for one student's problem."""

    student: Membership
    score_before: Score
    parts: list[PartUpdate]
    # False if the student's printed paper is not on record, so that the stored variants are not theirs.
    is_variant_known: bool = True

    def copy_with_retained_scores(self) -> Self:
        """Return the update that is stored if its decrease is not confirmed. It shares the `change` rows."""
        parts = [replace(part) for part in self.parts]
        for part in parts:
            part.retain_score()
        return replace(self, parts=parts)


# By student id.
type RegradePlan = dict[int, StudentUpdate]


def list_part_updates(plan: RegradePlan) -> list[PartUpdate]:
    """Return the part updates of every student in `plan`."""
    return [part for update in plan.values() for part in update.parts]
