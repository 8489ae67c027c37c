"""The `paper` answer type."""

from bayes_engine.answer_types.keyless import KeylessAnswer


class PaperTaskAnswer(KeylessAnswer):
    """A proof, a sketch or other work on paper, which a person marks against a rubric."""

    kind = "paper"
    is_manually_graded = True
    no_input_message = "This task is answered on paper and marked by a person."
    lms_note = "Left out: it is answered on paper and marked by a person."
