"""Graded work for the tests of feedback and of regrade requests."""

from grading.models import RegradeRequest
from tests.factories import make_client
from tests.grading.factories import SLUGS, get_assignment_url, get_problem_instance
from tests.grading.marks_helpers import extract_main_text, make_closed_assignment
from tests.grading.written_factories import PAPER_TASK, make_grade, make_written_submission

PROBLEMS = [{"pool": [PAPER_TASK], "points": 5}, {"pool": [SLUGS[0]], "points": 4}]
COMMENT = "State the prior first."


def make_graded_problem(student, grader, **fields):
    """Return written homework that was due yesterday, and is graded 3 of 5."""
    homework = make_closed_assignment(student.course, problems=PROBLEMS, **fields)
    problem_instance = get_problem_instance(homework, student)
    make_written_submission(problem_instance, "My argument")
    make_grade(problem_instance, grader, adjustment=6, comment=COMMENT)
    return problem_instance


def make_regrade_request(problem_instance, text="Line 2 states the prior."):
    return RegradeRequest.objects.create(
        assignment_instance=problem_instance.assignment_instance,
        problem_instance=problem_instance,
        text=text,
        points_before=3,
    )


def get_page_text(membership, assignment, name="assignment-instance", *args):
    return extract_main_text(make_client(membership).get(get_assignment_url(assignment, name, *args)))
