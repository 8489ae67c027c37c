import re
from decimal import Decimal

import pytest

from bayes_engine import bank, parse_problem
from courses.memberships.services import erase_student
from grading.models import (
    AssignmentInstance,
    AuditEntry,
    Extension,
    ProblemInstance,
    Regrade,
    RegradeChange,
    RegradedSubmission,
)
from grading.regrades import services
from grading.scores.selectors import get_score
from jobs.models import Job
from jobs.testing import run_jobs
from practice.models import IssuedVariant, ProblemVersion, Submission
from practice.services import save_rekeyed_variants
from tests.factories import make_client, make_membership
from tests.grading.factories import (
    WRONG_ANSWER,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    get_points,
)
from tests.practice.authoring.samples import create_published_problem
from tests.practice.samples import rekey_issued_variant

SOURCE = bank()["beta-mean"].source


def create_edited_version(*replacement):
    return ProblemVersion.from_problem(parse_problem(re.sub(*replacement, SOURCE), "beta-mean"))


def issue_wrong_key(assignment):
    """Replace the first problem with a version whose key is half the true value. Return `assignment`."""
    assignment_problem = assignment.assignment_problems.first()
    assignment_problem.version = create_edited_version(
        r'(value = "a_post /|replace.posterior_mean = "sum)(.*)"', r'\1\2 / 2"'
    )
    assignment_problem.save()
    save_rekeyed_variants(
        [
            rekey_issued_variant(problem_instance.variant, assignment_problem.version)
            for problem_instance in assignment_problem.problem_instances.all()
        ]
    )
    return assignment


@pytest.fixture
def homework(course, instructor, student, classmate):
    return issue_wrong_key(make_assignment(course))


def get_true_answer(problem_instance):
    parameters = problem_instance.variant.params
    return f"{parameters['a'] + parameters['x']}/{parameters['a'] + parameters['b'] + parameters['n']}"


def post_regrade_preview(instructor, assignment, action="mend:beta-mean"):
    prefix = f"item{assignment.assignment_problems.first().pk}"
    data = {f"{prefix}-action": action, f"{prefix}-reason": "The key was halved"}
    return make_client(instructor).post(build_url("regrade", assignment), data).url


def post_confirmed_regrade(instructor, assignment, action="mend:beta-mean", **data):
    return make_client(instructor).post(
        post_regrade_preview(instructor, assignment, action), data, follow=True
    )


def test_a_right_answer_that_was_marked_wrong_counts_although_the_attempts_were_used_up(
    homework, instructor, student
):
    problem_instance = get_problem_instance(homework, student)
    for text in (get_true_answer(problem_instance), WRONG_ANSWER, "0.9999"):
        make_submission(problem_instance, text)
    page = post_regrade_preview(instructor, homework)
    response = make_client(instructor).get(page)
    assert "0 of 2 so far → 1 of 2 so far Rises" in extract_main_text(response)
    assert "<del>− value = " in response.text
    assert "<ins>+ value = " in response.text
    assert get_points(homework, student) == (0, 2)
    make_client(instructor).post(page)
    assert get_points(homework, student) == (1, 2)
    assert get_problem_instance(homework, student).variant.params == problem_instance.variant.params
    assert "went from 0 of 2 to 1 of 2" in extract_main_text(
        make_client(student).get(build_url("my-marks", homework.course))
    )
    assert "The key was halved Instructor" in extract_main_text(
        make_client(instructor).get(build_url("marks-log", homework.course, show="regrades"))
    )


def test_a_right_answer_counts_from_when_it_was_first_given(course, instructor, student):
    homework = issue_wrong_key(
        make_assignment(course, opens_at=get_past_time(days=3), due_at=get_past_time(days=1), late_hours=48)
    )
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, get_true_answer(problem_instance), get_past_time(days=2))
    make_submission(problem_instance)
    assert get_points(homework, student)[0] == Decimal("0.8")
    post_confirmed_regrade(instructor, homework)
    assert get_points(homework, student)[0] == 1


@pytest.mark.parametrize(("choice", "points"), [({}, 1), ({"falls": "keep"}, 1), ({"falls": "lower"}, 0)])
def test_an_accepted_answer_loses_its_mark_only_if_the_instructor_approves(
    homework, instructor, student, choice, points
):
    make_submission(get_problem_instance(homework, student))
    page = post_regrade_preview(instructor, homework)
    assert "Was told that attempt 1 was right, and stopped with 2 left" in extract_main_text(
        make_client(instructor).get(page)
    )
    make_client(instructor).post(page, choice)
    assert get_points(homework, student)[0] == points
    assert make_submission(get_problem_instance(homework, student)).submission.correct
    assert get_points(homework, student)[0] == 1


