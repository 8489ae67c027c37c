"""Errors in a problem file. An answer that cannot be parsed raises `Unreadable` instead."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceLocation:
    """A field of a problem file, such as `step[2].value`. The `/` operator appends a key or an index."""

    file: str
    field: str = ""

    def __truediv__(self, part: str | int) -> SourceLocation:
        if isinstance(part, int):
            return SourceLocation(self.file, f"{self.field}[{part + 1}]")
        return SourceLocation(self.file, f"{self.field}.{part}" if self.field else part)


class ProblemError(ValueError):
    """An error in a problem file, with its `file`, `field` and `cause`."""

    def __init__(self, location: SourceLocation, cause: str) -> None:
        super().__init__(location, cause)
        self.file, self.field, self.cause = location.file, location.field, cause

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.field, self.cause) if part)


class EvaluationError(ProblemError):
    """A formula is undefined for one draw of the parameters. Another draw may succeed."""


class UndefinedNameError(ProblemError):
    """A formula uses `name`, which has no value there."""

    name = ""
