from tests.access.rule import STUDENT, Rule, get_course_arguments
from tests.grading.factories import get_problem_instance, make_assignment, start_quiz
from tests.grading.written_factories import PAPER_TASK, make_answer_file, make_written_submission


def create_written_quiz(fixtures):
    quiz = make_assignment(fixtures.course, "quiz", [PAPER_TASK])
    start_quiz(quiz, fixtures.student)
    problem_instance = get_problem_instance(quiz, fixtures.student)
    make_written_submission(problem_instance, files=[make_answer_file(problem_instance)])
    return {**get_course_arguments(fixtures), "assignment_id": quiz.pk, "number": 1}


RULES = {
    "grading:answer-files": Rule(
        STUDENT, create_written_quiz, data=lambda fixtures: {"answer-1": "Because."}
    ),
}
