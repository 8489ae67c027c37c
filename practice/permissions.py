"""Getters that check the requester's access to practice problems and variants."""

import uuid

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest

from bayes_engine import Problem
from courses.accounts.sessions import ensure_user
from courses.models import User
from courses.permissions import SignInRequiredError, get_current_user
from practice.models import IssuedVariant
from practice.selectors import find_practice_variant, find_withheld_slugs, get_practice_problems


def get_practice_user(request: HttpRequest) -> User:
    """Return the signed-in user, or an existing guest if the site allows guests.

    Raises SignInRequiredError otherwise.
    """
    if get_current_user(request) is None:
        raise SignInRequiredError
    return ensure_user(request)


def get_practice_variant(request: HttpRequest, pk: uuid.UUID) -> IssuedVariant:
    """Return the requester's practice variant `pk`. Raises Http404 for a graded variant or another user's.

    Raises PermissionDenied for a fixed question that has been assigned since the variant was issued.
    """
    issued_variant = find_practice_variant(pk, get_practice_user(request).pk)
    if issued_variant is None:
        raise Http404
    if find_withheld_slugs([issued_variant.problem]):
        raise PermissionDenied("This question cannot be practised at present. Your work on it is kept.")
    return issued_variant


def get_practice_problem(request: HttpRequest, slug: str) -> Problem:
    """Return the problem `slug`, or raise Http404 if the requester may not practise it."""
    problem = get_practice_problems(get_current_user(request)).get(slug)
    if problem is None:
        raise Http404
    return problem
