"""A fixed question has one key for the whole class, so nothing may show it while anyone can still answer."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from courses.services import copy_course
from grading.models import Extension
from practice.authoring.services import copy_problems
from practice.selectors import get_practice_problems
from tests.factories import make_client
from tests.fixed_questions import FAIR_COIN_SOURCE, TRUE_FALSE_SOURCE, TWO_PART_SOURCE
from tests.grading.factories import get_problem_instance, make_assignment, make_set, make_submission
from tests.grading.printing.helpers import make_paper_work, queue_print_run
from tests.practice.authoring.samples import create_published_problem
from tests.practice.authoring.test_publishing import can_practise

SOLUTION = "The two sides are alike."


@pytest.fixture
def problem(instructor):
    problem = create_published_problem(instructor, FAIR_COIN_SOURCE, released=True)
    problem.refresh_from_db()
    return problem


def get_dates(days_until_due):
    due_at = timezone.now() + timedelta(days=days_until_due)
    return {"opens_at": due_at - timedelta(days=2), "due_at": due_at}


@pytest.mark.parametrize(
    ("fields", "is_offered"),
    [
        ({"published": False, **get_dates(-1)}, False),
        (get_dates(9), False),
        (get_dates(1), False),
        ({"kind": "quiz", **get_dates(1)}, False),
        ({"kind": "paper", "release": "manual", **get_dates(-1)}, False),
        (get_dates(-1), True),
    ],
    ids=["draft", "scheduled", "open", "quiz", "unreleased", "closed"],
)
def test_it_is_offered_for_practice_only_once_its_assignment_is_over(
    problem, course, student, fields, is_offered
):
    make_assignment(course, problems=[problem.slug], **fields)
    assert can_practise(student, problem) == is_offered
    response = make_client(student).post(reverse("practice:continue"), {"topic": "coins & dice"})
    assert (response.status_code == 303) == is_offered
    sheet = make_client(student).get(reverse("grading:practice-sheet"))
    assert ("Coins &amp; dice" in sheet.text) == is_offered


def test_a_problem_with_drawn_numbers_stays_in_practice(instructor, course, student):
    problem = create_published_problem(instructor, released=True)
    make_assignment(course, problems=[problem.slug])
    assert problem.slug in get_practice_problems(student.user)


@pytest.mark.parametrize(
    "source",
    [FAIR_COIN_SOURCE, TWO_PART_SOURCE, FAIR_COIN_SOURCE + "[draw]\nunused = 'integer(1, 99)'"],
    ids=["one part", "two parts", "constant key"],
)
def test_a_variant_issued_earlier_is_closed_while_it_is_assigned(instructor, course, student, source):
    problem, client = create_published_problem(instructor, source, released=True), make_client(student)
    url = client.post(reverse("practice:start", args=[problem.slug])).url
    assignment = make_assignment(course, problems=[problem.slug], published=False)
    assert [client.get(url).status_code, client.post(url, {"action": "solution"}).status_code] == [403, 403]
    assignment.delete()
    assert client.get(url).status_code == 200


@pytest.mark.parametrize("is_adopted", [False, True])
def test_a_printed_set_withholds_it_for_a_term_or_until_its_paper_work_is_released(
    clock, problem, instructor, course, student, is_adopted
):
    problem_set = make_set(course, [problem.slug])
    assert problem.slug in get_practice_problems(student.user)
    queue_print_run(instructor, problem_set)
    clock.advance(days=119)
    assert problem.slug not in get_practice_problems(student.user)
    if is_adopted:
        make_paper_work(problem_set, release="closed", **get_dates(-1))
    else:
        clock.advance(days=2)
    assert problem.slug in get_practice_problems(student.user)


def test_an_assignment_in_a_copy_of_the_course_counts(problem, instructor, student):
    next_course = copy_course(instructor, "Next year").course
    copy_problems(instructor.course, next_course)
    assert problem.slug in get_practice_problems(student.user)
    make_assignment(next_course, problems=[problem.slug])
    assert problem.slug not in get_practice_problems(student.user)


@pytest.mark.parametrize("release", ["finished", "closed"])
def test_the_solution_waits_for_the_last_extension(problem, course, student, classmate, release):
    assignment = make_assignment(course, problems=[problem.slug], release=release)
    client, variant = make_client(student), get_problem_instance(assignment, student).variant
    url = reverse("grading:assignment-instance", args=[course.pk, assignment.pk]) + "1/"
    page = client.post(url, {"answer": "0.5", "variant": variant.pk}, follow=True).text
    assert "Correct." in page
    assert SOLUTION not in page

    extension = Extension.objects.create(
        membership=classmate, assignment=assignment, due_at=assignment.due_at
    )
    course.assignments.update(**get_dates(-1))
    assert SOLUTION not in client.get(url).text
    assert problem.slug not in get_practice_problems(student.user)
    extension.delete()
    assert SOLUTION in client.get(url).text


def test_staff_see_the_label_wherever_they_choose_or_review_it(problem, instructor, course):
    draft, published = (
        make_assignment(course, problems=[problem.slug], published=flag) for flag in (False, True)
    )
    urls = [
        reverse("practice:authoring", args=[course.pk]),
        problem.get_absolute_url(),
        reverse("grading:new-course-set", args=[course.pk]),
        reverse("grading:preview-problem", args=[problem.slug], query={"course": course.pk}),
        reverse("grading:preview-set", args=[draft.problem_set_id]),
        *(
            reverse(f"grading:{name}", args=[course.pk, published.pk])
            for name in ("item-analysis", "regrade")
        ),
        *(row.get_absolute_url() for row in (draft.problem_set, draft, published)),
    ]
    assert [
        url for url in urls if "Same for every student" not in make_client(instructor).get(url).text
    ] == []


def test_item_analysis_names_a_wrong_option_by_its_text(instructor, course, student):
    problem = create_published_problem(instructor, TRUE_FALSE_SOURCE.replace('"True"', '"Certainly"'))
    assignment = make_assignment(course, problems=[problem.slug])
    make_submission(get_problem_instance(assignment, student), "A")
    page = make_client(instructor).get(reverse("grading:item-analysis", args=[course.pk, assignment.pk]))
    assert '<th scope="row">Certainly</th>' in page.text
