import io
from decimal import Decimal
from pathlib import Path

import pytest
import xlsxwriter

from bayes_engine.tables import write_xlsx
from grading.assignments.manual_marks import MarkTarget
from grading.manual_grading.imports.services import (
    MarksChangedError,
    apply_marks_import,
    preview_marks_import,
)
from grading.models import ScoreOverride
from grading.scores.selectors import get_score
from tests.factories import make_client, make_membership
from tests.grading.factories import get_problem_instance, make_assignment, make_submission
from tests.grading.manual_grading.import_page import ImportPage
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
    make_upload,
    plan_file_import,
)

CASES = Path(__file__).parents[2] / "cases" / "marks"


@pytest.fixture
def midterm(course, student, classmate):
    return make_paper_assignment(course, points=50)


def read_case(content):
    return (CASES / content).read_bytes() if content.startswith("marks-") else content


def build_workbook(value, number_format):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Student ID", "Mark"])
        sheet.write(1, 0, 417, workbook.add_format({"num_format": "00000"}))
        sheet.write(1, 1, value, workbook.add_format({"num_format": number_format}))
    return output.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "Name,Mark\r\nZoë Müller,7.5\r\n".encode("utf_8_sig"),
        "Name;Punkte\r\nMüller, Zoë;7,5\r\n".encode("cp1252"),
        "Name\tScore\r\nzoe muller\t7,5\r\n".encode("utf_16"),
        b"Midterm marks\n\nEmail,Comment,Midterm (out of 10)\nSTUDENT@example.edu,good,7.5\nAverage,,7.5\n",
        b"Student ID,Score (%)\n417,75\n",
        write_xlsx({"Marks": [["Student ID", "Mark"], [417, 7.5]]}),
        build_workbook(0.75, r"0.0%_);\(0.0%\)"),
        build_workbook(75, r"0\%"),
    ],
    ids=["bom", "semicolons", "utf-16", "title and average", "percent", "xlsx", "format", "literal format"],
)
def test_the_same_mark_comes_from_a_file_however_it_was_saved(course, instructor, student, content):
    student.name = "Zoë Müller"
    student.save()
    midterm = make_paper_assignment(course)
    page = ImportPage(instructor, midterm, content)
    assert not ScoreOverride.objects.exists()
    page.confirm()
    assert get_points(midterm, student)[0] == Decimal("7.5")
    assert "This file changes nothing" in extract_main_text(ImportPage(instructor, midterm, content).response)


@pytest.mark.parametrize(
    "content",
    [
        "marks-weight.csv",
        "marks-weight2.csv",
        "marks-dateheader.csv",
        "ID,Midterm 2026/27\n00417,45",
        "ID,Midterm 10/20\n00417,45",
        "ID,Midterm [50]\n00417,45",
        "ID,Score,Max Points\n00417,45,50",
        "ID,Score\n00417,45/50",
        "ID,Quiz,Midterm,Final\n00417,3,45,20",
        "ID,Points,Score\n00417,45,45.0",
        "ID,Assignment: Midterm (Real),Assignment: Midterm (Percentage),Lab\n00417,45.00,90.00 %,3",
        "Student,SIS User ID,Midterm (17)\n    Points Possible,,50.00\nStudent,00417,45",
    ],
)
def test_nothing_is_asked_where_the_readings_agree(midterm, instructor, student, content):
    ImportPage(instructor, midterm, read_case(content)).confirm()
    assert get_points(midterm, student) == (45, 50)


@pytest.mark.parametrize(
    ("content", "evidence"),
    [
        ("marks-max.csv", "Column C, “Max Points”, gives a maximum of 20"),
        ("marks-sur20.csv", "“Note sur 20” says that the marks are out of 20"),
        ("ID,Midterm [20]\n00417,18", "may mean that the marks are out of 20"),
        ("ID,Midterm Points Grade <Numeric MaxPoints:20>\n00417,18", "out of 20"),
        ("ID,Midterm\nPoints Possible,20\n00417,18", "Row 2 gives a maximum of 20"),
        ("ID,Midterm\n00417,18\nMax points,20", "Row 3 gives a maximum of 20"),
        ("Midterm marks out of 20\nID,Mark\n00417,18", "mentions a maximum of 20"),
        ("ID,Midterm\n00417,18/20", "row 2 is written as out of 20"),
    ],
)
def test_another_maximum_is_a_question_with_nothing_preselected(
    midterm, instructor, student, content, evidence
):
    page = ImportPage(instructor, midterm, read_case(content))
    assert page.question_names == ["scale_B"]
    assert evidence in extract_main_text(page.response)
    assert " checked" not in page.response.text
    assert not page.can_confirm
    page.confirm()
    assert not ScoreOverride.objects.exists()
    page.choose(scale_B="maximum:20")
    if page.plan.has_blocking_errors:
        page.choose(skip_errors=page.plan.errors_digest)
    page.confirm()
    assert get_points(midterm, student) == (45, 50)


