from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from grading.models import Assignment, AssignmentProblem, Extension
from grading.rules.dates import calculate_effective_dates
from grading.rules.scoring import (
    Attempt,
    calculate_assignment_score,
    calculate_possible_points,
    calculate_problem_score,
)


def make_may_datetime(day, hour=12, minute=0):
    return datetime(2027, 5, day, hour, minute, tzinfo=UTC)


def make_homework(**fields):
    return Assignment(
        **{"kind": "homework", "opens_at": make_may_datetime(1), "due_at": make_may_datetime(10), **fields}
    )


REST_OF_MINUTE = timedelta(minutes=1, microseconds=-1)
QUIZ = {
    "kind": "quiz",
    "opens_at": make_may_datetime(10, 10),
    "due_at": make_may_datetime(10, 11),
    "minutes": 40,
}


@pytest.mark.parametrize(("class_due", "expected"), [(10, 12), (14, 14)])
def test_an_extension_never_leaves_a_student_with_less_time_than_the_class(class_due, expected):
    dates = calculate_effective_dates(
        make_homework(due_at=make_may_datetime(class_due), late_hours=24),
        Extension(due_at=make_may_datetime(12)),
    )
    assert (dates.due_at, dates.closes_at) == (
        make_may_datetime(expected) + REST_OF_MINUTE,
        make_may_datetime(expected + 1) + REST_OF_MINUTE,
    )


@pytest.mark.parametrize(
    ("started", "multiplier", "for_all", "for_one", "ends"),
    [
        (None, "1", 0, 0, (11, 0)),
        ((10, 5), "1", 0, 0, (10, 45)),
        ((10, 50), "1", 0, 0, (11, 0)),
        ((10, 20), "1.5", 0, 0, (11, 20)),
        ((10, 50), "1", 10, 0, (11, 10)),
        ((10, 0), "1.5", 10, 5, (11, 20)),
    ],
)
def test_a_quiz_ends_with_the_students_time_or_their_window(started, multiplier, for_all, for_one, ends):
    dates = calculate_effective_dates(
        Assignment(**QUIZ, added_minutes=for_all),
        Extension(added_minutes=for_one),
        Decimal(multiplier),
        started and make_may_datetime(10, *started),
    )
    assert dates.closes_at == make_may_datetime(10, *ends)


@pytest.mark.parametrize(("own", "due", "opens"), [(5, None, 5), (11, 12, 11), (11, None, 1)])
def test_a_students_own_opening_time_holds_while_it_leaves_them_time(own, due, opens):
    extension = Extension(opens_at=make_may_datetime(own), due_at=due and make_may_datetime(due))
    assert calculate_effective_dates(make_homework(), extension).opens_at == make_may_datetime(opens)


EARLY, LATE = make_may_datetime(9), make_may_datetime(10, minute=1)


@pytest.mark.parametrize(
    ("attempts", "points"),
    [
        ([], "0"),
        ([(True, make_may_datetime(10))], "5"),
        ([(False, EARLY), (False, EARLY), (True, EARLY)], "5"),
        ([(False, EARLY)] * 3 + [(True, EARLY)], "0"),
        ([(False, EARLY), (True, LATE)], "4"),
        ([(True, EARLY), (False, LATE)], "5"),
        ([(True, make_may_datetime(12))], "0"),
        ([(True, EARLY, 2)], "4"),
        ([(True, LATE, 1, True)], "1.6"),
        ([(True, EARLY, 9, True)], "0"),
    ],
)
def test_homework_counts_the_first_right_attempt_less_its_costs(attempts, points):
    assignment = make_homework(late_hours=24)
    given = [Attempt(*attempt) for attempt in attempts]
    score = calculate_problem_score(
        assignment, AssignmentProblem(points=Decimal(5)), calculate_effective_dates(assignment), given
    )
    assert score.points == Decimal(points)


def test_a_quiz_counts_the_last_entry():
    quiz = Assignment(**QUIZ)
    entries = [Attempt(True, EARLY), Attempt(False, EARLY)]
    scores = [
        calculate_problem_score(
            quiz, AssignmentProblem(points=Decimal(2)), calculate_effective_dates(quiz), attempts
        ).points
        for attempts in (entries, entries[::-1])
    ]
    assert scores == [0, 2]


@pytest.mark.parametrize(
    ("attempts", "now", "excused", "is_manually_graded", "state"),
    [
        ([], EARLY, False, False, "open"),
        ([], LATE, False, False, "missing"),
        ([Attempt(False, EARLY)], LATE, False, False, "scored"),
        ([Attempt(False, EARLY)], LATE, False, True, "unmarked"),
        ([], LATE, False, True, "unmarked"),
        ([], LATE, True, False, "excused"),
    ],
)
def test_zero_missing_and_excused_are_kept_apart(attempts, now, excused, is_manually_graded, state):
    assignment, assignment_problem = (
        make_homework(),
        AssignmentProblem(points=Decimal(1), is_manually_graded=is_manually_graded),
    )
    dates = calculate_effective_dates(assignment, Extension(excused=excused))
    problems = [calculate_problem_score(assignment, assignment_problem, dates, attempts)]
    assert calculate_assignment_score(assignment, [assignment_problem], dates, problems, now).state == state


def test_possible_points_count_the_picks_of_a_pool_and_no_void_problem():
    pool = [
        AssignmentProblem(position=0, pick=2, points=Decimal(3), void=void) for void in (True, False, False)
    ]
    assert (
        calculate_possible_points(
            make_homework(), [*pool, AssignmentProblem(position=1, points=Decimal(9), void=True)]
        )
        == 6
    )
