"""Which submission each grader gets next."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from courses.models import Role
from grading.models import Extension, GradingClaim, SectionSchedule
from grading.rubric_grading.claims import claim_next_submission
from grading.rubric_grading.queries import fetch_grading_rows
from grading.rubric_grading.queue import GradingQueue
from tests.factories import add_students, make_client, make_membership
from tests.grading.factories import (
    SLUGS,
    WRONG_ANSWER,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.marks_helpers import create_override, extract_main_text, make_closed_assignment
from tests.grading.rubric_grading.grading_page import (
    GradingPage,
    build_queue_url,
    build_submission_url,
    hand_in_work,
)
from tests.grading.written_factories import (
    PAPER_TASK,
    make_grade,
    make_written_homework,
    make_written_submission,
)


def build_queue(assignment, grader, **options):
    assignment.refresh_from_db()
    return GradingQueue(assignment.assignment_problems.get(), grader, **options)


def list_queue(assignment, grader, **options):
    """Return the problem instance ids in the order in which skipping each one would show them."""
    queue, instance_ids, cursor = build_queue(assignment, grader, **options), [], None
    while (instance_id := queue.find_next_id(cursor, timezone.now())) not in (None, *instance_ids):
        instance_ids.append(instance_id)
        cursor = fetch_grading_rows(instance_id)
    return instance_ids


@pytest.fixture
def homework(course, student, classmate):
    return make_written_homework(course)


@pytest.fixture
def work(homework, student):
    homework.assignment_problems.update(expects_online_work=True)
    return hand_in_work(homework, [student])[0]


def test_work_on_paper_comes_after_online_work(homework, student, classmate, instructor):
    (online,) = hand_in_work(homework, [classmate])
    on_paper = get_problem_instance(homework, student)
    assert list_queue(homework, instructor) == [online.pk, on_paper.pk]


def test_the_queue_follows_variant_ids_and_wraps_around(course, homework, instructor):
    homework.assignment_problems.update(expects_online_work=True)
    instances = hand_in_work(homework, add_students(course, 5))
    assert list_queue(homework, instructor) == [instance.pk for instance in instances]
    last = fetch_grading_rows(instances[-1].pk)
    assert build_queue(homework, instructor).find_next_id(last, timezone.now()) == instances[0].pk


def test_only_the_graders_sections_are_offered(
    homework, work, instructor, assistant, other_assistant, section_b
):
    hand_in_work(homework, [instructor])
    assert list_queue(homework, assistant) == list_queue(homework, instructor) == [work.pk]
    assert (
        list_queue(homework, other_assistant)
        == list_queue(homework, instructor, section_id=section_b.pk)
        == []
    )
    assistant.limited_to.set([section_b])
    assert list_queue(homework, assistant) == []


@pytest.mark.parametrize("reason", ["dropped", "excused", "void", "override", "total", "graded"])
def test_work_that_needs_no_grade_is_omitted(homework, work, student, instructor, reason):
    assert list_queue(homework, instructor) == [work.pk]
    {
        "dropped": lambda: homework.course.memberships.filter(pk=student.pk).update(dropped=True),
        "excused": lambda: Extension.objects.create(assignment=homework, membership=student, excused=True),
        "void": lambda: homework.assignment_problems.update(void=True),
        "override": lambda: create_override(homework, student, 1, assignment_problem=work.assignment_problem),
        "total": lambda: create_override(homework, student, 1),
        "graded": lambda: make_grade(work, instructor),
    }[reason]()
    assert list_queue(homework, instructor) == []


def test_a_withdrawn_override_returns_work_to_the_queue(homework, work, student, instructor):
    for points in (1, None):
        create_override(homework, student, points)
    assert (list_queue(homework, instructor), fetch_grading_rows(work.pk).total_override) == ([work.pk], None)
    override = create_override(homework, student, 1, assignment_problem=work.assignment_problem)
    create_override(homework, student, None)
    assert (list_queue(homework, instructor), fetch_grading_rows(work.pk).problem_override) == ([], override)


def test_changed_work_returns_with_its_earlier_grade(work, instructor):
    make_grade(work, instructor, [1], comment="Say why.")
    make_written_submission(work, "A better argument")
    page = GradingPage(instructor, build_queue_url(work))
    assert "The student changed this work after it was graded." in extract_main_text(page.response)
    inputs = page.response.context["inputs"]
    assert (inputs.item_ids, inputs.comment) == ([page.submission.items[1].item.pk], "Say why.")


@pytest.mark.parametrize("owner", ["student", "section", "class"])
def test_work_before_its_own_due_date_is_offered_only_on_request(homework, work, student, instructor, owner):
    fields = {"assignment": homework, "due_at": timezone.now() + timedelta(hours=1)}
    if owner == "student":
        Extension.objects.create(membership=student, **fields)
    elif owner == "section":
        SectionSchedule.objects.create(section=student.section, **fields)
    else:
        homework.course.assignments.update(due_at=fields["due_at"])
    text = extract_main_text(GradingPage(instructor, build_queue_url(work)).response)
    assert "1 ungraded submission can still change" in text
    page = GradingPage(instructor, build_queue_url(work, early=1))
    assert "The student can still change this work until" in extract_main_text(page.response)
    assert page.url.endswith("?early=1")


def test_an_expired_quiz_is_finalized_without_a_worker(course, student, instructor):
    quiz = make_assignment(course, "quiz", [PAPER_TASK], minutes=120)
    (work,) = hand_in_work(quiz, [student])
    assert "can still change" in GradingPage(instructor, build_queue_url(work)).response.text
    course.assignments.update(minutes=10)
    assert GradingPage(instructor, build_queue_url(work)).submission.problem_instance == work


@pytest.mark.parametrize("kind", ["homework", "quiz"])
def test_an_auto_graded_queue_has_only_wrong_answers(course, instructor, kind):
    students = add_students(course, 4)
    assignment = make_closed_assignment(course, kind, problems=SLUGS[:1])
    wrong, corrected, right, _ = (get_problem_instance(assignment, student) for student in students)
    for instance, text in (
        (wrong, WRONG_ANSWER),
        (corrected, WRONG_ANSWER),
        (corrected, None),
        (right, None),
    ):
        make_submission(instance, text)
    assert list_queue(assignment, instructor) == [wrong.pk]


def test_a_claim_holds_until_it_is_released_or_expires(homework, work, instructor, assistant):
    page = GradingPage(assistant, build_queue_url(work))
    assert (
        "Other graders have 1 submission open."
        in GradingPage(instructor, build_queue_url(work)).response.text
    )
    direct = GradingPage(instructor, build_submission_url(work))
    assert f"{assistant.name} has this submission open now." in direct.response.text
    assert GradingClaim.objects.get().grader == assistant

    GradingClaim.objects.update(expires_at=timezone.now())
    assert list_queue(homework, instructor) == [work.pk]
    claims_url = build_submission_url(work, "grading-claims")
    assert page.client.post(claims_url, {"action": "renew"}).json()["remainingCount"] == 1
    make_client(instructor).post(claims_url, {"action": "release"})
    assert list_queue(homework, instructor) == []
    page.client.post(claims_url, {"action": "release"})
    assert list_queue(homework, instructor) == [work.pk]


def test_concurrent_graders_get_different_submissions(transactional_db, course, homework):
    instances = hand_in_work(homework, add_students(course, 4))
    graders = [make_membership(course, f"grader{index}", Role.ASSISTANT) for index in range(4)]

    def claim_in_thread(queue):
        with closing(connection):
            return claim_next_submission(queue, None)

    with ThreadPoolExecutor(4) as executor:
        claimed_ids = list(executor.map(claim_in_thread, [build_queue(homework, row) for row in graders]))
    assert sorted(claimed_ids) == sorted(instance.pk for instance in instances)