@pytest.mark.parametrize(
    ("content", "choices", "expected"),
    [
        ("marks-sur20.csv", {"scale_B": "points"}, ["18", "15.5"]),
        ("ID,Score (%)\n00417,45", {"scale_B": "percent"}, ["22.5"]),
        ("ID,Score (100%)\n00417,45", {"scale_B": "points"}, ["45"]),
        ("ID,Mark\n00417,45\n00418,90", {"scale_B": "percent"}, ["22.5", "45"]),
        ('ID,"Midterm [Total Pts: 1,000 Score] |7"\n00417,900', {"scale_B": "maximum:1000"}, ["45"]),
        ("ID,Score,Out of\n00417,18,20\n00418,9,30", {"scale_B": "column:C"}, ["45", "15"]),
        ("marks-note.csv", {"mark_column": "B"}, ["45", "38"]),
        ("ID,Midterm,Midterm curved\n00417,40,45", {"mark_column": "C"}, ["45"]),
        ("marks-2sheets.xlsx", {"sheet": "Midterm"}, ["45"]),
    ],
)
def test_the_answer_to_a_question_decides_the_marks(midterm, instructor, content, choices, expected):
    page = ImportPage(instructor, midterm, read_case(content))
    assert (page.question_names, page.can_confirm) == (list(choices), False)
    assert page.choose(**choices).changed_marks == expected


def test_a_column_of_other_work_is_not_preselected(course, midterm, instructor):
    make_paper_assignment(course, "Final")
    assert ImportPage(instructor, midterm, "ID,Final\n00417,5").question_names == ["mark_column"]


def test_a_detected_scale_can_be_changed_to_any_maximum(midterm, instructor):
    page = ImportPage(instructor, midterm, "ID,Mark\n00417,0.905")
    assert page.choose(scale_B_maximum="1").question_names == ["scale_B"]
    assert page.choose(scale_B="custom", scale_B_maximum="0").question_names == ["scale_B"]
    assert page.choose(scale_B="custom", scale_B_maximum="1").changed_marks == ["45.25"]


def test_a_scale_is_not_carried_to_another_column_or_sheet(midterm, instructor):
    rows = [["ID", "A /20", "B /25"], ["00417", 10, 10]]
    page = ImportPage(instructor, midterm, write_xlsx({"One": rows, "Two": [*rows, ["00418", 1, 1]]}))
    assert page.choose(sheet="One").choose(mark_column="B").choose(scale_B="points").can_confirm
    assert page.choose(mark_column="C").question_names == ["scale_C"]
    assert page.choose(sheet="Two").question_names == ["mark_column"]


def test_an_import_excuses_and_leaves_blank_marks_alone(midterm, instructor, student, classmate):
    create_override(midterm, classmate, 4)
    ImportPage(instructor, midterm, "ID,Mark\n00417,EX\n00418,\n99999,\n").confirm()
    assert get_score(midterm, student).state == "excused"
    assert get_points(midterm, classmate)[0] == 4


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Nobody,99999,5", "Row 3: Nobody: no student of yours"),
        ("Student,00417,555", "Row 3: Student: 555 is more than the 50"),
        ("Student,00417,B+", "“B+” is not a mark"),
        ("Student,00417,2026-07-05", "is not a mark"),
        ("Student,00417,7,5", "more cells than the header"),
        ("Renée O'Neil,00417,5", "belong to different students"),
        ("Student,12345,5", "has another ID"),
        ("Student,00417,6\nStudent,00417,7", "rows 3 and 4 are the same student"),
        ("Student,00417,\n,,6", "has no name, ID, e-mail or username"),
    ],
)
def test_a_row_with_an_error_stops_the_import_until_it_is_left_out(
    midterm, instructor, classmate, unclaimed, row, message
):
    page = ImportPage(instructor, midterm, f"Name,Student ID,Mark\nClassmate,00418,5\n{row}\n")
    assert message in extract_main_text(page.response)
    page.confirm()
    assert not ScoreOverride.objects.exists()
    page.choose(skip_errors=page.plan.errors_digest).confirm()
    assert list(ScoreOverride.objects.values_list("membership", "points")) == [(classmate.pk, 5)]


def test_leaving_rows_out_does_not_cover_new_errors(midterm, instructor):
    page = ImportPage(instructor, midterm, "ID,Mark\n00417,5\n00418,45\n9,5")
    assert page.choose(skip_errors=page.plan.errors_digest).can_confirm
    assert not page.choose(scale_B="custom", scale_B_maximum="10").can_confirm


def test_new_extra_credit_needs_a_choice(midterm, instructor, student):
    page = ImportPage(instructor, midterm, "ID,Mark /50\n00417,52")
    assert not page.can_confirm
    page.choose(allow_extra_credit="on").confirm()
    assert get_points(midterm, student) == (52, 50)


def test_a_namesake_in_another_section_or_an_unconfirmed_one_gets_no_mark(
    course, midterm, assistant, student, classmate, section_a
):
    classmate.name = student.name
    classmate.save()
    make_membership(course, "unconfirmed", unconfirmed=True, section=section_a)
    text = extract_main_text(ImportPage(assistant, midterm, "Name,Mark\nStudent,5\nJoiner,5\n").response)
    assert "several students have this name" in text
    assert "Joiner: no student of yours" in text


