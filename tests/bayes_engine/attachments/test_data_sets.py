import csv
import io

import numpy as np
import pytest

from bayes_engine import ProblemError, parse_problem
from bayes_engine.checks import check_problem
from bayes_engine.documents import check_markdown, to_text
from bayes_engine.problems.data_tables import format_data_tables
from bayes_engine.problems.downloads import list_downloads
from bayes_engine.problems.partition import get_partition_key
from tests.bayes_engine.attachments.samples import (
    ATTACHED_SOURCE,
    GENERATED_SOURCE,
    TREES_CSV,
    parse_attached,
)


def test_key_follows_from_the_generated_file_and_its_starter_lines(tmp_path, monkeypatch):
    problem, scope = parse_problem(GENERATED_SOURCE, "doses"), {}
    drawn = problem.draw(3)
    variant = problem.restore_variant(drawn.params, drawn.scheme)
    [download] = list_downloads(variant)
    monkeypatch.chdir(tmp_path)
    (tmp_path / download.name).write_text(download.to_csv(), newline="")
    exec(download.python, scope)
    assert scope["d"].dtype.names == ("x", "y")
    assert scope["y"].tolist() == drawn.params["y"]
    assert variant.key == pytest.approx(np.linalg.lstsq(scope["x"][:, None], scope["y"])[0][0], rel=1e-10)
    assert download.r == 'd <- read.csv("data.csv")\nx <- d$x\ny <- d$y'


def test_key_follows_from_the_attached_file():
    variant = parse_attached().given(sigma=2, m=5)
    assert variant.key == pytest.approx((5 + 12.5 + 9.25 + 14 + 7.5) / 5)
    [download] = list_downloads(variant)
    assert download.to_csv() == TREES_CSV.decode().replace("\n", "\r\n")
    assert 'Height_m <- d[["Height (m)"]]' in download.r
    assert 'Height_m = d["Height (m)"]' in download.python


def test_download_has_only_the_selected_columns_and_no_hidden_file():
    [download] = list_downloads(parse_attached(options='columns = ["Height_m"]').draw(0))
    assert download.to_csv().split("\r\n") == ["Height (m)", "12.5", "9.25", "14", "7.5", ""]
    assert list_downloads(parse_attached(options="hidden = true").draw(0)) == []


def test_download_has_no_spreadsheet_formula():
    [download] = list_downloads(parse_attached(b"Height_m,=A1\n-1e-3,=2+2\n20,@SUM(1)").draw(0))
    rows = list(csv.reader(io.StringIO(download.to_csv())))
    assert rows == [["Height_m", "'=A1"], ["-1e-3", "'=2+2"], ["20", "'@SUM(1)"]]


def test_table_shows_text_literally():
    content = b"Height_m,note\n11,$a|b$ *c* \\(d\\) ![e](figure:f1) <!--"
    markdown = format_data_tables(parse_attached(content).draw(0))
    assert "11 | $a|b$ *c* \\(d\\) ![e](figure:f1) <!--" in to_text(markdown)


def test_long_table_is_set_in_blocks_with_every_row():
    variant = parse_problem(GENERATED_SOURCE, "doses").draw(0)
    check_markdown(markdown := format_data_tables(variant))
    lines = [line.replace("−", "-").strip("| ").split(" | | ") for line in markdown.splitlines()[4:]]
    pairs = [tuple(map(float, block.split("|"))) for blocks in lines for block in blocks]
    assert len(lines) < 20
    assert sorted(pairs) == sorted(zip(variant.params["x"], variant.params["y"], strict=True))


@pytest.mark.parametrize("problem", [parse_problem(GENERATED_SOURCE, "doses"), parse_attached()])
def test_checks_accept_columns_that_only_the_data_set_shows(problem):
    assert check_problem(problem, 30).errors == []


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (parse_problem(GENERATED_SOURCE.replace('["x", "y"]', '["x"]'), "doses"), "never shows y"),
        (parse_attached(options="hidden = true"), "never shows Height_m"),
    ],
)
def test_checks_report_a_column_that_students_do_not_receive(problem, expected):
    assert any(expected in error.cause for error in check_problem(problem, 3).errors)


def test_generated_data_decides_the_partition():
    problem = parse_problem(GENERATED_SOURCE, "doses")
    assert len({get_partition_key(problem, problem.draw(seed).scope) for seed in range(3)} - {None}) == 3


def test_each_student_can_get_a_sample_of_a_hidden_file():
    source = GENERATED_SOURCE.replace("grid(1, 9, 0.5, 20)", "sample(age, 3)")
    source += '[[data]]\nfile = "trees.csv"\nhidden = true'
    [download] = list_downloads(parse_problem(source, "doses", files={"trees.csv": TREES_CSV}).draw(0))
    assert set(download.columns[0].cells) < {"40", "31", "52", "18"}


def test_parameter_has_precedence_over_a_heading():
    assert parse_attached(b"Height_m,sigma\n15,99").given(sigma=2, m=5).key == pytest.approx(10)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (GENERATED_SOURCE.replace('["x", "y"]', '["x", "slope"]'), r"slope is not in \[draw\]"),
        (GENERATED_SOURCE.replace('["x", "y"]', '["x", "true_slope"]'), "true_slope must be a list"),
        (
            GENERATED_SOURCE.replace("round(rnorm(true_slope * x, 2), 2)", "[1, 2]"),
            "different lengths: 2 and 20",
        ),
        (GENERATED_SOURCE + "hidden = true", "applies only to an attached file"),
        (GENERATED_SOURCE + '[[data]]\ncolumns = ["x"]', "two data sets are called data.csv"),
        (GENERATED_SOURCE + 'name = "data.html"', "must end in .csv"),
        (
            ATTACHED_SOURCE + 'columns = ["height"]',
            r"no column “height”; the file has “species”, “Height \(m\)”",
        ),
        (ATTACHED_SOURCE + 'columns = { sigma = "age", Height_m = "Height_m" }', "sigma is defined twice"),
        (
            ATTACHED_SOURCE + '[[data]]\nfile = "trees.csv"\nname = "b.csv"',
            "several data files have a column",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_invalid_data_table_is_rejected(source, expected):
    with pytest.raises(ProblemError, match=expected):
        parse_problem(source, "doses", files={"trees.csv": TREES_CSV}).given()


@pytest.mark.parametrize("cell", ["12.5 m", "12.5%", "$12.50"])
def test_calculating_with_a_column_that_has_units_names_the_column_and_a_cell(cell):
    problem = parse_attached(f"species,Height (m),age\noak,{cell},40\nash,{cell},31\n".encode())
    with pytest.raises(ProblemError) as error:
        problem.draw(1)
    assert f"the column Height_m of trees.csv is text, such as “{cell}”" in str(error.value)
