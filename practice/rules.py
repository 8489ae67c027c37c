"""Pure rules: the policy on attempts, help and solutions, and checks on problems and variants."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bayes_engine import Problem, Variant, bank
from practice.models import Submission

# Bounds the submissions of a variant whose policy sets no limit. It is far above real use.
MAX_ATTEMPTS = 100


@dataclass(frozen=True, slots=True)
class Policy:
    """What a student may do and see on one variant. The defaults allow no help, verdict or solution.

    With `solution="when_finished"` the solution appears after a correct answer or the last attempt.
    "on_request" also lets the student request it, which closes the variant. `is_finalized` closes the variant
    as a correct answer does, for a mark that a regrade has retained or waived. `hint_cost` and
    `walkthrough_cost` are button labels such as "costs 10%"; the caller applies the penalty.
    """

    max_attempts: int | None = None
    is_open: bool = True
    shows_verdicts: bool = False
    allows_hints: bool = False
    allows_walkthrough: bool = False
    solution: Literal["withheld", "when_finished", "on_request"] = "withheld"
    hint_cost: str = ""
    walkthrough_cost: str = ""
    # The percentage of the credit for an answer that is wrong only through working at three figures.
    rounding_credit: int = 0
    is_finalized: bool = False
    # The index of the submission whose credit a regrade has retained.
    retained_attempt_index: int | None = None


PRACTICE_POLICY = Policy(
    shows_verdicts=True, allows_hints=True, allows_walkthrough=True, solution="on_request"
)


def validate_rendering(variant: Variant) -> Variant:
    """Return `variant`, or raise ProblemError if any of its texts fails to render.

    A course's own problem can fail for rare parameters that the publication checks did not draw.
    """
    if variant.problem.slug not in bank():
        variant.render_all()
    return variant


def count_remaining_attempts(submissions: Sequence[Submission], policy: Policy) -> int:
    """Return the number of attempts that `policy` allows after `submissions`."""
    return max(min(policy.max_attempts or MAX_ATTEMPTS, MAX_ATTEMPTS) - len(submissions), 0)


def calculate_partial_credit(partial_credit: float, is_rounding_error: bool, rounding_credit: int) -> float:
    """Return the fraction of the points that a wrong answer earns. `rounding_credit` is a percentage."""
    return max(partial_credit, is_rounding_error * rounding_credit / 100)


def is_self_marked(problem: Problem) -> bool:
    """Return whether no part of `problem` is marked automatically, so that in practice students mark it."""
    return all(part.answer_type.is_manually_graded for part in problem.parts)


def get_required_tools(problem: Problem) -> str:
    """Return what solving `problem` requires: "hand", "calculator", "sampler", "paper" or "written"."""
    if is_self_marked(problem):
        return "written" if any(part.answer_type.expects_online_work for part in problem.parts) else "paper"
    typed_parts = [part for part in problem.parts if part.answer_type.is_numeric]
    if problem.sampler or any(part.allows_sampling_error or part.numerical_methods for part in typed_parts):
        return "sampler"
    return "calculator" if problem.needs_software else "hand"
