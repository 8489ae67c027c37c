import io
import json
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from bayes_engine import bank
from bayes_engine.tables import read_table
from grading.models import Extension, PrintedPaper, PrintedProblem, PrintRun
from jobs.models import Job
from jobs.testing import follow_download, run_jobs
from practice.models import ProblemVersion
from practice.services import draw_issued_variants, save_issued_variants
from tests.factories import make_client, make_membership
from tests.grading.factories import get_problem_instance, make_assignment, make_submission
from tests.grading.grade_exports.lms_helpers import (
    download_filled_file,
    request_filled_file,
    upload_gradebook,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    make_closed_assignment,
    make_paper_assignment,
)

ROSTERS = Path(__file__).parents[2] / "cases" / "rosters"
CANVAS = (
    "Student;ID;SIS User ID;SIS Login ID;Section;Essay (7);Week 1 (501);Current Score;Final Grade\r\n"
    ";;;;;Manual Posting;;;\r\n"
    "    Points Possible;;;;;5,00;20,00;(read only);(read only)\r\n"
    "Müller, Zoë;9000;00417;+zm1;A;4,50;;90,00;A-\r\n"
    "Núñez, José;9001;00418;jn2;A;N/A;1,00;;\r\n"
    "Stranger, Sam;10419;777;ss7;A;EX;3,00;;\r\n"
    "Student, Test;9999;;0123456789abcdef0123456789abcdef01234567;A;;;;\r\n"
)


@pytest.fixture
def week(course, instructor, student, classmate, unclaimed):
    """7.5 of 10, excused, and not marked."""
    week = make_paper_assignment(course, "Week 1")
    create_override(week, student, Decimal("7.5"))
    Extension.objects.create(membership=classmate, assignment=week, excused=True)
    return week


def download_marks(membership, file_format):
    client = make_client(membership)
    response = client.get(build_url("export-marks", membership.course, format=file_format, decided=1))
    return follow_download(client, response.url).getvalue()


def test_columns_hold_ids_stay_text_and_nothing_becomes_a_formula(course, instructor, student):
    student.name = "Lee, Jr."
    student.save()
    make_membership(course, "=cmd")
    create_override(make_paper_assignment(course, "=Week 1", 2000), student, Decimal("1020.5"))
    header, first, second = download_marks(instructor, "csv").decode("utf_8_sig").splitlines()
    assert header == "Name,Student ID,Email,Username,Section,'=Week 1 (out of 2000),Paper work (%),Total (%)"
    assert first.startswith("'=Cmd,")
    assert second == '"Lee, Jr.",00417,student@example.edu,,A,1020.5,51.03,51.03'
    workbook = openpyxl.load_workbook(io.BytesIO(download_marks(instructor, "xlsx")))
    assert [cell.value for cell in workbook["Marks"][3]][1::4] == ["00417", 1020.5]
    assert "f" not in {cell.data_type for sheet in workbook for row in sheet for cell in row}


def test_an_export_keeps_zero_missing_excused_and_unmarked_apart(week, course, instructor, student):
    create_override(week, student, 0)
    create_override(week, make_membership(course, "away"), 0, missing=True)
    rows = read_table(download_marks(instructor, "csv")).rows
    assert [row[5] for row in rows[1:]] == ["missing", "EX", "", "0"]


@pytest.mark.parametrize("encoding", ["utf_8", "utf_8_sig", "cp1252", "utf_16"])
def test_a_canvas_file_comes_back_the_same_but_for_the_marks_scaled_to_its_column(week, instructor, encoding):
    expected = CANVAS.replace("4,50;;", "4,50;15;").replace("N/A;1,00", "N/A;EX")
    content = download_filled_file(instructor, CANVAS.encode(encoding)).getvalue()
    # Canvas reads only UTF-8.
    assert content == expected.encode(encoding if encoding == "utf_8_sig" else "utf_8")


def test_unmatched_students_are_reported_both_ways_and_canvas_ids_are_not_student_ids(week, instructor):
    page = extract_main_text(upload_gradebook(instructor, CANVAS))
    assert "2 students matched" in page
    assert "not be sent Renée O'Neil" in page
    assert "1 in the file, but not matched: their rows stay as they are Row 6, Sam Stranger" in page