def test_a_retained_mark_survives_later_regrades_and_follows_the_points(homework, instructor, student):
    make_submission(get_problem_instance(homework, student))
    post_confirmed_regrade(instructor, homework)
    assignment_problem = homework.assignment_problems.first()
    again = services.propose_regrade(
        assignment_problem, "mend", create_edited_version("botanist", "gardener"), "Wording", instructor
    )
    services.confirm_regrade(again, instructor, allows_decreases=True)
    homework.assignment_problems.update(points=5)
    assert get_points(homework, student) == (5, 10)
    assert get_score(homework, student).problems[0].is_credit_retained
    assert "the higher mark was kept" in extract_main_text(
        make_client(instructor).get(build_url("student-work", homework, student.pk))
    )


def test_credit_that_one_regrade_gave_is_not_taken_away_by_the_next(homework, instructor, student):
    wrong, problem_instance = (
        homework.assignment_problems.first().version,
        get_problem_instance(homework, student),
    )
    make_submission(problem_instance, get_true_answer(problem_instance))
    post_confirmed_regrade(instructor, homework)
    back = services.propose_regrade(
        homework.assignment_problems.first(), "mend", wrong, "Back again", instructor
    )
    services.confirm_regrade(back, instructor, allows_decreases=False)
    assert get_points(homework, student)[0] == 1


def test_a_decrease_that_the_preview_did_not_list_is_not_applied(homework, instructor, student, classmate):
    make_submission(get_problem_instance(homework, student))
    page = post_regrade_preview(instructor, homework)
    make_submission(get_problem_instance(homework, classmate))
    response = make_client(instructor).post(page, {"falls": "lower"}, follow=True)
    assert (get_points(homework, student)[0], get_points(homework, classmate)[0]) == (0, 1)
    assert "1 mark changed after the preview" in extract_main_text(response)


def test_answers_marked_by_the_old_key_while_the_regrade_is_stored_lose_nothing(
    homework, instructor, student, classmate
):
    told_right, told_wrong = (
        get_problem_instance(homework, student),
        get_problem_instance(homework, classmate),
    )
    post_confirmed_regrade(instructor, homework, falls="lower")
    make_submission(told_right, get_correct_answer(told_right))
    make_submission(told_wrong, get_true_answer(told_wrong))
    assert get_points(homework, student)[0] == get_points(homework, classmate)[0] == 1


def test_an_override_of_8_survives_two_regrades_and_the_second_changes_nothing(homework, instructor, student):
    homework.assignment_problems.update(points=10)
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, get_true_answer(problem_instance))
    create_override(homework, student, 8, assignment_problem=problem_instance.assignment_problem)
    assert "Re-mark The mark for this problem was given against the old key" in extract_main_text(
        post_confirmed_regrade(instructor, homework, falls="lower")
    )
    stored = list(IssuedVariant.objects.order_by("pk").values()), list(RegradedSubmission.objects.values())
    assert "No mark changes" in extract_main_text(post_confirmed_regrade(instructor, homework, falls="lower"))
    assert (
        list(IssuedVariant.objects.order_by("pk").values()),
        list(RegradedSubmission.objects.values()),
    ) == stored
    assert get_points(homework, student) == (8, 20)


def test_a_built_in_problem_is_regraded_with_the_courses_corrected_copy_and_no_other(
    homework, instructor, student
):
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance, get_true_answer(problem_instance))
    copy = create_published_problem(instructor, SOURCE.replace("Find the posterior mean", "Find the mean"))
    offer = make_client(instructor).get(build_url("regrade", homework)).context["regrade_forms"][0]
    assert list(offer.versions) == ["beta-mean", copy.slug]
    page = post_regrade_preview(instructor, homework, f"mend:{copy.slug}")
    assert "worded differently" in extract_main_text(make_client(instructor).get(page))
    make_client(instructor).post(page)
    assert get_points(homework, student)[0] == 1
    disputed = extract_main_text(make_client(instructor).get(build_url("student-work", homework, student.pk)))
    assert "Find the posterior mean" in disputed.partition("before it was reworded")[2]


def test_a_student_who_enrols_later_gets_the_corrected_version(homework, instructor):
    post_confirmed_regrade(instructor, homework)
    assert (
        get_problem_instance(homework, make_membership(homework.course, "late")).variant.problem.source
        == SOURCE
    )


