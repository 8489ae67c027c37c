"""Store a student's regrade request, and the staff's reply."""

from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from courses.models import Membership
from courses.rules import ActionRejectedError
from grading.assignments.manual_marks import MarkEdit, MarkTarget, save_marks
from grading.delivery.rules import StudentAssignmentContext
from grading.delivery.selectors import get_feedback
from grading.delivery.services import reveal_results
from grading.feedback.release import TOTAL_NUMBER
from grading.feedback.selectors import MAX_REGRADE_REQUESTS, Feedback
from grading.locks import lock_assignment_marks
from grading.models import Assignment, AssignmentInstance, ProblemInstance, RegradeRequest
from grading.rules.formatting import format_datetime, format_points
from grading.rules.scoring import ZERO
from grading.scores.selectors import get_score
from grading.scores.services import finalize_and_get_score, finalize_and_read

OVERRIDE_REASON = "In reply to a regrade request"


def _finalize_and_get_feedback(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance | None
) -> Feedback | None:
    """Return the feedback on `problem_instance`, or else on the total. Return None unless it is released."""
    rows = [problem_instance] if problem_instance else []
    feedback_by_number = finalize_and_read(get_feedback, student_context, rows)
    return feedback_by_number.get(problem_instance.number if problem_instance else TOTAL_NUMBER)


def open_request_page(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance | None
) -> Feedback | None:
    """Return the released feedback. Showing a problem's mark closes a quiz, as its results page does."""
    feedback = _finalize_and_get_feedback(student_context, problem_instance)
    if feedback and problem_instance and not student_context.assignment.is_homework:
        return feedback if reveal_results(student_context) else None
    return feedback


def find_rejection_reason(student_context: StudentAssignmentContext, feedback: Feedback | None) -> str:
    """Return why the student cannot request a regrade of the mark that has `feedback`, or ""."""
    if student_context.is_trial:
        return "Only students can request a regrade."
    if student_context.membership.course.archived_at:
        return "This course is archived, so it takes no regrade requests."
    if not student_context.assignment.regrade_request_days:
        return "This assignment does not take regrade requests. Ask your instructor."
    if feedback is None:
        return "You can request a regrade once the results are released."
    if feedback.can_request_regrade:
        return ""
    if feedback.has_open_request:
        return "Your request is waiting for a reply. You can send another after that."
    if feedback.is_request_limit_reached:
        return f"You have sent {MAX_REGRADE_REQUESTS} requests about this mark, which is the limit."
    if feedback.request_deadline:
        deadline = format_datetime(feedback.request_deadline, student_context.membership.course)
        return f"Regrade requests for this mark closed on {deadline}."
    return "There is no mark here that counts and can be regraded."


@transaction.atomic
def create_request(
    student_context: StudentAssignmentContext, problem_instance: ProblemInstance | None, text: str
) -> None:
    """Store a request, unless the open one has the same `text`. Raises `ActionRejectedError`."""
    instance = student_context.assignment_instance
    AssignmentInstance.objects.select_for_update(no_key=True).get(pk=instance.pk)
    feedback = _finalize_and_get_feedback(student_context, problem_instance)
    if feedback and any(row.text == text and row.replied_at is None for row in feedback.requests):
        return
    if not (feedback and feedback.can_request_regrade):
        raise ActionRejectedError(find_rejection_reason(student_context, feedback))
    instance.regrade_requests.create(
        problem_instance=problem_instance,
        text=text,
        created_at=student_context.now,
        points_before=feedback.points,
        problem_points_before=_sum_paper_problem_points(
            problem_instance, student_context.assignment, student_context.membership
        ),
    )


def _sum_paper_problem_points(
    part: ProblemInstance | None, assignment: Assignment, student: Membership
) -> Decimal | None:
    """Return the points of the whole problem if `part` is one of its parts on paper, and otherwise None."""
    if not (part and part.part_letter and assignment.is_paper):
        return None
    problems, start = get_score(assignment, student).problems, part.number - 1 - part.part_index
    part_count = part.assignment_instance.problem_instances.filter(problem_number=part.problem_number).count()
    return sum((problem.points for problem in problems[start : start + part_count]), ZERO)


def get_mark_target(regrade_request: RegradeRequest) -> MarkTarget:
    """Return the problem or total that `regrade_request` is about."""
    row = regrade_request.problem_instance
    return MarkTarget(regrade_request.assignment_instance.assignment, row.assignment_problem if row else None)


@transaction.atomic
def save_reply(
    regrade_request: RegradeRequest, reply: str, staff: Membership, edit: MarkEdit | None = None
) -> None:
    """Store the override `edit` and `reply`, and log both. Repeating the stored reply changes nothing.

    The caller checks that `staff` can see the student. Raises `ActionRejectedError`, and then stores nothing.
    """
    target, student = get_mark_target(regrade_request), regrade_request.assignment_instance.membership
    lock_assignment_marks(target.assignment)
    stored = RegradeRequest.objects.get(pk=regrade_request.pk)
    if stored.replied_at:
        if (stored.reply, stored.replied_by_id) == (reply, staff.user_id):
            return
        raise ActionRejectedError("This request has just been answered, so your reply was not sent.")
    if edit and save_marks(target, [edit], staff, OVERRIDE_REASON):
        raise ActionRejectedError(
            "Someone else has just changed this mark. Check it and send your reply again."
        )
    score, row = finalize_and_get_score(target.assignment, student), regrade_request.problem_instance
    points = score.problems[row.number - 1].points if row else score.points
    needs_mark = target.assignment.is_paper and not (score.overridden or score.dates.excused)
    if row and needs_mark and score.problems[row.number - 1].is_awaiting_mark(target.assignment):
        raise ActionRejectedError(
            "This problem has no mark now, so your reply was not sent. "
            "Review its reading, grade it or type a mark first."
        )
    stored.problem_points_after = _sum_paper_problem_points(row, target.assignment, student)
    stored.reply, stored.points_after = reply, points
    stored.replied_by, stored.replied_at = staff.user, timezone.now()
    stored.save()
    before, after = format_points(stored.points_before), format_points(points)
    outcome = f"stayed at {after}" if before == after else f"went from {before} to {after}"
    if stored.has_changed_other_parts:
        outcome += (
            f", and that of the whole problem went from {format_points(stored.problem_points_before)} "
            f"to {format_points(stored.problem_points_after)}"
        )
    student.audit_entries.create(
        assignment=target.assignment,
        text=f"Replied to the regrade request about {regrade_request.subject}. The mark {outcome}. "
        f"Reply: “{reply}”",
        created_by=staff.user,
    )
