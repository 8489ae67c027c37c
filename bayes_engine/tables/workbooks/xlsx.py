"""Read Excel workbooks, streamed so that a far-away cell costs no memory."""

import io
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl

from bayes_engine.tables.table import SizeLimiter, Table
from bayes_engine.tables.workbooks.cell_formats import format_cell

# openpyxl warns of features that it would lose on saving, which it is never asked to do.
warnings.filterwarnings("ignore", module="openpyxl")


def read_xlsx(data: bytes) -> list[Table]:
    """Return the visible sheets."""
    workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    limiter = SizeLimiter()
    visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    return [Table(limiter.collect_rows(_read_rows(sheet)), sheet=sheet.title) for sheet in visible]


def _read_rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut rows off.
    for row in sheet.iter_rows():
        yield [format_cell(cell.value, cell.number_format) for cell in row]
