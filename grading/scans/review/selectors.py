"""Loads the automatically graded parts of paper work, with their readings and scanned pages."""

from typing import NamedTuple

from django.db.models import Count, QuerySet
from django.utils import timezone

from courses.models import Membership
from grading.manual_grading.selectors import list_numbered_problems
from grading.models import Assignment, PaperAnswer, ProblemInstance
from grading.scores.release import get_released_assignment_ids


class ProblemOption(NamedTuple):
    """One option of the filter by problem."""

    assignment_problem_id: int
    label: str
    answer_count: int


def get_answer_rows(assignment: Assignment, students: QuerySet[Membership]) -> QuerySet[ProblemInstance]:
    """Return the automatically graded problem instances of `students`, with all that a page shows of them."""
    return ProblemInstance.objects.filter(
        assignment_instance__assignment=assignment,
        assignment_instance__membership__in=students.order_by().values("pk"),
        assignment_problem__is_manually_graded=False,
    ).select_related("assignment_instance", "assignment_problem", "variant", "paper_answer__page__layout")


def find_answer(row: ProblemInstance) -> PaperAnswer | None:
    """Return the reading of `row`, or None if it was neither scanned nor typed."""
    return getattr(row, "paper_answer", None)


def list_problem_options(assignment: Assignment, answers: QuerySet[PaperAnswer]) -> list[ProblemOption]:
    """Return an option for each automatically graded part of `assignment`, with its share of `answers`."""
    counts = dict(
        answers.order_by().values_list("problem_instance__assignment_problem").annotate(Count("pk"))
    )
    return [
        ProblemOption(
            part.pk, f"{problem.number}. {part}" if problem.number else str(part), counts.get(part.pk, 0)
        )
        for problem in list_numbered_problems(assignment)
        for part in problem.parts
        if not part.is_manually_graded
    ]


def are_results_released(assignment: Assignment) -> bool:
    return assignment.pk in get_released_assignment_ids([assignment], timezone.now())
