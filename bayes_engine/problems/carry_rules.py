"""Decides which wrong answers follow-through carries, and which recomputed keys it accepts.

docs/instructor/marking.md states the rules.
"""

from collections.abc import Set
from contextlib import suppress
from functools import partial
from typing import Protocol, Self

from bayes_engine.answer_types import AnswerType
from bayes_engine.answer_types.base import VariantContext
from bayes_engine.answer_types.numeric import TRIVIAL_GUESSES
from bayes_engine.answers import Reading
from bayes_engine.errors import ProblemError
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.tree import iter_leaves
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector, get_components
from bayes_engine.marking_scheme import MISTAKE_TOLERANCE_UNITS, Key, MarkingScheme, Verdict
from bayes_engine.precision import round_figures
from bayes_engine.problems.slips import (
    has_one_slip,
    infer_step_bounds,
    is_isolated_slip,
    list_trivial_numbers,
)

# A number this many times larger or smaller than every number of the key is extreme.
MAX_MAGNITUDE_RATIO = 1e6
# A wrong answer is credible within this relative error of the key, or with this much part credit.
MAX_CREDIBLE_ERROR = 0.25
MIN_CREDIBLE_SCORE = 0.5
# At this many significant figures, 0.9999999 counts as the trivial answer 1.
_TRIVIAL_FIGURES = 6


class Part(VariantContext, Protocol):
    """What follow-through uses of the `Variant` of one part."""

    @property
    def answer_type(self) -> AnswerType: ...

    def mark(self, text: str) -> Verdict: ...

    def format_entry(self, value: Key) -> str: ...

    def carry_values(self, values: Scope) -> Self: ...

    def with_scheme(self, scheme: MarkingScheme) -> Self: ...


# Wrong answers


def can_carry_answer(part: Part, reading: Reading, values: Scope, is_named_mistake: bool) -> bool:
    """Return whether the wrong answer `reading`, which states the steps `values`, may be carried forward."""
    if not is_named_mistake and any(_is_extreme(value, part.scope[name]) for name, value in values.items()):
        return False
    value = values.get(part.problem.key_step)
    return not (_is_trivial(part, reading, value, is_named_mistake) or _is_impossible(part, value))


def is_plausible_slip(part: Part, verdict: Verdict) -> bool:
    """Return whether the wrong answer in `verdict` is a named mistake, or one error away from the key."""
    if verdict.mistake or verdict.is_rounding_error:
        return True
    if verdict.reading is None:
        return False
    problem, value = part.problem, part.answer_type.to_step_value(part, verdict.reading)
    columns = part.answer_type.to_column_values(part, verdict.reading)
    with suppress(ProblemError), OperationBudget(problem.file):
        # Every column of a table is carried, so each one must be right or follow from one slip.
        if len(problem.answer_step_names) > 1:
            return _has_one_slipped_column(part, verdict, columns)
        return _is_one_error_away(part, problem.key_step, value)
    return False


def is_credible_slip(part: Part, verdict: Verdict) -> bool:
    """Return whether the wrong answer in `verdict` shows work: it is plausible, near or mostly right."""
    value = part.answer_type.to_step_value(part, verdict.reading) if verdict.reading else None
    numbers, keys = _list_numbers(value), _list_numbers(part.scope[part.problem.key_step])
    if numbers and not verdict.mistake and set(numbers) <= list_trivial_numbers(part):
        return False
    if verdict.score >= MIN_CREDIBLE_SCORE or is_plausible_slip(part, verdict):
        return True
    return 0 < len(numbers) == len(keys) and all(
        abs(number - key) <= MAX_CREDIBLE_ERROR * abs(key) for number, key in zip(numbers, keys, strict=True)
    )


def _list_numbers(value: Value | None) -> list[float]:
    if isinstance(value, Expression):
        return sorted(leaf for leaf in iter_leaves(value.tree) if isinstance(leaf, float))
    return [item for item in get_components(value) if type(item) is float]


def _is_close(part: Part, typed: Value, expected: Value) -> bool:
    return all(
        type(left) is float
        and type(right) is float
        and abs(left - right) <= MISTAKE_TOLERANCE_UNITS * part.scheme.precision.calculate_unit(right)
        for left, right in zip(get_components(typed), get_components(expected), strict=False)
    )


def _is_one_error_away(part: Part, name: str, value: Value | None) -> bool:
    matches = partial(_is_close, part)
    if hasattr(value, "components"):
        return has_one_slip(get_components(value), get_components(part.scope[name]), matches)
    return type(value) in (float, Vector) and is_isolated_slip(part, {}, name, value, matches)


