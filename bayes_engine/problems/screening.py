"""Decides whether a draw is fair enough to issue."""

from collections import Counter
from contextlib import suppress
from contextvars import Context
from functools import lru_cache
from random import Random

from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.answer_types.base import TRIVIAL_GUESS_REASON
from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget, OperationLimitError
from bayes_engine.formulas.values import Scope
from bayes_engine.marking_scheme import MarkingScheme
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problems.drawing import DrawRejectedError, draw_parameters, evaluate_problem

OPERATION_ROUNDING_REASON = "rounding every operation moves the answer too far"

# A problem for which one of these reasons is the rule keeps such draws. Each reason is screened if the first
# number of sample draws pass before the second number fail for that reason.
_SAMPLE_COUNTS = {TRIVIAL_GUESS_REASON: (5, 50), OPERATION_ROUNDING_REASON: (10, 15)}
_MAX_SAMPLE_ATTEMPTS = 2000


def find_rejection_reason(part: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
    """Return why the draw in `scope` must not be issued for `part`, or None if it may be."""
    reason = _find_unwaived_reason(part, scope, scheme)
    return None if reason in _SAMPLE_COUNTS and not is_reason_screened(part, reason) else reason


def _find_unwaived_reason(part: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
    reason = ANSWER_TYPES[part.kind].find_rejection_reason(part, scope, scheme)
    return reason or (OPERATION_ROUNDING_REASON if scheme.needs_full_precision else None)


@lru_cache(maxsize=2048)
def is_reason_screened(part: ProblemDefinition, reason: str) -> bool:
    """Return whether `part` rejects a draw for `reason`, a key of `_SAMPLE_COUNTS`."""
    # An empty context has no enclosing budget, so the cached result does not depend on the first caller.
    return not part.is_fixed and Context().run(_has_enough_passing_draws, part, reason)


def _has_enough_passing_draws(part: ProblemDefinition, reason: str) -> bool:
    problem, answer_type = part.root, ANSWER_TYPES[part.kind]
    min_passed_count, max_failed_count = _SAMPLE_COUNTS[reason]
    find_reason = (
        answer_type.find_rejection_reason if reason == TRIVIAL_GUESS_REASON else _find_unwaived_reason
    )
    rng, reason_counts = Random(0), Counter[str | None]()
    with suppress(OperationLimitError), OperationBudget(problem.file, 2 * problem.operation_limit):
        for _ in range(_MAX_SAMPLE_ATTEMPTS):
            with suppress(DrawRejectedError, EvaluationError):
                scope = draw_parameters(problem, rng, {}, strict=True)
                evaluate_problem(problem, scope, {}, strict=True)
                reason_counts[find_reason(part, scope, answer_type.build_scheme(part, scope))] += 1
            if reason_counts[None] == min_passed_count or reason_counts[reason] == max_failed_count:
                break
    return reason_counts[None] * max_failed_count >= reason_counts[reason] * min_passed_count
