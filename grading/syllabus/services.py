"""Copies sets of the ready course to an instructor, and schedules them as homework drafts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction

from bayes_engine.syllabus import SyllabusItem
from courses.models import Course
from grading.assignments.services import create_draft, get_or_create_default_category
from grading.locks import lock_course_grades
from grading.models import Assignment, AssignmentType, SavedSet
from grading.problem_sets.permissions import ProblemSetScope
from grading.problem_sets.services import import_set
from grading.rules.dates import shift_local_time
from grading.syllabus.selectors import get_adopted_sets


@dataclass(frozen=True)
class AdoptionResult:
    """How many sets and homework drafts were created."""

    set_count: int
    draft_count: int


@transaction.atomic
def adopt_syllabus(
    scope: ProblemSetScope, items: Sequence[SyllabusItem], first_due_at: datetime | None
) -> AdoptionResult:
    """Create the sets of `items` that `scope` lacks. One that it has is left as it is.

    With `first_due_at`, the deadline of week 1, also create a draft for each weekly set that no assignment
    uses.
    """
    course = scope.course
    if course:
        lock_course_grades(course.pk)
    saved_sets = get_adopted_sets(scope)
    missing_items = [item for item in items if item.name not in saved_sets]
    # In reverse, because sets are listed with the newest first.
    saved_sets |= {item.name: import_set(scope, item.content) for item in reversed(missing_items)}
    if not (course and first_due_at):
        return AdoptionResult(len(missing_items), 0)
    unassigned_items = [
        item for item in items if not item.is_exam and not saved_sets[item.name].assignments.exists()
    ]
    for item in unassigned_items:
        _create_homework_draft(course, saved_sets[item.name], first_due_at, item.week)
    return AdoptionResult(len(missing_items), len(unassigned_items))


def _create_homework_draft(course: Course, saved_set: SavedSet, first_due_at: datetime, week: int) -> None:
    create_draft(
        Assignment(
            course=course,
            kind=AssignmentType.HOMEWORK,
            category=get_or_create_default_category(course, AssignmentType.HOMEWORK),
            problem_set=saved_set,
            title=saved_set.title,
            instructions=saved_set.instructions,
            opens_at=shift_local_time(first_due_at, timedelta(weeks=week - 2), course.zone),
            due_at=shift_local_time(first_due_at, timedelta(weeks=week - 1), course.zone),
        )
    )
