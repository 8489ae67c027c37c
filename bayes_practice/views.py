"""The health check, and the error pages that need context."""

import re

from django.conf import settings
from django.core.exceptions import DisallowedHost, TooManyFieldsSent, TooManyFilesSent
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from bayes_practice.site_secrets.services import has_current_secrets
from jobs.enums import QueueName
from jobs.selectors import get_live_queue_names

_ANSWER_FORM_FIELD = re.compile(r"answer|(answer|was)-\d+|step|action|sitting|variant|csrfmiddlewaretoken")


def check_health(request: HttpRequest) -> HttpResponse:
    """Return 200 if answers can be marked, or else 503.

    That requires the database and the current secret key, but no worker.
    """
    headers = {"Cache-Control": "no-store"}
    try:
        live_queue_names, is_key_current = get_live_queue_names(), has_current_secrets()
    except DatabaseError:
        return JsonResponse({"database": False}, status=503, headers=headers)
    if not is_key_current:
        return JsonResponse({"database": True, "secret_key": False}, status=503, headers=headers)
    return JsonResponse(
        {
            "database": True,
            "workers": {queue_name: queue_name in live_queue_names for queue_name in QueueName},
        },
        headers=headers,
    )


def handle_bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    context = {
        "is_disallowed_host": isinstance(exception, DisallowedHost),
        "has_too_many_fields": isinstance(exception, TooManyFieldsSent),
        "has_too_many_files": isinstance(exception, TooManyFilesSent),
        "max_file_count": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return HttpResponse(render_to_string("400.html", context), status=400)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Render the 500 page.

    If the request held an answer, include a form that resubmits it without JavaScript.
    """
    fields = [(name, value) for name, value in request.POST.items() if _ANSWER_FORM_FIELD.fullmatch(name)]
    answers = [value for name, value in fields if name.startswith("answer") and value]
    template = "errors/not_saved.html" if answers else "500.html"
    return HttpResponse(render_to_string(template, {"fields": fields, "answers": answers}), status=500)


def handle_request_too_large(max_bytes: int) -> HttpResponse:
    return HttpResponse(render_to_string("413.html", {"limit": max_bytes}), status=413)
