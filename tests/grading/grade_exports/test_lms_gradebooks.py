"""Filling an LMS gradebook over several rounds, and the file that each system accepts."""

from decimal import Decimal
from pathlib import Path

import pytest

from bayes_engine.tables import read_table
from courses.relations import delete_in_batches
from grading.assignments.max_points import set_max_points
from grading.assignments.services import set_withdrawn
from grading.course.services import copy_course_with_contents, purge_course
from grading.models import Assignment, Extension, LmsColumnMapping
from jobs.models import Job
from jobs.testing import follow_download, run_jobs
from tests.courses.rosters.helpers import get_form_values
from tests.factories import add_students, make_client
from tests.grading.factories import get_problem_instance
from tests.grading.grade_exports.lms_helpers import (
    download_filled_file,
    get_filled_rows,
    request_filled_file,
    submit_preview,
    upload_gradebook,
)
from tests.grading.marks_helpers import (
    create_override,
    extract_main_text,
    make_closed_assignment,
    make_paper_assignment,
)

CASES = Path(__file__).parents[2] / "cases" / "gradebooks"
FIRST_ITEM = 4
ASK = "ask"


def make_moodle_file(items=None, identities=("00417,student@example.edu", "00418,classmate@example.edu")):
    """`items` maps each grade item's name to the two students' cells."""
    items = items or {}
    headings = "".join(f'"{name} (Real)",' for name in items)
    lines = [
        f"First name,Last name,ID number,Email address,{headings}Course total (Real),"
        "Last downloaded from this course"
    ]
    for index, (name, identity) in enumerate(zip(("Zoë,Müller", "José,Núñez"), identities, strict=True)):
        cells = "".join(f"{values[index]}," for values in items.values())
        lines.append(f"{name},{identity},{cells}-,1799215935")
    return "\n".join(lines)


def make_canvas_file(heading="Week 1 (501)", maximum="10", cell=""):
    return (
        f"Student,ID,SIS User ID,SIS Login ID,Section,{heading},Current Score\n"
        f"    Points Possible,,,,,{maximum},(read only)\nZ M,1,00417,zm1,A,{cell},\n"
    )


def get_column(rows, index):
    return [row[index] for row in rows]


def get_choice(preview, assignment):
    return get_form_values(preview)[f"a{assignment.pk}-column"]


@pytest.fixture
def week(course, student, classmate):
    """7.5 and 9 of 10."""
    week = make_paper_assignment(course, "Week 1")
    create_override(week, student, Decimal("7.5"))
    create_override(week, classmate, 9)
    return week


@pytest.fixture
def second_export(week, instructor):
    """What Moodle exports after the first round's file has been imported."""
    assert get_column(get_filled_rows(instructor, make_moodle_file()), -1) == ["Week 1", "75", "90"]
    return make_moodle_file({"Week 1": ("75.00", "90.00")})


def test_the_second_round_is_out_of_the_100_that_the_first_created(second_export, week, instructor, student):
    create_override(week, student, 8)
    rows = get_filled_rows(instructor, second_export)
    assert get_column(rows, FIRST_ITEM) == ["Week 1 (Real)", "80", "90"]
    assert rows[0] == read_table(second_export.encode()).rows[0]


@pytest.mark.parametrize(
    "title", ["Week 3: Bayes factors", "Total probability", "Lab", "Quiz (retake)", "Group", "Homework total"]
)
@pytest.mark.parametrize("is_remembered", [True, False])
def test_a_column_that_we_created_is_recognised(week, instructor, title, is_remembered):
    Assignment.objects.update(title=title)
    if is_remembered:
        get_filled_rows(instructor, make_moodle_file())
    preview = upload_gradebook(instructor, make_moodle_file({title: ("75.00", "90.00")}))
    assert get_choice(preview, week) == "4"
    assert get_form_values(preview)["maximum-4"] == ("100" if is_remembered else "")


