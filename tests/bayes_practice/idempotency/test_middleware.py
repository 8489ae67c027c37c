"""A repeated form gets the first response and changes nothing, and a deliberate second action still works."""

import csv
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.conf import settings
from django.contrib import auth
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection, transaction
from django.db.models import F
from django.test.client import encode_multipart
from django.urls import reverse
from django.utils import timezone

from bayes_practice.idempotency.claims import LEASE_DURATION
from bayes_practice.idempotency.middleware import RESPONSE_TIMEOUT
from bayes_practice.idempotency.models import RETENTION, FormSubmission
from bayes_practice.idempotency.tasks import prune_form_submissions
from courses import permissions, views
from courses.accounts.links import get_link_membership, issue_links
from courses.models import Course, Membership, Section
from courses.request_data import RECEIVED_AT_KEY
from grading.models import Assignment, SavedSet
from tests.access.forms import CSRF_FIELD
from tests.bayes_practice.idempotency.form_client import clone_browser, create_browser, load_form, post_twice
from tests.factories import PASSWORD, add_students
from tests.grading.factories import get_assignment_url, make_assignment, make_set
from tests.practice.authoring.samples import create_draft

ALREADY_SUBMITTED = "That form was already submitted"


class ProcessKilled(BaseException):
    """Ends a request without running any `except Exception` handler."""


@pytest.fixture
def form_client(instructor):
    return create_browser(instructor)


@pytest.fixture
def quiz(course, student):
    return make_assignment(course, "quiz")


@pytest.fixture
def add_minutes(form_client, quiz):
    """A function that posts one render of "More time for everyone", with the given changes."""
    url = get_assignment_url(quiz, "class-time")
    data = load_form(form_client, quiz.get_absolute_url(), url, minutes=5)
    return lambda client=form_client, follow=False, **changes: client.post(url, data | changes, follow=follow)


@pytest.fixture
def create_course(form_client):
    """A function that posts one render of the new course form. Its response is discarded by `form_client`."""
    url = reverse("courses:new")
    data = load_form(form_client, url, title="STAT 999", time_zone="UTC")

    def post(**environ):
        client = clone_browser(form_client)
        client.raise_request_exception = False
        return client.post(url, data, **environ)

    return post


def get_added_minutes(quiz):
    quiz.refresh_from_db()
    return quiz.added_minutes


def count_new_courses():
    return Course.objects.filter(title="STAT 999").count()


def shift_claims_back(duration):
    FormSubmission.objects.update(claimed_at=F("claimed_at") - duration)


def shift_clock_forward(seconds):
    return patch("django.utils.timezone.now", return_value=timezone.now() + timedelta(seconds=seconds))


def get_links(response):
    return [row["Link"] for row in csv.DictReader(response.content.decode("utf-8-sig").splitlines())]


def test_a_double_click_publishes_one_homework(form_client, course):
    problem_set, url = make_set(course), reverse("grading:new-assignment", args=[course.pk, "homework"])
    due_at = f"{timezone.now() + timedelta(days=9):%Y-%m-%d}T12:00"
    data = load_form(form_client, url, title="Week 2", problem_set=problem_set.pk, due_at=due_at, publish="")
    response = post_twice(form_client, url, data)
    homework = Assignment.objects.get()
    assert homework.published_at
    assert response["Location"] == homework.get_absolute_url()


def test_a_double_click_creates_one_course(create_course):
    first, second = create_course(), create_course()
    assert count_new_courses() == 1
    assert (second.status_code, second["Location"]) == (302, first["Location"])


def test_a_double_click_copies_a_course_once(form_client, course):
    url = reverse("grading:copy", args=[course.pk])
    post_twice(form_client, url, load_form(form_client, url, title="STAT 999"))
    assert count_new_courses() == 1


def test_a_double_click_adds_five_minutes_and_shows_the_message_once(form_client, quiz, add_minutes):
    add_minutes(clone_browser(form_client))
    assert add_minutes(follow=True).text.count('role="status">Added 5 minutes') == 1
    assert get_added_minutes(quiz) == 5


