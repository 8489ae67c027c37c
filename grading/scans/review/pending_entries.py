"""Keeps the entries that are posted after a session has expired, until their page is opened again."""

from django.contrib import messages
from django.http import HttpRequest, QueryDict

from courses.pending_forms import PendingFormData

PENDING_ENTRIES = PendingFormData("paper answers")


def pop_pending_entries(request: HttpRequest) -> QueryDict | None:
    """Return the stored POST data of this page, if any, and tell the user that it is not saved."""
    if not (data := PENDING_ENTRIES.pop_data(request, request.path)):
        return None
    messages.warning(request, "You were signed out. What you typed is restored, but is not saved yet.")
    return QueryDict(data)
