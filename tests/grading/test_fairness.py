"""Interactions between two features that could lose a mark or a student's work."""

from datetime import timedelta

import pytest
from django.urls import reverse

from bayes_engine import bank
from courses.relations import transfer_references
from grading.models import AssignmentInstance, Extension, PrintRun
from grading.scores.services import finalize_and_get_score
from practice.models import Submission
from tests.factories import PASSWORD, make_client
from tests.grading.delivery.test_quiz import QuizTab
from tests.grading.factories import (
    WRONG_ANSWER,
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.marks_helpers import create_override, extract_main_text
from tests.grading.previews.helpers import post_and_confirm
from tests.grading.regrades.test_regrades import post_confirmed_regrade

CHOICE = next(
    slug for slug, problem in bank().items() if problem.answer_type.has_options and not problem.sampler
)


@pytest.fixture
def quiz(clock, course, student):
    return make_assignment(course, "quiz", minutes=20, due_at=clock.now + timedelta(hours=1))


def test_a_choice_cannot_be_won_by_trying_the_options_in_turn(course, student):
    homework, client = make_assignment(course, problems=[CHOICE], attempts=10), make_client(student)
    problem_instance, url = (
        get_problem_instance(homework, student),
        get_assignment_url(homework, "problem", 1),
    )
    letters = [option.letter for option in problem_instance.variant.engine_variant.options]
    allowed = len(letters) // 2
    assert f"{allowed} of {allowed} attempt" in client.get(url).text
    for letter in sorted(letters, key=get_correct_answer(problem_instance).__eq__):
        client.post(url, {"answer": letter})
    assert (Submission.objects.count(), finalize_and_get_score(homework, student).points) == (allowed, 0)
    overview = extract_main_text(client.get(get_assignment_url(homework)))
    assert "Not right" in overview
    assert "at most half the number of options" in overview


def test_a_step_typed_before_the_sign_in_expired_is_restored(course, student):
    homework, client = make_assignment(course, walk_through=True), make_client(student)
    url = get_assignment_url(homework, "problem", 2)
    client.post(url, {"action": "walk"})
    client.logout()
    sign_in = client.post(url, {"action": "step:1", "step": "0.02*0.97"}).url
    page = client.post(sign_in, {"username": student.user.username, "password": PASSWORD}, follow=True)
    assert 'name="step" value="0.02*0.97"' in page.text


def test_an_edit_cut_short_by_the_clock_does_not_lose_the_answer(quiz, student, clock):
    tab, right = QuizTab(quiz, student, clock), get_correct_answer(get_problem_instance(quiz, student))
    tab.post_draft(right)
    typed_at = clock.now
    assert f"“{right}”, counts instead" in tab.post_draft("9/").json()["entries"]["1"]["message"]
    for text in (get_correct_answer(get_problem_instance(quiz, student, 2)), "", "9/"):
        tab.post_draft(text, 2)
    clock.advance(minutes=21)
    assert finalize_and_get_score(quiz, student).points == 1
    assert list(Submission.objects.values_list("text", "received_at")) == [(right, typed_at)]


def test_a_reopened_quiz_does_not_show_who_kept_a_voided_mark(quiz, student, instructor, clock):
    tab = QuizTab(quiz, student, clock)
    tab.post_draft(get_correct_answer(get_problem_instance(quiz, student)))
    tab.post_draft(WRONG_ANSWER, 2)
    tab.post_action("hand-in")
    post_confirmed_regrade(instructor, quiz, "void")
    assert get_problem_instance(quiz, student).void is False
    make_client(instructor).post(get_assignment_url(quiz, "student-time", student.pk), {"minutes": 5})
    assert "Problem 1 Withdrawn" in extract_main_text(tab.load_page())


def test_extending_several_asks_before_it_shortens_an_extension(course, instructor, student, unclaimed):
    homework = make_assignment(course)
    longer = homework.due_at + timedelta(days=20)
    Extension.objects.create(assignment=homework, membership=student, due_at=longer)
    url = f"{get_assignment_url(homework, 'extend')}?student={student.pk}&student={unclaimed.pk}"
    data = {"due_at": f"{homework.due_at + timedelta(days=3):%Y-%m-%d}T12:00"}
    assert "For Student, “Week 1” would be due on" in extract_main_text(
        make_client(instructor).post(url, data)
    )
    assert Extension.objects.get().due_at == longer
    post_and_confirm(make_client(instructor), url, data)
    assert Extension.objects.filter(due_at__lt=longer).count() == 2


@pytest.mark.parametrize("use", ["answered", "printed", "marked"])
def test_merging_memberships_keeps_the_used_instance_whichever_membership_has_it(
    course, student, unclaimed, use
):
    homework = make_assignment(course)
    used = get_problem_instance(homework, unclaimed)
    if use == "answered":
        make_submission(used)
        AssignmentInstance.objects.filter(membership=unclaimed).update(started_at=homework.opens_at)
    elif use == "printed":
        PrintRun.objects.create(assignment=homework, options={}).papers.create(membership=unclaimed)
    else:
        create_override(homework, unclaimed, 1, assignment_problem=used.assignment_problem)
    assert transfer_references(unclaimed, student) == 0
    assert get_problem_instance(homework, student) == used


def test_merging_memberships_keeps_the_more_generous_extension(course, student, unclaimed):
    quiz = make_assignment(course, "quiz")
    later = quiz.due_at + timedelta(days=2)
    Extension.objects.create(assignment=quiz, membership=student, added_minutes=10)
    Extension.objects.create(assignment=quiz, membership=unclaimed, due_at=later)
    assert transfer_references(unclaimed, student) == 0
    assert list(Extension.objects.values_list("membership", "due_at", "added_minutes")) == [
        (student.pk, later, 10)
    ]


def test_staff_see_no_mastery_from_another_courses_homework(course, other_course, instructor, student):
    other_membership = other_course.memberships.create(user=student.user, name=student.name)
    client = make_client(student)
    for membership in (student, other_membership):
        homework = make_assignment(membership.course)
        client.post(
            get_assignment_url(homework, "problem", 1),
            {"answer": get_correct_answer(get_problem_instance(homework, membership))},
        )
    pages = [
        reverse("grading:class-progress", args=[course.pk]),
        reverse("grading:student-progress", args=[course.pk, student.pk]),
    ]
    assert [make_client(instructor).get(page).context["result_count"] for page in pages] == [1, 1]
    assert client.get(reverse("practice:progress")).context["result_count"] == 2