def test_a_double_click_adds_one_student(form_client, course):
    url = reverse("courses:add-student", args=[course.pk])
    post_twice(form_client, url, load_form(form_client, url, name="Ada King"))
    assert Membership.objects.filter(name="Ada King").count() == 1


def test_a_double_click_downloads_working_links(form_client, course):
    students, url = add_students(course, 3), reverse("courses:links", args=[course.pk])
    response = post_twice(form_client, url, load_form(form_client, url))
    assert response["Content-Disposition"].startswith("attachment")
    assert [get_link_membership(link.split("/")[-2]) for link in get_links(response)] == students


@pytest.mark.parametrize("has_new_cookies", [False, True])
def test_a_double_click_leaves_a_joining_student_signed_in(instructor, unclaimed, has_new_cookies):
    """The second click can also come after the first response has rotated the session and CSRF cookies."""
    form_client, [link] = create_browser(), issue_links(instructor, [unclaimed], "")
    data = load_form(form_client, link.url, username="renee", password=PASSWORD)
    (form_client if has_new_cookies else clone_browser(form_client)).post(link.url, data)
    page = form_client.post(link.url, data, follow=True)
    assert (page.status_code, page.wsgi_request.path) == (200, unclaimed.course.get_absolute_url())
    assert auth.get_user(form_client).username == "renee"
    assert form_client.cookies[settings.SESSION_COOKIE_NAME]["httponly"]


def test_a_repeated_upload_has_another_boundary_and_another_file_is_a_new_action(form_client, course):
    url = reverse("grading:new-course-set", args=[course.pk])
    token = load_form(form_client, url)[CSRF_FIELD]

    def upload_set(boundary, title):
        file = SimpleUploadedFile("set.toml", f'title = "{title}"\nproblems = ["beta-mean"]'.encode())
        body = encode_multipart(boundary, {CSRF_FIELD: token, "way": "load", "file": file})
        clone_browser(form_client).generic("POST", url, body, f"multipart/form-data; boundary={boundary}")

    upload_set("first", "One")
    upload_set("second", "One")
    upload_set("third", "Two")
    assert sorted(SavedSet.objects.values_list("title", flat=True)) == ["One", "Two"]


def test_a_script_may_refresh_the_csrf_token_if_it_sends_a_key(form_client, quiz, add_minutes):
    secret = {CSRF_FIELD: form_client.cookies[settings.CSRF_COOKIE_NAME].value}
    add_minutes(idempotency_key="a" * 32)
    add_minutes(idempotency_key="a" * 32, **secret)
    assert get_added_minutes(quiz) == 5
    add_minutes(idempotency_key="b" * 32, **secret)
    assert get_added_minutes(quiz) == 10


def test_an_htmx_save_is_replayed_and_another_button_is_a_new_action(form_client, instructor):
    problem = create_draft(instructor)
    url, headers = problem.get_absolute_url(), {"HX-Request": "true"}
    data = load_form(form_client, url, action="save")
    data["source"] += "\n# Edited\n"
    first, second = (form_client.post(url, data, headers=headers) for _ in range(2))
    assert (second.status_code, second.content) == (200, first.content)
    assert FormSubmission.objects.count() == 1
    form_client.post(url, data | {"action": "publish"}, headers=headers)
    problem.refresh_from_db()
    assert (problem.last_number, problem.requested_number) == (2, 2)


def test_a_reloaded_page_adds_minutes_again(form_client, quiz, add_minutes):
    add_minutes()
    url = get_assignment_url(quiz, "class-time")
    form_client.post(url, load_form(form_client, quiz.get_absolute_url(), url, minutes=5))
    assert get_added_minutes(quiz) == 10


def test_a_changed_value_is_a_new_action_and_so_is_changing_it_back(quiz, add_minutes):
    for minutes in (5, 2, 5):
        add_minutes(minutes=minutes)
    assert get_added_minutes(quiz) == 12


