"""A regrade's preview shows scores and course totals, equals the result, and hides no decrease."""

from decimal import Decimal

import pytest
from django.utils import timezone

from bayes_engine import bank
from grading.issuing.services import discard_instances
from grading.models import Assignment, Category, Extension, Regrade
from grading.regrades import planner, services
from practice.models import ProblemVersion
from tests.factories import make_client, make_membership
from tests.grading.factories import (
    SLUGS,
    WRONG_ANSWER,
    get_problem_instance,
    make_assignment,
    make_submission,
    start_quiz,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import get_course_total
from tests.grading.regrades.helpers import get_page_text, propose_first_problem_regrade, regrade_first_problem
from tests.grading.regrades.test_regrades import get_true_answer, issue_wrong_key


def set_part_credit(homework, student):
    """Give 9.5 of 10, of which 4.5 of 5 are for the first problem."""
    homework.assignment_problems.update(points=5)
    for assignment_problem, points in zip(homework.assignment_problems.all(), ("4.5", "5"), strict=True):
        create_override(homework, student, Decimal(points), assignment_problem=assignment_problem)
    return homework


def create_failed_homework(course, student, create=make_closed_assignment):
    """Give 0 of 3."""
    homework = create(course, problems=SLUGS[:1], title="Week 2")
    homework.assignment_problems.update(points=3)
    make_submission(get_problem_instance(homework, student), WRONG_ANSWER, homework.opens_at)
    return homework


def close_all_assignments():
    Assignment.objects.update(opens_at=get_past_time(days=3), due_at=get_past_time(minutes=2))


@pytest.fixture
def homework(course, instructor, student):
    """The student has 73.08%, and would have 62.50% without the first problem."""
    create_failed_homework(course, student)
    return set_part_credit(make_closed_assignment(course), student)


@pytest.mark.parametrize(("choice", "total"), [({}, "67.85"), ({"falls": "lower"}, "64.68")])
def test_a_void_that_raises_the_score_and_lowers_the_total_is_a_decrease(
    homework, instructor, student, choice, total
):
    Category.objects.update(weight=30)
    exams = Category.objects.create(course=homework.course, name="Exams", weight=70)
    create_override(
        make_paper_assignment(homework.course, points=100, category=exams), student, Decimal("65.61")
    )
    address = propose_first_problem_regrade(instructor, homework, "void").get_absolute_url()
    text = get_page_text(instructor, address)
    assert "9.5 of 10 → 5 of 5 Rises 67.85% → 64.68% Falls" in text
    assert "Would rise 0 Would fall 1" in text
    make_client(instructor).post(address, choice)
    assert get_course_total(student) == Decimal(total)


@pytest.mark.parametrize("allows_decreases", [False, True])
@pytest.mark.parametrize("action", ["mend", "void", "restore"])
@pytest.mark.parametrize(("weight", "drop_lowest"), [(0, 0), (100, 0), (0, 1)])
def test_the_preview_equals_the_result(course, instructor, action, allows_decreases, weight, drop_lowest):
    students = [
        make_membership(course, name) for name in ("accepted", "rejected", "absent", "excused", "typed")
    ]
    accepted, rejected, _, excused, typed = students
    homework = issue_wrong_key(make_closed_assignment(course))
    for membership in (accepted, excused, typed):
        make_submission(get_problem_instance(homework, membership), received_at=homework.opens_at)
    make_submission(
        get_problem_instance(homework, rejected),
        get_true_answer(get_problem_instance(homework, rejected)),
        homework.opens_at,
    )
    make_submission(get_problem_instance(homework, rejected, 2), received_at=homework.opens_at)
    Extension.objects.create(assignment=homework, membership=excused, excused=True)
    create_override(homework, typed, 1)
    create_failed_homework(course, accepted)
    Category.objects.update(weight=weight, drop_lowest=drop_lowest)
    if action == "restore":
        regrade_first_problem(instructor, homework, "void", allows_decreases=True)

    before = {
        membership: (get_points(homework, membership), get_course_total(membership))
        for membership in students
    }
    version = ProblemVersion.from_problem(bank()["beta-mean"]) if action == "mend" else None
    regrade = propose_first_problem_regrade(instructor, homework, action, version)
    expected = dict(before)
    for change in services.get_regrade_preview(regrade, allows_decreases=allows_decreases).changes:
        [score] = change.scores
        assert ((score.before.points, score.before.possible), change.total_before) == before[change.student]
        expected[change.student] = (score.after.points, score.after.possible), change.total_after
    services.confirm_regrade(regrade, instructor, allows_decreases=allows_decreases)
    assert expected != before
    for membership in (accepted, rejected, students[2], typed):
        assert (get_points(homework, membership), get_course_total(membership)) == expected[membership]
        assert allows_decreases or get_course_total(membership) >= before[membership][1]


@pytest.mark.parametrize(("allows_decreases", "total"), [(False, "73.08"), (True, "62.50")])
@pytest.mark.parametrize(
    ("create_voided", "create_other"),
    [
        (make_assignment, make_closed_assignment),
        (make_closed_assignment, make_assignment),
        (make_assignment, make_assignment),
    ],
)
def test_a_decrease_that_would_show_when_homework_closes_is_listed(
    course, instructor, student, create_voided, create_other, allows_decreases, total
):
    create_failed_homework(course, student, create_other)
    homework = set_part_credit(create_voided(course), student)
    regrade = propose_first_problem_regrade(instructor, homework, "void")
    later = get_page_text(instructor, regrade.get_absolute_url()).partition("Decreases that appear later")[2]
    assert "9.5 of 10 → 5 of 5 Rises 73.08% → 62.50% Falls" in later
    services.confirm_regrade(regrade, instructor, allows_decreases=allows_decreases)
    close_all_assignments()
    assert get_course_total(student) == Decimal(total)


def test_partly_marked_paper_work_keeps_a_mark_that_does_not_count_yet(course, instructor, student):
    exam = make_closed_assignment(course, "paper")
    create_override(exam, student, 1, assignment_problem=exam.assignment_problems.first())
    regrade_first_problem(instructor, exam, "void")
    assert get_points(exam, student) == (1, 2)


def test_a_void_in_withdrawn_work_cannot_lower_the_total_once_it_is_back(homework, instructor, student):
    Assignment.objects.filter(pk=homework.pk).update(withdrawn_at=timezone.now())
    regrade_first_problem(instructor, homework, "void")
    Assignment.objects.update(withdrawn_at=None)
    assert get_course_total(student) == Decimal("73.08")


def test_voiding_the_only_problem_keeps_it_for_those_whose_total_it_lifts(
    course, instructor, student, classmate
):
    homework = make_closed_assignment(course, problems=SLUGS[:1])
    make_submission(get_problem_instance(homework, student), received_at=homework.opens_at)
    create_failed_homework(course, student)
    regrade_first_problem(instructor, homework, "void")
    assert (get_points(homework, student), get_points(homework, classmate)) == ((1, 1), (0, 0))
    assert get_course_total(student) == 25


def test_voiding_a_dropped_zero_can_lower_an_unweighted_total(course, instructor, student):
    homework = make_closed_assignment(course, problems=SLUGS[:1])
    for points in (10, 9):
        create_override(make_paper_assignment(course, category=homework.category), student, points)
    Category.objects.update(drop_lowest=1)
    create_override(
        make_paper_assignment(course, category=Category.objects.create(course=course, name="Exams")),
        student,
        0,
    )
    regrade = propose_first_problem_regrade(instructor, homework, "void")
    assert "63.33% → 50.00% Falls" in get_page_text(instructor, regrade.get_absolute_url())
    services.confirm_regrade(regrade, instructor, allows_decreases=False)
    assert get_course_total(student) == Decimal("63.33")


def test_restoring_a_problem_lists_a_student_who_has_no_assignment_instance(course, instructor, student):
    homework = make_closed_assignment(course)
    create_override(make_paper_assignment(course), student, 9)
    regrade_first_problem(instructor, homework, "void")
    discard_instances(homework.assignment_instances.all())
    regrade = propose_first_problem_regrade(instructor, homework, "restore")
    assert "81.82% → 75.00% Falls" in get_page_text(instructor, regrade.get_absolute_url())
    services.confirm_regrade(regrade, instructor, allows_decreases=False)
    assert get_course_total(student) == Decimal("81.82")


def test_voiding_a_problem_of_a_pool_changes_only_those_who_have_it(course, instructor):
    students = [make_membership(course, f"student{index}") for index in range(6)]
    homework = make_closed_assignment(course, problems=[{"pool": list(SLUGS)}])
    assignment_problem = homework.assignment_problems.first()
    regrade = regrade_first_problem(instructor, homework, "void")
    holders = {
        membership
        for membership in students
        if get_problem_instance(homework, membership).assignment_problem == assignment_problem
    }
    assert {
        change.student for change in services.get_regrade_preview(regrade, allows_decreases=False).changes
    } == holders
    assert [get_points(homework, membership)[1] for membership in students] == [
        membership not in holders for membership in students
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda homework, student: create_override(
            homework, student, 4, assignment_problem=homework.assignment_problems.last()
        ),
        lambda homework, student: create_override(make_paper_assignment(homework.course), student, 1),
        lambda homework, student: Category.objects.update(drop_lowest=1),
    ],
)
def test_a_stale_preview_changes_nothing_and_can_be_made_again(homework, instructor, student, change):
    client, address = (
        make_client(instructor),
        propose_first_problem_regrade(instructor, homework, "void").get_absolute_url(),
    )
    change(homework, student)
    assert services.GRADES_CHANGED_MESSAGE in extract_main_text(
        client.post(address, {"falls": "lower"}, follow=True)
    )
    assert get_points(homework, student)[1] == 10
    new_address = client.post(address, {"preview_remedy": "credit"}).url
    client.post(address, {"falls": "lower"})
    assert get_points(homework, student)[1] == 10
    client.post(new_address, {"falls": "lower"})
    assert get_points(homework, student)[1] == 5


