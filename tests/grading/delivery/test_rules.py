"""When a student may open a problem, and when they may answer it."""

from datetime import UTC, datetime, timedelta

import pytest

from courses.models import Membership
from grading.delivery.rules import StudentAssignmentContext
from grading.models import Assignment, AssignmentInstance, Extension

OPENS_AT = datetime(2027, 5, 10, 10, tzinfo=UTC)
STARTED = {"started_at": OPENS_AT}
FINALIZED = STARTED | {"marked_at": OPENS_AT + timedelta(minutes=5)}


@pytest.mark.parametrize(
    ("kind", "minutes_since_opening", "instance_fields", "is_excused", "can_open", "can_answer"),
    [
        ("homework", -1, {}, False, False, False),
        ("homework", 0, {}, False, True, True),
        ("homework", 10, {}, True, True, True),
        ("homework", 61, {}, False, True, False),
        ("quiz", 10, {}, False, False, False),
        ("quiz", 20, STARTED, False, True, True),
        ("quiz", 21, STARTED, False, False, False),
        ("quiz", 10, STARTED, True, False, False),
        ("quiz", 10, FINALIZED, False, False, False),
        ("quiz", 61, FINALIZED | {"solutions_seen": True}, False, True, False),
        ("paper", 10, STARTED, False, False, False),
        ("paper", 61, {"solutions_seen": True}, False, True, False),
    ],
)
def test_access_to_problems(kind, minutes_since_opening, instance_fields, is_excused, can_open, can_answer):
    student_context = StudentAssignmentContext(
        Membership(),
        Assignment(kind=kind, opens_at=OPENS_AT, due_at=OPENS_AT + timedelta(hours=1), minutes=20),
        AssignmentInstance(**instance_fields),
        Extension(excused=is_excused),
        OPENS_AT + timedelta(minutes=minutes_since_opening),
    )
    assert (student_context.can_open_problems, student_context.can_answer) == (can_open, can_answer)
