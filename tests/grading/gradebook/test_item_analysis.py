import numpy as np
import pytest

from grading.models import Extension
from tests.factories import add_students, make_client
from tests.grading.factories import WRONG_ANSWER, get_problem_instance, make_assignment, make_submission
from tests.grading.marks_helpers import build_url, extract_main_text
from tests.grading.study_helpers import make_study_assignment, submit_study_answers


def test_rates_discrimination_and_mistakes_count_students(course, instructor):
    students, homework = add_students(course, 12), make_assignment(course)
    first, second = [1] * 4 + [0] * 8, [1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 0, 0]
    for n, student in enumerate(students):
        problem_instance = get_problem_instance(homework, student)
        if not first[n]:
            mistake_value = problem_instance.variant.engine_variant.mistakes["ignores-prior"]
            make_submission(problem_instance, f"{mistake_value:.9f}" if n < 10 else WRONG_ANSWER)
        if n < 9:
            make_submission(problem_instance)
        make_submission(get_problem_instance(homework, student, 2), None if second[n] else "0.99999")
    hardest, _ = make_client(instructor).get(build_url("item-analysis", homework)).context["reports"]
    assert (hardest.assignment_problem.problem.slug, hardest.answered_count) == ("beta-mean", 12)
    assert (hardest.first_attempt_rate, hardest.final_rate) == pytest.approx((100 / 3, 75))
    assert hardest.discrimination == pytest.approx(np.corrcoef(first, second)[0, 1])
    assert (hardest.mistakes, hardest.other_wrong_count) == ([("ignores-prior", 6)], 2)


def test_a_problem_that_nobody_gets_right_points_to_its_key(course, instructor):
    students, homework = add_students(course, 10), make_assignment(course)
    for student in students:
        make_submission(get_problem_instance(homework, student), WRONG_ANSWER)
    assert "Almost nobody gets this right" in extract_main_text(
        make_client(instructor).get(build_url("item-analysis", homework))
    )


def test_those_who_have_not_started_are_listed_unless_excused(
    course, instructor, student, classmate, unclaimed
):
    homework = make_assignment(course)
    make_submission(get_problem_instance(homework, student))
    Extension.objects.create(membership=classmate, assignment=homework, excused=True)
    page = extract_main_text(make_client(instructor).get(build_url("item-analysis", homework)))
    assert page.endswith("Not started: 1 Renée O'Neil A · never signed in")


def test_parts_are_reported_in_order_under_their_problem(course, instructor):
    students, homework = add_students(course, 4), make_study_assignment(course, rounding_credit=50)
    submit_study_answers(homework, students[0], "0.6", "1.5")
    submit_study_answers(homework, students[1], "0.7", "2.33")
    submit_study_answers(homework, students[2], "0.6", "0.667")
    # The odds are 111/3 = 37, or 37.5 from a mean of 0.974.
    submit_study_answers(homework, students[3], None, "37.5", params={"a": 12, "b": 2, "n": 100, "x": 99})
    response = make_client(instructor).get(build_url("item-analysis", homework))
    mean, odds, bet = response.context["reports"]
    assert (mean.mistakes, bet.answered_count) == ([("ignores-prior", 1)], 0)
    assert (odds.final_rate, odds.follow_through_rate, odds.mean_credit) == (50, 25, 62.5)
    assert (odds.mistakes, odds.rounding_error_count, odds.other_wrong_count) == ([("inverted", 1)], 1, 0)
    page = extract_main_text(response)
    assert page.count("A coin study 3 parts") == 1
    assert "(b) Odds 4 of 4 answered" in page