def test_quizzes_that_are_submitted_after_the_preview_do_not_make_it_stale(
    course, instructor, student, classmate
):
    quiz = make_assignment(course, "quiz")
    assert start_quiz(quiz, student)
    regrade = propose_first_problem_regrade(instructor, quiz, "void")
    for membership, number in ((student, 1), (classmate, 2)):
        make_submission(get_problem_instance(quiz, membership, number))
    quiz.assignment_instances.update(started_at=timezone.now(), marked_at=timezone.now())
    services.confirm_regrade(regrade, instructor, allows_decreases=True)
    assert (get_points(quiz, student), get_points(quiz, classmate)) == ((1, 2), (1, 1))


def test_a_second_tab_shows_that_its_preview_was_replaced_or_discarded(homework, instructor, student):
    client = make_client(instructor)
    first, second = (
        propose_first_problem_regrade(instructor, homework, "void").get_absolute_url() for _ in range(2)
    )
    client.post(second, {"discard": ""})
    assert services.REPLACED_MESSAGE in extract_main_text(client.post(first, {"falls": "lower"}, follow=True))
    assert services.DISCARDED_MESSAGE in extract_main_text(
        client.post(second, {"falls": "lower"}, follow=True)
    )
    assert get_points(homework, student)[1] == 10
    assert not client.get(build_url("regrade", homework)).context["regrades"]


