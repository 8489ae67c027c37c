from decimal import Decimal

from bayes_engine import bank
from courses.selectors import get_visible_students
from grading.models import ScoreOverride
from grading.scores.selectors import get_score, get_scores
from practice.services import save_rekeyed_variants
from tests.factories import add_students
from tests.grading.factories import WRONG_ANSWER, get_problem_instance, make_assignment, make_submission
from tests.practice.samples import rekey_issued_variant


def test_scores_come_from_submissions_and_the_latest_override(course, student):
    homework = make_assignment(course)
    make_submission(get_problem_instance(homework, student))
    second = get_problem_instance(homework, student, 2)
    make_submission(second, WRONG_ANSWER)
    seen = [get_score(homework, student).points]
    for points in (Decimal("0.5"), None):
        ScoreOverride.objects.create(
            membership=student,
            assignment=homework,
            assignment_problem=second.assignment_problem,
            points=points,
        )
        seen.append(get_score(homework, student).points)
    assert seen == [1, Decimal("1.5"), 1]


def test_scores_follow_the_key_as_it_now_stands(course, student):
    homework = make_assignment(course)
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, "1/511")
    before = get_score(homework, student).points
    edited = rekey_issued_variant(problem_instance.variant, problem_instance.assignment_problem.version)
    edited.scheme = bank()["beta-mean"].given(a=1, b=500, x=0, n=10).scheme.to_json()
    save_rekeyed_variants([edited])
    assert (before, get_score(homework, student).points) == (0, 1)


def test_a_whole_course_takes_a_fixed_number_of_queries(course, instructor, django_assert_num_queries):
    add_students(course, 30)
    assignments = [make_assignment(course, kind) for kind in ("homework", "homework", "quiz")]
    with django_assert_num_queries(10):
        assert len(get_scores(assignments, get_visible_students(instructor))) == 30
