"""Converts the cells of a data file to columns, as students download them and as formulas read them."""

import keyword
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, compress

from bayes_engine.attachments.data_files import DataFile
from bayes_engine.attachments.numerals import (
    DecimalMark,
    detect_decimal_mark,
    is_missing,
    is_numeral,
    normalize_numeral,
)
from bayes_engine.formulas.values import Value, Vector, to_plain

MISSING_CELL = "NA"


@dataclass(frozen=True)
class DataColumn:
    """A column as students download it. Formulas and starter lines call it `name`."""

    name: str
    heading: str
    cells: tuple[str, ...]
    is_numeric: bool

    @classmethod
    def from_values(cls, name: str, heading: str, values: Sequence[Value]) -> DataColumn:
        """Return a column whose cells parse to exactly `values`."""
        cells = tuple(str(to_plain(value)) for value in values)
        is_numeric = not any(isinstance(value, str) for value in values)
        return cls(name, heading, _pad_decimals(cells) if is_numeric else cells, is_numeric)


def _pad_decimals(numerals: tuple[str, ...]) -> tuple[str, ...]:
    """Return `numerals` with trailing zeros, so that all have equally many decimals."""
    decimal_count = max((len(numeral.partition(".")[2]) for numeral in numerals), default=0)
    if not decimal_count or any("e" in numeral for numeral in numerals):
        return numerals
    pieces = (numeral.partition(".") for numeral in numerals)
    return tuple(f"{whole}.{fraction:0<{decimal_count}}" for whole, _, fraction in pieces)


def derive_column_names(data_file: DataFile) -> dict[str, str]:
    """Return the heading of each column by its default name in formulas."""
    headings: dict[str, str] = {}
    for heading in data_file.columns:
        name = _derive_column_name(heading)
        while name in headings:
            name += f"_{len(headings) + 1}"
        headings[name] = heading
    return headings


def _derive_column_name(heading: str) -> str:
    """Return the formula name of the column `heading`: "Height (m)" gives Height_m."""
    unaccented = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    name = re.sub(r"\W+", "_", unaccented).strip("_")
    name = name if name[:1].isalpha() else f"x{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


@lru_cache(maxsize=16)
def convert_columns(
    data_file: DataFile,
    headings: tuple[tuple[str, str], ...],
    decimal_mark: DecimalMark | None,
    drop_missing: bool,
) -> tuple[tuple[DataColumn, ...], dict[str, Vector], dict[str, str]]:
    """Return the columns of the (name, heading) pairs, the values of usable ones, and the others' defects.

    Raise `ValueError` if the decimal mark is ambiguous, or no row is complete.
    """
    columns = [_normalize_column(name, heading, data_file, decimal_mark) for name, heading in headings]
    row_numbers = data_file.row_numbers
    if drop_missing:
        is_complete = [
            MISSING_CELL not in row for row in zip(*(column.cells for column in columns), strict=True)
        ]
        columns = [replace(column, cells=tuple(compress(column.cells, is_complete))) for column in columns]
        if not (row_numbers := tuple(compress(row_numbers, is_complete))):
            raise ValueError("every row has a missing value; select fewer columns")
    defects = {column.name: defect for column in columns if (defect := _find_defect(column, row_numbers))}
    values = {
        column.name: Vector(map(float if column.is_numeric else str, column.cells))
        for column in columns
        if column.name not in defects
    }
    return tuple(columns), values, defects


def _normalize_column(
    name: str, heading: str, data_file: DataFile, decimal_mark: DecimalMark | None
) -> DataColumn:
    """Return the column with plain numerals and `MISSING_CELL`. Any other cell makes it text."""
    cells = data_file.columns[heading]
    if not any(map(is_numeral, cells)):
        return DataColumn(name, heading, tuple(cell or MISSING_CELL for cell in cells), False)
    decimal_mark = decimal_mark or _choose_decimal_mark(heading, data_file)
    numerals = [MISSING_CELL if is_missing(cell) else normalize_numeral(cell, decimal_mark) for cell in cells]
    normalized = tuple(numeral or cell for numeral, cell in zip(numerals, cells, strict=True))
    return DataColumn(name, heading, normalized, None not in numerals)


def _choose_decimal_mark(heading: str, data_file: DataFile) -> DecimalMark:
    """Return the decimal mark of a column. Raise `ValueError` if a cell such as 1,234 could have either."""
    cells = data_file.columns[heading]
    if decimal_mark := detect_decimal_mark(cells):
        return decimal_mark
    ambiguous_cell = next((cell for cell in cells if {".", ","} & set(cell) and is_numeral(cell)), None)
    if ambiguous_cell is None:
        return "."
    if decimal_mark := detect_decimal_mark(chain.from_iterable(data_file.columns.values())):
        return decimal_mark
    # Spreadsheets separate cells with semicolons exactly where the decimal mark is a comma.
    usual_mark: DecimalMark = "," if data_file.separator == ";" else "."
    if usual_mark in ambiguous_cell:
        return usual_mark
    row_number = data_file.row_numbers[cells.index(ambiguous_cell)]
    raise ValueError(
        f"{ambiguous_cell} in row {row_number} could have decimals or thousands; "
        'set decimal = "." or decimal = ","'
    )


def _find_defect(column: DataColumn, row_numbers: Sequence[int]) -> str | None:
    """Return why formulas cannot use `column`, or None. A text column may have some numerals, as labels."""
    is_mostly_numeric = column.is_numeric or 2 * sum(map(is_numeral, column.cells)) >= len(column.cells)
    for row_number, cell in zip(row_numbers, column.cells, strict=True):
        if cell == MISSING_CELL:
            return f"row {row_number} has no value for {column.name}; fill it in, or set drop_missing = true"
        if is_mostly_numeric and not (normalize_numeral(cell, ".") == cell and math.isfinite(float(cell))):
            return f"row {row_number} has “{cell[:40]}” for {column.name}, among numbers"
    if is_mostly_numeric and not column.is_numeric:
        return f"{column.name} has numbers with both decimal points and decimal commas"
    return None
