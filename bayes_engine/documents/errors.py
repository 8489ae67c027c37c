"""The error that every module of this package can raise."""


class DocumentError(ValueError):
    """Text that cannot be typeset. The message is written for the problem's author."""
