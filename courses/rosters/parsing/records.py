"""The result of parsing a class list: students by row number, or errors by row number."""

from collections.abc import Iterable
from dataclasses import dataclass

from bayes_engine.tables import TableError

STUDENT_FIELD_LABELS = {
    "name": "name",
    "email": "e-mail",
    "student_id": "student ID",
    "username": "username",
    "section": "section",
}
MAX_LENGTHS = {"name": 200, "email": 254, "student_id": 100, "username": 254, "section": 200}
MAX_LISTED_ERRORS = 50


@dataclass(frozen=True)
class StudentRecord:
    """The details of one student as read from a file. A missing detail is an empty string."""

    name: str = ""
    email: str = ""
    student_id: str = ""
    username: str = ""
    section: str = ""

    @property
    def label(self) -> str:
        """The display name: the name or, if there is none, an identifier."""
        return self.name or self.email or self.username or self.student_id


@dataclass(frozen=True)
class Roster:
    """The students of a file by row number, and notes on how the file was read."""

    by_row: dict[int, StudentRecord]
    notes: tuple[str, ...] = ()

    @property
    def students(self) -> list[StudentRecord]:
        return list(self.by_row.values())


@dataclass(frozen=True, order=True)
class RowError:
    row: int
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}: {self.message}"


class RosterError(TableError):
    """A class list has invalid rows. The message has one line for each, up to `MAX_LISTED_ERRORS`."""

    def __init__(self, errors: Iterable[RowError]) -> None:
        self.errors = sorted(errors)
        lines = [str(error) for error in self.errors[:MAX_LISTED_ERRORS]]
        if len(self.errors) > MAX_LISTED_ERRORS:
            lines.append(f"There are {len(self.errors) - MAX_LISTED_ERRORS:,} more errors.")
        super().__init__("\n".join(lines))
