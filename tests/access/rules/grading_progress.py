from tests.access.rule import INSTRUCTOR, STAFF, Rule, get_course_arguments
from tests.grading.factories import WRONG_ANSWER, get_problem_instance, make_submission
from tests.grading.marks_helpers import get_past_time, make_closed_assignment
from tests.grading.rubric_grading.mistake_helpers import MISTAKE, SLUG, submit_mistake
from tests.grading.written_factories import PAPER_TASK, make_grade, make_written_submission


def create_graded_homework(fixtures):
    """`student` has two wrong answers and graded work, and `classmate` has handed nothing in."""
    student, _ = fixtures.student, fixtures.classmate
    homework = make_closed_assignment(fixtures.course, problems=[SLUG, PAPER_TASK])
    submit_mistake(homework, student, MISTAKE)
    make_submission(get_problem_instance(homework, student), WRONG_ANSWER, get_past_time(hours=47))
    paper_task = get_problem_instance(homework, student, 2)
    make_written_submission(paper_task)
    make_grade(paper_task, fixtures.instructor, [0])
    return homework


def get_assignment_arguments(fixtures):
    return {**get_course_arguments(fixtures), "assignment_id": create_graded_homework(fixtures).pk}


def get_problem_arguments(fixtures, position=1):
    arguments = get_assignment_arguments(fixtures)
    problems = fixtures.course.assignments.get(pk=arguments["assignment_id"]).assignment_problems
    return {**arguments, "assignment_problem_id": problems.get(position=position).pk}


RULES = {
    "grading:grading-progress": Rule(
        STAFF, get_assignment_arguments, hides={"other_assistant": lambda fixtures: "Means are before"}
    ),
    "grading:anonymous-grading": Rule(
        INSTRUCTOR, get_assignment_arguments, data=lambda fixtures: {"action": "hide"}
    ),
    "grading:problem-submissions": Rule(
        STAFF, get_problem_arguments, hides={"other_assistant": lambda fixtures: fixtures.student.student_id}
    ),
    "grading:missing-work": Rule(STAFF, get_problem_arguments, data=lambda fixtures: {"action": "give"}),
    "grading:grading-groups": Rule(
        STAFF,
        lambda fixtures: get_problem_arguments(fixtures, position=0),
        data=lambda fixtures: {"mistake": MISTAKE, "points": "0.5", "version": ""},
        hides={"other_assistant": lambda fixtures: WRONG_ANSWER},
    ),
}
