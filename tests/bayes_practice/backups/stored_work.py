"""Runs inside a site: loads everything that its users stored, and prints their marks as JSON."""

import json
from datetime import UTC, datetime

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import F
from django.test import Client
from django.urls import reverse

from courses.models import Course, Role
from grading.models import PrintRun, Regrade
from grading.scores.services import finalize_and_get_scores
from jobs.execution import run_due_tasks
from jobs.models import Job, Schedule
from jobs.registry import PERIODIC_TASKS
from jobs.testing import run_jobs
from practice.models import IssuedVariant, LabRun, Revision, Submission
from practice.selectors import mark_answer

# By then everything has closed, so the marks do not depend on the day of the test.
FAR_FUTURE = datetime(2100, 1, 1, tzinfo=UTC)


def run_queued_jobs():
    settings.JOBS_NOTIFY_WORKERS = False
    run_jobs()
    assert not list(Job.objects.exclude(state=Job.State.DONE).values_list("name", "error"))


def check_periodic_tasks():
    """Assert that every task runs, although the stored schedule may list it under an earlier name."""
    now = datetime.now(UTC)
    Schedule.objects.update(due_at=now)
    run_due_tasks()
    assert set(Schedule.objects.filter(due_at__gt=now).values_list("name", flat=True)) == set(PERIODIC_TASKS)


def check_sessions():
    """Assert that each stored session cookie still signs in its account."""
    assert Session.objects.update(expire_date=FAR_FUTURE)
    for session in Session.objects.all():
        client = Client(SERVER_NAME="localhost")
        client.cookies[settings.SESSION_COOKIE_NAME] = session.session_key
        user = client.get(reverse("courses:list")).wsgi_request.user
        assert str(user.pk) == session.get_decoded()["_auth_user_id"]


def open_variants():
    for issued_variant in IssuedVariant.objects.all():
        assert issued_variant.engine_variant.question
        assert issued_variant.engine_variant.solution
    for submission in Submission.objects.filter(revision=F("variant__revision")).select_related("variant"):
        assert (mark_answer(submission.variant, submission.text).outcome == "right") == submission.correct
    for run in LabRun.objects.all():
        assert run.settings
        assert run.report
        assert run.draws.size


def open_pages(course):
    client = Client(SERVER_NAME="localhost")
    client.force_login(course.memberships.filter(role=Role.INSTRUCTOR).first().user)
    managers = (course.assignments, course.sets, Revision.objects, Regrade.objects, PrintRun.objects)
    for row in [course, *(row for rows in managers for row in rows.all())]:
        assert client.get(row.get_absolute_url()).status_code == 200, row


def format_marks(course):
    """Return each student's marks by id, in the order in which the assignments were created."""
    scores = finalize_and_get_scores(
        course.assignments.order_by("pk"), course.memberships.filter(role=Role.STUDENT), FAR_FUTURE
    )
    return {
        student: ", ".join(f"{score.state} {score.points:.2f}/{score.possible:.2f}" for score in row.values())
        for student, row in scores.items()
    }


def main():
    course = Course.objects.get()
    run_queued_jobs()
    check_sessions()
    open_variants()
    open_pages(course)
    print(json.dumps(format_marks(course), indent=0, sort_keys=True))
    # Last, because some of the tasks delete old rows.
    check_periodic_tasks()
