"""Checks that the usual ways of working are marked right, or get feedback of their own."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.functions.registry import FormulaFunction
from bayes_engine.formulas.values import Value
from bayes_engine.precision import round_decimals
from bayes_engine.problems.variant import Variant

MIN_MISTAKE_COUNT = 2

# The number of arguments with which each function gives a standardised quantile.
_CRITICAL_VALUE_ARITIES = {"qnorm": 1, "qt": 2}


def _make_lookup(approximate: Callable[[str, float], float]) -> Callable[..., Value]:
    """Return a value for `LOOKUP_KEY` that passes each z or t value, after its function, to `approximate`."""

    def lookup(function: FormulaFunction, *arguments: float) -> Value:
        value = function.call(*arguments)
        is_critical_value = _CRITICAL_VALUE_ARITIES.get(function.name) == len(arguments)
        return approximate(function.name, value) if is_critical_value else value

    return lookup


_APPROXIMATIONS = {
    "z or t to two decimals": _make_lookup(lambda _, value: round_decimals(value, 2)),
    "z = 2 in place of 1.96": _make_lookup(
        lambda name, value: float(round(value)) if name == "qnorm" and round(abs(value), 2) == 1.96 else value
    ),
}


def find_working_errors(part: Variant) -> Iterator[ProblemError]:
    """Yield advice if honest rounding in `part` is refused, or if the draw has too few named mistakes."""
    problem = part.problem
    if not part.answer_type.is_numeric or problem.is_fixed:
        return
    if part.scheme.needs_full_precision:
        cause = (
            "rounding every operation to four figures moves the answer too far, so students are told not to "
            "round; ask for fewer digits, or avoid subtracting nearly equal numbers"
        )
        yield AdvisoryError(problem.location / "step", cause)
    expected_count = min(1 if problem.parent else MIN_MISTAKE_COUNT, len(problem.mistake_names))
    if len(part.mistakes) < expected_count:
        cause = (
            f"only {len(part.mistakes)} of the {len(problem.mistake_names)} named mistakes can be recognised "
            f"in this draw; aim for {expected_count} in every draw"
        )
        yield AdvisoryError(problem.location / "mistake", cause)
    yield from _check_critical_values(part, problem.location / "route")


def _check_critical_values(part: Variant, location: SourceLocation) -> Iterator[ProblemError]:
    problem = part.problem
    if problem.step_sequence.functions.isdisjoint(_CRITICAL_VALUE_ARITIES):
        return
    for description, lookup in _APPROXIMATIONS.items():
        with suppress(EvaluationError):
            scope = problem.step_sequence.evaluate_steps(part.scope | {LOOKUP_KEY: lookup})
            entry = part.format_entry(part.answer_type.get_key(problem, scope))
            if (verdict := part.mark(entry)).outcome == "wrong" and not verdict.mistake:
                cause = (
                    f"{description} gives {entry}, which is marked wrong; add a route, or name the mistake"
                )
                yield AdvisoryError(location, cause)
