"""Reads and rewrites the CSV files in which a person types, without losing anything that was typed."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from bayes_engine.tables import Cell, TableError, write_csv
from bayes_engine.tables.readers import iter_rows
from scanning.offline.store import OutputDirectoryError, replace_file

# In `confirmed`, this accepts what the row proposes.
OK = "ok"
UNUSED_NOTE = "Its page was discarded, moved or is no longer here, so this row does not count."

# A spreadsheet would turn odds into a time, a fraction into a date, and round a long student ID.
_CONVERTIBLE_TEXT = re.compile(r"\d+[:/][\d.,]+|\d{12,}")


class Worksheet:
    """The CSV file at `path`, whose rows have an `id` and a `confirmed` cell. A person may add columns.

    Raises `OutputDirectoryError` if something that was typed cannot be matched with one row.
    """

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path, self.columns = path, columns
        self.content = path.read_bytes() if path.exists() else b""
        self.added_columns: list[str] = []
        self.rows: dict[str, dict[str, str]] = {}
        try:
            if self.content:
                self._parse_rows(iter_rows(self.content))
        except TableError as error:
            raise OutputDirectoryError(f"{path}: {error} Nothing in it was changed.") from error

    def get_cell(self, row_id: str, column: str = "confirmed") -> str:
        return self.rows.get(row_id, {}).get(column, "")

    def save_rows(self, rows: Iterable[Mapping[str, Cell]]) -> None:
        """Replace the file with `rows`, and what was typed. A file that was edited is first backed up."""
        new_rows = {str(row["id"]): row for row in rows}
        for row_id, row in self.rows.items():
            if row_id not in new_rows and any(self._get_typed_cells(row_id).values()):
                new_rows[row_id] = row | {"status": "unused", "points": "", "note": UNUSED_NOTE}
        columns = [*self.columns, *self.added_columns]
        merged_rows = ({**row, **self._get_typed_cells(row_id)} for row_id, row in new_rows.items())
        content = write_csv(
            [columns, *([_escape_text(row.get(name)) for name in columns] for row in merged_rows)]
        )
        if content == self.content:
            return
        digest_path = self.path.parent / "data" / f"{self.path.name}.sha256"
        previous_digest = digest_path.read_bytes() if digest_path.exists() else b""
        if self.content and hashlib.sha256(self.content).digest() != previous_digest:
            name = f"{self.path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}.csv"
            replace_file(self.path.parent / "backups" / name, self.content)
        if self.path.exists() and self.path.read_bytes() != self.content:
            raise OutputDirectoryError(f"{self.path} was saved during this run. Run the command again.")
        replace_file(self.path, content)
        replace_file(digest_path, hashlib.sha256(content).digest())

    def _get_typed_cells(self, row_id: str) -> dict[str, str]:
        return {column: self.get_cell(row_id, column) for column in ("confirmed", *self.added_columns)}

    def _parse_rows(self, rows: Iterable[Sequence[str]]) -> None:
        header: list[str] = []
        for row_number, raw_cells in enumerate(rows, 1):
            cells = [cell.strip().removeprefix("'") for cell in raw_cells]
            if [_normalize_heading(cell) for cell in cells].count("confirmed") and not header:
                header = self._parse_header(cells)
            elif header:
                header += [f"column {index + 1}" for index in range(len(header), len(cells))]
                self._add_row(row_number, dict(zip(header, cells, strict=False)))
        if not header:
            raise TableError("No row has the heading “confirmed”. Restore the headings, and save it as CSV.")
        self.added_columns = [
            name
            for name in header
            if name not in self.columns and any(row.get(name) for row in self.rows.values())
        ]

    def _parse_header(self, cells: Sequence[str]) -> list[str]:
        header: list[str] = []
        for index, cell in enumerate(cells):
            name = _normalize_heading(cell) if _normalize_heading(cell) in self.columns else cell
            if name in header and name in ("id", "confirmed"):
                raise TableError(f"Two columns have the heading “{name}”. Rename one.")
            header.append(name if name and name not in header else f"column {index + 1}")
        if "id" not in header:
            raise TableError("The column “id” is missing. Restore it, because it identifies each row.")
        return header

    def _add_row(self, row_number: int, row: dict[str, str]) -> None:
        row_id, typed = row.get("id", "").lower(), row.get("confirmed", "")
        if row_id == "id" or not (row_id or typed):
            return
        if not row_id:
            raise TableError(f"Row {row_number} has “{typed}” in “confirmed”, but no id. Restore its id.")
        earlier = self.get_cell(row_id)
        if earlier and typed and earlier != typed:
            raise TableError(
                f"Row {row_number} has “{typed}”, and an earlier row with its id has “{earlier}”."
            )
        if not earlier:
            self.rows[row_id] = row


def _normalize_heading(text: str) -> str:
    return "_".join(text.lower().split())


def _escape_text(cell: Cell) -> Cell:
    return f"'{cell}" if isinstance(cell, str) and _CONVERTIBLE_TEXT.fullmatch(cell) else cell
