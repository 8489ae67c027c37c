"""Site-wide middleware: health checks, the HTTPS redirect, logging, security headers and validation."""

import logging
import re
import time
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils.encoding import escape_uri_path

from bayes_practice import views
from bayes_practice.server.admission import get_content_length, get_max_body_bytes

GetResponse = Callable[[HttpRequest], HttpResponse]

SLOW_REQUEST_SECONDS = 1
SECURITY_HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), geolocation=(), microphone=()",
}
HTTPS_REDIRECT_MARKER = "https-redirect=1"
_TRAILING_MARKER = re.compile(rf"[?&]{HTTPS_REDIRECT_MARKER}$")

logger = logging.getLogger("bayes_practice.requests")


def handle_health_checks(get_response: GetResponse) -> GetResponse:
    """Serve /health before the host and HTTPS checks, because a load balancer uses an IP address and HTTP."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return views.check_health(request) if request.path.rstrip("/") == "/health" else get_response(request)

    return middleware


def require_https(get_response: GetResponse) -> GetResponse:
    """Redirect HTTP requests to HTTPS when `SECURE_SSL_REDIRECT` is set, and report a misconfigured proxy.

    Behind a proxy that does not forward the scheme, an HTTPS request appears to be HTTP. The redirect
    therefore adds a marker to the query string: a request that has the marker and still appears to be HTTP
    came through such a proxy.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        if not settings.SECURE_SSL_REDIRECT:
            return get_response(request)
        query = request.META.get("QUERY_STRING", "")
        has_marker = query.rpartition("&")[2] == HTTPS_REDIRECT_MARKER
        if request.is_secure() and not has_marker:
            return get_response(request)
        url = f"https://{settings.SECURE_SSL_HOST}{request.get_full_path()}"
        if request.is_secure():
            return _build_redirect(_TRAILING_MARKER.sub("", url))
        if has_marker:
            return _render_proxy_error(request, _TRAILING_MARKER.sub("", url))
        return _build_redirect(f"{url}{'&' if query else '?'}{HTTPS_REDIRECT_MARKER}")

    return middleware


def log_requests(get_response: GetResponse) -> GetResponse:
    """Log failed and slow requests, or every request if `LOG_REQUESTS` is set."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started_at = time.perf_counter()
        response = get_response(request)
        seconds = time.perf_counter() - started_at
        if settings.LOG_REQUESTS or response.status_code >= 400 or seconds >= SLOW_REQUEST_SECONDS:
            client, path = request.META.get("REMOTE_ADDR"), escape_uri_path(request.path)
            logger.info(
                "%s %s %s %d %.0f ms", client, request.method, path, response.status_code, seconds * 1e3
            )
        return response

    return middleware


def add_security_headers(get_response: GetResponse) -> GetResponse:
    """Add `SECURITY_HEADERS` and a private `Cache-Control` to each response that does not set them."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        # Pages are personal, and a shared computer must not show them to its next user.
        response.headers.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def reject_invalid_requests(get_response: GetResponse) -> GetResponse:
    """Reject an oversized body before it is read, and a URL with a NUL, which PostgreSQL cannot store."""

    def middleware(request: HttpRequest) -> HttpResponse:
        max_bytes = get_max_body_bytes(request.META)
        if get_content_length(request.META) > max_bytes:
            return views.handle_request_too_large(max_bytes)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return views.handle_bad_request(request)
        return get_response(request)

    return middleware


def _describe_proxy_error(request: HttpRequest) -> str:
    """Return why the scheme of an HTTPS request was not taken from its `X-Forwarded` headers."""
    scheme = request.headers.get("X-Forwarded-Proto")
    if not scheme:
        return "The proxy sends no X-Forwarded-Proto header."
    if scheme != "https":
        return f"The proxy sends X-Forwarded-Proto: {scheme[:40]} for an HTTPS request, instead of https."
    if not request.headers.get("X-Forwarded-For"):
        return "The proxy sends no X-Forwarded-For header."
    return f"The proxy's address, {request.META['REMOTE_ADDR']}, is not in BAYES_PRACTICE_TRUSTED_PROXIES."


def _build_redirect(url: str) -> HttpResponse:
    return HttpResponseRedirect(url, preserve_request=True, headers={"Cache-Control": "no-store"})


def _render_proxy_error(request: HttpRequest, retry_url: str) -> HttpResponse:
    cause = _describe_proxy_error(request)
    logger.error("A request was refused because it is not known to use HTTPS. %s", cause)
    page = render_to_string("errors/proxy.html", {"cause": cause, "retry_url": retry_url})
    headers = {"Cache-Control": "no-store", "Content-Security-Policy": "default-src 'none'"}
    return HttpResponse(page, status=500, headers=headers)
