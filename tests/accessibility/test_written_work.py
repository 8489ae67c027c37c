"""The editor for written work, and what it received, on homework and in a quiz."""

from tests.access.rules.hand_in import create_written_quiz
from tests.access.test_every_url import FixtureLookup
from tests.grading.factories import get_assignment_url, get_problem_instance, make_assignment
from tests.grading.marks_helpers import get_past_time
from tests.grading.written_factories import make_answer_file, make_written_submission


def test_the_editor_in_a_late_window_and_in_a_quiz(auditor, course, student, request):
    create_written_quiz(FixtureLookup(request))
    quiz_url = get_assignment_url(course.assignments.get())
    homework = make_assignment(
        course,
        problems=["explain-a-positive-test"],
        opens_at=get_past_time(days=1),
        due_at=get_past_time(hours=1),
        late_hours=12,
    )
    problem_instance = get_problem_instance(homework, student, 2)
    make_written_submission(problem_instance, files=[make_answer_file(problem_instance)])
    auditor.sign_in_as(student)
    auditor.audit_paths(get_assignment_url(homework, "problem", 1), quiz_url, f"{quiz_url}?review")
