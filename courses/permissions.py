"""Getters that check access. A view starts with one, which returns the user or membership, or raises.

A visitor or guest gets `SignInRequiredError`, a user outside the course `Http404`, and a member without the
required role `PermissionDenied`.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from courses.models import Course, Membership, SiteSettings, User
from courses.pending_forms import PendingFormData
from courses.request_data import is_script_request
from courses.selectors import get_visible_students

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
# The views that accept a POST in an archived course: they export, copy, unarchive or delete.
VIEWS_ALLOWED_WHEN_ARCHIVED = frozenset(
    {
        "courses:erase",
        "grading:archive-course",
        "grading:copy",
        "grading:delete-course",
        "grading:export-course",
        "grading:export-marks",
        "grading:export-set",
        "grading:fill-lms",
    }
)
ARCHIVED_MESSAGE = (
    "This course is archived, so nothing in it can be changed or submitted. "
    "An instructor can unarchive it under Settings."
)


class SignInRequiredError(Exception):
    """The page requires an account. The middleware redirects to the sign-in page."""


def get_current_user(request: HttpRequest) -> User | None:
    """Return the request's account or guest, or None for an anonymous visitor."""
    return request.user if isinstance(request.user, User) else None


def get_current_guest(request: HttpRequest) -> User | None:
    """Return the request's guest, or None for an account or an anonymous visitor."""
    user = get_current_user(request)
    return user if user and user.is_guest else None


def can_practise(request: HttpRequest) -> bool:
    """Return whether the request has an account, or the site allows practice without one."""
    return request.user.is_authenticated or SiteSettings.get_current().guest_practice


def require_practice_access(request: HttpRequest) -> None:
    """Raise `SignInRequiredError` unless `can_practise` is true."""
    if not can_practise(request):
        raise SignInRequiredError


def require_account(request: HttpRequest) -> User:
    """Return the request's account. Raise `SignInRequiredError` for a visitor or a guest."""
    user = get_current_user(request)
    if user is None or user.is_guest:
        raise SignInRequiredError
    return user


def require_instructor_account(request: HttpRequest) -> User:
    """Return the request's account, which must be allowed to create courses, print and write problems."""
    user = require_account(request)
    if not user.is_instructor:
        raise PermissionDenied("This page is for instructors.")
    return user


def require_administrator(request: HttpRequest) -> User:
    """Return the request's account, which must be a site administrator."""
    user = require_account(request)
    if not user.is_administrator:
        raise PermissionDenied("This page is for the site's administrator.")
    return user


def require_membership(request: HttpRequest, course_id: int) -> Membership:
    """Return the user's active membership in the course, in any role, with its course and section loaded.

    Raise `PermissionDenied` if the course is archived and the request could change it.
    """
    user = require_account(request)
    memberships = Membership.objects.select_related("course", "section")
    membership = get_object_or_404(memberships, course__pk=course_id, user=user)
    membership.user = user
    check_membership_access(request, membership)
    return membership


def check_membership_access(request: HttpRequest, membership: Membership) -> None:
    """Raise `Http404` if `membership` is dropped, or what `check_course_allows_request` raises."""
    if membership.dropped:
        raise Http404
    check_course_allows_request(membership.course, request)


def check_course_allows_request(course: Course, request: HttpRequest) -> None:
    """Raise `PermissionDenied` if `course` is archived and `request` could change it. Makes no query."""
    if course.archived_at is None or request.method in READ_METHODS:
        return
    if not request.resolver_match or request.resolver_match.view_name not in VIEWS_ALLOWED_WHEN_ARCHIVED:
        raise PermissionDenied(ARCHIVED_MESSAGE)


def require_student(request: HttpRequest, course_id: int) -> Membership:
    """Return the user's membership in the course, which must have the student role."""
    membership = require_membership(request, course_id)
    if not membership.is_student:
        raise PermissionDenied("This page is for the course's students.")
    return membership


def require_staff(request: HttpRequest, course_id: int) -> Membership:
    """Return the user's membership in the course, which must have the instructor or assistant role."""
    membership = require_membership(request, course_id)
    if not membership.is_staff:
        raise PermissionDenied("This page is for the course's staff.")
    return membership


def require_instructor(request: HttpRequest, course_id: int) -> Membership:
    """Return the user's membership in the course, which must have the instructor role."""
    membership = require_membership(request, course_id)
    if not membership.is_instructor:
        raise PermissionDenied("This page is for the course's instructors.")
    return membership


def require_visible_student(membership: Membership, student_pk: int) -> Membership:
    """Return a student, dropped or not, whom `membership` may see. Raise `Http404` for any other ID."""
    students = get_visible_students(membership, include_dropped=True).select_related("section")
    return get_object_or_404(students, pk=student_pk)


def require_managed_membership(instructor: Membership, membership_id: int) -> Membership:
    """Return a membership of any role or state in the course of `instructor`, or raise `Http404`."""
    return get_object_or_404(instructor.course.memberships.select_related("user"), pk=membership_id)


@contextmanager
def store_post_if_signed_out(request: HttpRequest, pending: PendingFormData) -> Iterator[None]:
    """Store the URL-encoded POST data in `pending` if the block raises `SignInRequiredError`.

    A page's script keeps its own data, so nothing is stored for its requests.
    """
    try:
        yield
    except SignInRequiredError:
        if request.method == "POST" and not is_script_request(request):
            pending.store_data(request, request.path, request.POST.urlencode())
        raise
