"""The one text that stands for several form fields, and the parser of a table's cells.

Fields are joined by "; " in page order, and a blank field stays blank: "0.1; ; 0.3". static/js/drafts.js
joins and splits them in the same way.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.readers import Reading, read_answer, read_list

MAX_CELLS = 120
MAX_CELL_LENGTH = 100
MAX_TABLE_LENGTH = 4000
BLANK_CELL = "blank"

# A semicolon inside a field is stored in its full-width form, which the parser reads as a semicolon.
_ESCAPED_SEMICOLON = "\uff1b"
_ROW_END = re.compile(r",?[ \t]*[;\r\n]")
_ENCLOSED_LIST = re.compile(r"c?[(\[]([^()\[\]]*)[)\]]")

type Cells = list[Fraction | None]


def join_fields(fields: Sequence[str]) -> str:
    """Return the text that is stored for the values of `fields`. A single field is unchanged."""
    if len(fields) == 1:
        return fields[0]
    values = [field.strip().replace(";", _ESCAPED_SEMICOLON) for field in fields]
    return "; ".join(values).strip() if any(values) else ""


def split_fields(text: str) -> list[str]:
    """Return the fields that `join_fields` joined into `text`."""
    return [field.strip().replace(_ESCAPED_SEMICOLON, ";") for field in text.split(";")]


def split_table_text(text: str, cell_count: int) -> list[str]:
    """Return the `cell_count` fields that show `text`. If it does not fit, the first holds all of it."""
    if len(fields := split_fields(text)) == cell_count:
        return fields
    with suppress(Unreadable):
        return split_fields(read_table_answer(text, cell_count).text)
    return [text, *[""] * (cell_count - 1)]


def format_cell(cell: Fraction | None) -> str:
    """Return a parsed cell as it is shown after “read as”."""
    return BLANK_CELL if cell is None else f"{float(cell):.7g}".replace("e-0", "e-").replace("e+", "e")


def read_table_answer(text: str, cell_count: int | None = None) -> Reading:
    """Parse `text` as `cell_count` cells, or as any number of them if that is None.

    `text` is a result of `join_fields`, or a list with commas, spaces or line breaks. In the result, a blank
    cell is None in `value` and 0 in `exact`. Raise `Unreadable` with a message for the student.
    """
    if len(text) > MAX_TABLE_LENGTH or text.count(";") > MAX_CELLS:
        raise Unreadable(
            f"That is too long: a table may have up to {MAX_CELLS} cells and {MAX_TABLE_LENGTH:,} characters."
        )
    cells = _read_cells(text, cell_count)
    if all(cell is None for cell in cells):
        raise Unreadable("The table is empty. Fill in at least one cell first.")
    if cell_count not in (None, len(cells)):
        raise Unreadable(f"This table takes {cell_count} number{'s' * (cell_count != 1)}, not {len(cells)}.")
    return Reading(
        tuple(None if cell is None else float(cell) for cell in cells),
        tuple(cell or Fraction(0) for cell in cells),
        "; ".join(map(format_cell, cells)),
    )


def recover_cells(text: str, last_readable: str, cell_count: int) -> str | None:
    """Return `text` with each unreadable cell as in `last_readable`, or None if it has another cell count."""
    fields = split_fields(text)
    if len(fields) != cell_count or len(text) > MAX_TABLE_LENGTH:
        return None
    for index, earlier_field in enumerate(split_table_text(last_readable, cell_count)):
        try:
            _read_cell(fields[index])
        except Unreadable:
            fields[index] = earlier_field
    return join_fields(fields)


def _read_cells(text: str, cell_count: int | None) -> Cells:
    fields = split_fields(text)
    # With a blank field or no count to confirm it, a list could move numbers into other cells.
    may_be_list = len(fields) == 1 or (cell_count is not None and all(fields[:-1]))
    if cell_count not in (None, len(fields)):
        return _read_rows(text) if may_be_list else [_read_cell(field) for field in fields]
    try:
        return [_read_cell(field) for field in fields]
    except Unreadable:
        with suppress(Unreadable):
            if may_be_list and all(fields) and cell_count in (None, len(cells := _read_rows(text))):
                return cells
        raise


def _read_cell(field: str) -> Fraction | None:
    try:
        return read_answer(field, "number").exact[0] if field else None
    except Unreadable as error:
        raise Unreadable(f"In the cell “{field[:MAX_CELL_LENGTH]}”: {error}") from None


def _read_rows(text: str) -> Cells:
    """Parse lists of numbers, one for each line or between semicolons."""
    if enclosed := _ENCLOSED_LIST.fullmatch(text.strip()):
        text = enclosed[1]
    # A long line is parsed in pieces, because one entry has a lower length limit than a table.
    rows = _ROW_END.split(text if "(" in text or "[" in text else text.replace(", ", ";"))
    return [number for row in rows if row.strip() for number in read_list(row)]
