from tests.access.rule import STAFF, STAFF_OF_STUDENT, Rule, get_course_arguments
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.scan_factories import make_exam, place_page


def create_scanned_exam(fixtures):
    """The student's first answer is accepted, and their second, a table, needs review."""
    student = fixtures.student
    exam = make_exam(fixtures.course, ["beta-mean", "discrete-posterior"])
    first, table = (get_problem_instance(exam, student, number) for number in (1, 2))
    cells = ["0.1?", *get_correct_answer(table).split("; ")[1:]]
    place_page(exam, student, texts={1: get_correct_answer(first), 2: cells})
    return table, {**get_course_arguments(fixtures), "assignment_id": exam.pk}


def get_exam_arguments(fixtures):
    return create_scanned_exam(fixtures)[1]


def get_answer_arguments(fixtures):
    row, arguments = create_scanned_exam(fixtures)
    return arguments | {"problem_instance_id": row.pk}


def get_student_arguments(fixtures):
    return get_exam_arguments(fixtures) | {"membership_id": fixtures.student.pk}


def get_answer_data(fixtures):
    instance = fixtures.student.assignment_instances.latest("pk")
    row = instance.problem_instances.get(number=2)
    return {
        f"answer-{row.pk}": "-",
        f"revision-{row.pk}": row.paper_answer.revision,
        f"variant-{row.pk}": row.variant_id,
        "paper": instance.paper_id,
    }


HIDES_STUDENT = {"other_assistant": lambda fixtures: fixtures.unclaimed.name}

RULES = {
    "grading:review-answers": Rule(STAFF, get_exam_arguments),
    "grading:review-claims": Rule(STAFF, get_exam_arguments, data=lambda fixtures: {"after": "0"}),
    "grading:review-answer": Rule(STAFF_OF_STUDENT, get_answer_arguments, data=get_answer_data),
    "grading:paper-answer": Rule(STAFF_OF_STUDENT, get_answer_arguments, data=get_answer_data),
    "grading:accepted-answers": Rule(STAFF, get_exam_arguments),
    "grading:type-answers-list": Rule(STAFF, get_exam_arguments, hides=HIDES_STUDENT),
    "grading:type-answers": Rule(STAFF_OF_STUDENT, get_student_arguments, data=get_answer_data),
}
