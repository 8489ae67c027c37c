from django.utils import timezone

from tests.access.rule import STAFF, Rule, get_course_arguments
from tests.grading.factories import get_problem_instance, make_assignment

LATE_TEXT = "0.271828"


def create_late_entry(fixtures):
    quiz, now = make_assignment(fixtures.course, "quiz"), timezone.now()
    get_problem_instance(quiz, fixtures.student).late_entries.create(
        text=LATE_TEXT, received_at=now, deadline_at=now, solutions_released=False, solutions_seen=False
    )
    return {**get_course_arguments(fixtures), "assignment_id": quiz.pk}


RULES = {
    "grading:late-entries": Rule(
        STAFF, create_late_entry, hides={"other_assistant": lambda fixtures: LATE_TEXT}
    ),
}
