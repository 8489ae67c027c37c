from tests.access.rule import STAFF, STAFF_OF_STUDENT, STUDENTS, Rule, get_course_arguments
from tests.grading.feedback.helpers import COMMENT, make_graded_problem, make_regrade_request

REQUEST_TEXT = "My second line states the prior."


def create_graded_problem(fixtures):
    problem_instance = make_graded_problem(fixtures.student, fixtures.instructor)
    problem_instance.variant.solution_shown = True
    problem_instance.variant.save(update_fields=["solution_shown"])
    assignment_id = problem_instance.assignment_instance.assignment_id
    return {**get_course_arguments(fixtures), "assignment_id": assignment_id, "number": 1}


def create_request(fixtures):
    regrade_request = make_regrade_request(
        make_graded_problem(fixtures.student, fixtures.instructor), REQUEST_TEXT
    )
    return {**get_course_arguments(fixtures), "request_id": regrade_request.pk}


def create_queue(fixtures):
    create_request(fixtures)
    return get_course_arguments(fixtures)


RULES = {
    "grading:request-regrade": Rule(
        STUDENTS,
        create_graded_problem,
        data=lambda fixtures: {"text": REQUEST_TEXT},
        hides={"classmate": lambda fixtures: COMMENT},
    ),
    "grading:regrade-requests": Rule(
        STAFF, create_queue, hides={"other_assistant": lambda fixtures: REQUEST_TEXT}
    ),
    "grading:regrade-reply": Rule(
        STAFF_OF_STUDENT, create_request, data=lambda fixtures: {"reply": "Agreed.", "mark": "4"}
    ),
}
