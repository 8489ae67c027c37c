"""Detects a table file's format from its content, and reads delimited text and workbooks."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from bayes_engine.tables.encodings import detect_encoding
from bayes_engine.tables.table import MAX_BYTES, MAX_UNPACKED_BYTES, SizeLimiter, Table, TableError
lazy from bayes_engine.tables.workbooks.ods import read_ods
lazy from bayes_engine.tables.workbooks.xls import read_xls
lazy from bayes_engine.tables.workbooks.xlsx import read_xlsx

# Matched after removing null bytes, so that it also finds UTF-16. `\W` covers a byte order mark.
_MARKUP_START = re.compile(
    rb"\W*?(<(!doctype|\?xml|html|head|meta|style|body|div|table)\b|mime-version:)", re.IGNORECASE
)

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", ":": "colon"}
# A tie goes to the earlier one, because names and decimals put commas in cells.
COMMON_SEPARATORS = "\t;,|"
SAMPLE_CHARACTER_COUNT = 100_000

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_tables(data: bytes) -> list[Table]:
    """Return each visible sheet of `data` that has cells. Raise `TableError` if there is none.

    The format is detected from the content, because Blackboard names its text files .xls.
    """
    if len(data) > MAX_BYTES:
        raise TableError(f"The file is larger than {MAX_BYTES // 2**20} MB, which is the limit.")
    if _MARKUP_START.match(data[:200].replace(b"\0", b"")):
        raise TableError(
            "The file is HTML or XML, whatever its name says. "
            "Open it in a spreadsheet, and save it as xlsx or CSV."
        )
    tables = read_workbook(data) if is_workbook(data) else [read_delimited(data)]
    if non_empty_tables := [table for table in tables if table.rows]:
        return non_empty_tables
    raise TableError("Every visible sheet is empty." if is_workbook(data) else "The file is empty.")


def read_table(data: bytes) -> Table:
    """Return the table in a text file, or the first non-empty sheet of a workbook."""
    return read_tables(data)[0]


def read_delimited(data: bytes, encoding: str = "", separator: str = "") -> Table:
    """Read CSV or TSV, detecting `encoding` and `separator` unless they are given.

    `data` must be valid in `encoding`. Raise `TableError` for malformed quoting or an exceeded limit.
    """
    encoding = encoding or detect_encoding(data)
    text = data.decode(encoding)
    separator = separator or _detect_separator(text)
    return Table(
        SizeLimiter().collect_rows(_parse_rows(text, separator)), encoding=encoding, separator=separator
    )


def iter_rows(data: bytes) -> Iterable[Sequence[str]]:
    """Return the rows of `read_table`, without the size limits if `data` is text. Raises `TableError`."""
    if is_workbook(data):
        return read_table(data).rows
    text = data.decode(detect_encoding(data))
    return _parse_rows(text, _detect_separator(text))


def _detect_separator(text: str) -> str:
    unquoted = re.sub(r'"[^"\n]*"', "", text[:SAMPLE_CHARACTER_COUNT])
    # Moodle can separate with colons. Titles and times have them too, but not equally many in every line.
    lines = unquoted.splitlines()[:10]
    colon_counts = {line.count(":") for line in lines if line}
    if len(colon_counts) == 1 and min(colon_counts) > 1 and not set(lines[0]) & set(COMMON_SEPARATORS):
        return ":"
    return max(COMMON_SEPARATORS, key=unquoted.count) if set(unquoted) & set(COMMON_SEPARATORS) else ","


def _parse_rows(text: str, separator: str) -> Iterator[list[str]]:
    # Remove spaces around a quoted cell only: Canvas indents a cell, and requires that on re-import.
    cell_character = rf"[^{separator}\r\n]"
    text = re.sub(rf'(?<!{cell_character}) *+("(?:[^"]++|"")*+") *+(?!{cell_character})', r"\1", text)
    row_count = 0
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True):
            yield row
            row_count += 1
    except csv.Error as error:
        raise TableError(
            f'Row {row_count + 1} has a quotation mark (") that is not closed at the end of its cell, '
            "or a cell that is far too long."
        ) from error


def is_workbook(data: bytes) -> bool:
    """Return whether `data` starts with the signature of a ZIP or OLE container."""
    return data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE))


def read_workbook(data: bytes) -> list[Table]:
    """Return the visible sheets of an xlsx, xls or ods file. Raise `TableError` if it is unreadable."""
    try:
        if data.startswith(OLE_SIGNATURE):
            return read_xls(data)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TableError(
                    f"Unpacked, the workbook is over the limit of {MAX_UNPACKED_BYTES // 2**20} MB. "
                    "Save the one sheet as CSV."
                )
            return read_ods(archive) if "META-INF/manifest.xml" in archive.namelist() else read_xlsx(data)
    except TableError:
        raise
    except Exception as error:  # The libraries have no one exception for a damaged file.
        raise TableError(
            "This is not an xlsx, xls or ods workbook, or it is damaged. Save it again as xlsx or CSV."
        ) from error
