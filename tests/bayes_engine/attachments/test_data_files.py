import pytest

from bayes_engine import ProblemError
from bayes_engine.attachments.data_files import MAX_DATA_ROWS
from bayes_engine.formulas.values import MAX_ITEMS
from bayes_engine.tables import write_xlsx
from tests.bayes_engine.attachments.samples import TREES_CSV, parse_attached

CLEAN = TREES_CSV.decode()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
HEIGHTS = (12.5, 9.25, 14, 7.5)


def add_row_names(corner):
    header, *rows = CLEAN.splitlines()
    return "\n".join([corner + header, *(f'"{number}",{row}' for number, row in enumerate(rows, 1))])


SAVED_FORMS = {
    "semicolons and decimal commas": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Trees of 2024\n" + CLEAN,
    "padded titles": "Trees,,\nMeasured in May,,\n,,\n" + CLEAN,
    "title with a comma": "Trees, north wood\n\n" + CLEAN,
    "comment": "# exported, by, R\n" + CLEAN,
    "separator declaration": "sep=;\n" + SEMICOLONS,
    "write.csv": add_row_names('"",'),
    "write.table": add_row_names(""),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "xlsx": write_xlsx({"Trees": [line.split(",") for line in CLEAN.splitlines()]}),
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_saved_form_gives_the_same_columns_as_a_clean_file(content):
    problem = parse_attached(content if isinstance(content, bytes) else content.encode())
    assert problem.attached_values == {
        "species": ("oak", "ash", "oak", "elm"),
        "Height_m": HEIGHTS,
        "age": (40, 31, 52, 18),
    }


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Height_m\n12,5\n9,25\n14\n7,5", "", HEIGHTS),
        ("Trees\nHeight_m\n12.5\n9.25\n14\n7.5", "", HEIGHTS),
        ("Height_m;age\n1,5;2,5\n3,5;4,5", "", (1.5, 3.5)),
        ('Height_m,age\n"1,250.5",1\n−3e-2,2', "", (1250.5, -0.03)),
        ("Height_m;age\n1.250;1,5\n2.500;2", "", (1250, 2500)),
        ('Height_m,age\n"1,250",1\n"2,500",2', 'decimal = "."', (1250, 2500)),
        ('Height_m,age\n"1,250",1\n"2,500",2', 'decimal = ","', (1.25, 2.5)),
        ("Height_m,age\n1,NA\n2,\n3,4", "", (1, 2, 3)),
        ("Height_m,age\n1,NA\nNA,2\n3,4", "drop_missing = true", (3,)),
        ("Height_m,age\n1,NA\nNA,2\n3,4", 'drop_missing = true\ncolumns = ["Height_m"]', (1, 3)),
        ("h,age\n1,2", 'columns = { Height_m = "h" }', (1,)),
    ],
)
def test_column_values(text, options, expected):
    assert parse_attached(text.encode(), options).attached_values["Height_m"] == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"Height_m,age\n1,2\nNA,3", "row 3 has no value for Height_m; fill it in, or set drop_missing"),
        (b"Height_m,age\n1,2\n<5,3\n4,4", "row 3 has “<5” for Height_m, among numbers"),
        (b"Height_m,age\n1e999,2", "row 2 has “1e999”"),
        (b"Height_m;age\n1.5;2\n2,5;3\n3.5;1", "row 3 has “2,5”"),
        (b'Height_m,age\n"1,250",1', "1,250 in row 2 could have decimals or thousands"),
        (b"12.5,40\n9.25,31", "Row 1 has numbers"),
        (b"Height_m,Height_m\n1,2", "Two columns have the heading"),
        (b"Height_m,age\n1,2\n3,4,5\n6,7", "Row 3 has a value in column 3, which has no heading"),
        (TREES_CSV + b"Total,43.25,141", "Row 6 is labelled “Total”"),
        (b"Height_m age\n1 2\n3 4", "separated by spaces"),
        (b"Height_m,age\n", "The file has no data"),
        (b"", "The file is empty"),
        (b"<html><script>alert(1)</script>", "The file is HTML or XML"),
        ("Height_m,имя\n1,дуб".encode("cp1251"), "encoding is ambiguous"),
        (write_xlsx({"a": [["x"], [1]], "b": [["y"], [2]]}), "several sheets"),
        (b"Height_m\n" + b"1\n" * (MAX_DATA_ROWS + 1), "10,001 rows of data; the limit is 10,000"),
        (",".join(f"c{index}" for index in range(51)).encode() + b"\n" + b"1," * 51, "at most 50 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_is_rejected_with_its_cause(content, expected):
    with pytest.raises(ProblemError) as raised:
        parse_attached(content)
    assert expected in raised.value.cause


def test_longest_column_fits_in_a_formula_list():
    assert MAX_DATA_ROWS <= MAX_ITEMS
