"""The `probability` answer type."""

from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.formulas.values import Value, remove_float_error
from bayes_engine.marking_scheme import Key
from bayes_engine.problem_format.definition import ProblemDefinition


class ProbabilityAnswer(NumericAnswer):
    """A number from 0 to 1."""

    kind = "probability"
    notation = "probability"
    web_placeholder = "A decimal, a fraction or a percentage"

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        number = remove_float_error(value)
        if number < 0 or number > 1:
            raise ValueError(f"{number:g} cannot be an answer of kind {self.kind}")
        return number