def test_back_and_resubmit_is_a_new_action_once_the_result_was_displayed(form_client, quiz, add_minutes):
    add_minutes(follow=True)
    add_minutes(follow=True)
    assert get_added_minutes(quiz) == 5
    with shift_clock_forward(3):
        add_minutes(clone_browser(form_client))
        add_minutes()
    assert get_added_minutes(quiz) == 10


def test_a_late_click_is_a_repeat_while_the_result_is_still_loading(quiz, add_minutes):
    add_minutes()
    with shift_clock_forward(60):
        assert add_minutes().status_code == 302
    assert get_added_minutes(quiz) == 5


def test_an_error_page_after_the_redirect_does_not_count_as_the_result(form_client, quiz, add_minutes):
    add_minutes()
    assert form_client.get("/no/such/page/").status_code == 404
    with shift_clock_forward(3):
        add_minutes()
    assert get_added_minutes(quiz) == 5


def test_downloading_again_makes_new_links(form_client, course, unclaimed):
    url = reverse("courses:links", args=[course.pk])
    data = load_form(form_client, url, who="all")
    [first] = get_links(form_client.post(url, data))
    with shift_clock_forward(3):
        [second] = get_links(form_client.post(url, data))
    assert second != first
    assert get_link_membership(second.split("/")[-2]) == unclaimed


def test_a_refused_form_is_not_stored_and_can_succeed_later(form_client, course, section_a):
    url = reverse("courses:new-section", args=[course.pk])
    data = load_form(form_client, url, name="A")
    assert form_client.post(url, data).status_code == 200
    assert not FormSubmission.objects.exists()
    section_a.delete()
    assert form_client.post(url, data).status_code == 302
    assert Section.objects.get().name == "A"


@pytest.fixture
def stored_links(form_client, course, unclaimed):
    """The URL, the POST data and the link of a download that has been stored."""
    url = reverse("courses:links", args=[course.pk])
    data = load_form(form_client, url)
    [link] = get_links(clone_browser(form_client).post(url, data))
    return url, data, link


def test_the_stored_response_is_encrypted(stored_links):
    _, data, link = stored_links
    [row] = FormSubmission.objects.values_list()
    stored = repr([bytes(value) if isinstance(value, memoryview) else value for value in row])
    assert len(stored) > len(link)
    assert [secret for secret in (link.split("/")[-2], data[CSRF_FIELD]) if secret in stored] == []


@pytest.mark.parametrize("role", ["outsider", "instructor", None])
def test_another_browser_cannot_get_the_response(form_client, stored_links, role, request):
    url, data, _ = stored_links
    other = create_browser(role and request.getfixturevalue(role))
    other.cookies[settings.CSRF_COOKIE_NAME] = form_client.cookies[settings.CSRF_COOKIE_NAME].value
    response = other.post(url, data)
    assert (response.status_code, ALREADY_SUBMITTED in response.text) == (409, True)


def test_the_response_is_not_replayed_after_signing_out(form_client, stored_links):
    url, data, link = stored_links
    assert get_links(form_client.post(url, data)) == [link]
    clone_browser(form_client).logout()
    assert form_client.post(url, data).status_code == 409


def test_old_submissions_are_pruned(stored_links):
    prune_form_submissions()
    assert FormSubmission.objects.count() == 1
    shift_claims_back(RETENTION)
    prune_form_submissions()
    assert FormSubmission.objects.count() == 0


@contextmanager
def fail_before_commit(error):
    """Raise `error` in the transaction that creates a course, after its first write."""
    with patch.object(Membership, "save", side_effect=error):
        yield


@contextmanager
def fail_after_commit(error):
    with patch.object(views, "redirect", side_effect=error):
        yield


def test_a_request_that_was_rolled_back_can_be_retried(transactional_db, create_course):
    with fail_before_commit(OperationalError):
        assert create_course().status_code == 500
    assert create_course().status_code == 302
    assert count_new_courses() == 1


