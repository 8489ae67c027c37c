from bayes_engine.problem_sets import PaperOptions
from grading.printing.services import build_assignment_run, start_print_run
from tests.access.rule import STAFF, Rule, get_course_arguments
from tests.grading.factories import make_assignment


def create_printed_paper_work(fixtures):
    exam = make_assignment(fixtures.course, "paper")
    start_print_run(
        build_assignment_run(exam, fixtures.instructor.user, PaperOptions()),
        [fixtures.student, fixtures.unclaimed],
    )
    return {**get_course_arguments(fixtures), "assignment_id": exam.pk}


RULES = {
    "grading:printed-papers": Rule(
        STAFF,
        create_printed_paper_work,
        data=lambda fixtures: {"action": "versions"},
        hides={"other_assistant": lambda fixtures: fixtures.unclaimed.name},
    ),
}
