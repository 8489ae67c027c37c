from tests.access.rule import STAFF, STAFF_OF_STUDENT, Rule, get_course_arguments
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.written_factories import PAPER_TASK, make_answer_file, make_written_submission


def create_work(fixtures):
    """It is not due yet, so that the queue has nothing that is ready."""
    homework = make_assignment(fixtures.course, problems=[PAPER_TASK])
    problem_instance = get_problem_instance(homework, fixtures.student)
    make_written_submission(problem_instance, files=[make_answer_file(problem_instance)])
    return problem_instance, {**get_course_arguments(fixtures), "assignment_id": homework.pk}


def get_submission_arguments(fixtures):
    problem_instance, arguments = create_work(fixtures)
    return arguments | {"problem_instance_id": problem_instance.pk}


def get_problem_arguments(fixtures):
    problem_instance, arguments = create_work(fixtures)
    return arguments | {"assignment_problem_id": problem_instance.assignment_problem_id}


def get_grade_data(fixtures):
    instance = fixtures.student.assignment_instances.latest("pk").problem_instances.get()
    work = instance.written_submissions.get()
    return {"adjustment": "3", "written_submission_id": work.pk, "rubric_revision": 1, "action": "stay"}


RULES = {
    "grading:grade-problem": Rule(STAFF, get_problem_arguments),
    "grading:grade-submission": Rule(STAFF_OF_STUDENT, get_submission_arguments, data=get_grade_data),
    "grading:grading-claims": Rule(
        STAFF_OF_STUDENT, get_submission_arguments, data=lambda fixtures: {"action": "renew"}
    ),
}
