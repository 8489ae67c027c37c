"""Find work that is excluded from course totals until the instructor decides how it counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from courses.models import Course, Membership
from courses.rules import calculate_digest
from grading.models import Assignment, Category
from grading.rules.states import get_mark_state
from grading.scores.grades import get_scanned_instances
from grading.scores.release import has_future_date_override
from grading.scores.selectors import get_scores
from grading.scores.student_dates import get_enrolled_students, get_student_dates


@dataclass(frozen=True)
class MarkQuestion:
    """The students who have no mark in `assignment` (unrecorded), or lack some problem marks (unmarked).

    Those whose written work awaits a grade (ungraded) are apart, so that no decision can give it a zero.
    """

    assignment: Assignment
    state: Literal["unrecorded", "unmarked", "ungraded"]
    students: Sequence[Membership]

    @property
    def key(self) -> str:
        return f"{self.state}-{self.assignment.pk}"

    @property
    def version(self) -> str:
        """A digest of `students`, so that a decision applies only to the list that was shown."""
        return calculate_digest(sorted(student.pk for student in self.students))[:16]


@dataclass(frozen=True)
class CategoryQuestion:
    """`category` has a weight of 0 in a weighted course, so `assignments` do not affect any total."""

    category: Category
    assignments: Sequence[Assignment]
    weighted_categories: Sequence[Category]


def find_mark_questions(assignment: Assignment, now: datetime) -> list[MarkQuestion]:
    """Return the questions about students who lack manual marks in `assignment`.

    Students who are excused, or whose own deadline is after `now`, are excluded.
    """
    if not (
        assignment.is_visible
        and (assignment.is_paper or assignment.assignment_problems.filter(is_manually_graded=True).exists())
    ):
        return []
    students = get_enrolled_students(assignment)
    scores = {pk: row[assignment.pk] for pk, row in get_scores([assignment], students, now).items()}
    # Paper work is often taken and marked before its due date.
    has_taken_place = assignment.is_paper and any(score.has_staff_mark for score in scores.values())
    scanned_ids = set(get_scanned_instances(assignment).values_list("membership", flat=True))
    unrecorded, unmarked, ungraded = [], [], []
    for row in get_student_dates(assignment, students):
        if (score := scores.get(row.student.pk)) is None or not score.possible:
            continue
        state = get_mark_state(assignment, score, now)
        if row.student.pk in scanned_ids and score.state == "unmarked":
            ungraded.append(row.student)
        elif state == "unmarked":
            awaiting = (problem for problem in score.problems if problem.is_awaiting_mark(assignment))
            if any(problem.has_answer for problem in awaiting):
                ungraded.append(row.student)
            else:
                unmarked.append(row.student)
        elif state == "unrecorded" or (
            has_taken_place and state in ("scheduled", "open") and not has_future_date_override(row, now)
        ):
            unrecorded.append(row.student)
    questions = (
        MarkQuestion(assignment, "unrecorded", unrecorded),
        MarkQuestion(assignment, "unmarked", unmarked),
        MarkQuestion(assignment, "ungraded", ungraded),
    )
    return [question for question in questions if question.students]


def find_category_questions(course: Course, assignments: Iterable[Assignment]) -> list[CategoryQuestion]:
    """Return a question for each undecided zero-weight category of `assignments`, if `course` has weights."""
    categories, assignments = list(course.categories.all()), list(assignments)
    weighted = [category for category in categories if category.weight]
    questions = (
        CategoryQuestion(
            category,
            [assignment for assignment in assignments if assignment.category_id == category.pk],
            weighted,
        )
        for category in categories
        if weighted and not (category.weight or category.is_ungraded)
    )
    return [question for question in questions if question.assignments]