def test_an_unknown_maximum_is_asked_for_once(week, instructor):
    content = make_moodle_file({"Assignment: Week 1": ("-", "-")})
    assert "does not say what this column is out of" in extract_main_text(
        request_filled_file(instructor, content)
    )
    assert not Job.objects.exists()
    assert get_column(get_filled_rows(instructor, content, **{"maximum-4": "20"}), 4)[1:] == ["15", "18"]
    assert get_column(get_filled_rows(instructor, content), 4)[1:] == ["15", "18"]


def test_a_typed_maximum_does_not_follow_the_assignment_to_another_column(week, instructor):
    content = make_moodle_file({"Week 1": ("-", "-"), "Essay": ("-", "-")})
    preview = submit_preview(instructor, upload_gradebook(instructor, content), **{"maximum-4": "20"})
    preview = submit_preview(instructor, preview, download="", **{f"a{week.pk}-column": "5"})
    assert get_form_values(preview)["maximum-5"] == ""


def test_a_maximum_below_a_grade_in_the_moodle_column_is_refused(week, instructor):
    content = make_moodle_file({"Week 1": ("75.00", "90.00")})
    assert "holds 90, which is more" in extract_main_text(
        request_filled_file(instructor, content, **{"maximum-4": "10"})
    )


@pytest.mark.parametrize(
    ("cells", "question"),
    [
        (("7.50", "9.00"), "look as if they are out of 10"),
        (("150.00", "180.00"), "it now holds 180"),
        (("-", "-"), "it is empty"),
    ],
)
def test_a_remembered_maximum_that_the_file_contradicts_is_asked_for_again(
    second_export, instructor, cells, question
):
    preview = upload_gradebook(instructor, make_moodle_file({"Week 1": cells}))
    assert get_form_values(preview)["maximum-4"] == ""
    assert question in extract_main_text(preview)


def test_a_renamed_assignment_keeps_its_column_from_a_new_one_with_its_old_title(
    second_export, week, instructor, student
):
    Assignment.objects.update(title="Odds")
    create_override(make_paper_assignment(week.course, "Week 1"), student, 1)
    rows = get_filled_rows(instructor, second_export)
    assert (rows[1][FIRST_ITEM], rows[0][-1], rows[1][-1]) == ("75", "Week 1 #2", "10")


def set_week_maximum(total):
    set_max_points(Assignment.objects.get(), None, total=Decimal(total), scale_marks=False)


def test_a_changed_maximum_here_is_scaled_to_the_remembered_one(second_export, instructor):
    set_week_maximum(20)
    assert get_column(get_filled_rows(instructor, second_export), FIRST_ITEM)[1:] == ["37.5", "45"]


def test_a_remembered_column_that_is_not_in_the_file_is_not_created_again_unasked(
    second_export, week, instructor
):
    preview = request_filled_file(instructor, make_moodle_file({"Renamed": ("75.00", "90.00")}))
    assert get_choice(preview, week) == ASK
    assert "“Week 1”, which is not in this file" in extract_main_text(preview)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_the_column_of_a_removed_assignment_is_reported_and_not_reused_unasked(
    second_export, week, course, instructor, is_deleted
):
    if is_deleted:
        delete_in_batches(course.assignments.all())
    else:
        set_withdrawn(week, None, withdrawn=True)
    replacement = make_paper_assignment(course, "Week 1")
    preview = upload_gradebook(instructor, second_export)
    assert get_choice(preview, replacement) == ASK
    assert "“Week 1” holds marks that were sent earlier" in extract_main_text(preview)
    preview = submit_preview(instructor, preview, **{f"a{replacement.pk}-column": "4"})
    assert get_form_values(preview)["maximum-4"] == "100"


def test_a_second_column_for_one_assignment_is_warned_of(second_export, week, instructor):
    preview = upload_gradebook(instructor, second_export)
    assert "count twice" in extract_main_text(
        submit_preview(instructor, preview, **{f"a{week.pk}-column": "new"})
    )


