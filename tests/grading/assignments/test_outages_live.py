"""Outages of a real server. Each lasts longer than `MIN_OUTAGE_DURATION`, across the close of a quiz."""

import os
import signal
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from grading.assignments.outages.heartbeat import MIN_OUTAGE_DURATION
from grading.models import Assignment, Outage
from grading.scores.release import get_released_assignment_ids
from tests.factories import make_client
from tests.grading.factories import get_assignment_url, get_seconds_left, make_assignment, start_quiz
from tests.live.browser import sign_in
from tests.live.fixtures import create_site_on_test_database
from tests.live.site import wait_until


@contextmanager
def stop_server(site):
    site.stop_processes()
    yield
    site.start_server("--web-processes", 2, command="web")


@contextmanager
def freeze_server(site):
    pids = site.get_process_tree()
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("interrupt_server", [stop_server, freeze_server])
def test_an_outage_across_the_close_holds_the_release(
    transactional_db, page, course, instructor, student, interrupt_server
):
    quiz = make_assignment(course, "quiz")
    with create_site_on_test_database() as site:
        site.start_server("--web-processes", 2, command="web")
        assert start_quiz(quiz, student)
        sign_in(page, site, make_client(student))
        Assignment.objects.update(due_at=timezone.now() + timedelta(seconds=4))
        with interrupt_server(site):
            time.sleep(MIN_OUTAGE_DURATION.total_seconds() + 1)
            # This process stands for a worker that stayed up.
            assert get_released_assignment_ids(Assignment.objects.all(), timezone.now()) == set()
        page.goto(site.url + get_assignment_url(quiz))
        expect(page.get_by_text("Your time is up")).to_be_visible()
        assert not quiz.assignment_instances.get(membership=student).solutions_seen
        wait_until(Outage.objects.exists, "the outage")
        sign_in(page, site, make_client(instructor))
        page.goto(site.url + quiz.get_absolute_url())
        expect(page.get_by_role("row", name="Student Was taking the quiz")).to_be_visible()
        page.get_by_role("button", name="Give the time back").click()
        page.get_by_role("button", name="Confirm the change").click()
        expect(page.get_by_text("Gave the lost time back to 1 student")).to_be_visible()
    assert 0 < get_seconds_left(quiz, student) <= 120
