"""Widens a recomputed range for a student who reused a wrong answer with more digits than they entered."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bayes_engine.answer_types.accepted_ranges import build_enclosing_range
from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.errors import EvaluationError
from bayes_engine.families import Distribution
from bayes_engine.formulas.values import Scope, Value, Vector, get_components
from bayes_engine.marking_scheme import MarkingScheme, get_key_numbers
from bayes_engine.precision import is_integer
from bayes_engine.problems.carry_rules import Part

# In units of the last digit asked for: how far the rounding of earlier answers may widen a range.
MAX_WIDENING_UNITS = 10


def iter_shifted_values(part: Part, values: Scope) -> Iterator[Scope]:
    """Yield `values`, an answer to `part`, once for each wrong number, moved by its rounding error."""
    answer_type, precision = part.answer_type, part.scheme.precision
    if not isinstance(answer_type, NumericAnswer):
        return
    for name in values.keys() & set(part.problem.answer_step_names):
        numbers, keys = get_components(values[name]), get_components(part.scope[name])
        for index, (number, key) in enumerate(zip(numbers, keys, strict=False)):
            if type(number) is not float or number == key or (is_integer(number) and is_integer(key)):
                continue
            # That range extends one unit to each side, and rounding moves a number by half a unit.
            accepted = answer_type.build_accepted_range(number, [number], precision)
            shifted = (*numbers[:index], number + (accepted.high - accepted.low) / 4, *numbers[index + 1 :])
            with suppress(ValueError):
                yield values | {name: _replace_components(values[name], shifted)}


def _replace_components(value: Value, components: tuple[float, ...]) -> Value:
    if isinstance(value, Distribution):
        return Distribution(value.family, components)
    return Vector(components) if type(value) is Vector else components[0]


def build_widened_scheme(carried: Part, shifted_scopes: Iterable[Scope]) -> MarkingScheme:
    """Return the scheme of `carried`, with each range widened by the effects of all of `shifted_scopes`."""
    problem, scheme, answer_type = carried.problem, carried.scheme, carried.answer_type
    keys = get_key_numbers(scheme.key)
    margins = [0.0] * len(keys)
    for values in shifted_scopes if keys else ():
        with suppress(EvaluationError):
            scope = problem.step_sequence.evaluate_steps(carried.scope | values)
            for index, number in enumerate(get_key_numbers(answer_type.get_key(problem, scope))[: len(keys)]):
                margins[index] += abs(number - keys[index])
    if not any(margins):
        return scheme
    ranges = []
    for accepted, key, margin in zip(scheme.accepted_ranges, keys, margins, strict=True):
        margin = min(margin, answer_type.calculate_tolerance(scheme.precision, MAX_WIDENING_UNITS, key))
        ranges.append(build_enclosing_range(accepted.low - margin, accepted.high + margin))
    return replace(scheme, accepted_ranges=tuple(ranges))
