"""A scripted SMTP server, recipients, and a worker with a controllable clock."""

from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.registry import PERIODIC_TASKS
from jobs.testing import run_jobs
from tests.factories import add_students
from tests.live.smtp import SmtpServer, configure_mailer


@pytest.fixture
def server(settings, monkeypatch):
    # The count of connections must not depend on the speed of the machine.
    monkeypatch.setattr("courses.mail.delivery.BATCH_SECONDS", 600)
    with SmtpServer() as smtp_server:
        configure_mailer(settings, smtp_server.port)
        yield smtp_server


@pytest.fixture
def students(course, instructor):
    return add_students(course, 6)


@pytest.fixture
def run_worker(monkeypatch):
    """Advance the clock by the given `timedelta` arguments, then run the mail tasks and all queued jobs."""
    get_real_time, offsets = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: get_real_time() + sum(offsets, timedelta()))

    def run_tasks(**duration):
        offsets.append(timedelta(**duration))
        for name, task in PERIODIC_TASKS.items():
            if name in ("prune-accounts", "schedule-mail"):
                task.function()
        run_jobs()

    return run_tasks
