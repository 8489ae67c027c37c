"""Pages that issue sign-in links, and the page that a link opens."""

from collections.abc import Sequence

from django.contrib import messages
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from bayes_engine.tables import CSV_TYPE, write_csv
from courses.accounts.forms import USERNAME_CONFLICT_MESSAGE, SignUpForm
from courses.accounts.links import (
    IssuedLink,
    accept_link,
    accept_link_with_credentials,
    exclude_linked,
    get_link_membership,
    issue_links,
)
from courses.accounts.sessions import sign_in_and_redirect
from courses.mail.services import queue_sign_in_links
from courses.memberships.selectors import find_link_rejection_reason
from courses.memberships.services import is_replaced_by_invitation
from courses.models import Course, Membership, User
from courses.permissions import (
    get_current_guest,
    require_account,
    require_instructor,
    require_managed_membership,
)
from courses.rendering import build_download_response, render_course_page, render_notice
from courses.request_data import get_post_data, get_site_url
from courses.rules import ActionRejectedError
from courses.selectors import get_visible_students


@never_cache
def issue_course_links(request: HttpRequest, course_id: int) -> HttpResponse:
    """Offer links for the students who have no account. A POST mails them or returns them as CSV."""
    membership = require_instructor(request, course_id)
    unclaimed = get_visible_students(membership).filter(user=None).select_related("section")
    unlinked = exclude_linked(unclaimed)
    if request.method == "POST":
        students = list(unclaimed if request.POST.get("who") == "all" else unlinked)
        if not students:
            messages.info(
                request, "Each of them has a link already. To make new ones, choose to replace those."
            )
        elif "mail" in request.POST and membership.course.can_send_mail:
            return _send_links(request, membership, students)
        else:
            links = issue_links(membership, students, get_site_url(request))
            return _build_links_download(membership.course, links)
    return render_course_page(
        request,
        membership,
        "courses/accounts/issue_links.html",
        can_mail=membership.course.can_send_mail,
        unclaimed_count=unclaimed.count(),
        unlinked_count=unlinked.count(),
    )


@require_POST
@never_cache
def issue_membership_link(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    """Mail or display a link for one person."""
    membership = require_instructor(request, course_id)
    person = require_managed_membership(membership, membership_id)
    if reason := find_link_rejection_reason(person):
        messages.error(request, reason)
        return redirect("courses:membership", course_id, membership_id)
    if "mail" in request.POST and membership.course.can_send_mail:
        return _send_links(request, membership, [person])
    [link] = issue_links(membership, [person], get_site_url(request))
    return render_course_page(request, membership, "courses/accounts/issued_link.html", link=link)


def _build_links_download(course: Course, links: Sequence[IssuedLink]) -> HttpResponse:
    rows = [["Name", "Email", "Student ID", "Username", "Section", "Link", "Expires"]]
    for link in links:
        student = link.membership
        details = [student.name, student.mail_address, student.student_id, student.username]
        expiry = f"{link.expires_at.astimezone(course.zone):%Y-%m-%d %H:%M %Z}"
        rows.append([*details, str(student.section or ""), link.url, expiry])
    return build_download_response(course, "sign-in-links.csv", write_csv(rows), CSV_TYPE)


def _send_links(request: HttpRequest, issuer: Membership, recipients: Sequence[Membership]) -> HttpResponse:
    queue_sign_in_links(issuer, recipients, get_site_url(request))
    return redirect("courses:mail", issuer.course_id)


@never_cache
def open_link(request: HttpRequest, token: str) -> HttpResponse:
    """Show the page of a sign-in link. Only a POST consumes the link, so a mail scanner's GET does not."""
    try:
        person = get_link_membership(token)
        if person.user is None and request.user.is_authenticated:
            return _add_to_account(request, token, person)
        return _choose_password(request, token, person)
    except ActionRejectedError as error:
        return render_notice(request, "This link cannot be used", str(error), 404)


def _add_to_account(request: HttpRequest, token: str, person: Membership) -> HttpResponse:
    user = require_account(request)
    if request.method != "POST":
        existing = user.memberships.filter(course_id=person.course_id, dropped=False).first()
        ends_enrolment = existing is not None and is_replaced_by_invitation(existing, person)
        context = {"person": person, "form": None, "ends_enrolment": ends_enrolment}
        return render(request, "courses/accounts/open_link.html", context)
    accept_link(token, user)
    messages.success(request, f"You have joined {person.course}.")
    return redirect(person.course)


def _choose_password(request: HttpRequest, token: str, person: Membership) -> HttpResponse:
    # The address is never prefilled: staff could have set one through which to recover the account later.
    initial = (
        {"email": ""} if person.user else {"name": person.name, "username": person.username.partition("@")[0]}
    )
    existing_account = User.objects.filter(pk=person.user_id or 0).first()
    form = SignUpForm(get_post_data(request), instance=existing_account, initial=initial)
    if form.is_valid():
        account = form.build_account()
        try:
            accept_link_with_credentials(token, account, get_current_guest(request))
        except IntegrityError:
            form.add_error(None, USERNAME_CONFLICT_MESSAGE)
        else:
            return sign_in_and_redirect(request, account, person.course.get_absolute_url())
    return render(request, "courses/accounts/open_link.html", {"person": person, "form": form})
