"""The `written` answer type."""

from bayes_engine.answer_types.base import LmsInput
from bayes_engine.answer_types.keyless import KeylessAnswer
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.problem_format.spec import ProblemSpec


class WrittenAnswer(KeylessAnswer):
    """Text with maths, and files, which are handed in online. A person marks them against a rubric."""

    kind = "written"
    is_manually_graded = True
    expects_online_work = True
    no_input_message = "This answer is marked by a person."
    lms_input = LmsInput.ESSAY

    def validate_spec(self, spec: ProblemSpec, root: SourceLocation) -> None:
        if spec.answer.key is not None:
            cause = "a written answer has no key; put the model answer in closing, or in a [[step]]'s show"
            raise ProblemError(root / "answer" / "key", cause)
        super().validate_spec(spec, root)
