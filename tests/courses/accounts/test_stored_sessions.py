"""Sessions and tokens that an earlier release issued remain valid. The literals here must not change."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core import signing
from django.urls import reverse
from django.utils import timezone

from courses.accounts.sessions import SessionStore
from courses.accounts.tokens import mailed_tokens, verification_tokens
from courses.pending_forms import PendingFormData

SESSION_KEY = "k" * 32


def store_session(client, user, **values):
    """Give `client` a session for `user` in the format of release 0.1.0."""
    data = {
        "_auth_user_id": str(user.pk),
        "_auth_user_backend": "courses.accounts.AccountBackend",
        "_auth_user_hash": user.get_session_auth_hash(),
        **values,
    }
    Session.objects.create(
        session_key=SESSION_KEY,
        session_data=signing.dumps(data, salt="django.contrib.sessions.SessionStore", compress=True),
        expire_date=timezone.now() + timedelta(days=1),
    )
    client.cookies["sessionid"] = SESSION_KEY


@pytest.mark.parametrize("role", ["outsider", "guest"])
def test_a_stored_session_identifies_its_user(client, request, db, role):
    user = request.getfixturevalue(role)
    store_session(client, user)
    assert client.get(reverse("courses:forgotten")).wsgi_request.user == user


def test_stored_pending_form_data_is_returned_once(client, outsider):
    store_session(client, outsider, unowned=["/a/", "0.5"], owned=["/a/", {"1": "0.5"}, "7"])
    request = client.get(reverse("courses:account")).wsgi_request
    unowned, owned = PendingFormData("unowned"), PendingFormData("owned")
    assert (unowned.get_data(request, "/b/"), owned.get_data(request, "/a/", "8")) == (None, None)
    assert owned.get_data(request, "/a/", "7") == {"1": "0.5"}
    assert [unowned.pop_data(request, "/a/") for _ in range(2)] == ["0.5", None]


def test_token_salts_are_unchanged():
    assert mailed_tokens.key_salt == "courses.recovery.mailed"
    assert verification_tokens.key_salt == "courses.verification"


def test_an_expired_session_is_empty_and_its_key_is_discarded(client, outsider):
    store_session(client, outsider, answer="0.5")
    assert SessionStore(SESSION_KEY).load()["answer"] == "0.5"
    Session.objects.update(expire_date=timezone.now())
    expired = SessionStore(SESSION_KEY)
    assert (expired.load(), expired.session_key) == ({}, None)


def test_private_api_keeps_a_verification_token_valid_after_signing_in(outsider):
    token = verification_tokens.make_token(outsider)
    outsider.last_login = timezone.now()
    assert verification_tokens.check_token(outsider, token), (
        "Django no longer calls `_make_hash_value`: update `VerificationTokenGenerator`"
    )
