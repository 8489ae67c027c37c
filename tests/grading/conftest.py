from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from tests.grading.factories import make_assignment


class FrozenClock:
    """A replacement for the server's clock that moves only when it is advanced."""

    def __init__(self):
        # Never on a whole minute, where a homework deadline would gain 59 seconds in 1 run of 60.
        self.now = timezone.now().replace(second=17, microsecond=0)

    def advance(self, **duration):
        self.now += timedelta(**duration)


@pytest.fixture
def clock(monkeypatch, settings):
    settings.SESSION_COOKIE_AGE = 10**9
    frozen_clock = FrozenClock()
    monkeypatch.setattr(timezone, "now", lambda: frozen_clock.now)
    return frozen_clock


@pytest.fixture
def monday(clock):
    """Set the clock to Monday 1 February 2027, 09:00 in the course's zone, and return that time."""
    clock.now = datetime(2027, 2, 1, 15, tzinfo=UTC)
    return clock.now


@pytest.fixture
def morning_quiz(monday, course, student, classmate):
    """A 20-minute quiz that is open on Monday from 10:00 to 10:30, with automatic release."""
    opens_at = monday + timedelta(hours=1)
    due_at = opens_at + timedelta(minutes=30)
    return make_assignment(course, "quiz", minutes=20, opens_at=opens_at, due_at=due_at)
