"""Finds the headings and the data rows of an attached data file, as spreadsheets and R save one."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import mode

from bayes_engine.attachments.names import AttachmentError
from bayes_engine.attachments.numerals import is_missing, is_numeral
from bayes_engine.tables import Table, TableError, read_tables
from bayes_engine.tables.encodings import UNICODE_ENCODINGS, find_non_ascii_words, is_western_word
from bayes_engine.tables.readers import COMMON_SEPARATORS, SAMPLE_CHARACTER_COUNT, is_workbook, read_delimited

MAX_DATA_ROWS = 10_000
MAX_DATA_COLUMNS = 50
MAX_DATA_CELLS = 100_000
MAX_CELL_LENGTH = 500

_TOO_MANY_CELLS_MESSAGE = (
    f"A data file may have at most {MAX_DATA_COLUMNS} columns and {MAX_DATA_CELLS:,} cells."
)
_WHITESPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_YEAR = re.compile(r"(1[89]|20)\d\d")
_SUMMARY_LABEL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_SEPARATOR_DECLARATION = re.compile(r"sep=.?", re.IGNORECASE)

# The row number that a spreadsheet shows, and the cells.
type NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True, eq=False)
class DataFile:
    """The trimmed cells of a data file by heading. `separator` is "" for a workbook."""

    columns: dict[str, tuple[str, ...]]
    row_numbers: tuple[int, ...]
    separator: str


@lru_cache(maxsize=16)
def read_data_file(content: bytes) -> DataFile:
    """Return the table in `content`, without titles, empty rows, empty columns and row names.

    Raise `AttachmentError` if it has no single table with headings, or exceeds a limit.
    """
    try:
        table = _read_single_table(content)
    except TableError as error:
        raise AttachmentError(str(error)) from None
    rows = _list_filled_rows(table)
    if not rows:
        raise AttachmentError("The file is empty.")
    header_index = _find_header_index(rows)
    (header_number, header), body = rows[header_index], rows[header_index + 1 :]
    if not body:
        raise AttachmentError("The file has no data. It needs a row of headings, and rows below it.")
    if len(body) > MAX_DATA_ROWS:
        raise AttachmentError(f"The file has {len(body):,} rows of data; the limit is {MAX_DATA_ROWS:,}.")
    if _has_unnamed_first_column(header, body):
        header = ["", *header]
    if any(is_numeral(cell) and not _YEAR.fullmatch(cell) for cell in header):
        raise AttachmentError(f"Row {header_number} has numbers. Put a heading above each column.")
    if len(header) == 1 and " " in header[0] and all(_has_spaced_numerals(cells[0]) for _, cells in body):
        raise AttachmentError("The columns are separated by spaces. Save the file as CSV.")
    _reject_summary_row(body)
    return DataFile(_collect_columns(header, body), tuple(number for number, _ in body), table.separator)


def _read_single_table(content: bytes) -> Table:
    table, *other_tables = read_tables(content) if is_workbook(content) else [_read_text_table(content)]
    if other_tables:
        raise TableError("The workbook has several sheets with data. Save the one sheet as CSV.")
    if table.encoding and table.encoding not in UNICODE_ENCODINGS:
        words = find_non_ascii_words(cell for row in table.rows for cell in row)
        if not all(map(is_western_word, words)):
            raise TableError("The file's text encoding is ambiguous. Save it as “CSV UTF-8” or xlsx.")
    return table


def _read_text_table(content: bytes) -> Table:
    """Read `content` with the first separator that splits most of its rows.

    Counting characters would choose the comma in "1,5;2,5".
    """
    lines = [line for line in content[:SAMPLE_CHARACTER_COUNT].splitlines() if line.strip(b" \0")]
    for separator in COMMON_SEPARATORS.replace(",", ""):
        if 2 * sum(separator.encode() in line for line in lines) > len(lines):
            try:
                table = read_delimited(content, separator=separator)
            except TableError:
                continue
            rows = _list_filled_rows(table)
            if rows and len(rows[_find_header_index(rows)][1]) > 1:
                return table
    table = read_tables(content)[0]
    table = table if table.separator == "," else read_delimited(content, separator=",")
    return read_delimited(content, separator=";") if _is_one_column_with_commas(table) else table


def _is_one_column_with_commas(table: Table) -> bool:
    """Return whether `table` is one heading over numbers that were split at their decimal commas."""
    rows = _list_filled_rows(table)
    return (
        len(rows) > 1
        and len(rows[0][1]) == 1
        and any(len(cells) > 1 for _, cells in rows)
        and all(is_numeral(",".join(cells)) or is_missing(",".join(cells)) for _, cells in rows[1:])
        and [cells[0] for _, cells in rows[1:]] != [str(number) for number in range(1, len(rows))]
    )


def _list_filled_rows(table: Table) -> list[NumberedRow]:
    """Return the rows that have a value, without the comments and separator declaration above the table."""
    # The exact limit applies once titles and row names are removed. This one avoids processing every cell.
    if sum(len(row) - row.count("") for row in table.rows) > 2 * MAX_DATA_CELLS:
        raise AttachmentError(_TOO_MANY_CELLS_MESSAGE)
    rows = [
        (number, [cell and _WHITESPACE.sub(" ", cell).strip() for cell in row])
        for number, row in enumerate(table.rows, 1)
    ]
    rows = [(number, cells) for number, cells in rows if any(cells)]
    for index, (_, cells) in enumerate(rows):
        if not (cells[0].startswith("# ") or _SEPARATOR_DECLARATION.fullmatch(cells[0])):
            return rows[index:]
    return []


def _count_filled_cells(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _has_numeral(cells: list[str]) -> bool:
    return any(map(is_numeral, cells))


def _has_spaced_numerals(cell: str) -> bool:
    return not is_numeral(cell) and " " in cell and _has_numeral(cell.split())


def _find_header_index(rows: list[NumberedRow]) -> int:
    """Return the index of the first row that is not a title, which has fewer cells than a row of data."""
    usual_count = mode(_count_filled_cells(cells) for _, cells in rows[len(rows) // 2 :])
    for index, ((number, cells), (next_number, next_cells)) in enumerate(pairwise(rows)):
        count, next_count = _count_filled_cells(cells), _count_filled_cells(next_cells)
        is_next_a_header = next_count >= usual_count - 1 and not any(
            is_numeral(cell) or (cell and is_missing(cell)) for cell in next_cells
        )
        # Row names have no heading, so a header may be one cell short.
        if count < usual_count - 1 or (count < usual_count and is_next_a_header):
            continue
        is_set_apart = next_number > number + 1 or usual_count == 1
        if is_set_apart and is_next_a_header and _is_followed_by_numerals(rows, index + 1):
            continue
        return index
    return 0


def _is_followed_by_numerals(rows: list[NumberedRow], index: int) -> bool:
    later_rows = rows[index + 1 :]
    return 2 * sum(_has_numeral(cells) for _, cells in later_rows) > len(later_rows)


def _has_unnamed_first_column(header: list[str], body: list[NumberedRow]) -> bool:
    """Return whether each row starts with a row name that has no heading, as R's `write.table` saves it."""
    return (
        all(len(cells) == len(header) + 1 for _, cells in body)
        and any(cells[-1] for _, cells in body)
        and len({cells[0] for _, cells in body}) == len(body)
    )