@pytest.mark.parametrize(
    "data", [{"falls": "lower"}, {"discard": ""}, {"preview_remedy": "void"}, {"resume": ""}]
)
def test_a_second_tab_cannot_alter_an_applied_regrade(homework, instructor, student, data):
    address = regrade_first_problem(instructor, homework, "void").get_absolute_url()
    assert "Applied by" in extract_main_text(make_client(instructor).post(address, data, follow=True))
    assert (get_points(homework, student)[1], Regrade.objects.count()) == (10, 1)


def test_a_second_tab_cannot_void_a_problem_twice(homework, instructor):
    regrade_first_problem(instructor, homework, "void")
    prefix = f"item{homework.assignment_problems.first().pk}"
    data = {f"{prefix}-action": "void", f"{prefix}-reason": "Unclear"}
    response = make_client(instructor).post(build_url("regrade", homework), data)
    assert "This problem has changed since you opened the page" in extract_main_text(response)


def test_resuming_a_finished_preview_does_not_confirm_it(homework, instructor):
    address = propose_first_problem_regrade(instructor, homework, "void").get_absolute_url()
    assert "This is a preview" in extract_main_text(
        make_client(instructor).post(address, {"resume": ""}, follow=True)
    )


def record_planning(monkeypatch, after_first_call):
    """Return a list that receives the `student_ids` of each planning pass."""
    calls, plan_regrade = [], planner.plan_regrade

    def plan_and_record(*arguments, student_ids=None):
        plan = plan_regrade(*arguments, student_ids=student_ids)
        calls.append(student_ids)
        if len(calls) == 1:
            after_first_call()
        return plan

    monkeypatch.setattr(services, "plan_regrade", plan_and_record)
    return calls


def test_only_a_student_who_answers_during_planning_is_planned_again(
    course, instructor, student, classmate, monkeypatch
):
    homework = make_assignment(course)
    regrade = propose_first_problem_regrade(instructor, homework, "void")
    calls = record_planning(monkeypatch, lambda: make_submission(get_problem_instance(homework, student)))
    services.confirm_regrade(regrade, instructor, allows_decreases=True)
    assert calls == [None, {student.pk}]
    assert (get_points(homework, student), get_points(homework, classmate)) == ((1, 2), (0, 1))


def test_weights_that_change_during_planning_are_noticed(homework, instructor, student, monkeypatch):
    regrade = propose_first_problem_regrade(instructor, homework, "void")
    record_planning(monkeypatch, lambda: Category.objects.update(drop_lowest=1))
    services.confirm_regrade(regrade, instructor, allows_decreases=True)
    assert (Regrade.objects.get().error, get_points(homework, student)[1]) == (
        services.GRADES_CHANGED_MESSAGE,
        10,
    )


def test_a_preview_from_before_totals_were_recorded_must_be_made_again(homework, instructor, student):
    address = propose_first_problem_regrade(instructor, homework, "void").get_absolute_url()
    Regrade.objects.update(has_totals=False)
    assert "Preview it again" in get_page_text(instructor, address)
    make_client(instructor).post(address, {"falls": "lower"})
    assert get_points(homework, student)[1] == 10


def test_a_regrade_from_before_totals_were_recorded_shows_its_scores(homework, instructor):
    regrade = regrade_first_problem(instructor, homework, "void", allows_decreases=True)
    Regrade.objects.update(has_totals=False)
    regrade.changes.update(state_before="", state_after="", total_before=None, total_after=None)
    assert "went from 9.5 of 10 to 5 of 5" in get_page_text(instructor, regrade.get_absolute_url())