def test_a_quiz_draft_that_is_not_marked_yet_meets_the_new_key(course, instructor, student):
    quiz = issue_wrong_key(make_assignment(course, "quiz"))
    problem_instance = get_problem_instance(quiz, student)
    ProblemInstance.objects.filter(pk=problem_instance.pk).update(
        draft=get_true_answer(problem_instance), draft_at=get_past_time(minutes=40)
    )
    post_confirmed_regrade(instructor, quiz)
    AssignmentInstance.objects.update(started_at=get_past_time(minutes=50))
    assert get_points(quiz, student)[0] == 1


def test_a_version_with_other_parameters_is_refused(homework, instructor):
    other = create_edited_version(r"\[draw\]", '[draw]\nspare = "integer(1, 3)"')
    refused = services.propose_regrade(
        homework.assignment_problems.first(), "mend", other, "More", instructor
    )
    assert "the parameters differ" in extract_main_text(
        make_client(instructor).post(refused.get_absolute_url(), follow=True)
    )
    assert not IssuedVariant.objects.filter(version=other).exists()


def test_a_preview_is_refused_once_another_regrade_has_been_applied(homework, instructor):
    page = post_regrade_preview(make_membership(homework.course, "colleague", "instructor"), homework)
    post_confirmed_regrade(instructor, homework, "void")
    assert services.OUTDATED_MESSAGE in extract_main_text(make_client(instructor).post(page, follow=True))


@pytest.mark.parametrize(("choice", "after"), [("keep", (5, 6)), ("lower", (0, 1))])
def test_changing_a_problem_to_5_points_and_voiding_it_derives_totals_afresh(
    homework, instructor, student, classmate, choice, after
):
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance)
    make_submission(get_problem_instance(homework, classmate, 2))
    homework.assignment_problems.filter(pk=problem_instance.assignment_problem_id).update(points=5)
    assert (get_points(homework, student), get_points(homework, classmate)) == ((5, 6), (1, 6))
    post_confirmed_regrade(instructor, homework, "void", falls=choice)
    assert (get_points(homework, student), get_points(homework, classmate)) == (after, (1, 1))
    assert homework.audit_entries.filter(text__startswith="Voided", created_by=instructor.user).count() == 1
    post_confirmed_regrade(instructor, homework, "restore", falls=choice)
    assert (get_points(homework, student), get_points(homework, classmate)) == (
        (5, 6),
        (1, 1 if choice == "keep" else 6),
    )


def test_voiding_leaves_a_mark_for_the_whole_as_it_was_given(homework, instructor, student):
    create_override(homework, student, 2)
    post_confirmed_regrade(instructor, homework, "void", falls="lower")
    assert get_points(homework, student) == (2, 2)


def test_a_large_regrade_is_a_job_that_survives_a_dead_worker_and_a_second_delivery(
    homework, instructor, student, monkeypatch
):
    monkeypatch.setattr(services, "MAX_SYNCHRONOUS_STUDENTS", 0)
    problem_instance, client = get_problem_instance(homework, student), make_client(instructor)
    make_submission(problem_instance, get_true_answer(problem_instance))
    page = post_regrade_preview(instructor, homework)
    assert "Waiting to start" in extract_main_text(client.get(page))
    run_jobs()
    client.post(page)
    client.post(page, {"falls": "lower"})
    pending = Regrade.objects.get()
    assert (Job.objects.count(), pending.allows_decreases) == (2, False)

    def exit_before_last_write(**fields):
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(AuditEntry.objects, "create", exit_before_last_write)
        with pytest.raises(SystemExit):
            services.run_regrade(pending.pk)
    assert get_points(homework, student)[0] == 0

    run_jobs()
    services.run_regrade(pending.pk)
    assert get_points(homework, student)[0] == 1
    assert get_problem_instance(homework, student).variant.revision == problem_instance.variant.revision + 1
    assert homework.audit_entries.filter(text__startswith="Regraded").count() == 1


def test_erasing_a_student_leaves_none_of_their_graded_work(homework, instructor, student, classmate):
    for membership in (student, classmate):
        make_submission(get_problem_instance(homework, membership))
    create_override(homework, student, 1)
    Extension.objects.create(membership=student, assignment=homework, excused=True)
    post_confirmed_regrade(instructor, homework)
    erase_student(student)
    left = [
        model.objects.count()
        for model in (IssuedVariant, Submission, RegradedSubmission, RegradeChange, Extension)
    ]
    assert left == [2, 1, 1, 1, 0]
    assert not homework.overrides.exists()
    assert get_points(homework, classmate)[0] == 1