@pytest.mark.parametrize(
    ("titles", "items"),
    [
        (["Lab"], ["Lab", "Assignment: Lab"]),
        (["Lab", "Lab"], ["Lab"]),
        (["Quiz 1.1"], ["Quiz 11"]),
    ],
)
def test_no_column_is_preselected_where_titles_are_ambiguous(course, instructor, titles, items):
    assignments = [make_paper_assignment(course, title) for title in titles]
    preview = upload_gradebook(instructor, make_moodle_file(dict.fromkeys(items, ("-", "-"))))
    assert {get_choice(preview, assignment) for assignment in assignments} == {ASK}


def test_a_title_with_a_colon_is_not_taken_for_an_activity_of_another_assignment(course, instructor):
    short, full = (
        make_paper_assignment(course, "Bayes factors"),
        make_paper_assignment(course, "Week 3: Bayes factors"),
    )
    preview = upload_gradebook(instructor, make_moodle_file({"Week 3: Bayes factors": ("-", "-")}))
    assert (get_choice(preview, short), get_choice(preview, full)) == ("new", "4")


def test_an_assignment_that_moves_to_another_column_stays_there(second_export, week, instructor):
    content = make_moodle_file({"Week 1": ("75.00", "90.00"), "Assignment: Odds": ("-", "-")})
    get_filled_rows(instructor, content, **{f"a{week.pk}-column": "5", "maximum-5": "20"})
    assert get_filled_rows(instructor, content)[1][4:6] == ("75.00", "15")


def test_a_maximum_that_differs_from_canvass_is_warned_of_and_written(week, instructor):
    preview = submit_preview(instructor, upload_gradebook(instructor, make_canvas_file()), **{"maximum-5": 4})
    assert "“Week 1” is not out of 4" in extract_main_text(preview)
    assert get_column(get_filled_rows(instructor, make_canvas_file(), **{"maximum-5": 4}), 5)[1:] == [
        "4",
        "3",
    ]


def test_a_row_that_the_instructor_leaves_out_is_not_returned(week, instructor):
    rows = get_filled_rows(instructor, make_moodle_file(), excluded_rows="2")
    assert get_column(rows, -1) == ["Week 1", "90"]


def test_a_moodle_file_in_an_unknown_language_is_recognised_by_its_download_time(week, instructor):
    content = (
        "名,姓,学号,机构,系别,电子邮件地址,Week 1（实数）,课程总分（实数）,上次下载\n"
        "伟,李,00417,,,student@example.edu,-,-,1799215935\n"
    )
    assert get_filled_rows(instructor, content, **{"maximum-6": "20"})[1][6:8] == ("15", "-")


def test_a_canvas_column_is_followed_by_its_id_and_the_file_states_its_maximum(week, instructor):
    get_filled_rows(instructor, make_canvas_file())
    assert get_filled_rows(instructor, make_canvas_file("Odds (501)", "40", "7.50"))[2][5:] == ("30", "")


def test_columns_are_remembered_per_course_and_system_and_deleted_with_the_course(
    second_export, week, course, instructor
):
    assert get_choice(upload_gradebook(instructor, make_canvas_file("Essay (7)")), week) == "new"
    assert not copy_course_with_contents(instructor, "Next term", "", 7).lms_column_mappings.exists()
    purge_course(course)
    assert not LmsColumnMapping.objects.exists()


def test_extra_credit_is_capped_for_moodle_unless_the_site_allows_it(week, instructor, student):
    create_override(week, student, 11)
    assert "Student: Week 1, 110 is written as 100" in extract_main_text(
        upload_gradebook(instructor, make_moodle_file())
    )
    assert get_filled_rows(instructor, make_moodle_file())[1][-1] == "100"
    choices = {"allow_extra_credit": "on", f"a{week.pk}-column": "new"}
    assert get_filled_rows(instructor, make_moodle_file(), **choices)[1][-1] == "110"
    assert get_filled_rows(instructor, make_canvas_file())[2][5] == "11"


