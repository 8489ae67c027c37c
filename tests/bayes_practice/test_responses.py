from unittest.mock import patch

import pytest
from django.db import OperationalError
from django.db.backends.utils import CursorWrapper
from django.templatetags.static import static
from django.test import Client
from django.urls import reverse

from bayes_practice.logs import redact_tokens
from tests.factories import make_client

pytestmark = pytest.mark.django_db


def test_pages_may_load_nothing_inline_or_from_another_host(client):
    policy = client.get(reverse("courses:sign-in"))["Content-Security-Policy"]
    sources = {source for rule in policy.split(";") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "data:"}


def test_static_files_are_cached_as_immutable(client):
    response = client.get(static("css/base.css"))
    assert response.getvalue()
    assert "immutable" in response["Cache-Control"]


@pytest.mark.parametrize(
    ("path", "status", "expected_text"),
    [
        ("/no/such/page/", 404, "no such page"),
        ("/%00/", 400, "could not be used"),
        ("/?q=%00", 400, "Nothing was"),
    ],
)
def test_an_invalid_url_gets_an_error_page(client, path, status, expected_text):
    response = client.get(path)
    assert (response.status_code, expected_text in response.text) == (status, True)


def test_an_oversized_request_is_refused_with_the_limit(client, settings):
    response = client.post(reverse("courses:sign-in"), CONTENT_LENGTH=str(settings.MAX_UPLOAD_BYTES + 1))
    assert (response.status_code, "20.0\xa0MB" in response.text) == (413, True)


def test_the_csrf_failure_page_says_that_nothing_was_saved():
    response = Client(enforce_csrf_checks=True).post(reverse("courses:sign-in"))
    assert (response.status_code, "It was not saved" in response.text) == (403, True)


def test_without_the_database_the_error_page_still_renders_and_health_fails(student):
    client = make_client(student)
    client.raise_request_exception = False
    with patch.object(CursorWrapper, "execute", side_effect=OperationalError):
        page, health = client.get(reverse("courses:list")), client.get("/health")
    assert (page.status_code, "it may not have been saved" in page.text) == (500, True)
    assert health.status_code == 503


@pytest.mark.parametrize(
    ("path", "logged"),
    [
        ("/setup/65eabdeba1b3edfaade29632b1c507b44eb6f19f/", "/setup/***/"),
        ("/reset/MQ/cxy7ab-0f3c9d1e2b4a5c6d7e8f90a1b2c3d4e5", "/reset/MQ/***"),
        ("/claim/Zk_x-QwErTyUiOpAsDfGhJ/", "/claim/***/"),
        ("/problems/chain-file-interval/", None),
        ("/jobs/0b0e7f0a-3c55-4f0e-9d0e-5a1c2b3d4e5f/", None),
    ],
)
def test_the_log_hides_tokens_but_not_slugs_or_job_ids(path, logged):
    assert redact_tokens(f"GET {path} 404") == f"GET {logged or path} 404"
