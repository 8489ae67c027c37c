from tests.access.rule import STAFF_OF_STUDENT, STUDENT, Rule
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.written_factories import PAPER_TASK, make_answer_file, make_written_submission


def create_file(fixtures):
    homework = make_assignment(fixtures.course, problems=[{"pool": [PAPER_TASK], "points": 5}])
    problem_instance = get_problem_instance(homework, fixtures.student)
    file = make_answer_file(problem_instance)
    make_written_submission(problem_instance, files=[file])
    return {"file_id": file.pk}


RULES = {
    "grading:answer-file": Rule(STUDENT | STAFF_OF_STUDENT, create_file),
    "grading:answer-page": Rule(
        STUDENT | STAFF_OF_STUDENT, lambda fixtures: {**create_file(fixtures), "number": 1}
    ),
}
