"""Hide students' names from graders, and give zero for paper tasks that were not handed in."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.issuing.services import issue_assignment_instances
from grading.models import Assignment, AssignmentProblem, AuditEntry, Grade
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.rubric_grading.progress.selectors import find_instances_without_work, get_zeros_for_no_work
from grading.rubrics.services import get_or_create_rubric
from grading.scores.services import finalize_expired_quizzes


def prepare_grading(assignment: Assignment, students: QuerySet[Membership], now: datetime) -> None:
    """Finalize expired quizzes, and issue the problems of late enrolments, who can have worked on paper."""
    finalize_expired_quizzes(assignment.assignment_instances.all(), now)
    paper_tasks = assignment.assignment_problems.filter(is_manually_graded=True, expects_online_work=False)
    if assignment.is_paper or paper_tasks.exists():
        issue_assignment_instances(assignment, students)


@transaction.atomic
def set_names_hidden(assignment: Assignment, instructor: Membership, *, is_hidden: bool) -> None:
    """Set `is_graded_anonymously`, and log it if that is a change."""
    stored = Assignment.objects.filter(pk=assignment.pk, is_graded_anonymously=not is_hidden)
    if stored.update(is_graded_anonymously=is_hidden):
        text = f"{'Hid' if is_hidden else 'Showed'} students' names on the grading pages."
        AuditEntry.objects.create(assignment=assignment, text=text, created_by=instructor.user)


def give_zero_for_no_work(
    problem: AssignmentProblem, staff: Membership, now: datetime, token: str
) -> GradePreview | None:
    """Give an empty grade to each student of `staff` for whom the paper task has closed without work.

    Work that arrives later is a new version, and so is ungraded. Return the preview to confirm, if any.
    """
    students, instance_ids = get_visible_students(staff), list[int]()

    def create_grades() -> None:
        instance_ids.extend(find_instances_without_work(problem, students, now))
        if not instance_ids:
            return
        get_or_create_rubric(problem)
        # Any such grade is of a version that the student has withdrawn.
        Grade.objects.filter(problem_instance__in=instance_ids).delete()
        Grade.objects.bulk_create(Grade(problem_instance_id=pk) for pk in instance_ids)
        _log_zeros(problem, staff, "Gave", len(instance_ids))

    def describe_warnings(*scores: object) -> list[str]:
        warning = (
            f"{len(instance_ids)} student{pluralize(len(instance_ids))} will get 0 for “{problem}”. "
            "If anyone handed it in on paper, cancel and grade their work first."
        )
        return [warning] if instance_ids else []

    return apply_with_preview(
        staff.course,
        create_grades,
        assignments=[problem.assignment],
        students=students,
        token=token,
        describe_warnings=describe_warnings,
    )


def withdraw_zeros(problem: AssignmentProblem, staff: Membership, token: str) -> GradePreview | None:
    """Undo `give_zero_for_no_work` for the students of `staff`. Return the preview to confirm, if any."""
    students = get_visible_students(staff)

    def delete_grades() -> None:
        if grade_ids := list(get_zeros_for_no_work(problem, students).values_list("pk", flat=True)):
            Grade.objects.filter(pk__in=grade_ids).delete()
            _log_zeros(problem, staff, "Withdrew", len(grade_ids))

    return apply_with_preview(
        staff.course, delete_grades, assignments=[problem.assignment], students=students, token=token
    )


def _log_zeros(problem: AssignmentProblem, staff: Membership, action: str, student_count: int) -> None:
    AuditEntry.objects.create(
        assignment_id=problem.assignment_id,
        text=f"{action} 0 for “{problem}” for {student_count} student{pluralize(student_count)} "
        "who handed nothing in.",
        created_by=staff.user,
    )
