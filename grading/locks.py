"""Row locks, held until the transaction ends. Lock the course before any of its assignments."""

from django.db.models import QuerySet

from courses.models import Course
from grading.models import Assignment, ProblemInstance


def lock_course_grades(course_id: int) -> None:
    """Block other staff changes to the course's grades and print runs. Submissions are not blocked."""
    Course.objects.select_for_update(no_key=True).get(pk=course_id)


def lock_assignment_marks(assignment: Assignment) -> None:
    """Block other manual marking and regrades of `assignment`. Submissions are not blocked."""
    Assignment.objects.select_for_update(no_key=True).values_list("pk").get(pk=assignment.pk)


def lock_problem_instances() -> QuerySet[ProblemInstance]:
    """Return a queryset that blocks other changes to the drafts and written work of the rows that it loads.

    Lock their assignment instance first. A grade that refers to one of the rows is not blocked.
    """
    rows = ProblemInstance.objects.select_related("variant", "assignment_problem")
    return rows.select_for_update(of=["self"], no_key=True)
