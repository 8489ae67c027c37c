from decimal import Decimal

import pytest

from grading.models import ScoreOverride
from grading.rules.mark_parsing import parse_mark
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import WRONG_ANSWER, get_problem_instance, make_assignment, make_submission
from tests.grading.marks_helpers import (
    build_url,
    extract_main_text,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        *[(text, "7.5") for text in ("7.5", "7,5", " 7.50 ", "7,5/10", "7.5 of 10", "75%", "7.500", "+7.5")],
        *[(text, "") for text in ("", " ", "-", "N/A")],
        ("ex", "EX"),
        ("Excused", "EX"),
        ("absent", "M"),
        ("７．５", "7.5"),
        ("7.5 pts", "7.5"),
        ("0", "0"),
        (",5", "0.5"),
        ("3.333333", "3.33"),
        ("10", "10"),
    ],
)
def test_a_mark_is_read_as_people_type_it(typed, read):
    assert parse_mark(typed, Decimal(10)) == read


@pytest.mark.parametrize("typed", ["85", "-1", "7/20", "1e1", "inf", "7 5", "7.5.1", "B+", "\0", ".", "=5+2"])
def test_what_is_not_a_mark_out_of_ten_is_refused(typed):
    with pytest.raises(ValueError, match=r"not a|not out of 10|more than the 10"):
        parse_mark(typed, Decimal(10))


def test_thousands_are_read_unless_they_could_be_decimals():
    assert parse_mark("1,020.5", Decimal(2000)) == parse_mark("1.020,5", Decimal(2000)) == "1020.5"
    with pytest.raises(ValueError, match="could be 1020"):
        parse_mark("1,020", Decimal(2000))


def post_grid_entries(marker, assignment, cells, **query):
    data = {}
    for student, (previous_mark, entry) in cells.items():
        data |= {f"was-{student.pk}": previous_mark, f"mark-{student.pk}": entry}
    return make_client(marker).post(build_url("enter-marks", assignment, **query), data)


def test_two_markers_with_the_same_page_open_keep_each_others_marks(
    course, instructor, assistant, student, unclaimed
):
    midterm = make_paper_assignment(course)
    post_grid_entries(assistant, midterm, {student: ("", "7"), unclaimed: ("", "")})
    post_grid_entries(instructor, midterm, {student: ("", ""), unclaimed: ("", "4,5")})
    assert (get_points(midterm, student)[0], get_points(midterm, unclaimed)[0]) == (7, Decimal("4.5"))


def test_a_conflict_over_one_student_is_shown_and_replaced_only_on_a_second_save(
    course, instructor, assistant, student
):
    midterm = make_paper_assignment(course)
    post_grid_entries(assistant, midterm, {student: ("", "7")})
    response = post_grid_entries(instructor, midterm, {student: ("", "9")})
    assert "Someone else has just entered 7" in extract_main_text(response)
    assert get_points(midterm, student)[0] == 7
    [line] = response.context["rows"]
    post_grid_entries(instructor, midterm, {student: (line.previous_mark, line.entry)})
    assert get_points(midterm, student)[0] == 9


def test_a_bad_entry_stays_on_the_page_and_the_good_ones_are_saved(course, instructor, student, classmate):
    midterm = make_paper_assignment(course)
    response = post_grid_entries(instructor, midterm, {student: ("", "85"), classmate: ("", "8.5")})
    assert 'value="85"' in response.text
    assert list(ScoreOverride.objects.values_list("membership", "points")) == [(classmate.pk, Decimal("8.5"))]


def test_a_cell_goes_through_every_state(course, instructor, student):
    midterm, was = make_paper_assignment(course), ""
    for typed, state in [
        ("0", "scored"),
        ("EX", "excused"),
        ("M", "missing"),
        ("0", "scored"),
        ("", "unmarked"),
    ]:
        post_grid_entries(instructor, midterm, {student: (was, typed)})
        assert get_score(midterm, student).state == state
        was = typed


def test_an_assistant_neither_marks_another_section_nor_excuses(course, assistant, student, classmate):
    midterm = make_paper_assignment(course)
    response = post_grid_entries(assistant, midterm, {classmate: ("", "7"), student: ("", "EX")})
    assert "Only an instructor can excuse" in extract_main_text(response)
    assert {get_score(midterm, membership).state for membership in (student, classmate)} == {"unmarked"}


def test_typed_marks_survive_an_expired_sign_in(course, instructor, student):
    page, client = build_url("enter-marks", make_paper_assignment(course)), make_client(None)
    assert client.post(page, {f"mark-{student.pk}": "7"}).status_code == 302
    client.force_login(instructor.user)
    assert [line.entry for line in client.get(page).context["rows"]] == ["7"]


def test_the_paper_task_of_a_homework_is_marked_in_the_grid(course, instructor, student):
    homework = make_assignment(course, problems=("beta-mean", "prove-odds-form"))
    make_submission(get_problem_instance(homework, student))
    post_grid_entries(instructor, homework, {student: ("", "0.5")})
    assert get_points(homework, student) == (Decimal("1.5"), 2)


def test_the_dispute_screen_shows_what_was_typed_read_and_accepted(course, assistant, student):
    homework = make_assignment(course)
    problem_instance = get_problem_instance(homework, student)
    at = make_submission(problem_instance, "1/8000").submission.received_at.astimezone(course.zone)
    page, variant = (
        extract_main_text(make_client(assistant).get(build_url("student-work", homework, student.pk))),
        problem_instance.variant.engine_variant,
    )
    assert "Find the posterior mean" in page
    assert "1/8000 read as 0.000125" in page
    assert (
        f"Key {variant.answer} Accepted {variant.accepted_ranges[0].low} to {variant.accepted_ranges[0].high}"
        in page
    )
    assert f"{at:%H:%M:%S %Z}" in page


def test_the_dispute_screen_shows_a_quiz_entry_that_could_not_be_read(course, instructor, student):
    quiz = make_closed_assignment(course, "quiz")
    problem_instance = get_problem_instance(quiz, student)
    problem_instance.draft, problem_instance.draft_at = "about <b>half", quiz.opens_at
    problem_instance.save()
    assert "not marked: about <b>half" in extract_main_text(
        make_client(instructor).get(build_url("student-work", quiz, student.pk))
    )


def test_an_override_needs_a_reason_is_logged_and_can_be_withdrawn(course, assistant, student):
    homework = make_assignment(course)
    problem_instance, client = get_problem_instance(homework, student), make_client(assistant)
    make_submission(problem_instance, WRONG_ANSWER)

    def post(**fields):
        data = {
            f"item{problem_instance.assignment_problem_id}-{name}": value for name, value in fields.items()
        }
        client.post(build_url("student-work", homework, student.pk), data)
        return get_points(homework, student)[0]

    assert post(mark="1", reason=" ") == post(mark="8", reason="A slip") == 0
    assert post(mark="0,5", reason="A slip") == Decimal("0.5")
    assert post(mark="1", was="", reason="From a stale page") == Decimal("0.5")
    assert post(mark="2", was="0.5", reason="Bonus", extra="on") == 2
    assert post(mark="", was="2", reason="My error") == 0
    assert "0.5 . A slip Assistant" in extract_main_text(client.get(build_url("marks-log", course)))