@pytest.mark.parametrize(
    ("identities", "heading"),
    [
        (("00417,student@example.edu", ",classmate@example.edu"), "Email address"),
        (("00417,student@example.edu", "00418,"), "ID number"),
    ],
)
def test_the_page_names_the_identifier_that_every_row_has(week, instructor, identities, heading):
    page = extract_main_text(upload_gradebook(instructor, make_moodle_file(identities=identities)))
    assert f"Map from “{heading}” to “{heading}”" in page


def test_a_row_without_the_chosen_identifier_is_named_and_left_out(week, instructor):
    content = make_moodle_file(identities=("00417,student@example.edu", ",classmate@example.edu"))
    preview = submit_preview(instructor, upload_gradebook(instructor, content), identifier="2")
    assert "Row 3, José Núñez: it has no ID number" in extract_main_text(preview)
    assert get_column(get_filled_rows(instructor, content, identifier="2"), 2) == ["ID number", "00417"]


def test_a_moodle_file_goes_back_as_its_importer_reads_it_by_default(week, instructor, student):
    create_override(week, student, Decimal("7.55"))
    content = (
        "Bayes 101\n\nVorname;Nachname;E-Mail-Adresse;Essay (Punkte);Kurs gesamt (Punkte)\n"
        "Zoë;Müller;student@example.edu;1,50;1,50\n\nJosé;Núñez;classmate@example.edu\nSumme;;;1,50;1,50\n"
    )
    assert download_filled_file(instructor, content.encode("cp1252")).getvalue().decode().splitlines() == [
        "Vorname,Nachname,E-Mail-Adresse,Essay (Punkte),Kurs gesamt (Punkte),Week 1",
        'Zoë,Müller,student@example.edu,"1,50","1,50",75.5',
        "José,Núñez,classmate@example.edu,,,90",
    ]


def test_a_decimal_comma_in_a_filled_moodle_column_becomes_a_point(week, instructor, classmate):
    create_override(week, classmate, None)
    rows = get_filled_rows(instructor, make_moodle_file({"Week 1": ("-", '"1,50"')}), **{"maximum-4": "10"})
    assert get_column(rows, FIRST_ITEM)[1:] == ["7.5", "1.50"]


def test_an_excusal_clears_the_grade_that_an_earlier_round_sent(second_export, week, instructor, student):
    Extension.objects.create(membership=student, assignment=week, excused=True)
    assert get_filled_rows(instructor, second_export)[1][FIRST_ITEM] == "-"


def test_a_grade_that_stays_without_a_mark_here_is_listed(second_export, week, instructor, student):
    create_override(week, student, None)
    assert "Student: Week 1 stays at 75.00" in extract_main_text(upload_gradebook(instructor, second_export))


def test_work_whose_problems_are_all_void_is_not_written_as_zero(course, instructor, student):
    homework = make_closed_assignment(course, title="Week 1")
    get_problem_instance(homework, student)
    homework.assignment_problems.update(void=True)
    assert get_filled_rows(instructor, make_canvas_file(cell="5"))[2][5] == "EX"


@pytest.mark.parametrize(
    "name", ["gradebook.csv", "gradebook-colons.csv", "gradebook.xlsx", "gradebook.xls", "gradebook.ods"]
)
def test_each_format_that_moodle_exports_is_filled(week, instructor, name):
    Assignment.objects.update(title="Lab")
    rows = get_filled_rows(instructor, (CASES / f"moodle-{name}").read_bytes(), **{"maximum-7": "20"})
    assert get_column(rows, 7) == ["Lab (Real)", "15", "18", "-", "-"]
    assert get_column(rows, 2) == ["ID number", "00417", "00418", "", "A-420"]


def test_moodles_percentages_give_the_maximum_and_only_the_real_column_is_filled(week, instructor, student):
    set_week_maximum(50)
    Assignment.objects.update(title="Lab")
    rows = get_filled_rows(instructor, (CASES / "moodle-gradebook-with-suspended.csv").read_bytes())
    assert rows[1][11:14] == ("1.5", "75.00 %", "C")


def test_a_moodle_file_without_real_grades_is_refused(week, instructor):
    content = make_moodle_file({"Week 1": ("75.00 %", "-")}).replace("(Real)", "(Percentage)")
    assert "select “Real”" in extract_main_text(upload_gradebook(instructor, content))


