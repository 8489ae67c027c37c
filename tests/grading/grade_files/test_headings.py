from decimal import Decimal

import pytest

from grading.grade_files.headings import Heading, is_maximum_label, parse_heading, parse_maximum


@pytest.mark.parametrize(
    ("text", "title", "maximum"),
    [
        ("Midterm (out of 50)", "Midterm", "50"),
        ("Midterm (out of 12.5)", "Midterm", "12.5"),
        ("Midterm 10/14 (out of 20)", "Midterm 10/14", "20"),
        ("Note sur 20", "Note", "20"),
        ("Note/20,00", "Note", "20"),
        ("Quiz 3 / 20", "Quiz 3", "20"),
        ("Quiz 3 (/20)", "Quiz 3", "20"),
        ("Punkte (max. 20)", "Punkte", "20"),
        ("Punkte (von 20)", "Punkte", "20"),
        ("Midterm (20 pts)", "Midterm", "20"),
        ("Midterm (0-20)", "Midterm", "20"),
        ("Midterm MaxPoints:20", "Midterm", "20"),
        ("Midterm Points Grade <Numeric MaxPoints:20 Weight:10>", "Midterm", "20"),
        ("Midterm [Total Pts: 1,000 Score] |1234", "Midterm", "1000"),
        ("Midterm [Total Pts: up to 1.250,5 Score]", "Midterm", "1250.5"),
        ("Note sur 1\N{NARROW NO-BREAK SPACE}000", "Note", "1000"),
    ],
)
def test_a_stated_maximum_is_certain(text, title, maximum):
    assert parse_heading(text) == Heading(title, Decimal(maximum), is_maximum_certain=True)


@pytest.mark.parametrize(
    ("text", "title"),
    [("Midterm [20]", "Midterm"), ("Midterm (20)", "Midterm"), ("Quiz 3/20", "Quiz 3"), ("Q1/20", "Q1")],
)
def test_a_bare_number_is_a_possible_maximum(text, title):
    assert parse_heading(text) == Heading(title, Decimal(20))


@pytest.mark.parametrize(
    "text",
    [
        *("Midterm 10/14", "Midterm 14/10", "Midterm (05/10)", "Midterm 10/20/2026", "Midterm 2026-10-20"),
        *("Midterm 2026/27", "Midterm 2024/25", "Klausur WS 24/25", "Midterm 3/2027", "Midterm (2026)"),
        *("Klausur von 14.10.2026", "Midterm (48213)", "Week 3: Bayes factors", "Maximum likelihood 2"),
    ],
)
def test_dates_years_and_ids_are_not_maxima(text):
    assert parse_heading(text) == Heading(text)


def test_a_number_before_a_percent_sign_is_a_weight():
    assert parse_heading("Midterm (30%)") == Heading("Midterm", weight=Decimal(30))
    expected = Heading("Mark", Decimal(50), is_maximum_certain=True, weight=Decimal(20))
    assert parse_heading("Mark out of 50 (worth 20%)") == expected


@pytest.mark.parametrize("text", ["Score (%)", "Score %", "Score (Percentage)", "Score percent"])
def test_a_percent_marker_without_a_number_means_percentages(text):
    assert parse_heading(text) == Heading("Score", is_percent=True)


@pytest.mark.parametrize("title", ["Accuracy (%)", "95% intervals", "Best 3 out of 4", "Quiz [2]"])
def test_a_known_title_is_not_parsed(title):
    assert parse_heading(title, title) == Heading(title)
    assert parse_heading(f"{title} (out of 8)", title) == Heading(title, Decimal(8), is_maximum_certain=True)


def test_maximum_cells_and_labels():
    assert [parse_maximum(text) for text in ("20,00", "/20", "1,000.00", "(read only)")] == [
        20,
        20,
        1000,
        None,
    ]
    assert all(map(is_maximum_label, ["Max Points", "    Points Possible", "max_score", "Maximum grade"]))
    assert not any(map(is_maximum_label, ["Points", "Maximum likelihood", "Max 20"]))