@pytest.mark.parametrize(
    ("title", "heading"),
    [
        ("Final Score", "Final-Score"),
        ("Quiz (7)", "Quiz [7]"),
        ("=Week 2", "Week 2"),
        ("Section", "Section #2"),
    ],
)
def test_a_new_canvas_column_goes_before_the_totals_under_a_heading_that_canvas_keeps(
    week, instructor, student, title, heading
):
    create_override(make_paper_assignment(week.course, title, 12), student, Decimal("8.25"))
    rows = read_table(download_filled_file(instructor, CANVAS).getvalue()).rows
    assert [row[7] for row in rows] == [heading, "", "12", "8,25", "", "", ""]
    assert rows[0][8:] == ("Current Score", "Final Grade")


def test_a_canvas_file_without_a_points_row_is_given_one(week, instructor):
    content = download_filled_file(
        instructor, 'Student,ID,SIS User ID,SIS Login ID,Section\n"A, B",1,00417,ab,A\n'
    ).getvalue()
    assert content.decode().splitlines()[1:] == ["    Points Possible,,,,,10", '"A, B",1,00417,ab,A,7.5']


def test_an_unreleased_quiz_is_left_out_of_the_file_and_of_its_total(week, instructor, student):
    create_override(make_closed_assignment(week.course, "quiz", title="Quiz 1", release="manual"), student, 0)
    rows = read_table(
        download_filled_file(
            instructor, (ROSTERS / "canvas.csv").read_bytes(), **{"total-column": "new"}
        ).getvalue()
    ).rows
    assert rows[0][5:] == ("Week 1 (501)", "Bayes Practice total", "Current Score")
    assert rows[2][5:7] == ("7.5", "75")


def test_a_canvas_column_whose_maximum_is_not_stated_takes_the_one_that_is_typed(week, instructor):
    content = download_filled_file(instructor, CANVAS.replace("20,00", ""), **{"maximum-6": "4"}).getvalue()
    assert read_table(content).rows[3][6] == "3"


def test_two_assignments_cannot_share_a_column(week, instructor):
    assert "the same column" in extract_main_text(
        request_filled_file(instructor, CANVAS, **{"total-column": "6"})
    )


def test_a_new_moodle_column_holds_percentages(week, instructor):
    original = (ROSTERS / "moodle.csv").read_bytes()
    assert "count as 0 Classmate: Week 1" in extract_main_text(upload_gradebook(instructor, original))
    rows = read_table(download_filled_file(instructor, original).getvalue()).rows
    assert tuple(row[:-1] for row in rows) == read_table(original).rows
    assert [row[-1] for row in rows] == ["Week 1", "75", "-", ""]


@pytest.mark.parametrize(("out_of", "cell"), [("10", "7.5"), ("4", "3")])
def test_a_translated_moodle_file_has_its_points_column_filled(week, instructor, out_of, cell):
    header = (
        "Vorname,Nachname,E-Mail-Adresse,Test: Week 1 (Punkte),Test: Week 1 (Prozent),Kurs gesamt (Punkte)"
    )
    response = download_filled_file(
        instructor, f"{header}\nZ,M,Student@Example.edu,-,-,-\n", **{"maximum-3": out_of}
    )
    assert response.getvalue().decode().splitlines() == [header, f"Z,M,Student@Example.edu,{cell},-,-"]


def test_a_blackboard_file_stays_utf_16_with_tabs_and_its_calculated_column_is_not_filled(
    course, week, instructor, student
):
    week.title = "Total"
    week.save()
    create_override(make_paper_assignment(course, "A |7"), student, 1)
    original = (ROSTERS / "blackboard.xls").read_bytes()
    response = download_filled_file(instructor, original)
    table = read_table(response.getvalue())
    assert (table.encoding, table.separator) == ("utf_16", "\t")
    assert response["Content-Disposition"].endswith('blackboard.xls"')
    assert tuple(row[:-2] for row in table.rows) == read_table(original).rows
    assert [row[-2:] for row in table.rows[:2]] == [("Total", "A -7"), ("7.5", "1")]


