"""The `Table` value, and the size limits of a table file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MAX_BYTES = 10 * 2**20
MAX_UNPACKED_BYTES = 30 * 2**20
MAX_ROWS = 20_000
MAX_COLUMNS = 1_000
MAX_CELLS = 2_000_000
MAX_CHARACTERS = 20_000_000

Row = tuple[str, ...]


class TableError(ValueError):
    """A file cannot be read as a table. The message gives the reason, and is shown to the user."""


@dataclass(frozen=True)
class Table:
    """The cells of one sheet, untrimmed. `rows[i]` is what a spreadsheet shows as row i + 1.

    Rows may differ in length. A workbook has a `sheet`; a text file has an `encoding` and a `separator`.
    """

    rows: tuple[Row, ...]
    sheet: str = ""
    encoding: str = ""
    separator: str = ""

    @property
    def is_workbook(self) -> bool:
        return not self.encoding


class SizeLimiter:
    """Enforces the size limits of one file while its rows are streamed, so that reading stops early."""

    def __init__(self) -> None:
        self.cell_count = 0
        self.character_count = 0

    def collect_rows(self, rows: Iterable[Sequence[str]]) -> tuple[Row, ...]:
        """Return `rows` without trailing empty rows. Raise `TableError` as soon as a limit is exceeded."""
        collected_rows: list[Row] = []
        for row_number, row in enumerate(rows, 1):
            self.cell_count += len(row) or 1
            self.character_count += sum(map(len, row))
            if self.cell_count > MAX_CELLS or self.character_count > MAX_CHARACTERS:
                raise TableError(
                    f"The file has over {MAX_CELLS:,} cells or {MAX_CHARACTERS:,} characters. "
                    "Delete the rows and columns that are not needed."
                )
            if any(row[MAX_COLUMNS:]):
                raise TableError(
                    f"Row {row_number} has a value beyond column {MAX_COLUMNS:,}, which is the limit."
                )
            if row_number <= MAX_ROWS:
                collected_rows.append(tuple(row[:MAX_COLUMNS]))
            elif any(row):
                raise TableError(
                    f"Row {row_number} has a value, but a file may have at most {MAX_ROWS:,} rows."
                )
        while collected_rows and not any(collected_rows[-1]):
            collected_rows.pop()
        return tuple(collected_rows)
