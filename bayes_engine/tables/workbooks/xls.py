"""Read binary Excel 97-2003 workbooks."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from bayes_engine.tables.table import SizeLimiter, Table, TableError
from bayes_engine.tables.workbooks.cell_formats import format_cell

# A password-protected xlsx is stored as this stream, in the same container format as an xls file.
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf_16_le")


def read_xls(data: bytes) -> list[Table]:
    """Return the visible sheets, loading one at a time so that an oversized file is refused early."""
    try:
        workbook = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, on_demand=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or _ENCRYPTED_STREAM_NAME in data:
            raise TableError(
                "The workbook is password-protected. Save a copy without the password."
            ) from error
        raise
    limiter, tables = SizeLimiter(), []
    for index in range(workbook.nsheets):
        sheet = workbook.sheet_by_index(index)
        if not sheet.visibility:
            tables.append(Table(limiter.collect_rows(_read_rows(workbook, sheet)), sheet=sheet.name))
        workbook.unload_sheet(index)
    return tables


def _read_rows(workbook: Any, sheet: Any) -> Iterator[list[str]]:
    for cells in sheet.get_rows():
        row = [_read_cell(workbook, cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        yield row


def _read_cell(workbook: Any, cell: Any) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER:
            number_format = workbook.format_map[workbook.xf_list[cell.xf_index].format_key].format_str
            return format_cell(cell.value, number_format or "General")
        case xlrd.XL_CELL_DATE:
            try:
                value = xlrd.xldate_as_datetime(cell.value, workbook.datemode)
            except OverflowError:
                return "#VALUE!"
            return format_cell(value.time() if 0 <= cell.value < 1 else value)
        case xlrd.XL_CELL_BOOLEAN:
            return format_cell(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code.get(cell.value, "#VALUE!"))
    return str(cell.value)
