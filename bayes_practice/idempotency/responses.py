"""Encrypts a response for storage, and decrypts it for a repeat from the same browser.

A response can hold a session key or sign-in links. Its encryption key is derived from the request and is
never stored, so the database and the site's secret key together cannot decrypt it.
"""

import json
from importlib import import_module

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from nacl.secret import Aead


def encrypt_response(
    request: HttpRequest, response: HttpResponse | StreamingHttpResponse, key: bytes
) -> bytes:
    """Return the status, headers, cookies and body of `response`, encrypted with `key`."""
    content = response.getvalue()
    if isinstance(response, StreamingHttpResponse):
        response.streaming_content = [content]
    new_values = {name: cookie.value for name, cookie in response.cookies.items()}
    metadata = {
        "status": response.status_code,
        "headers": dict(response.items()),
        "cookies": {name: [cookie.value, dict(cookie)] for name, cookie in response.cookies.items()},
        "old_credentials": _get_credentials(request.COOKIES),
        "new_credentials": _get_credentials(request.COOKIES | new_values),
    }
    return bytes(Aead(key).encrypt(json.dumps(metadata).encode() + b"\n" + content))


def decrypt_response(request: HttpRequest, encrypted: bytes, key: bytes) -> HttpResponse | None:
    """Return the stored response, or None if `request` is from another browser or the session has ended.

    The same browser has the cookies of the first request, or those that the first response set.
    """
    header_line, _, content = Aead(key).decrypt(encrypted).partition(b"\n")
    metadata = json.loads(header_line)
    if _get_credentials(request.COOKIES) not in (metadata["old_credentials"], metadata["new_credentials"]):
        return None
    session_key = metadata["new_credentials"]["session_key"]
    if session_key and not import_module(settings.SESSION_ENGINE).SessionStore().exists(session_key):
        return None
    location = metadata["headers"].get("Location")
    response = HttpResponseRedirect(location) if location else HttpResponse()
    response.status_code, response.content = metadata["status"], content
    for name, value in metadata["headers"].items():
        response[name] = value
    for name, (value, attributes) in metadata["cookies"].items():
        response.cookies[name] = value
        response.cookies[name].update(attributes)
    return response


def _get_credentials(cookies: dict[str, str]) -> dict[str, str]:
    return {
        "session_key": cookies.get(settings.SESSION_COOKIE_NAME, ""),
        "csrf_secret": cookies.get(settings.CSRF_COOKIE_NAME, ""),
    }
