"""The `percent` answer type."""

from collections.abc import Sequence
from fractions import Fraction

from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.precision import Precision


class PercentAnswer(NumericAnswer):
    """A percentage. The key is 35 for 35%."""

    kind = "percent"
    notation = "percent"
    instruction = "Give a percentage to {precision}."
    web_placeholder = "A percentage"
    paper_input = (10, " %")
    paper_suffix = "%"
    lms_instruction = "Give a percentage to {precision}, without the % sign."

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        return f"{super().format_numbers(numbers, precision)}%"

    def format_ranges(self, bounds: Sequence[tuple[Fraction, Fraction]], precision: Precision | None) -> str:
        return f"{super().format_ranges(bounds, precision)} %"