def test_a_request_that_failed_after_its_commit_is_not_applied_again(transactional_db, create_course):
    with fail_after_commit(OperationalError):
        assert create_course().status_code == 500
    assert ALREADY_SUBMITTED in create_course().text
    assert count_new_courses() == 1


@pytest.mark.parametrize(
    ("fail", "delay", "expected_status"),
    [(fail_before_commit, LEASE_DURATION, 302), (fail_after_commit, RESPONSE_TIMEOUT, 409)],
)
def test_a_killed_request_is_applied_once(transactional_db, create_course, fail, delay, expected_status):
    with fail(ProcessKilled), pytest.raises(ProcessKilled):
        create_course()
    assert create_course(**{RECEIVED_AT_KEY: timezone.now()}).is_deferred
    shift_claims_back(delay)
    assert create_course().status_code == expected_status
    assert count_new_courses() == 1


def test_the_response_is_sent_even_if_it_cannot_be_stored(create_course):
    with patch("bayes_practice.idempotency.claims.FormClaim.store_response", side_effect=OperationalError):
        assert create_course().status_code == 302


@contextmanager
def run_paused(post, owner, attribute):
    """Run `post` in a thread that pauses at the first call of `owner.attribute`, until the block ends."""
    paused, resumed, original = threading.Event(), threading.Event(), getattr(owner, attribute)

    def pause_once(*arguments, **options):
        if not paused.is_set():
            paused.set()
            assert resumed.wait(30)
        return original(*arguments, **options)

    def run_request():
        try:
            return post()
        finally:
            connection.close()

    with patch.object(owner, attribute, pause_once), ThreadPoolExecutor(1) as executor:
        future = executor.submit(run_request)
        try:
            assert paused.wait(30)
            yield future, resumed
        finally:
            resumed.set()


def test_a_repeat_is_deferred_without_blocking_on_the_first_transaction(transactional_db, create_course):
    with run_paused(create_course, Membership, "save") as (first, _):
        assert create_course(**{RECEIVED_AT_KEY: timezone.now()}).is_deferred
    assert create_course()["Location"] == first.result()["Location"]
    assert count_new_courses() == 1


def test_under_another_server_a_repeat_waits_for_the_first_response(transactional_db, create_course):
    with run_paused(create_course, views, "redirect") as (first, resumed):
        threading.Timer(0.3, resumed.set).start()
        assert create_course()["Location"] == first.result()["Location"]
    assert count_new_courses() == 1


def test_a_slow_request_cannot_write_after_its_claim_was_taken_over(transactional_db, create_course):
    with run_paused(create_course, views, "require_instructor_account") as (first, _):
        shift_claims_back(LEASE_DURATION)
        second = create_course()
    assert (first.result().status_code, second.status_code) == (409, 302)
    assert create_course()["Location"] == second["Location"]
    assert count_new_courses() == 1


def test_a_write_after_a_rolled_back_savepoint_is_recorded(create_course):
    get_user = permissions.require_instructor_account

    def write_and_roll_back(request):
        with transaction.atomic():
            Course.objects.update(term="Rolled back")
            transaction.set_rollback(True)
        return get_user(request)

    with patch.object(views, "require_instructor_account", write_and_roll_back):
        create_course()
        create_course()
    assert count_new_courses() == 1


def test_a_retry_after_a_lost_response_is_replayed_after_a_post_in_another_tab(instructor):
    form_client = create_browser(instructor)
    url = reverse("courses:new")
    first = load_form(form_client, url, title="First", time_zone="UTC", idempotency_key="a" * 40)
    assert clone_browser(form_client).post(url, first).status_code == 302  # The response is lost.
    second = load_form(form_client, url, title="Second", time_zone="UTC", idempotency_key="b" * 40)
    form_client.post(url, second, follow=True)
    number, _, displayed_at = form_client.cookies["form_receipt"].value.partition(".")
    form_client.cookies["form_receipt"] = f"{number}.{int(displayed_at) - 3000}"
    form_client.post(url, first)
    assert instructor.user.memberships.filter(course__title="First").count() == 1