def test_the_preview_shows_scores_and_totals_of_an_assistants_own_students(
    midterm, assistant, student, classmate
):
    create_override(midterm, student, 50)
    create_override(midterm, classmate, 33)
    page = ImportPage(assistant, midterm, "ID,Mark\n00417,45\n00418,20\n")
    text = extract_main_text(page.choose(skip_errors=page.plan.errors_digest).response)
    assert "50 of 50 → 45 of 50 Falls 100.00% → 90.00% Falls" in text
    assert classmate.name not in text
    page.confirm()
    assert [get_points(midterm, membership)[0] for membership in (student, classmate)] == [45, 33]


def test_an_assistant_cannot_excuse(midterm, assistant):
    assert "Only an instructor can excuse" in extract_main_text(
        ImportPage(assistant, midterm, "ID,Mark\n00417,EX").response
    )


def test_a_mark_given_after_the_preview_needs_a_new_confirmation(midterm, instructor, student):
    page = ImportPage(instructor, midterm, "ID,Mark\n00417,5\n00418,6\n")
    create_override(midterm, student, 9)
    assert "9 of 50 → 5 of 50" in extract_main_text(page.confirm().response)
    assert ScoreOverride.objects.count() == 1
    page.confirm()
    assert get_points(midterm, student)[0] == 5


def test_a_maximum_changed_after_the_preview_becomes_a_question(midterm, instructor):
    page = ImportPage(instructor, midterm, "ID,Mark /50\n00417,5")
    midterm.points = 20
    midterm.save()
    assert page.confirm().question_names == ["scale_B"]
    assert not ScoreOverride.objects.exists()


def test_a_second_tab_imports_nothing_twice(midterm, instructor):
    first, second = (ImportPage(instructor, midterm, "ID,Mark\n00417,5") for _ in range(2))
    first.confirm()
    assert "This file changes nothing" in extract_main_text(second.confirm().response)
    assert ScoreOverride.objects.count() == 1


def test_the_service_saves_nothing_from_a_stale_or_undecided_plan(midterm, instructor, student):
    undecided = plan_file_import(instructor, MarkTarget(midterm), b"ID,Mark /20\n00417,5")
    with pytest.raises(ValueError, match="open questions"):
        apply_marks_import(undecided, "")
    plan = plan_file_import(instructor, MarkTarget(midterm), b"ID,Mark\n00417,5\n00418,6")
    token = preview_marks_import(plan).token
    create_override(midterm, student, 9)
    with pytest.raises(MarksChangedError):
        apply_marks_import(plan, token)
    assert ScoreOverride.objects.count() == 1


def test_a_choice_changed_with_the_confirmation_is_previewed_even_if_no_grade_changes(
    course, instructor, student
):
    exam = make_closed_assignment(course, "paper")
    page = ImportPage(instructor, exam, "ID,A,B\n00417,1,0.5", problem=exam.assignment_problems.first().pk)
    assert page.choose(mark_column="B").confirm(mark_column="C").changed_marks == ["0.5"]
    assert not ScoreOverride.objects.exists()
    page.confirm()
    assert ScoreOverride.objects.get().points == Decimal("0.5")


def test_problem_marks_under_a_total_are_flagged_and_can_be_made_to_count(course, instructor, student):
    exam = make_closed_assignment(course, "paper", problems=("beta-mean",))
    create_override(exam, student, Decimal("0.25"))
    content, problem = "ID,Mark\n00417,1", exam.assignment_problems.get().pk
    page = ImportPage(instructor, exam, content, problem=problem)
    assert "mark does not count for Student" in extract_main_text(page.response)
    assert "because a total has been entered" in extract_main_text(
        page.client.get(page.confirm().response.url)
    )
    assert get_points(exam, student)[0] == Decimal("0.25")
    page = ImportPage(instructor, exam, content, problem=problem).choose(withdraw_totals="on")
    assert "0.25 of 1 → 1 of 1" in extract_main_text(page.response)
    page.confirm()
    assert get_points(exam, student)[0] == 1


def test_the_preview_says_what_a_total_replaces(course, instructor, student, classmate):
    homework = make_assignment(course)
    make_submission(get_problem_instance(homework, student))
    create_override(
        homework,
        classmate,
        1,
        assignment_problem=get_problem_instance(homework, classmate).assignment_problem,
    )
    text = extract_main_text(
        ImportPage(instructor, homework, "ID,Mark\n00417,2\n00418,2", problem="all").response
    )
    assert "in place of the score from the online answers of Student." in text
    assert "in place of the problem marks of Classmate." in text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "Choose a file"),
        ({"file": b""}, "empty"),
        ({"file": b"1,2"}, "No header"),
        ({"file": b"ID\n00417"}, "no column for marks"),
    ],
)
def test_a_file_that_is_no_table_of_marks_gets_a_message(midterm, instructor, files, message):
    uploads = {name: make_upload(content) for name, content in files.items()}
    assert message in extract_main_text(
        make_client(instructor).post(build_url("import-marks", midterm), uploads)
    )
