"""The `interval` answer type."""

from collections.abc import Sequence
from dataclasses import replace

from bayes_engine.answer_types.base import (
    LmsInput,
    VariantContext,
)
from bayes_engine.answer_types.fields import AnswerField
from bayes_engine.answer_types.numeric import NumericAnswer, format_rounded
from bayes_engine.formulas.values import Value, Vector, remove_float_error
from bayes_engine.marking_scheme import Key
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition


class IntervalAnswer(NumericAnswer):
    """A (lower, upper) pair. Both numbers must be in their accepted ranges."""

    kind = "interval"
    notation = "interval"
    instruction = "Give the interval as (lower, upper), each end to {precision}."
    web_placeholder = "(lower, upper)"
    cell_instruction = "Give each end of the interval to {precision}."
    paper_input = ("( ", 6.5, " , ", 6.5, " )")
    lms_input = LmsInput.NUMBER_PAIR
    lms_instruction = "Give {ends} of the interval as a decimal, to {precision}."

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        if type(value) is not Vector or len(value) != 2 or value[0] >= value[1]:
            raise ValueError("the last step of an interval must be [lower, upper], the smaller first")
        return remove_float_error(value[0]), remove_float_error(value[1])

    def list_fields(self, variant: VariantContext) -> tuple[AnswerField, ...]:
        lower, upper = super().list_fields(variant)
        return replace(lower, label="From"), replace(upper, label="to")

    def join_paper_fields(self, variant: VariantContext, texts: Sequence[str]) -> str:
        return f"({', '.join(texts)})"

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        return f"({format_rounded(numbers[0], precision)}, {format_rounded(numbers[1], precision)})"
