from courses.models import Course
from tests.access.rule import ADMINISTRATOR, INSTRUCTOR, Rule, get_course_arguments


def create_sample_course(fixtures):
    Course.objects.create(title="Sample", is_sample=True)
    return {}


RULES = {
    "grading:archive-course": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"action": "archive"}
    ),
    "grading:delete-course": Rule(
        INSTRUCTOR, get_course_arguments, data=lambda fixtures: {"title": fixtures.course.title}
    ),
    "grading:remove-sample-course": Rule(
        ADMINISTRATOR, create_sample_course, data=lambda fixtures: {"title": "Sample"}
    ),
}
