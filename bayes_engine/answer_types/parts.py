"""The answer type of a whole problem that has parts."""

from bayes_engine.answer_types.keyless import KeylessAnswer
from bayes_engine.problem_format.spec import PARTS_KIND


class PartsAnswer(KeylessAnswer):
    """The whole problem takes no answer. Each of its parts has its own answer type."""

    kind = PARTS_KIND
    no_input_message = "This problem has parts, and each part takes its own answer."
