"""The class of findings that do not prevent publishing an instructor's own problem."""

from bayes_engine.errors import ProblemError


class AdvisoryError(ProblemError):
    """A finding that causes no wrong grade, leak or failed draw. Only strict checks count it as an error."""
