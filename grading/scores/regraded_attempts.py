"""A submission's verdict after a regrade, and the credit that it retains from an earlier key."""

from typing import NamedTuple, Self

from bayes_engine import Verdict
from grading.rules.scoring import Attempt
from practice.models import Submission


class RegradedVerdict(NamedTuple):
    """The columns of a `RegradedSubmission` that scoring needs."""

    correct: bool
    mistake: str
    partial_credit: float
    is_follow_through: bool
    is_rounding_error: bool
    retains_credit: bool = False
    retained_partial_credit: float = 0
    retains_rounding_credit: bool = False

    @classmethod
    def from_verdict(cls, verdict: Verdict) -> Self:
        """Return `verdict` with no retained credit."""
        return cls(
            verdict.outcome == "right",
            verdict.mistake or "",
            verdict.partial_credit,
            verdict.is_follow_through,
            verdict.is_rounding_error,
        )

    def retain_credit(self, previous: Attempt | Submission) -> Self:
        """Return a copy that earns at least the credit of `previous`, the attempt under an earlier key."""
        if self.correct:
            return self
        has_lost_partial_credit = previous.partial_credit > self.partial_credit
        return self._replace(
            retains_credit=previous.correct,
            retained_partial_credit=previous.partial_credit if has_lost_partial_credit else 0,
            retains_rounding_credit=previous.is_rounding_error and not self.is_rounding_error,
        )

    def apply_to(self, attempt: Attempt) -> Attempt:
        """Return `attempt` with this verdict and its retained credit."""
        return attempt._replace(
            correct=self.correct or self.retains_credit,
            mistake=self.mistake,
            partial_credit=max(self.partial_credit, self.retained_partial_credit),
            is_follow_through=self.is_follow_through,
            is_rounding_error=self.is_rounding_error or self.retains_rounding_credit,
            is_credit_retained=self.retains_credit,
            is_partial_credit_retained=bool(self.retained_partial_credit or self.retains_rounding_credit),
        )
