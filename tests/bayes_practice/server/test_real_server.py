"""Full disks, slow clients and the last moment of a quiz, against the real `serve`."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from django.db import transaction
from django.utils import timezone
from playwright.sync_api import expect

from bayes_practice.server.admission import CONCURRENCY_LIMITS
from benchmarks.load.http_client import CSRF_TOKEN, format_request
from grading.models import Assignment, AssignmentInstance, ProblemInstance
from grading.rules.dates import FINALIZATION_DELAY
from grading.scores.services import finalize_expired_quizzes
from jobs.models import FileChunk, Job
from practice.models import Submission
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
)
from tests.live.browser import sign_in
from tests.live.failure_injection import simulate_full_disk
from tests.live.site import wait_until


def get_session_key(membership):
    return make_client(membership).cookies["sessionid"].value


def post_form(site, session, path, **fields):
    headers = {"Cookie": f"sessionid={session}; csrftoken={CSRF_TOKEN}", "X-CSRFToken": CSRF_TOKEN}
    with urlopen(Request(site.url + path, urlencode(fields).encode(), headers), timeout=30) as response:
        return response.read().decode()


def start_quiz(course, student, problem_count=1):
    quiz = make_assignment(course, "quiz", ["beta-mean"] * problem_count, release="manual")
    make_client(student).post(get_assignment_url(quiz), {"action": "start"})
    return quiz


def test_homework_that_cannot_be_written_is_not_marked_and_stays_in_its_box(live_site, page, course, student):
    homework = make_assignment(course)
    key = get_correct_answer(get_problem_instance(homework, student))
    sign_in(page, live_site, make_client(student))
    page.goto(live_site.url + get_assignment_url(homework, "problem", 1))
    box = page.locator("#answer-box")
    with simulate_full_disk(live_site):
        box.fill(key)
        box.press("Enter")
        expect(page.locator("#request-failed")).to_be_visible()
        with page.expect_response("**/preview/**"):
            box.dispatch_event("input")
        expect(page.locator("#answer-reading")).to_contain_text("Read as")
        expect(page.locator("#request-failed")).to_be_visible()
        expect(page.locator("#verdict")).to_be_empty()
        expect(box).to_have_value(key)
        assert not Submission.objects.exists()
    box.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Correct")
    expect(page.locator("#request-failed")).to_be_hidden()
    assert Submission.objects.get().text == key


def test_a_quiz_entry_that_cannot_be_written_says_so_and_is_saved_later(live_site, page, course, student):
    quiz = start_quiz(course, student)
    sign_in(page, live_site, make_client(student))
    page.goto(live_site.url + get_assignment_url(quiz))
    box, status = page.locator("#answer-1-box"), page.locator("[data-status]")
    with simulate_full_disk(live_site):
        box.fill("0.625")
        expect(status).to_contain_text("Not saved yet")
        expect(page.locator("#quiz-summary")).to_have_text("0 of 1 saved")
        page.once("dialog", lambda dialog: dialog.accept())
        page.reload()
        expect(status).to_contain_text("Not saved yet")
        expect(box).to_have_value("0.625")
        assert ProblemInstance.objects.get().draft == ""
    expect(status).to_have_text("Saved")
    assert ProblemInstance.objects.get().draft == "0.625"


def test_without_javascript_a_failed_write_shows_what_was_typed(live_site, browser, course, student):
    quiz = start_quiz(course, student)
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        sign_in(page, live_site, make_client(student))
        page.goto(live_site.url + get_assignment_url(quiz))
        page.locator("#answer-1-box").fill("<b>0.625")
        with simulate_full_disk(live_site):
            page.locator("#answer-1-box").press("Enter")
            expect(page.get_by_role("heading", level=1)).to_have_text("Your answer may not be saved")
            expect(page.get_by_role("main")).to_contain_text("<b>0.625")
        page.get_by_role("button", name="Send it again").click()
        expect(page.locator("#answer-1-box")).to_have_value("<b>0.625")
    assert ProblemInstance.objects.get().draft == "<b>0.625"


def test_stalled_downloads_and_uploads_do_not_block_a_quiz(live_site, course, student):
    quiz, session = start_quiz(course, student), get_session_key(student)
    job = Job.objects.create(name="sample", queue_name="bulk", owner=student.user, state="done")
    file = job.files.create(name="papers.zip", content_type="application/zip", size=24 * 2**20)
    FileChunk.objects.bulk_create([FileChunk(file=file, data=bytes(2**20)) for _ in range(24)], batch_size=1)
    draft = get_assignment_url(quiz, "draft", 1)
    download = format_request(live_site.url, session, file.get_absolute_url(), {})
    truncated_request = format_request(live_site.url, session, draft, {"sequence": 2, "answer": "0.125"})[:-2]
    with ExitStack() as clients:
        for text in [download, truncated_request] * 3 * max(CONCURRENCY_LIMITS):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", live_site.port), 30))
            client.sendall(text.encode())
            assert text is truncated_request or client.recv(12) == b"HTTP/1.1 200"
        for _ in range(6):
            assert json.loads(post_form(live_site, session, draft, answer="0.5", sequence=1))["saved"]
    response = urlopen(
        Request(live_site.url + file.get_absolute_url(), None, {"Cookie": f"sessionid={session}"})
    )
    assert len(response.read()) == file.size
    assert ProblemInstance.objects.get().draft == "0.5"


def test_entries_that_arrive_in_time_count_however_long_they_are_queued(live_site, course, student):
    quiz, session = start_quiz(course, student, problem_count=12), get_session_key(student)
    closes_at = timezone.now() + timedelta(seconds=4)
    Assignment.objects.update(due_at=closes_at)
    with ThreadPoolExecutor(12) as threads, transaction.atomic():
        # The lock blocks every thread of both web processes, so the other requests wait in the queue.
        ProblemInstance.objects.update(draft="")
        replies = [
            threads.submit(
                post_form,
                live_site,
                session,
                get_assignment_url(quiz, "draft", number),
                answer="0.5",
                sequence=1,
            )
            for number in range(1, 13)
        ]
        time.sleep((closes_at - timezone.now()).total_seconds() + 0.5)
    assert [json.loads(reply.result())["saved"] for reply in replies] == [True] * 12
    assert ProblemInstance.objects.filter(draft="0.5", draft_at__lt=closes_at).count() == 12


def test_the_last_entry_acknowledged_as_a_quiz_expires_is_the_one_marked(live_site, course, student):
    quiz, session = start_quiz(course, student, problem_count=6), get_session_key(student)

    def type_until_refused(path):
        saved = None
        for sequence in range(1, 2000):
            text = f"0.{sequence:04}"
            if not json.loads(post_form(live_site, session, path, answer=text, sequence=sequence))["saved"]:
                break
            saved = text
        return saved

    def finalize_expired_now():
        """Finalize as the worker does, but at the moment of expiry, while entries are still in flight."""
        finalize_expired_quizzes(AssignmentInstance.objects.all(), timezone.now() + FINALIZATION_DELAY)

    with ThreadPoolExecutor(6) as threads:
        last_saved = threads.map(
            type_until_refused, [get_assignment_url(quiz, "draft", n) for n in range(1, 7)]
        )
        wait_until(lambda: not ProblemInstance.objects.filter(draft="").exists(), "an entry in every box")
        Assignment.objects.update(due_at=timezone.now())
        finalize_expired_now()
    finalize_expired_now()
    marked = dict(
        Submission.objects.order_by("number").values_list("variant__problem_instance__number", "text")
    )
    assert marked == dict(enumerate(last_saved, 1))
