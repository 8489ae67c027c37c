from decimal import Decimal

from grading.rubrics.additions import add_item, add_saved_comment
from grading.rubrics.services import get_or_create_rubric
from tests.access.rule import STAFF, Rule, get_course_arguments
from tests.grading.factories import get_problem_instance
from tests.grading.marks_helpers import make_closed_assignment
from tests.grading.written_factories import PAPER_TASK, make_grade


def create_used_rubric(fixtures):
    assignment = make_closed_assignment(fixtures.course, problems=[{"pool": [PAPER_TASK]}])
    problem = get_problem_instance(assignment, fixtures.student)
    rubric = get_or_create_rubric(problem.assignment_problem)
    add_item(rubric, "Drops the $1/n$", Decimal(-1))
    add_saved_comment(rubric, "Define each symbol.")
    make_grade(problem, fixtures.instructor, [0, -1])
    rubric.items.filter(source_index=1).delete()
    return {
        **get_course_arguments(fixtures),
        "assignment_id": assignment.pk,
        "assignment_problem_id": problem.assignment_problem_id,
    }


RULES = {
    "grading:edit-rubric": Rule(
        STAFF,
        create_used_rubric,
        data=lambda fixtures: {"action": "save:item", "item-text": "Unclear", "item-points": "0"},
        hides={"other_assistant": lambda fixtures: "In 1 grade"},
    )
}
