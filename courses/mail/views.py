"""The status pages of the outbox."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.cache import never_cache

from courses.mail import selectors, services
from courses.models import Membership, OutgoingMessage
from courses.permissions import require_administrator, require_instructor
from courses.rendering import render_course_page
from courses.request_data import get_site_url
from courses.rules import parse_integer
from jobs.selectors import get_live_queue_names

PAGE_SIZE = 100


@never_cache
def show_course_mail(request: HttpRequest, course_id: int) -> HttpResponse:
    """List the course's sign-in link messages. A POST retries the waiting ones or resends finished ones."""
    membership = require_instructor(request, course_id)
    course_messages = selectors.get_course_messages(membership.course)
    if request.method == "POST":
        if "retry" in request.POST:
            services.retry_messages(course_messages)
        elif membership.course.can_send_mail:
            _resend_links(request, membership, course_messages)
        return redirect("courses:mail", course_id)
    context = _get_status_context(request, course_messages, "membership__name", "pk")
    resendable = selectors.get_resendable_messages(membership.course)
    if membership.course.can_send_mail:
        context["resendable_ids"] = set(resendable.values_list("pk", flat=True))
        context["failed_count"] = resendable.filter(state=OutgoingMessage.State.FAILED).count()
    return render_course_page(request, membership, "courses/mail/course_status.html", **context)


def _resend_links(
    request: HttpRequest, membership: Membership, course_messages: QuerySet[OutgoingMessage]
) -> None:
    if "resend_failed" in request.POST:
        selected = course_messages.filter(state=OutgoingMessage.State.FAILED)
    else:
        selected = course_messages.filter(pk=parse_integer(request.POST.get("resend", "")))
    if count := services.resend_sign_in_links(membership, selected, get_site_url(request)):
        messages.success(request, f"{count} new link{pluralize(count)} will be sent.")
    else:
        messages.info(request, "There is nothing to resend. The list below is up to date.")


@never_cache
def show_site_mail(request: HttpRequest) -> HttpResponse:
    """List the recovery and verification messages. A POST retries every waiting message of the site."""
    require_administrator(request)
    all_messages = OutgoingMessage.objects.all()
    if request.method == "POST":
        services.retry_messages(all_messages)
        return redirect("courses:site-mail")
    # Sign-in links are listed only in their course, but an error that blocks them is the site's.
    context = _get_status_context(request, all_messages.filter(membership=None), "-pk")
    context["site_error"] = selectors.get_site_error(all_messages)
    return render(request, "courses/mail/site_status.html", context)


def _get_status_context(
    request: HttpRequest, listed: QuerySet[OutgoingMessage], *ordering: str
) -> dict[str, Any]:
    counts = selectors.count_by_state(listed)
    state = state if (state := request.GET.get("state", "")) in counts else ""
    rank = Case(*(When(state=name, then=index) for index, name in enumerate(selectors.STATE_ORDER)))
    rows = (listed.filter(state=state) if state else listed).select_related("membership", "user")
    return {
        "page": Paginator(rows.order_by(rank, *ordering), PAGE_SIZE).get_page(request.GET.get("page")),
        "counts": counts,
        "selected_state": state,
        "site_error": selectors.get_site_error(listed),
        "has_retries": listed.filter(state=OutgoingMessage.State.WAITING, attempt_count__gt=0).exists(),
        "has_no_worker": "waiting" in counts and not get_live_queue_names(),
    }
