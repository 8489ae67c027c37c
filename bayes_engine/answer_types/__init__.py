"""One class for each kind of answer. To add a kind, subclass `AnswerType` and list it in `ANSWER_TYPES`."""

from collections.abc import Mapping

from bayes_engine.answer_types.base import AnswerType, LmsInput
from bayes_engine.answer_types.choice import ChoiceAnswer
from bayes_engine.answer_types.distribution import DistributionAnswer
from bayes_engine.answer_types.expression import ExpressionAnswer
from bayes_engine.answer_types.integer import IntegerAnswer
from bayes_engine.answer_types.interval import IntervalAnswer
from bayes_engine.answer_types.multiple import MultipleAnswer
from bayes_engine.answer_types.number import NumberAnswer
from bayes_engine.answer_types.odds import OddsAnswer
from bayes_engine.answer_types.paper import PaperTaskAnswer
from bayes_engine.answer_types.parts import PartsAnswer
from bayes_engine.answer_types.percent import PercentAnswer
from bayes_engine.answer_types.probability import ProbabilityAnswer
from bayes_engine.answer_types.table import TableAnswer
from bayes_engine.answer_types.written import WrittenAnswer
from bayes_engine.problem_format.spec import AnswerSpec

__all__ = ["ANSWER_TYPES", "AnswerType", "LmsInput", "is_manually_graded"]

# By the value of `answer.kind` in a problem file.
ANSWER_TYPES: Mapping[str, AnswerType] = {
    answer_type.kind: answer_type
    for answer_type in (
        ProbabilityAnswer(),
        NumberAnswer(),
        PercentAnswer(),
        IntegerAnswer(),
        OddsAnswer(),
        IntervalAnswer(),
        DistributionAnswer(),
        ExpressionAnswer(),
        TableAnswer(),
        ChoiceAnswer(),
        MultipleAnswer(),
        PaperTaskAnswer(),
        WrittenAnswer(),
        PartsAnswer(),
    )
}


def is_manually_graded(answer: AnswerSpec) -> bool:
    """Return whether a person marks `answer`, whose kind may be invalid."""
    return answer.kind in ANSWER_TYPES and ANSWER_TYPES[answer.kind].is_manually_graded
