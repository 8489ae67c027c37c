"""Distinguishes a deliberate second submission from a repeat, when both have the same nonce and fields.

That happens when a download or htmx button is pressed again, and after Back without JavaScript. The second
is deliberate if the browser has displayed the first one's result. A cookie lists the receipt numbers of the
results that the browser has received, as "NUMBER-NUMBER", followed by ".DISPLAYED_AT" once the last is shown.
"""

import secrets

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from bayes_practice.idempotency.models import RETENTION
from courses.rules import parse_integer

RECEIPT_COOKIE = "form_receipt"
MAX_RECEIPT_COUNT = 20
# The second click of a double click can follow a fast response.
DOUBLE_CLICK_MILLISECONDS = 2000


def generate_receipt_number() -> int:
    """Return a random positive number. A counter would reuse a lost response's number in another tab."""
    return 1 + secrets.randbits(30)


def set_receipt(request: HttpRequest, response: HttpResponse, receipt_number: int) -> None:
    """Append `receipt_number` to the cookie, with the display time unless `response` is a redirect."""
    earlier_numbers = [number for number in _read_cookie(request)[0] if number != receipt_number]
    numbers = "-".join(map(str, [*earlier_numbers, receipt_number][-MAX_RECEIPT_COUNT:]))
    is_redirect = response.has_header("Location") or response.has_header("HX-Redirect")
    response.set_cookie(
        RECEIPT_COOKIE,
        numbers if is_redirect else f"{numbers}.{_get_now_milliseconds()}",
        max_age=RETENTION,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def confirm_receipt(request: HttpRequest, response: HttpResponse) -> None:
    """Record the display time, if `request` is the navigation that follows a submission's redirect."""
    numbers, displayed_at = _read_cookie(request)
    is_page = response.status_code < 400 and "text/html" in request.META.get("HTTP_ACCEPT", "")
    if numbers and not displayed_at and is_page:
        set_receipt(request, response, numbers[-1])


def is_result_displayed(request: HttpRequest, receipt_number: int) -> bool:
    """Return whether the user has seen the result with `receipt_number`."""
    numbers, displayed_at = _read_cookie(request)
    if numbers[-1:] != [receipt_number]:
        return receipt_number in numbers
    return 0 < displayed_at < _get_now_milliseconds() - DOUBLE_CLICK_MILLISECONDS


def _read_cookie(request: HttpRequest) -> tuple[list[int], int]:
    """Return the receipt numbers, oldest first, and the last one's display time in milliseconds, or 0."""
    numbers, _, displayed_at = request.COOKIES.get(RECEIPT_COOKIE, "").partition(".")
    receipt_numbers = [number for text in numbers.split("-") if (number := parse_integer(text))]
    return receipt_numbers, parse_integer(displayed_at)


def _get_now_milliseconds() -> int:
    return int(timezone.now().timestamp() * 1000)
