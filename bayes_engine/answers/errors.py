"""The one error that reading an answer raises."""


class Unreadable(ValueError):
    """The text has no single meaning as an answer. The message is for the student."""
