"""In tests/cases/workbooks, LibreOffice 7.4 wrote password.* and converted formats.xlsx to xls and ods."""

import io
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from bayes_engine.tables import TableError, read_table, read_tables

CASES = Path(__file__).parents[2] / "cases" / "workbooks"
EXPECTED_CELLS = {
    "plain": "0.3",
    "percent": "75%",
    "literal percent": "75%",
    "quoted percent": "75.5%",
    "rounded percent": "75.49%",
    "negative percent": "-5%",
    "padded": "00417",
    "prefixed": "S00417",
    "hyphenated": "001-23-4567",
    "long": "123456789012",
    "rounded": "7.456",
    "thousands": "1020.5",
    "denominator": "18/20",
    "unit": "18",
    "fraction": "7.5",
    "half": "0.5",
    "date": "2026-10-14",
    "timestamp": "2026-10-14 09:30:00",
    "boolean": "True",
    "text": "  Zoë  李",
    "formula": "45",
    "error": "#DIV/0!",
}
each_format = pytest.mark.parametrize("extension", ["xlsx", "xls", "ods"])


def build_ods(*rows):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {namespaces}><table:table table:name="A">'
        f"{''.join(rows)}</table:table></office:document-content>"
    )
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)
    return output.getvalue()


def build_row(*cells, repeat_count=1):
    return f'<table:table-row table:number-rows-repeated="{repeat_count}">{"".join(cells)}</table:table-row>'


def build_cell(text="", repeat_count=1):
    attribute = f'table:number-columns-repeated="{repeat_count}"'
    return f"<table:table-cell {attribute}><text:p>{text}</text:p></table:table-cell>"


@each_format
def test_number_formats_have_the_same_meaning_in_every_file_format(extension):
    table = read_table((CASES / f"formats.{extension}").read_bytes())
    assert table.is_workbook
    assert {row[0]: row[1] for row in table.rows} == EXPECTED_CELLS


@each_format
def test_hidden_sheets_are_skipped_and_cells_keep_their_positions(extension):
    first, second = read_tables((CASES / f"formats.{extension}").read_bytes())
    assert (first.sheet, second.sheet) == ("Marks", "Gaps")
    repeated = ("", "", "5", "5", "5")
    assert second.rows == ((), (), (), repeated, repeated, ("merged", "", "", "after"))


def test_moodle_ods_and_xlsx_downloads_have_the_same_cells():
    ods, xlsx = (read_table((CASES / name).read_bytes()) for name in ("moodle.ods", "moodle.xlsx"))
    # The last column is the time of the download.
    assert [row[:-1] for row in ods.rows] == [row[:-1] for row in xlsx.rows]
    assert ods.rows[-1][:3] == ("伟", "李", "A-420")


@each_format
def test_a_password_is_named_as_the_cause(extension):
    with pytest.raises(TableError, match="password-protected"):
        read_table((CASES / f"password.{extension}").read_bytes())


@each_format
@pytest.mark.parametrize("length", [8, 600, 3_000])
def test_a_truncated_workbook_is_refused(extension, length):
    with pytest.raises(TableError, match="damaged"):
        read_table((CASES / f"formats.{extension}").read_bytes()[:length])


@pytest.mark.parametrize(
    "text",
    [
        "<html><body><table><tr><td>Name</td></tr></table></body></html>",
        '\n <TABLE border="1"><TR><TD>Name</TD></TR></TABLE>',
        '<?xml version="1.0"?>\n<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>',
        "MIME-Version: 1.0\nX-Document-Type: Workbook",
    ],
)
@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "utf_16"])
def test_markup_named_xls_is_refused_with_the_fix(text, encoding):
    with pytest.raises(TableError, match=r"HTML or XML.*save it as xlsx"):
        read_table(text.encode(encoding))


def test_repeated_empty_rows_and_columns_use_no_memory():
    padding = build_cell(repeat_count=10**9)
    data = build_ods(build_row(build_cell("Name"), padding), build_row(padding, repeat_count=10**9))
    assert read_table(data).rows == (("Name",),)
    tracemalloc.start()
    try:
        read_table(data)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([build_row(build_cell("a"), repeat_count=10**9)], "at most 20,000 rows"),
        ([build_row(repeat_count=30_000), build_row(build_cell("a"))], "Row 30001"),
        ([build_row(build_cell("a", 10**9))], "beyond column 1,000"),
        ([build_row(build_cell("", 10**9), build_cell("a"))], "beyond column 1,000"),
        ([build_row(build_cell("a", 1_000), repeat_count=20_000)], "over 2,000,000 cells"),
    ],
)
def test_repeated_values_count_towards_the_limits(rows, cause):
    with pytest.raises(TableError, match=cause):
        read_table(build_ods(*rows))
