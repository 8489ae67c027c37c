"""The `odds` answer type."""

from collections.abc import Sequence
from fractions import Fraction

from bayes_engine.answer_types.accepted_ranges import (
    TIE_OFFSET,
    build_enclosing_range,
    find_rounded_bounds,
)
from bayes_engine.answer_types.numeric import NumericAnswer, format_range, format_rounded
from bayes_engine.formulas.values import Value, remove_float_error
from bayes_engine.marking_scheme import AcceptedRange, Key, MarkingScheme
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition

# Fewer than the stored bounds have, so that `TIE_OFFSET` does not turn 1.72 into 1.71999999999.
_RECIPROCAL_FIGURES = 8


class OddsAnswer(NumericAnswer):
    """Odds in favour. Odds below 1 may be given as 1:x, and then it is x that the student rounds."""

    kind = "odds"
    notation = "odds"
    max_guess_success_rate = 0.3
    # Rounding x in 1:x is coarser than rounding the odds.
    min_mistake_separation = 1.25
    instruction = "Give the odds as one number, as x:1 or as 1:x, to {precision}."
    web_placeholder = "x:1, 1:x or one number"
    lms_instruction = "Give the odds as one decimal number x, meaning x:1, to {precision}."
    lms_note = "It asks for the odds as one decimal number, because ratios cannot be typed."

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        number = remove_float_error(value)
        if number < 0:
            raise ValueError(f"{number:g} cannot be an answer of kind {self.kind}")
        return number

    def build_accepted_range(
        self, key: float, route_results: Sequence[float], precision: Precision
    ) -> AcceptedRange:
        accepted = super().build_accepted_range(key, route_results, precision)
        low, high = min(key, *route_results), max(key, *route_results)
        if not 0 < low < 1:
            return accepted
        min_x, max_x = find_rounded_bounds(1 / high, 1 / low, precision)
        # The offset keeps 1/x inside the range after its bounds are rounded to 12 figures.
        reciprocals = (1 - TIE_OFFSET) / max_x, (1 + TIE_OFFSET) / (min_x or max_x)
        return build_enclosing_range(accepted.low, accepted.high, *reciprocals)

    def calculate_mistake_tolerance(self, scheme: MarkingScheme, value: float) -> float:
        tolerance = super().calculate_mistake_tolerance(scheme, value)
        if 0 < value < 1:
            return max(tolerance, scheme.precision.calculate_unit(1 / value) * value * value)
        return tolerance

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        odds = numbers[0]
        if 0 < odds < 1:
            return f"1:{format_rounded(1 / odds, precision)}"
        return f"{format_rounded(odds, precision)}:1"

    def format_ranges(self, bounds: Sequence[tuple[Fraction, Fraction]], precision: Precision | None) -> str:
        low, high = bounds[0]
        if not 0 < low < 1:
            return format_range(low, high, precision)
        text = format_range(low, high, precision, _RECIPROCAL_FIGURES)
        return f"{text}, or 1:x with x {format_range(1 / high, 1 / low, precision, _RECIPROCAL_FIGURES)}"
