"""The base class of the answer types that have no key and no input."""

from typing import ClassVar

from bayes_engine.answer_types.base import AnswerType, VariantContext
from bayes_engine.answers import Reading, Unreadable
from bayes_engine.formulas.values import Scope, Value
from bayes_engine.marking_scheme import Key, MarkingScheme, Verdict
from bayes_engine.problem_format.definition import ProblemDefinition


class KeylessAnswer(AnswerType):
    """Refuses every entry as unreadable, with `no_input_message`."""

    no_input_message: ClassVar[str]

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        return None

    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        return MarkingScheme(self.kind, problem.precision, None)

    def parse_text(self, text: str) -> Reading:
        raise Unreadable(self.no_input_message)

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        return Verdict("unreadable", self.no_input_message)

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        return ""
