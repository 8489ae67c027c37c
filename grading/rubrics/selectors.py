"""Read the grades that apply a rubric."""

from fractions import Fraction
from typing import NamedTuple

from django.db.models import Count, QuerySet

from courses.models import Membership, Role
from courses.selectors import get_visible_students
from grading.models import Grade, Rubric
from grading.scores.grades import get_current_grades, iter_grade_points

STUDENT_PATH = "problem_instance__assignment_instance__membership"


class GradeCredit(NamedTuple):
    student_id: int
    credit: Fraction


def get_rubric_grades(rubric: Rubric) -> QuerySet[Grade]:
    """Return the grades of students' current work that `rubric` scores."""
    return get_current_grades().filter(
        problem_instance__assignment_problem=rubric.assignment_problem_id,
        **{f"{STUDENT_PATH}__role": Role.STUDENT},
    )


def split_grades_by_access(rubric: Rubric, staff: Membership) -> tuple[QuerySet[Grade], QuerySet[Grade]]:
    """Return the rubric's grades of the students whom `staff` can see, and those of the other students."""
    is_visible = {f"{STUDENT_PATH}__in": get_visible_students(staff, include_dropped=True)}
    grades = get_rubric_grades(rubric)
    return grades.filter(**is_visible), grades.exclude(**is_visible)


def count_item_uses(grades: QuerySet[Grade]) -> dict[int | None, int]:
    """Return how many of `grades` have each item, by item id. None counts the grades without any."""
    return dict(grades.values_list("items").annotate(Count("pk")))


def load_grade_credits(rubric: Rubric) -> dict[int, GradeCredit]:
    """Return the credit of each of the rubric's grades, by grade id."""
    rows = iter_grade_points(get_rubric_grades(rubric), "pk", STUDENT_PATH)
    return {
        pk: GradeCredit(student_id, Fraction(points) / Fraction(maximum))
        for (pk, student_id), points, maximum in rows
    }
