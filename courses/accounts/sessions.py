"""The session engine, and the functions that attach an account or a new guest to a request's session."""

from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends import db
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from courses.accounts.passwords import set_known_browser_cookie
from courses.accounts.services import GUEST_LIFETIME, create_guest, merge_guest, renew_guest
from courses.models import User
from courses.permissions import get_current_guest, get_current_user, require_practice_access
from courses.queries import fetch_session
from courses.request_data import get_client_address, get_next_path


# Django signs session data with a salt that contains this class's name.
class SessionStore(db.SessionStore):
    """Django's database sessions, read with raw SQL because every request reads one."""

    def load(self) -> dict[str, Any]:
        session = fetch_session(self.session_key)
        # The base method discards an unknown key, which prevents session fixation.
        return self.decode(session.session_data) if session else super().load()


def ensure_user(request: HttpRequest) -> User:
    """Return the request's account or guest, creating a guest for an anonymous visitor.

    Raise `SignInRequiredError` if the site allows no guests, or `RateLimitError` if too many were created.
    """
    user = get_current_user(request)
    if user and not user.is_guest:
        return user
    require_practice_access(request)
    if user is None:
        return _start_guest_session(request)
    if renew_guest(user):
        request.session.modified = True
    return user


def _start_guest_session(request: HttpRequest) -> User:
    guest = create_guest(get_client_address(request))
    # auth.login() would rotate the CSRF token, and so invalidate the forms in the visitor's other tabs.
    request.session[auth.SESSION_KEY] = str(guest.pk)
    request.session[auth.BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
    request.session[auth.HASH_SESSION_KEY] = guest.get_session_auth_hash()
    request.session.set_expiry(int(GUEST_LIFETIME.total_seconds()))
    request.user = guest
    return guest


def start_session(request: HttpRequest, user: User) -> None:
    """Sign `user` in with a new session key, and transfer the work of the request's guest to `user`."""
    if guest := get_current_guest(request):
        merge_guest(guest, user)
    # Django clears the session when its user changes, but pending form data must survive signing in.
    is_other_account = request.user.is_authenticated and request.user.pk != user.pk
    retained = {} if is_other_account else dict(request.session.items())
    request.session.flush()
    request.session.update({key: value for key, value in retained.items() if not key.startswith("_")})
    auth.login(request, user)


def sign_in_and_redirect(request: HttpRequest, user: User, destination: str = "") -> HttpResponse:
    """Sign `user` in, and redirect to `destination`, the `next` parameter or the user's start page."""
    start_session(request, user)
    has_courses = user.is_instructor or user.memberships.filter(dropped=False).exists()
    response = redirect(destination or get_next_path(request) or ("courses:list" if has_courses else "/"))
    set_known_browser_cookie(request, response, user)
    return response
