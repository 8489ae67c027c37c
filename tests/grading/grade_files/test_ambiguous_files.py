"""Marks files and LMS gradebooks whose maximum or column has more than one reading."""

from decimal import Decimal

import pytest

from grading.grade_files.headings import Heading, parse_heading
from tests.grading.grade_exports.lms_helpers import get_filled_rows, submit_preview, upload_gradebook
from tests.grading.manual_grading.import_page import ImportPage
from tests.grading.marks_helpers import extract_main_text, get_points, make_paper_assignment

BLACKBOARD = 'Username,Student ID,"Midterm [Total Pts: {} Score] |123"\nzm1,00417,"{}"'
BRIGHTSPACE = "OrgDefinedId,Midterm {},End-of-Line Indicator\n#00417,,#"
CANVAS = "Student,ID,SIS User ID,Section,Midterm (17)\n    Points Possible,,,,{}\nStudent,1,00417,A,"


@pytest.fixture
def midterm(course, student, classmate):
    classmate.student_id = "00418"
    classmate.save()
    return make_paper_assignment(course, points=50)


@pytest.fixture
def marked_midterm(midterm, instructor, student):
    ImportPage(instructor, midterm, "ID,Mark\n00417,25").confirm()
    midterm.released = True
    midterm.save()
    return midterm


@pytest.mark.parametrize(
    ("content", "scale", "expected"),
    [
        ("ID,Midterm [Total Pts: 33.333 Score] |123\n00417,10", "maximum:33.333", "15"),
        ("ID,Midterm Points Grade <Numeric MaxPoints:12.125>\n00417,9.7", "maximum:12.125", "40"),
        ("ID,Midterm\nPoints Possible,6.667\n00417,2", "maximum:6.667", "15"),
        ("ID,Midterm,Max Points\n00417,15,20.000", "maximum:20", "37.5"),
        ("ID,Midterm [33.333]\n00417,10", "maximum:33.333", "15"),
        ("ID,Midterm (out of 1.250)\n00417,500", "maximum:1250", "20"),
        ("ID,Midterm,Midterm - Max Points\n00417,15,20.0", "maximum:20", "37.5"),
        ("ID,Midterm,Total Points\n00417,15,20", "maximum:20", "37.5"),
        ("ID,Midterm,Gesamt\n00417,15,20\n00418,20,20", "maximum:20", "37.5"),
        ("ID,Midterm (20 possible)\n00417,15", "maximum:20", "37.5"),
        ("ID,Midterm (total 20)\n00417,15", "maximum:20", "37.5"),
        ('ID,"Midterm (20, 30%)"\n00417,15', "maximum:20", "37.5"),
        ('ID,"Midterm (20,30%)"\n00417,15', "maximum:20", "37.5"),
        ("ID,Midterm: 20 max\n00417,15", "maximum:20", "37.5"),
        ("ID,Midterm (50 min; total 20)\n00417,15", "maximum:20", "37.5"),
    ],
)
def test_possible_maximum_is_a_question(midterm, instructor, student, content, scale, expected):
    page = ImportPage(instructor, midterm, content)
    assert page.question_names == ["scale_B"]
    assert scale in page.plan.scale.options
    page.choose(scale_B=scale).confirm()
    assert get_points(midterm, student) == (Decimal(expected), 50)


@pytest.mark.parametrize(
    "content",
    [
        "ID,Quiz,Quiz - Max Points,Midterm,Midterm - Max Points\n00417,3,20.0,15,50.0",
        "ID,Quiz,Quiz - Max Points,Midterm\n00417,3,20.0,15\n00418,3,20.0,12",
        "ID,Midterm,Year\n00417,15,2026\n00418,12,2026",
        "ID,Midterm,Final\n00417,15,30\n00418,12,31",
        "ID,Midterm (Week 7)\n00417,15",
        "ID,Score,Comment\n00417,15,Good",
        "ID,Midterm score,Comment\n00417,15,Good",
        "ID,Exam\n00417,15",
    ],
)
def test_unambiguous_file_has_no_question(midterm, instructor, student, content):
    ImportPage(instructor, midterm, content).confirm()
    assert get_points(midterm, student) == (15, 50)


@pytest.mark.parametrize("heading", ["No.", "Year", "Seat", "Year (1-4)"])
def test_unrelated_numeric_column_is_not_preselected(midterm, instructor, heading):
    page = ImportPage(instructor, midterm, f"{heading},Student ID,Mark\n1,00417,B+\n2,00418,A")
    assert page.question_names == ["mark_column"]


def test_ambiguous_typed_maximum_is_refused(midterm, instructor):
    page = ImportPage(instructor, midterm, "ID,Midterm\n00417,10")
    page.choose(scale_B="custom", scale_B_maximum="33.333")
    assert "Write 33.3330 or 33333" in extract_main_text(page.response)
    assert page.choose(scale_B="custom", scale_B_maximum="33.3330").changed_marks == ["15"]


@pytest.mark.parametrize("number", ["1,000", "1.000"])
def test_blackboard_thousand_is_unambiguous(marked_midterm, instructor, number):
    expected = Heading("Midterm", Decimal(1000), is_maximum_certain=True)
    assert parse_heading(f"Midterm [Total Pts: {number} Score] |123") == expected
    assert get_filled_rows(instructor, BLACKBOARD.format(number, ""))[1][2] == "500"


@pytest.mark.parametrize(
    ("content", "index", "maximum", "expected"),
    [
        (BLACKBOARD.format("33.333", ""), 2, "33.333", "16.67"),
        (BLACKBOARD.format("1,250", ""), 2, "1250", "625"),
        (BRIGHTSPACE.format("Points Grade <Numeric MaxPoints:12.124>"), 1, "12.124", "6.06"),
        (CANVAS.format("6.663"), 4, "6.663", "3.33"),
    ],
)
def test_ambiguous_lms_maximum_is_a_question(marked_midterm, instructor, content, index, maximum, expected):
    preview = upload_gradebook(instructor, content)
    assert list(preview.context["mapping_form"].errors) == [f"maximum-{index}"]
    choices = {f"maximum-{index}": maximum}
    assert submit_preview(instructor, preview, **choices).context["mapping_form"].warnings == []
    rows = get_filled_rows(instructor, content, **choices)
    assert rows[-1][index] == expected
    assert rows[-2][index] in content


def test_grade_with_thousands_separator_is_shown_as_decreasing(marked_midterm, instructor):
    assert upload_gradebook(instructor, BLACKBOARD.format("1,000", "1,000")).context["decrease_count"] == 1


def test_ambiguous_moodle_grade_is_not_rewritten(marked_midterm, instructor):
    content = 'ID number,Midterm (Real)\n00417,-\n00418,"1,000"'
    preview = submit_preview(instructor, upload_gradebook(instructor, content), **{"maximum-1": "1000"})
    assert "“1,000”, which could be a decimal or 1000" in extract_main_text(preview)


@pytest.mark.parametrize(
    "suffix",
    [
        "Weighted Grade <Numeric MaxPoints:20 Weight:10>",
        "Scheme Symbol",
        "Points Grade <PassFail MaxPoints:20>",
    ],
)
def test_brightspace_item_without_points_is_not_duplicated(marked_midterm, instructor, suffix):
    content, name = BRIGHTSPACE.format(suffix), f"a{marked_midterm.pk}-column"
    assert list(upload_gradebook(instructor, content).context["mapping_form"].errors) == [name]
    assert get_filled_rows(instructor, content, **{name: "new"})[0][2].startswith("Midterm #2 Points Grade")