def _reject_summary_row(body: list[NumberedRow]) -> None:
    number, cells = body[-1]
    label = next(filter(None, cells))
    if _SUMMARY_LABEL.fullmatch(label) and not any(label in other for _, other in body[:-1]):
        raise AttachmentError(f"Row {number} is labelled “{label}”, so it is not an observation. Delete it.")


def _collect_columns(header: list[str], body: list[NumberedRow]) -> dict[str, tuple[str, ...]]:
    width = max(len(header), *(len(cells) for _, cells in body))
    columns: dict[str, tuple[str, ...]] = {}
    for index, heading in enumerate(header + [""] * (width - len(header))):
        column = tuple(cells[index] if index < len(cells) else "" for _, cells in body)
        if not heading and (not any(column) or (index == 0 and all(map(str.isdecimal, column)))):
            continue
        if not heading and index > 0:
            number = next(number for (number, _), cell in zip(body, column, strict=True) if cell)
            raise AttachmentError(f"Row {number} has a value in column {index + 1}, which has no heading.")
        if (heading := heading or "row") in columns:
            raise AttachmentError(f"Two columns have the heading “{heading[:50]}”. Rename one.")
        if max(map(len, (heading, *column))) > MAX_CELL_LENGTH:
            raise AttachmentError(f"Column {index + 1} has a cell of over {MAX_CELL_LENGTH} characters.")
        columns[heading] = column
        if len(columns) > MAX_DATA_COLUMNS or len(columns) * len(body) > MAX_DATA_CELLS:
            raise AttachmentError(_TOO_MANY_CELLS_MESSAGE)
    return columns
