"""Render a grade preview, and read its confirmation from a request."""

from django.http import HttpRequest, HttpResponse

from courses.models import Membership
from grading.previews.rules import GradePreview
from grading.rendering import render_page

TOKEN_FIELD = "preview_token"
# `{% csrf_token %}` issues these again for the confirmation.
_REISSUED_FIELDS = frozenset({"csrfmiddlewaretoken", "idempotency_key", TOKEN_FIELD})


def get_preview_token(request: HttpRequest) -> str:
    """Return the token of the preview that this POST confirms, or an empty string."""
    return request.POST.get(TOKEN_FIELD, "")


def render_grade_preview(
    request: HttpRequest,
    membership: Membership,
    preview: GradePreview,
    *,
    title: str,
    cancel_url: str,
    tab: str = "assignments",
    is_anonymous: bool = False,
) -> HttpResponse:
    """Return a page that shows `preview`, and repeats this POST with its token on confirmation.

    A page with its own form includes `grading/previews/_confirmation.html` in that form instead.
    With `is_anonymous`, it counts the students whose grades change and does not list them.
    """
    posted_values = [
        (name, value)
        for name, values in request.POST.lists()
        if name not in _REISSUED_FIELDS
        for value in values
    ]
    context = {"preview": preview, "title": title, "posted_values": posted_values, "cancel_url": cancel_url}
    response = render_page(
        request, membership, "grading/previews/confirm.html", tab, is_anonymous=is_anonymous, **context
    )
    response["Cache-Control"] = "private, no-store"
    return response
