from bayes_engine import bank
from practice import services
from tests.access.rule import ANYONE, STAFF, STAFF_OF_STUDENT, STUDENT, Rule, get_course_arguments
from tests.practice.samples import CORRECT_ANSWER, issue_variant


def get_problem_arguments(fixtures):
    return {"slug": "beta-mean"}


def create_class_practice(fixtures):
    from_student = issue_variant(fixtures.student.user, bank()["beta-mean"])
    services.reveal_solution(from_student)
    return get_course_arguments(fixtures)


def create_practice_history(fixtures):
    issue_variant(fixtures.student.user)
    return {}


RULES = {
    "practice:home": Rule(ANYONE, hides={"outsider": lambda fixtures: fixtures.course.title}),
    "practice:library": Rule(ANYONE),
    "practice:problem": Rule(ANYONE, get_problem_arguments),
    "practice:start": Rule(ANYONE, get_problem_arguments),
    "practice:continue": Rule(ANYONE),
    "practice:variant": Rule(
        STUDENT,
        lambda fixtures: {"pk": issue_variant(fixtures.student.user).pk},
        data=lambda fixtures: {"answer": CORRECT_ANSWER},
    ),
    "practice:preview": Rule(ANYONE, lambda fixtures: {"kind": "number"}),
    "practice:preview-text": Rule(ANYONE, data=lambda fixtures: {"text": "$x$"}),
    "practice:calculator": Rule(ANYONE),
    "practice:notes": Rule(ANYONE),
    "practice:note": Rule(ANYONE, lambda fixtures: {"topic": "prediction"}),
    "practice:progress": Rule(ANYONE),
    "practice:history": Rule(
        ANYONE, create_practice_history, hides={"classmate": lambda fixtures: "Screening"}
    ),
    "grading:class-progress": Rule(
        STAFF, create_class_practice, hides={"other_assistant": lambda fixtures: fixtures.student.name}
    ),
    "grading:student-progress": Rule(
        STAFF_OF_STUDENT,
        lambda fixtures: {**get_course_arguments(fixtures), "membership_id": fixtures.student.pk},
    ),
}
