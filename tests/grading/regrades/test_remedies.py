"""A corrected multiple-choice key that some students were never shown."""

import pytest

from grading.issuing.printed_papers import apply_latest_remedy
from grading.models import AssignmentInstance, ProblemInstanceRemedy
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_problem_instance,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
)
from tests.grading.regrades.helpers import (
    WITH_MEAN,
    WITHOUT_MEAN,
    create_choice_version,
    get_page_text,
    issue_wrong_choice,
    propose_first_problem_regrade,
    regrade_first_problem,
)

EXPLANATION = "the right answer was not among the options that you were shown"


@pytest.fixture
def homework(course, instructor, student, classmate):
    """Only the classmate is shown the mean. Both chose option B, and were told that it was wrong."""
    homework = issue_wrong_choice(
        make_closed_assignment(course), {student: WITHOUT_MEAN, classmate: WITH_MEAN}
    )
    for membership in (student, classmate):
        make_submission(get_problem_instance(homework, membership), "B", homework.opens_at)
    return homework


def apply_corrected_key(instructor, assignment, **options):
    return regrade_first_problem(instructor, assignment, "mend", create_choice_version("mean"), **options)


def test_the_class_is_regraded_and_the_others_are_credited(homework, instructor, student, classmate):
    address = propose_first_problem_regrade(
        instructor, homework, "mend", create_choice_version("mean")
    ).get_absolute_url()
    text = get_page_text(instructor, address)
    assert "1 student was not shown the right option" in text
    assert "Student A. The mode The mean (not among the options shown)" in text
    assert "Classmate A. The mode B. The mean" in text
    make_client(instructor).post(address)
    assert get_points(homework, student) == get_points(homework, classmate) == (1, 2)
    text = get_page_text(student, get_assignment_url(homework, "problem", 1))
    assert f"Full points. Your answer was B. A regrade found that {EXPLANATION}" in text
    assert "Not right" not in text
    assert "so the problem earns full points" in get_page_text(
        student, build_url("my-marks", homework.course)
    )


def test_the_instructor_can_void_it_for_them_instead(homework, instructor, student, classmate):
    client = make_client(instructor)
    address = propose_first_problem_regrade(
        instructor, homework, "mend", create_choice_version("mean")
    ).get_absolute_url()
    address = client.post(address, {"preview_remedy": "void"}).url
    assert "0 of 2 → 0 of 1" in extract_main_text(client.get(address))
    client.post(address)
    assert (get_points(homework, student), get_points(homework, classmate)) == ((0, 1), (1, 2))
    assert EXPLANATION in get_page_text(student, get_assignment_url(homework, "problem", 1))


@pytest.mark.parametrize(("allows_decreases", "expected"), [(False, (1, 2)), (True, (0, 1))])
def test_voiding_it_lowers_a_student_who_chose_the_old_key_only_if_confirmed(
    course, instructor, student, allows_decreases, expected
):
    homework = issue_wrong_choice(make_closed_assignment(course), {student: WITHOUT_MEAN})
    make_submission(get_problem_instance(homework, student), "A", homework.opens_at)
    apply_corrected_key(instructor, homework, remedy="void", allows_decreases=allows_decreases)
    assert get_points(homework, student) == expected


@pytest.mark.parametrize(("remedy", "expected"), [("credit", (1, 2)), ("void", (0, 1))])
def test_the_remedy_outlasts_regrades_a_void_and_a_restore(homework, instructor, student, remedy, expected):
    apply_corrected_key(instructor, homework, remedy=remedy)
    other_remedy = {"credit": "void", "void": "credit"}[remedy]
    for key in ("mean", "median"):
        version = create_choice_version(key, "which estimate")
        regrade_first_problem(
            instructor, homework, "mend", version, remedy=other_remedy, allows_decreases=True
        )
        assert get_points(homework, student) == expected
    regrade_first_problem(instructor, homework, "void", allows_decreases=True)
    assert get_points(homework, student) == (0, 1)
    regrade_first_problem(instructor, homework, "restore", allows_decreases=True)
    assert get_points(homework, student) == expected


def test_credit_needs_no_answer_but_does_not_reward_missing_the_assignment(
    course, instructor, student, classmate
):
    homework = issue_wrong_choice(
        make_closed_assignment(course), {student: WITHOUT_MEAN, classmate: WITHOUT_MEAN}
    )
    AssignmentInstance.objects.filter(membership=student).update(started_at=homework.opens_at)
    apply_corrected_key(instructor, homework)
    scores = [get_score(homework, membership) for membership in (student, classmate)]
    assert [(score.state, score.points) for score in scores] == [("scored", 1), ("missing", 0)]


def test_opening_closed_homework_afterwards_earns_no_credit(course, instructor, student):
    homework = issue_wrong_choice(make_closed_assignment(course), {student: WITHOUT_MEAN})
    apply_corrected_key(instructor, homework)
    get_page_text(student, get_assignment_url(homework, "problem", 1))
    assert get_points(homework, student) == (0, 2)


def test_an_override_outranks_the_credit(homework, instructor, student):
    apply_corrected_key(instructor, homework)
    create_override(homework, student, 0, assignment_problem=homework.assignment_problems.first())
    assert get_points(homework, student) == (0, 2)
    assert "Marked by staff." in get_page_text(student, get_assignment_url(homework, "problem", 1))


def test_a_student_in_a_running_quiz_is_notified_and_credited(course, instructor, student):
    quiz = issue_wrong_choice(make_assignment(course, "quiz"), {student: WITHOUT_MEAN})
    apply_corrected_key(instructor, quiz)
    assert start_quiz(quiz, student)
    assert "You need not answer this problem" in get_page_text(student, get_assignment_url(quiz))
    assert get_score(quiz, student).state == "open"
    make_client(student).post(get_assignment_url(quiz), {"action": "hand-in"})
    assert get_points(quiz, student) == (1, 2)


@pytest.mark.parametrize(("remedy", "expected"), [("credit", (1, 2)), ("void", (0, 1))])
def test_work_that_is_recorded_later_gets_the_same_remedy(homework, instructor, student, remedy, expected):
    apply_corrected_key(instructor, homework, remedy=remedy)
    ProblemInstanceRemedy.objects.all().delete()
    homework.assignment_problems.first().problem_instances.update(void=None)
    for _ in range(2):
        apply_latest_remedy(get_problem_instance(homework, student))
    assert get_points(homework, student) == expected


@pytest.mark.parametrize(
    ("remedy", "phrase"), [("credit", "They get full points"), ("void", "void for them")]
)
def test_the_dispute_page_explains_the_remedy(homework, instructor, student, remedy, phrase):
    apply_corrected_key(instructor, homework, remedy=remedy)
    text = get_page_text(instructor, build_url("student-work", homework, student.pk))
    assert "Key The mean (not among the options shown)" in text
    assert phrase in text