def test_a_brightspace_file_is_filled_and_ends_with_its_indicator(week, instructor, student):
    set_week_maximum(20)
    create_override(make_paper_assignment(week.course, "Odds, 50%", 50), student, 55)
    content = (CASES / "brightspace.csv").read_bytes()
    assert "Can Exceed" in extract_main_text(upload_gradebook(instructor, content))
    assert [row[:1] + row[5:] for row in get_filled_rows(instructor, content)] == [
        (
            "OrgDefinedId",
            "Week 1 Points Grade <Numeric MaxPoints:10>",
            "Odds 50 Points Grade <Numeric MaxPoints:50>",
            "End-of-Line Indicator",
        ),
        ("#00417", "3.75", "55", "#"),
        ("#00418", "4.5", "", "#"),
    ]


@pytest.mark.parametrize("name", ["classroom", "moodle-participants", "moodle-worksheet", "moodle-average"])
def test_a_file_that_is_no_supported_gradebook_is_refused(week, instructor, name):
    page = extract_main_text(upload_gradebook(instructor, (CASES / f"{name}.csv").read_bytes()))
    assert "does not look like a gradebook from Canvas, Moodle, Blackboard or Brightspace" in page


def test_canvas_reserves_its_names_only_in_their_own_case(week, instructor):
    Assignment.objects.update(title="Final score")
    assert get_filled_rows(instructor, make_canvas_file("Final score (501)"))[2][5:] == ("7.5", "")


def test_a_blackboard_maximum_may_have_a_thousands_separator(week, instructor):
    content = 'Last Name,Username,Student ID,"Week 1 [Total Pts: 1,000 Score] |77"\nM,zm1,00417,\n'
    lines = download_filled_file(instructor, content).getvalue().decode().splitlines()
    assert lines[1] == '"M","zm1","00417","750"'


def test_the_preview_shows_each_cell_next_to_what_the_file_holds(second_export, week, instructor, student):
    create_override(week, student, 6)
    page = extract_main_text(upload_gradebook(instructor, second_export))
    assert "75.00 → 60 Falls" in page
    assert "90.00 (no change)" in page


def test_the_preview_has_a_page_for_every_100_students(week, course, instructor):
    lines = [
        f"A,B,{membership.student_id},{membership.email},-,1799215935"
        for membership in add_students(course, 100)
    ]
    preview = upload_gradebook(instructor, "\n".join([make_moodle_file(), *lines]))
    assert len(preview.context["page"]) == 100
    assert len(submit_preview(instructor, preview, page="2").context["page"]) == 2


def test_a_mark_that_changes_after_the_preview_is_shown_before_the_download(week, instructor, student):
    preview = upload_gradebook(instructor, make_moodle_file())
    create_override(week, student, 2)
    preview = submit_preview(instructor, preview, download="")
    assert "have changed since the last preview" in extract_main_text(preview)
    response = submit_preview(instructor, preview, download="")
    assert read_table(follow_download(make_client(instructor), response.url).getvalue()).rows[1][-1] == "20"


def test_a_mark_that_changes_while_the_job_is_queued_fails_it(week, instructor, student):
    request_filled_file(instructor, make_moodle_file())
    create_override(week, student, 2)
    run_jobs()
    assert "changed after the preview" in Job.objects.get().error
    assert not LmsColumnMapping.objects.exists()


def test_a_second_tab_learns_that_the_first_has_added_the_column(week, instructor):
    second_tab = upload_gradebook(instructor, make_moodle_file())
    get_filled_rows(instructor, make_moodle_file())
    assert "which is not in this file" in extract_main_text(
        submit_preview(instructor, second_tab, download="")
    )


def test_a_double_click_queues_one_job(week, instructor):
    preview = upload_gradebook(instructor, make_moodle_file())
    first, second = (submit_preview(instructor, preview, download="") for _ in range(2))
    assert first.url == second.url == Job.objects.get().get_absolute_url()
