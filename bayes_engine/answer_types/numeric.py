"""The base class of answers that consist of numbers, each with an accepted range.

docs/instructor/marking.md explains the ranges and the screening. `bayes_engine.answers` parses the notation.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import ClassVar

from bayes_engine.answer_types.accepted_ranges import (
    build_rounding_range,
    build_tolerance_range,
    evaluate_rounded_operations,
    evaluate_valid_routes,
)
from bayes_engine.answer_types.base import (
    CORRECT_MESSAGE,
    INCORRECT_MESSAGE,
    TRIVIAL_GUESS_REASON,
    AnswerType,
    LmsInput,
    VariantContext,
)
from bayes_engine.answer_types.fields import MenuField, NumberField, PaperField
from bayes_engine.answer_types.rounding_errors import describe_rounding_error
from bayes_engine.answers import Kind, Reading, read_answer
from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.phrases import format_number
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector, remove_float_error
from bayes_engine.marking_scheme import (
    MISTAKE_TOLERANCE_UNITS,
    NEAR_MISS_UNITS,
    AcceptedRange,
    Key,
    MarkingScheme,
    Verdict,
    get_key_numbers,
)
from bayes_engine.precision import Precision, calculate_magnitude
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.step_sequence import make_step_rounder, require_finite

NEAR_MISS_MESSAGE = "Close, but not close enough. Check your rounding, and the precision asked for."

TRIVIAL_GUESSES = frozenset({0.0, 0.5, 1.0})
# In units of the last digit asked for: how far a range may extend from the key, and how far a mistake or a
# guess must lie from the range.
MAX_RANGE_UNITS = 3
MIN_CLEARANCE_UNITS = 2
# The significant figures to which `remove_float_error` rounds the bounds of a range.
_BOUND_FIGURES = 12
_SHORT_ROW_CELLS, _LONG_ROW_CELLS = 8, 12


class NumericAnswer(AnswerType):
    """One or more numbers. The defaults describe a single number with no restriction on its value."""

    is_numeric = True
    # Selects the rules by which `read_answer` parses an entry.
    notation: ClassVar[Kind] = "number"
    # Two mistakes are confusable within this multiple of the tolerance at which one is recognised.
    min_mistake_separation: ClassVar[float] = 0.75

    instruction = "Give your answer to {precision}."
    has_working_advice = True
    web_input = "text"
    paper_input: ClassVar[tuple[str | float, ...]] = (10,)
    # Printed after the cells of a scanned paper.
    paper_suffix: ClassVar[str] = ""
    # An LMS reads one decimal number: no fraction, ratio, pair or percent sign.
    lms_input = LmsInput.NUMBER
    lms_instruction = "Give your answer as a decimal, to {precision}."

    # The marking scheme

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        return remove_float_error(value)

    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        key, precision = self.get_key(problem, scope), problem.precision
        mistakes = self._evaluate_mistakes(problem, scope)
        numbers = get_key_numbers(key)
        if not problem.tolerance:
            results = self._list_rounded_operation_results(problem, scope, len(numbers))
            ranges = self.build_accepted_ranges(problem, scope, numbers, results)
            needs_full_precision = any(
                accepted.measure_distance(remove_float_error(number))
                for result in results
                for accepted, number in zip(ranges, result, strict=True)
            )
            return MarkingScheme(
                self.kind, precision, key, ranges, mistakes, needs_full_precision=needs_full_precision
            )
        tolerances = problem.tolerance(scope, lambda value: _to_tolerances(value, len(numbers)))
        ranges = tuple(
            build_tolerance_range(number, tolerance, precision)
            for number, tolerance in zip(numbers, tolerances, strict=True)
        )
        return MarkingScheme(self.kind, precision, key, ranges, mistakes, max(tolerances))

    def _evaluate_mistakes(self, problem: ProblemDefinition, scope: Scope) -> dict[str, Key]:
        """Return each applicable mistake's value, omitting those that a student could not enter."""
        values: dict[str, Key] = {}
        for mistake in problem.mistakes:
            if mistake.is_applicable(scope):
                with suppress(EvaluationError):
                    values[mistake.name] = self.get_key(problem, mistake.step_sequence.evaluate_steps(scope))
        return values

    def build_accepted_ranges(
        self,
        problem: ProblemDefinition,
        scope: Scope,
        key_numbers: tuple[float, ...],
        rounded_results: Sequence[Sequence[Value]],
    ) -> tuple[AcceptedRange, ...]:
        """Return a range for each of `key_numbers` that covers the result of every valid route.

        It also covers those of `rounded_results`, from rounding every operation, that are near the key.
        """
        results, exact_result = [], problem.extract_result(scope)
        for name, value in evaluate_valid_routes(problem, scope):
            numbers = self.list_result_numbers(value, exact_result)
            if len(numbers) != len(key_numbers) or not all(type(number) is float for number in numbers):
                location = problem.step_sequence.formulas[-1][1].location
                raise EvaluationError(location, f"{name} gives an answer of another kind")
            results.append(numbers)
        # Cancellation can put these results anywhere.
        results += [
            numbers
            for numbers in rounded_results
            if all(
                abs(number - key) <= self.calculate_tolerance(problem.precision, MAX_RANGE_UNITS, key)
                for number, key in zip(numbers, key_numbers, strict=True)
            )
        ]
        return tuple(
            self.build_accepted_range(key, route_results, problem.precision)
            for key, route_results in zip(key_numbers, zip(*results, strict=True), strict=True)
        )

    def _list_rounded_operation_results(
        self, problem: ProblemDefinition, scope: Scope, count: int
    ) -> list[Sequence[Value]]:
        """Return those results of `evaluate_rounded_operations` that consist of `count` numbers."""
        exact_result = problem.extract_result(scope)
        results = (
            self.list_result_numbers(value, exact_result)
            for value in evaluate_rounded_operations(problem, scope)
        )
        return [
            numbers
            for numbers in results
            if len(numbers) == count and all(type(number) is float for number in numbers)
        ]

    def list_result_numbers(self, result: Value, exact_result: Value) -> Sequence[Value]:
        """Return the items of a route's `result` that correspond to the numbers of `exact_result`."""
        return as_vector(result)

    def build_accepted_range(
        self, key: float, route_results: Sequence[float], precision: Precision
    ) -> AcceptedRange:
        """Return the range around one number of the key."""
        return build_rounding_range(key, route_results, precision)

    # Screening

    def find_rejection_reason(
        self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme
    ) -> str | None:
        return (
            (None if problem.tolerance else self.screen_rounding(problem, scope, scheme))
            or self._screen_mistakes(problem, scope, scheme)
            or self._screen_guesses(problem, scope, scheme)
        )

    def screen_rounding(self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
        """Return a rejection reason if rounding the steps changes the answer too much."""
        for accepted, key in zip(scheme.accepted_ranges, get_key_numbers(scheme.key), strict=True):
            max_distance = self.calculate_tolerance(scheme.precision, MAX_RANGE_UNITS, key)
            if max(key - accepted.low, accepted.high - key) > max_distance:
                return "intermediate rounding moves the answer too far"
        return None

    def _screen_mistakes(self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
        margin = problem.margin(scope, remove_float_error) if problem.margin else 0.0
        key_numbers = get_key_numbers(scheme.key)
        for name, value in scheme.mistakes.items():
            numbers = get_key_numbers(value)
            is_within_margin = margin and all(
                abs(number - key) < margin for number, key in zip(numbers, key_numbers, strict=True)
            )
            if is_within_margin or self._is_near_key(scheme, numbers, MIN_CLEARANCE_UNITS):
                return f"the mistake {name} is too near the key"
        if names := self._find_confusable_mistakes(scheme):
            return f"the mistakes {' and '.join(names)} give the same answer"
        return None

    def _find_confusable_mistakes(self, scheme: MarkingScheme) -> list[str]:
        """Return the names of two mistakes of which one, once rounded, could be recognised as the other.

        Each pair is compared in both orders, since the last digit of 1.00 is worth ten times that of 0.998.
        """
        separation = self.min_mistake_separation
        mistakes = [(name, get_key_numbers(value)) for name, value in scheme.mistakes.items()]
        for name, numbers in mistakes:
            max_difference = separation * self.calculate_mistake_tolerance(scheme, numbers[0])
            for other_name, other_numbers in mistakes:
                if (
                    other_name != name
                    and abs(other_numbers[0] - numbers[0]) <= max_difference
                    and self._measure_mistake_distance(scheme, other_numbers, numbers) <= separation
                ):
                    return sorted((name, other_name))
        return []

    def _screen_guesses(self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
        guesses = set(TRIVIAL_GUESSES)
        if not problem.tolerance:
            guesses |= self.list_printed_numbers(problem, scope)
        for exempt in problem.exempt:
            guesses.difference_update(as_vector(exempt(scope, make_step_rounder(remove_float_error))))
        for accepted, key in zip(scheme.accepted_ranges, get_key_numbers(scheme.key), strict=True):
            clearance = self.calculate_tolerance(scheme.precision, MIN_CLEARANCE_UNITS, key)
            low, high = accepted.low - clearance, accepted.high + clearance
            if not any(low <= guess <= high for guess in guesses):
                return None
        return TRIVIAL_GUESS_REASON

    def list_printed_numbers(self, problem: ProblemDefinition, scope: Scope) -> set[float]:
        """Return the numbers that a student could copy from the question and its instruction."""
        numbers = problem.extract_printed_numbers(scope)
        if "{precision}" in self.instruction:
            numbers.add(problem.precision.digits)
        return numbers

    # Marking

    def parse_text(self, text: str) -> Reading:
        return read_answer(text, self.notation)

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        scheme = variant.scheme
        if scheme.is_accepted(reading):
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        numbers = tuple(map(float, reading.exact))
        if mistake := self._find_nearest_mistake(scheme, numbers):
            return Verdict("wrong", self.render_feedback(variant, mistake), mistake, reading)
        if message := describe_rounding_error(variant, numbers):
            return Verdict("wrong", message, None, reading, is_rounding_error=True)
        is_near_miss = self._is_near_key(scheme, numbers, NEAR_MISS_UNITS)
        return Verdict("wrong", NEAR_MISS_MESSAGE if is_near_miss else INCORRECT_MESSAGE, None, reading)

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        numbers = Vector(map(float, reading.exact))
        return numbers if isinstance(variant.scheme.key, tuple) else numbers[0]

    def render_feedback(self, variant: VariantContext, mistake: str) -> str:
        with OperationBudget(variant.problem.file):
            templates = [
                route.feedback
                for route in variant.problem.mistakes
                if route.name == mistake and route.is_applicable(variant.scope)
            ]
        template = templates[-1] if templates else None
        return (template and variant.render_text(template)) or INCORRECT_MESSAGE

    def _is_near_key(self, scheme: MarkingScheme, numbers: tuple[float, ...], units: float) -> bool:
        """Return whether each of `numbers` is within `units` last-digit units of its accepted range."""
        triples = zip(scheme.accepted_ranges, numbers, get_key_numbers(scheme.key), strict=True)
        return all(
            accepted.measure_distance(number) <= self.calculate_tolerance(scheme.precision, units, key)
            for accepted, number, key in triples
        )

    def _find_nearest_mistake(self, scheme: MarkingScheme, numbers: tuple[float, ...]) -> str | None:
        """Return the name of the mistake nearest to `numbers`, or None if none is within its tolerance."""
        distances = {
            name: self._measure_mistake_distance(scheme, numbers, get_key_numbers(value))
            for name, value in scheme.mistakes.items()
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        return nearest if nearest is not None and distances[nearest] <= 1 else None

    def _measure_mistake_distance(
        self, scheme: MarkingScheme, numbers: tuple[float, ...], mistake_numbers: tuple[float, ...]
    ) -> float:
        """Return the largest difference from `mistake_numbers`, as a multiple of the mistake's tolerance."""
        return max(
            abs(number - value) / self.calculate_mistake_tolerance(scheme, value)
            for number, value in zip(numbers, mistake_numbers, strict=True)
        )

    def calculate_mistake_tolerance(self, scheme: MarkingScheme, value: float) -> float:
        """Return the distance from a mistake's `value` within which an answer counts as that mistake."""
        return max(MISTAKE_TOLERANCE_UNITS * scheme.precision.calculate_unit(value), scheme.tolerance)

    # Formatting

    def list_paper_fields(self, variant: VariantContext) -> tuple[PaperField, ...]:
        """Return a row for each of `list_fields`. The rows have one length, which tells little of the key."""
        fields, precision = self.list_fields(variant), variant.scheme.precision
        keys = (format_rounded(field.key, precision) for field in fields if isinstance(field, NumberField))
        length = max(len("".join(key.split())) for key in keys)
        if length > _LONG_ROW_CELLS:
            return ()
        cell_count = _SHORT_ROW_CELLS if length <= _SHORT_ROW_CELLS else _LONG_ROW_CELLS
        return tuple(
            PaperField(len(field.options), field.label, has_options=True, options=field.options)
            if isinstance(field, MenuField)
            else PaperField(cell_count, field.label, self.paper_suffix)
            for field in fields
        )

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        return self.format_numbers(get_key_numbers(value), variant.scheme.precision)

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        """Return the answer that consists of `numbers` as plain text, rounded to `precision`."""
        return format_rounded(numbers[0], precision)

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        bounds = [accepted.exact_bounds for accepted in variant.scheme.accepted_ranges]
        if full_precision:
            return f"{self.format_ranges(bounds, None)}, ends included"
        return self.format_ranges(bounds, variant.scheme.precision)

    def format_ranges(self, bounds: Sequence[tuple[Fraction, Fraction]], precision: Precision | None) -> str:
        """Return the (low, high) `bounds` in each form in which a student may answer; see `format_range`."""
        return "; ".join(format_range(low, high, precision) for low, high in bounds)


def _to_tolerances(value: Value, number_count: int) -> list[float]:
    """Return a tolerance for each of the key's `number_count` numbers, from one tolerance or a list."""
    tolerances = [abs(remove_float_error(item)) for item in as_vector(require_finite(value))]
    if len(tolerances) not in (1, number_count):
        raise ValueError(f"give one tolerance, or one for each number of the key, which has {number_count}")
    return tolerances * (number_count // len(tolerances))


def format_rounded(number: float, precision: Precision) -> str:
    """Return `number` rounded to `precision`, with trailing zeros."""
    rounded = precision.round_answer(number)
    return format_number(rounded, precision.count_decimals(rounded))


def format_range(
    low: Fraction, high: Fraction, precision: Precision | None, figures: int = _BOUND_FIGURES
) -> str:
    """Return "`low` to `high`" to one digit more than `precision`, or to `figures` figures if that is None.

    The bounds are rounded inwards, so every value in the printed range is accepted.
    """

    def format_bound(bound: Fraction, is_low: bool) -> str:
        if precision:
            decimals = precision.count_decimals(float(min(abs(low), abs(high)) or high)) + 1
        else:
            decimals = figures - 1 - calculate_magnitude(float(bound))
        scale = Fraction(10) ** decimals
        rounded = (math.ceil if is_low else math.floor)(bound * scale) / scale
        return format_number(float(rounded), decimals if precision else None)

    return f"{format_bound(low, is_low=True)}\xa0to\xa0{format_bound(high, is_low=False)}"