def test_a_blackboard_column_is_found_by_its_title_and_missing_work_is_zero(week, instructor, unclaimed):
    create_override(week, unclaimed, 0, missing=True)
    header = "Last Name,First Name,Username,Student ID,Week 1 [Total Pts: 100 Score] |77"
    content = download_filled_file(
        instructor, f"{header}\nM,Z,zm1,00417,\nN,J,jn2,00418,50\nO,R,ro3,10419,\n"
    ).getvalue()
    assert [row[-1] for row in read_table(content).rows] == [header.split(",")[-1], "75", "50", "0"]


def test_a_file_from_no_known_system_is_refused(week, instructor):
    assert "does not look like a gradebook" in extract_main_text(
        upload_gradebook(instructor, "Name,Mark\nStudent,1\n")
    )


def test_a_course_export_holds_all_its_work_and_nothing_of_another_course(
    course, instructor, student, other_course
):
    homework = make_assignment(course)
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, "=1/3")
    create_override(homework, student, 1, created_by=instructor.user)
    far = make_membership(other_course, "far")
    make_submission(get_problem_instance(make_assignment(other_course, title="Elsewhere"), far))
    make_client(instructor).post(build_url("export-course", course))
    run_jobs()
    archive = ZipFile(io.BytesIO(Job.objects.get().files.get().read_bytes()))

    def read_records(name):
        header, *rows = read_table(archive.read(f"records/{name}.csv")).rows
        return [dict(zip(header, row, strict=True)) for row in rows]

    assert [(row["text"], row["variant_id"]) for row in read_records("submissions")] == [
        ("'=1/3", str(problem_instance.variant_id))
    ]
    assert problem_instance.variant.params in [json.loads(row["params"]) for row in read_records("variants")]
    assert [row["given_by"] for row in read_records("overrides")] == ["Instructor"]
    assert (
        archive.read(f"problems/{problem_instance.variant.version_id}/beta-mean.toml").decode()
        == problem_instance.assignment_problem.problem.source
    )
    everything = b"".join(map(archive.read, archive.namelist())).decode()
    assert "00417" in everything
    assert not [secret for secret in ("Elsewhere", far.email, course.join_code) if secret in everything]


def test_a_course_export_holds_the_printed_papers_with_their_variants(course, instructor, other_course):
    variants = {}
    for owning_course in (course, other_course):
        variants[owning_course] = issued_variant = draw_issued_variants(
            ProblemVersion.from_problem(bank()["beta-mean"]), graded=True
        )[0]
        save_issued_variants([issued_variant])
        print_run = PrintRun.objects.create(course=owning_course, title="Midterm", options={})
        printed_paper = PrintedPaper.objects.create(print_run=print_run, code=f"P{owning_course.pk}")
        PrintedProblem.objects.create(
            paper=printed_paper,
            number=1,
            variant=issued_variant,
            version_id=issued_variant.version_id,
            scheme={},
            points=1,
        )
    make_client(instructor).post(build_url("export-course", course))
    run_jobs()
    archive = ZipFile(io.BytesIO(Job.objects.get().files.get().read_bytes()))

    def read_column(name, heading):
        header, *rows = read_table(archive.read(f"records/{name}.csv")).rows
        return [row[header.index(heading)] for row in rows]

    assert read_column("printed_papers", "code") == [f"P{course.pk}"]
    assert read_column("printed_problems", "issued_id") == [str(variants[course].pk)]
    assert read_column("variants", "id") == [str(variants[course].pk)]


def test_a_course_export_keeps_its_file_and_column_names(course, instructor):
    """Users' scripts read these names, so renaming a model or a field must not change them."""
    make_client(instructor).post(build_url("export-course", course))
    run_jobs()
    archive = ZipFile(io.BytesIO(Job.objects.get().files.get().read_bytes()))
    headers = [
        f"{name.removeprefix('records/')}: {archive.read(name).decode('utf_8_sig').splitlines()[0]}"
        for name in archive.namelist()
        if name.startswith("records/")
    ]
    assert headers == (ROSTERS.parent / "course_archive_columns.txt").read_text().splitlines()