def _has_one_slipped_column(part: Part, verdict: Verdict, columns: Scope) -> bool:
    """Return whether the first wrong one of `columns` has one error, and every later cell earns credit."""
    for name in part.problem.step_sequence.names:
        if name in columns:
            pairs = zip(as_vector(columns[name]), as_vector(part.scope[name]), strict=True)
            if wrong_count := sum(not _is_close(part, *pair) for pair in pairs):
                lost_count = round((1 - verdict.score) * len(part.scheme.accepted_ranges))
                return lost_count <= wrong_count and _is_one_error_away(part, name, columns[name])
    return bool(columns)


def _is_extreme(value: Value, key: Value) -> bool:
    """Return whether a number in `value` is far outside the magnitudes of `key`.

    The bounds widen for a very small or large `key`, such as a likelihood, whose slips change its exponent.
    """
    magnitudes = [abs(number) for number in _list_numbers(key) if number] or [1.0]
    low, high = min(magnitudes), max(magnitudes)
    low, high = low * min(low, 1 / MAX_MAGNITUDE_RATIO), high * max(high, MAX_MAGNITUDE_RATIO)
    return any(number and not low <= abs(number) <= high for number in _list_numbers(value))


def _is_trivial(part: Part, reading: Reading, value: Value | None, is_named_mistake: bool) -> bool:
    """Return whether the answer has only 0, 0.5, 1 and numbers from the question.

    A named mistake or a slip that coincides with numbers in the question is not trivial.
    """
    numbers = set(map(float, reading.exact))
    if not numbers:
        return part.answer_type.is_numeric and not is_named_mistake
    if {round_figures(number, _TRIVIAL_FIGURES) for number in numbers} <= TRIVIAL_GUESSES:
        return True
    return numbers <= list_trivial_numbers(part) and not (
        is_named_mistake or _is_one_error_away(part, part.problem.key_step, value)
    )


def _is_impossible(part: Part, value: Value | None) -> bool:
    """Return whether `value` is negative where no draw is, or for a step part above 1 where no draw is."""
    problem = part.problem
    numbers = [item for item in as_vector(value) if type(item) is float]
    is_suspect = numbers and (min(numbers) < 0 or (problem.is_step_part and max(numbers) > 1))
    # One key says nothing about the bounds of its step.
    if not is_suspect or problem.sampler or problem.is_fixed or not problem.key_inputs:
        return False
    low, high = infer_step_bounds(part, problem.key_step)
    return min(numbers) < low or (problem.is_step_part and max(numbers) > high)


# Recomputed keys. `carried` is `part` with its key recomputed from the student's earlier answers.


def is_wrong_method_accepted(part: Part, carried: Part) -> bool:
    """Return whether `carried` accepts 0, 0.5, 1 or a named mistake that `part` rejects."""
    if part.answer_type.has_options:
        return False
    if _is_any_accepted(carried, TRIVIAL_GUESSES) and not _is_any_accepted(part, TRIVIAL_GUESSES):
        return True
    own_names = {mistake.name for mistake in carried.problem.mistakes}
    mistake_values = [value for name, value in part.scheme.mistakes.items() if name in own_names]
    entries = {part.format_entry(value) for value in (*mistake_values, *carried.scheme.mistakes.values())}
    return any(
        carried.mark(entry).outcome == "right" and part.mark(entry).outcome != "right" for entry in entries
    )


def requires_credible_slip(part: Part, carried: Part, values: Scope) -> bool:
    """Return whether made-up step `values` could select the key of `carried` with no calculation.

    That key is then an option, a trivial number, a copy of `values`, or one number in place of several.
    """
    if part.answer_type.has_options or _is_any_accepted(carried, list_trivial_numbers(part)):
        return True
    typed_numbers = {number for value in values.values() for number in _list_numbers(value)}
    true_numbers = {number for name in values for number in _list_numbers(part.scope[name])}
    is_copy = _is_any_accepted(carried, typed_numbers) and not _is_any_accepted(part, true_numbers)
    return is_copy or (_has_common_value(carried) and not _has_common_value(part))


def _is_any_accepted(part: Part, numbers: Set[float]) -> bool:
    """Return whether every accepted range of `part` contains one of `numbers`."""
    ranges = part.scheme.accepted_ranges
    return bool(ranges) and all(
        any(not accepted.measure_distance(number) for number in numbers) for accepted in ranges
    )


def _has_common_value(part: Part) -> bool:
    """Return whether one number lies in every accepted range of `part`."""
    ranges = part.scheme.accepted_ranges
    return max(accepted.low for accepted in ranges) <= min(accepted.high for accepted in ranges)
