"""The writes that a student's homework and results pages make. Those of a quiz are in `quiz.services`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from django.db import transaction

from grading.delivery.late_entries.services import build_late_entry
from grading.delivery.rules import StudentAssignmentContext, apply_regrade_to_policy, build_homework_policy
from grading.delivery.selectors import get_feedback, get_problem_scores, is_blocked_until_confirmed
from grading.feedback.notifications import record_seen_feedback
from grading.feedback.selectors import Feedback
from grading.models import AssignmentInstance, LateEntry, ProblemInstance
from grading.models.instances import MAX_LATE_ENTRIES
from grading.rules.scoring import Score
from grading.scores.release import (
    are_homework_solutions_released,
    are_solutions_held,
    get_released_assignment_ids,
    is_closed_for_everyone,
)
from grading.scores.services import finalize_and_get_score
from practice.presenters import ProblemPresenter, VariantPresenter
from practice.rules import Policy
from practice.selectors import is_finished, mark_answer
from practice.services import reveal_solution


def open_homework_problem(
    student_context: StudentAssignmentContext, problem_instances: Sequence[ProblemInstance]
) -> tuple[list[Policy], bool]:
    """Record that the student has started the homework. `problem_instances` are the parts of one problem.

    Return each part's policy, and whether the solutions are released, so that the student may request one.
    """
    instance, now = student_context.assignment_instance, student_context.now
    if instance.started_at is None and student_context.membership.course.archived_at is None:
        # Conditional, so that the first of two concurrent requests sets the time.
        AssignmentInstance.objects.filter(pk=instance.pk, started_at=None).update(started_at=now)
    is_released = are_homework_solutions_released(student_context.assignment, student_context.dates, now)
    if is_released and problem_instances[0].variant.problem.has_shared_key:
        is_released = is_closed_for_everyone(student_context.assignment, now)
    is_regraded = any(row.variant.revision for row in problem_instances)
    scores = get_problem_scores(student_context) if is_regraded else ()
    policies = []
    for row in problem_instances:
        policy = build_homework_policy(student_context, row.variant, are_solutions_released=is_released)
        if row.variant.revision:
            policy = apply_regrade_to_policy(policy, row.variant, scores[row.number - 1])
        policies.append(policy)
    return policies, is_released


def record_homework_outcome(
    student_context: StudentAssignmentContext,
    problem_instances: Sequence[ProblemInstance],
    page: ProblemPresenter,
) -> ProblemPresenter:
    """Store an answer that arrived after the close, and record the solutions that `page` will show.

    Return `page`, with a message if a late entry was stored.
    """
    for problem_instance, part in zip(problem_instances, page.parts, strict=True):
        result = part.submission_result
        if (
            result
            and result.status == "closed"
            and _store_late_answer(student_context, problem_instance, part)
        ):
            message = "It arrived after the homework closed, and is stored as a late answer."
            page = page.replace_part(replace(part, submission_result=replace(result, message=message)))
        # A key that was shown closes its part permanently, even if the dates or attempts change later.
        later_parts = page.parts[part.issued_variant.part_index + 1 :]
        if (
            part.shows_solution or any(later.shows_working for later in later_parts)
        ) and not part.is_key_disclosed:
            reveal_solution(part.issued_variant)
    return page


def _store_late_answer(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance, presenter: VariantPresenter
) -> bool:
    """Store a readable answer that was rejected only for being late. Return whether it is on record."""
    dates, now = student_context.dates, student_context.now
    if not dates.is_closed(now):
        return False
    variant, text = problem_instance.variant, presenter.answer_text.replace("\0", "")
    if (
        is_finished(variant, presenter.submissions, presenter.policy)
        or not mark_answer(variant, text).reading
    ):
        return False
    with transaction.atomic():
        AssignmentInstance.objects.select_for_update().get(pk=student_context.assignment_instance.pk)
        entries = list(problem_instance.late_entries.all())
        if any(entry.text == text for entry in entries):
            return True
        pending_count = sum(entry.status == LateEntry.Status.PENDING for entry in entries)
        if len(entries) >= MAX_LATE_ENTRIES or pending_count >= presenter.remaining_attempts:
            return False
        late_entry = build_late_entry(student_context, problem_instance, now)
        late_entry.text = text
        late_entry.save()
    return True


def reveal_results(student_context: StudentAssignmentContext) -> Score | None:
    """Return the score of a quiz or paper work if the student may see it with the solutions, else None.

    It records `solutions_seen`, after which the quiz cannot be reopened for this student.
    """
    assignment, instance = student_context.assignment, student_context.assignment_instance
    now, is_trial = student_context.now, student_context.is_trial
    if is_blocked_until_confirmed(student_context):
        return None
    if not (is_trial or assignment.pk in get_released_assignment_ids([assignment], now)):
        return None
    score = finalize_and_get_score(assignment, student_context.membership, now)
    # A student who missed it sees no problems, so that they can still be allowed to take it.
    if not (instance.marked_at or score.has_results):
        return None
    if not is_trial and are_solutions_held(assignment, now):
        return None
    # The update matches no row if added time has just reopened the quiz.
    unchanged = AssignmentInstance.objects.filter(pk=instance.pk, marked_at=instance.marked_at)
    return score if instance.solutions_seen or unchanged.update(solutions_seen=True) else None


def open_feedback(
    student_context: StudentAssignmentContext, problem_instances: Sequence[ProblemInstance], score: Score
) -> Mapping[int, Feedback]:
    """Return `get_feedback`, for the assignment's main page, and record that the student has seen it."""
    feedback = get_feedback(student_context, problem_instances, score)
    record_seen_feedback(student_context.assignment_instance, score, feedback)
    return feedback
