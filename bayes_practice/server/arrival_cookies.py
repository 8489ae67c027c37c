"""Keeps the arrival time of an answer that the server received but could not store.

The failure response sets a signed cookie for that URL. When the browser repeats the identical request, on
any process or machine, the first arrival time counts. For an upload, `body` is the body's fingerprint.
"""

import hashlib
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core import signing
from django.http import HttpResponseBase, parse_cookie
from django.utils.encoding import escape_uri_path

from bayes_practice.server.admission import is_upload
from courses.request_data import RECEIVED_AT_KEY

COOKIE_NAME = "answer_receipt"
LIFETIME = timedelta(minutes=2)
# An upload can wait in a queue before it fails, and can take minutes to send again.
UPLOAD_LIFETIME = timedelta(minutes=15)


def set_arrival_cookie(response: HttpResponseBase, environ: dict[str, Any], body: bytes) -> None:
    """Set a signed cookie with the request's arrival time, valid only for an identical request."""
    name, lifetime = _get_cookie_settings(environ, body)
    response.set_cookie(
        name,
        _create_signer(environ, body).sign(environ[RECEIVED_AT_KEY].isoformat()),
        max_age=lifetime,
        path=escape_uri_path(environ["PATH_INFO"]),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def restore_arrival_time(environ: dict[str, Any], body: bytes) -> None:
    """Replace the arrival time in `environ` with the earlier one from a valid cookie for this request."""
    if COOKIE_NAME not in (header := environ.get("HTTP_COOKIE", "")):
        return
    name, lifetime = _get_cookie_settings(environ, body)
    try:
        signed_time = _create_signer(environ, body).unsign(parse_cookie(header).get(name, ""))
    except signing.BadSignature:
        return
    first_received_at = datetime.fromisoformat(signed_time)
    if timedelta() < environ[RECEIVED_AT_KEY] - first_received_at <= lifetime:
        environ[RECEIVED_AT_KEY] = first_received_at


def _get_cookie_settings(environ: dict[str, Any], body: bytes) -> tuple[str, timedelta]:
    """Return the name and lifetime. Uploads to one URL are concurrent, so each has a cookie of its own."""
    if is_upload(environ):
        return f"{COOKIE_NAME}_{hashlib.sha256(body).hexdigest()[:8]}", UPLOAD_LIFETIME
    return COOKIE_NAME, LIFETIME


def _create_signer(environ: dict[str, Any], body: bytes) -> signing.Signer:
    session_key = parse_cookie(environ.get("HTTP_COOKIE", "")).get(settings.SESSION_COOKIE_NAME, "")
    digest = hashlib.sha256(body).hexdigest()
    return signing.Signer(salt=repr((COOKIE_NAME, session_key, environ["PATH_INFO"], digest)))
