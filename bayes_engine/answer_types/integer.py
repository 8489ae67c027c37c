"""The `integer` answer type."""

from collections.abc import Sequence

from bayes_engine.answer_types.accepted_ranges import (
    evaluate_valid_routes,
)
from bayes_engine.answer_types.base import (
    VariantContext,
)
from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.formulas.phrases import format_number
from bayes_engine.formulas.values import Scope, Value, is_equal, to_int
from bayes_engine.marking_scheme import AcceptedRange, Key, MarkingScheme
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.spec import AnswerSpec


class IntegerAnswer(NumericAnswer):
    """An integer, which must be exact."""

    kind = "integer"
    notation = "integer"
    max_guess_success_rate = 0.3
    is_rounded = False
    instruction = "Give a whole number."
    web_placeholder = "A whole number"
    lms_instruction = instruction

    def get_precision(self, answer: AnswerSpec) -> Precision:
        return Precision(0, in_decimals=True)

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        return to_int(value, "the answer")

    def build_accepted_ranges(
        self,
        problem: ProblemDefinition,
        scope: Scope,
        key_numbers: tuple[float, ...],
        rounded_results: Sequence[Sequence[Value]],
    ) -> tuple[AcceptedRange, ...]:
        return tuple(AcceptedRange(float(key), float(key)) for key in key_numbers)

    def screen_rounding(self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme) -> str | None:
        results = (value for _, value in evaluate_valid_routes(problem, scope))
        if all(type(result) is float and is_equal(result, scheme.key) for result in results):
            return None
        return "intermediate rounding changes the integer"

    def calculate_tolerance(self, precision: Precision, units: float, number: float) -> float:
        return 0.0

    def calculate_mistake_tolerance(self, scheme: MarkingScheme, value: float) -> float:
        return 0.5

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        return format_number(numbers[0], 0)

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        return f"exactly {self.format_answer(variant, variant.scheme.key)}"
