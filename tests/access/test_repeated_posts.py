"""Every URL that accepts a POST, sent twice. The repeat writes nothing and gets the first response."""

import re

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin

from bayes_practice.idempotency.keys import EDITOR_VIEW, EXEMPT_VIEWS
from bayes_practice.idempotency.models import FormSubmission
from bayes_practice.idempotency.receipts import RECEIPT_COOKIE
from courses.models import Course
from tests.access.forms import CSRF_FIELD, fill_form, parse_forms
from tests.access.test_every_url import RULES, FixtureLookup, choose_role, is_refusal
from tests.bayes_practice.idempotency.form_client import clone_browser, create_browser
from tests.grading.factories import get_assignment_url, make_assignment
from tests.grading.scans.batches.helpers import ReusableFile
from tests.queries import capture_statements

WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE)", re.IGNORECASE)
# For each exempt view, the POST data of the actions that write. They are sent in this order.
PROBLEM_ACTIONS = [
    {"answer": "0.000123"},
    {"action": "hint:1"},
    {"action": "hint:2"},
    {"action": "walk"},
    {"action": "step:1", "step": "0.5"},
    {"action": "show-step:2"},
]
EXEMPT_ACTIONS = {
    "practice:variant": [*PROBLEM_ACTIONS, {"action": "solution"}],
    "grading:problem": PROBLEM_ACTIONS,
    "grading:draft": [{"answer": "0.1", "sequence": 1}, {"answer": "0.2", "sequence": 2}],
    "grading:answer-files": [{"written": 1, "answer-1": "Because.", "was-1": ""}],
    "grading:upload-scans": [{"file": ReusableFile(b"%PDF-1.7", "stack.pdf")}],
    "grading:assignment-instance": [
        {"action": "start"},
        {"action": "save", "answer-1": "0.1", "was-1": ""},
        {"action": "hand-in"},
    ],
}


class ProbeMiddleware(MiddlewareMixin):
    """Makes every POST write a row, so that a view's rejection of the test data cannot pass for a replay."""

    def process_view(self, request, view, arguments, options):
        if request.method == "POST":
            Course.objects.create(title="Probe")


def prepare_post(name, fixtures):
    """Return a browser, the URL and the POST data: the page's own form, with the rule's data over it."""
    rule = RULES[name]
    browser = create_browser(getattr(fixtures, choose_role(rule)))
    url = reverse(name, kwargs=rule.args(fixtures), query=rule.query(fixtures))
    token = str(browser.get(reverse("practice:home")).context["csrf_token"])
    forms = [form for form in parse_forms(browser.get(url)) if (form.method, form.url) == ("post", url)]
    return browser, url, (fill_form(forms[0]) if forms else {}) | rule.data(fixtures) | {CSRF_FIELD: token}


def remove_rolled_back(statements):
    """A grade preview writes its change inside a savepoint, and then undoes it."""
    committed = []
    for sql in statements:
        if sql.startswith("ROLLBACK TO "):
            del committed[committed.index(sql.removeprefix("ROLLBACK TO ")) :]
        else:
            committed.append(sql)
    return committed


def post_twice(browser, url, data):
    """Return both responses, whether the first was stored, and the repeat's writes. Then roll back."""
    with transaction.atomic():
        first = clone_browser(browser).post(url, data)
        is_stored = FormSubmission.objects.exists()
        with capture_statements() as statements:
            second = clone_browser(browser).post(url, data)
        transaction.set_rollback(True)
    writes = [
        sql
        for sql in remove_rolled_back(statements)
        if WRITE.match(sql) and FormSubmission._meta.db_table not in sql
    ]
    return first, second, is_stored, writes


def describe_response(response):
    cookies = {name: cookie.OutputString() for name, cookie in response.cookies.items()}
    del cookies[RECEIPT_COOKIE]
    return response.status_code, dict(response.items()), cookies, response.getvalue()


def dump_database():
    """Return every row, without the columns that only order the writes of a draft."""
    ignored = dict.fromkeys(["draft_at", "draft_sequence", "last_readable_at"])
    return {
        model: [row | ignored for row in model._base_manager.order_by("pk").values()]
        for model in apps.get_models()
    }


@pytest.mark.parametrize("name", sorted(RULES.keys() - EXEMPT_VIEWS))
def test_a_repeat_writes_nothing_and_gets_the_first_response(name, request, db, settings):
    browser, url, data = prepare_post(name, FixtureLookup(request))
    first, second, is_stored, writes = post_twice(browser, url, data)
    assert is_refusal(first) == (not RULES[name].allowed and first.status_code != 405)
    if not is_stored:
        assert [sql for sql in writes if "courses_ratelimitcounter" not in sql] == []
        settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.ProbeMiddleware"]
        first, second, is_stored, writes = post_twice(browser, url, data)
    assert writes == []
    assert describe_response(second) == describe_response(first)


def test_every_exempt_view_has_actions():
    assert EXEMPT_ACTIONS.keys() == EXEMPT_VIEWS


@pytest.mark.parametrize("name", sorted(EXEMPT_VIEWS))
def test_an_exempt_view_is_idempotent_by_itself_and_makes_no_extra_query(name, request, db):
    fixtures = FixtureLookup(request)
    browser, url, data = prepare_post(name, fixtures)
    if name == "grading:assignment-instance":
        url = get_assignment_url(make_assignment(fixtures.course, "quiz"))
    elif name == "grading:problem":
        homework = make_assignment(
            fixtures.course, problems=["disease-after-positive"], hints=True, walk_through=True
        )
        url = get_assignment_url(homework, "problem", 1)
    for action in EXEMPT_ACTIONS[name]:
        body, before = {CSRF_FIELD: data[CSRF_FIELD], **action}, dump_database()
        with capture_statements() as statements:
            browser.post(url, body)
        after_first = dump_database()
        assert after_first != before, action
        assert [sql for sql in statements if FormSubmission._meta.db_table in sql] == []
        assert browser.post(url, body).status_code < 400
        assert dump_database() == after_first, action


@pytest.mark.parametrize("action", [{"action": "preview"}, {"show": 2}])
def test_an_editor_preview_writes_nothing_and_makes_no_extra_query(action, request, db):
    browser, url, data = prepare_post(EDITOR_VIEW, FixtureLookup(request))
    with capture_statements() as statements:
        response = browser.post(url, {CSRF_FIELD: data[CSRF_FIELD], "source": "x", **action})
    assert response.status_code == 200
    assert [sql for sql in statements if WRITE.match(sql) or FormSubmission._meta.db_table in sql] == []
