"""Read OpenDocument spreadsheets.

The XML is streamed here because python-calamine drops number formats, and odfdo and odfpy build the whole
document in memory. Each cell stores its displayed text, so no format code has to be interpreted.
"""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element, iterparse

from bayes_engine.tables.table import MAX_COLUMNS, MAX_ROWS, SizeLimiter, Table, TableError
from bayes_engine.tables.workbooks.cell_formats import find_unit, format_cell, format_number

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_MAX_SPACE_COUNT = 100

type _Events = Iterator[tuple[str, Element]]


def read_ods(archive: zipfile.ZipFile) -> list[Table]:
    """Return the visible sheets."""
    if b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise TableError("The workbook is password-protected. Save a copy without the password.")
    limiter, tables, hidden_styles = SizeLimiter(), [], set()
    with archive.open("content.xml") as content:
        events = iterparse(content, ("start", "end"))
        for event, element in events:
            if event == "end" and element.tag == f"{_STYLE}style":
                if element.find(f"{_STYLE}table-properties[@{_TABLE}display='false']") is not None:
                    hidden_styles.add(element.get(f"{_STYLE}name"))
            elif event == "start" and element.tag == f"{_OFFICE}text":
                raise TableError("This is a text document. Copy its table into a spreadsheet.")
            elif event == "end" and element.tag == f"{_TABLE}table-row":
                element.clear()
            elif event == "start" and element.tag == f"{_TABLE}table":
                name = element.get(f"{_TABLE}name")
                if name and element.get(f"{_TABLE}style-name") not in hidden_styles:
                    tables.append(Table(limiter.collect_rows(_read_rows(events, element)), sheet=name))
    return tables


def _read_rows(events: _Events, sheet: Element) -> Iterator[list[str]]:
    """Repeated empty rows are expanded only if a value follows: most sheets end with a million of them."""
    row_count = empty_row_count = 0
    for event, element in events:
        if element is sheet:
            return
        if event != "end" or element.tag != f"{_TABLE}table-row":
            continue
        row, repeat_count = _read_row(element), _get_repeat_count(element, "rows")
        element.clear()
        if not row:
            empty_row_count += repeat_count
            continue
        row_count += empty_row_count + repeat_count
        if row_count > MAX_ROWS:
            raise TableError(f"Row {row_count} has a value, but a file may have at most {MAX_ROWS:,} rows.")
        yield from [[]] * empty_row_count + [row] * repeat_count
        empty_row_count = 0


def _read_row(element: Element) -> list[str]:
    """Return the cells up to the last value, or up to the first value beyond MAX_COLUMNS."""
    row: list[str] = []
    empty_cell_count = 0
    for cell in element:
        repeat_count = min(_get_repeat_count(cell, "columns"), MAX_COLUMNS + 1)
        # A covered cell is hidden under a merged one.
        if cell.tag == f"{_TABLE}table-cell" and (text := _read_cell(cell)):
            row += [""] * min(empty_cell_count, MAX_COLUMNS) + [text] * repeat_count
            empty_cell_count = 0
            if len(row) > MAX_COLUMNS:
                break
        else:
            empty_cell_count += repeat_count
    return row


def _get_repeat_count(element: Element, axis: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{axis}-repeated", 1)), 1)


def _read_cell(cell: Element) -> str:
    displayed = "\n".join("".join(_read_text(paragraph)) for paragraph in cell.findall(f"{_TEXT}p"))
    match cell.get(f"{_OFFICE}value-type"):
        case _ if re.fullmatch(r"#[A-Z/0]+[!?]?|Err:\d+", displayed):
            return displayed
        case "float" if displayed in ("TRUE", "FALSE"):
            return displayed.title()
        case "percentage":
            return format_cell(float(cell.attrib[f"{_OFFICE}value"]), "0%")
        case "float" | "currency":
            digits = format_number(float(cell.attrib[f"{_OFFICE}value"]))
            # An identifier's format adds zeros, a prefix or hyphens to the same digits.
            if re.fullmatch(r"\w[\w-]+", displayed) and re.sub(r"\D", "", displayed).lstrip("0") == digits:
                return displayed
            # In a fraction format, as when 7.5 is displayed as "7 1/2", the denominator is no unit.
            is_fraction = "/" in displayed and not displayed.replace(",", ".").startswith(digits)
            return digits if is_fraction else digits + find_unit(displayed)
        case "date":
            return format_cell(datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"]))
        case "boolean":
            return format_cell(cell.get(f"{_OFFICE}boolean-value") == "true")
    return displayed or cell.get(f"{_OFFICE}string-value", "")


def _read_text(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if child.tag == f"{_TEXT}s":
            yield " " * min(int(child.get(f"{_TEXT}c", 1)), _MAX_SPACE_COUNT)
        elif child.tag in (f"{_TEXT}tab", f"{_TEXT}line-break"):
            yield " "
        elif child.tag != f"{_OFFICE}annotation":
            yield from _read_text(child)
        yield child.tail or ""
