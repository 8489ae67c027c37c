"""The students whose answers staff type, and how many answers each has."""

from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from courses.models import Membership
from grading.models import Assignment, PaperAnswer
from grading.models.instances import build_not_void_condition
from grading.models.scans import REVIEW_STATES
from grading.scans.review.selectors import get_answer_rows


class AnswerCounts(NamedTuple):
    """The version code of one student's paper, and the numbers of its automatically graded parts."""

    code: str | None = None
    part_count: int = 0
    counted_count: int = 0
    review_count: int = 0


def list_answer_counts(
    assignment: Assignment, students: QuerySet[Membership]
) -> list[tuple[Membership, AnswerCounts]]:
    """Return each of `students` with their counts, which leave out void parts."""
    counted_states = set(PaperAnswer.State) - set(REVIEW_STATES)
    rows = (
        get_answer_rows(assignment, students)
        .filter(build_not_void_condition())
        .values_list("assignment_instance__membership", "assignment_instance__paper__code")
        .annotate(
            part_count=Count("pk"),
            counted_count=Count("pk", filter=Q(paper_answer__state__in=counted_states)),
            review_count=Count("pk", filter=Q(paper_answer__state__in=REVIEW_STATES)),
        )
    )
    counts = {student_id: AnswerCounts(*values) for student_id, *values in rows}
    return [
        (student, counts.get(student.pk, AnswerCounts())) for student in students.select_related("section")
    ]


def find_next_student(student: Membership, students: QuerySet[Membership]) -> Membership | None:
    """Return the one of `students`, which are ordered by name, that follows `student`."""
    return students.filter(Q(name__gt=student.name) | Q(name=student.name, pk__gt=student.pk)).first()
