from grading.models import ScoreOverride
from grading.regrades.services import propose_regrade
from tests.access.rule import INSTRUCTOR, STAFF, STAFF_OF_STUDENT, STUDENTS, Rule, get_course_arguments
from tests.factories import add_students
from tests.grading.factories import make_assignment
from tests.grading.marks_helpers import make_paper_assignment

OTHER_SECTION = {"other_assistant": lambda fixtures: fixtures.student.student_id}


def create_assignment(fixtures):
    return {**get_course_arguments(fixtures), "assignment_id": make_assignment(fixtures.course).pk}


def create_marked_course(fixtures):
    ScoreOverride.objects.create(
        membership=fixtures.student,
        assignment=make_assignment(fixtures.course),
        points=1,
        reason="A private matter",
    )
    return get_course_arguments(fixtures)


def make_undecided_course(fixtures):
    """Paper work without marks, in a category of weight 0."""
    fixtures.course.categories.create(name="Exams", weight=100)
    add_students(fixtures.course, 2)
    make_paper_assignment(fixtures.course)
    return get_course_arguments(fixtures)


def create_regrade(fixtures):
    assignment_problem = make_assignment(fixtures.course).assignment_problems.first()
    regrade = propose_regrade(
        assignment_problem, "void", assignment_problem.version, "Unclear", fixtures.instructor
    )
    return {
        **get_course_arguments(fixtures),
        "assignment_id": assignment_problem.assignment_id,
        "regrade_id": regrade.pk,
    }


RULES = {
    "grading:gradebook": Rule(STAFF, create_marked_course, hides=OTHER_SECTION),
    "grading:my-marks": Rule(
        STUDENTS, create_marked_course, hides={"student": lambda fixtures: "A private matter"}
    ),
    "grading:categories": Rule(INSTRUCTOR, get_course_arguments),
    "grading:decisions": Rule(INSTRUCTOR, make_undecided_course),
    "grading:marks-log": Rule(
        STAFF, create_marked_course, hides={"other_assistant": lambda fixtures: "A private matter"}
    ),
    "grading:export-marks": Rule(STAFF, create_marked_course, query=lambda fixtures: {"format": "csv"}),
    "grading:fill-lms": Rule(INSTRUCTOR, get_course_arguments),
    "grading:export-course": Rule(INSTRUCTOR, get_course_arguments),
    "grading:export-submissions": Rule(STAFF, create_assignment),
    "grading:enter-marks": Rule(
        STAFF,
        create_assignment,
        data=lambda fixtures: {f"mark-{fixtures.student.pk}": "1"},
        hides=OTHER_SECTION,
    ),
    "grading:use-problem-marks": Rule(
        STAFF, create_assignment, data=lambda fixtures: {"totals": f"{fixtures.student.pk}:1"}
    ),
    "grading:import-marks": Rule(STAFF, create_assignment),
    "grading:item-analysis": Rule(
        STAFF,
        create_assignment,
        hides={"other_assistant": lambda fixtures: f"/students/{fixtures.student.pk}/"},
    ),
    "grading:regrade": Rule(INSTRUCTOR, create_assignment),
    "grading:regrade-changes": Rule(INSTRUCTOR, create_regrade),
    "grading:student-work": Rule(
        STAFF_OF_STUDENT,
        lambda fixtures: {**create_assignment(fixtures), "student_id": fixtures.student.pk},
        data=lambda fixtures: {"whole-mark": "1", "whole-reason": "Why not"},
    ),
}
