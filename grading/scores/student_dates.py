"""Load the effective dates of many students at once."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from django.db.models import QuerySet

from courses.models import Membership, Role
from grading.models import Assignment, AssignmentInstance, Extension, SectionSchedule
from grading.rules.dates import EffectiveDates, calculate_effective_dates


class DateLookup:
    """The extensions and section schedules of `assignments`, loaded in two queries."""

    def __init__(
        self, assignments: Iterable[Assignment], students: QuerySet[Membership] | None = None
    ) -> None:
        assignments = list(assignments)
        extensions = Extension.objects.filter(assignment__in=assignments)
        if students is not None:
            extensions = extensions.filter(membership__in=students.order_by().values("pk"))
        self.extensions = {(row.assignment_id, row.membership_id): row for row in extensions}
        self.schedules: dict[tuple[int, int | None], SectionSchedule] = {
            (row.assignment_id, row.section_id): row
            for row in SectionSchedule.objects.filter(assignment__in=assignments)
        }

    def get_dates(
        self,
        assignment: Assignment,
        student_id: int,
        section_id: int | None,
        multiplier: Decimal,
        started_at: datetime | None,
    ) -> EffectiveDates:
        """Return one student's effective dates, without a query."""
        extension = self.extensions.get((assignment.pk, student_id))
        schedule = self.schedules.get((assignment.pk, section_id))
        return calculate_effective_dates(assignment, extension, multiplier, started_at, schedule)


@dataclass(frozen=True, slots=True)
class StudentDates:
    """One student's effective dates, and the rows from which they were calculated."""

    student: Membership
    # An unsaved, blank instance if the student has no row.
    assignment_instance: AssignmentInstance
    extension: Extension
    schedule: SectionSchedule | None
    dates: EffectiveDates

    @property
    def is_finished(self) -> bool:
        """Whether a later close would be of no use to the student."""
        return bool(
            self.assignment_instance.submitted_at
            or self.assignment_instance.solutions_seen
            or self.dates.excused
        )


def get_student_dates(assignment: Assignment, students: QuerySet[Membership]) -> list[StudentDates]:
    """Return the dates of each of `students`, ordered by name, in four queries."""
    lookup = DateLookup([assignment], students)
    assignment_instances = {
        row.membership_id: row
        for row in assignment.assignment_instances.filter(membership__in=students.values("pk"))
    }
    rows = []
    for student in students.order_by("name", "pk"):
        assignment_instance = assignment_instances.get(student.pk) or AssignmentInstance()
        extension = lookup.extensions.get((assignment.pk, student.pk)) or Extension()
        schedule = lookup.schedules.get((assignment.pk, student.section_id))
        dates = calculate_effective_dates(
            assignment, extension, student.time_multiplier, assignment_instance.started_at, schedule
        )
        rows.append(StudentDates(student, assignment_instance, extension, schedule, dates))
    return rows


def get_enrolled_students(assignment: Assignment) -> QuerySet[Membership]:
    """Return the students of the assignment's course who are not dropped."""
    return Membership.objects.filter(course_id=assignment.course_id, role=Role.STUDENT, dropped=False)
