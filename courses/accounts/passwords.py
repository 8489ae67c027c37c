"""Password hashing, and password checks with rate limits against guessing.

A class shares one IP address and an attacker can target one student. So no limit blocks a whole address, and
a browser that has signed in to an account has its own counter, which no other client can exhaust.
"""

import secrets
from datetime import timedelta

from django.contrib import auth
from django.contrib.auth.hashers import Argon2PasswordHasher
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from courses.models import User, normalize_login
from courses.rate_limits import RateLimit, RateLimitError
from courses.request_data import get_client_address
from courses.rules import parse_integer

WINDOW = timedelta(minutes=5)
BROWSER_LIMIT = RateLimit("failures by known browser", 10, WINDOW)
ACCOUNT_AND_ADDRESS_LIMIT = RateLimit("failures by account and address", 10, WINDOW)
ACCOUNT_LIMIT = RateLimit("failures by account", 50, WINDOW)
ADDRESS_LIMIT = RateLimit("failures by address", 500, WINDOW)
MAX_ATTEMPTS_OVER_ADDRESS_LIMIT = 3
BROWSER_COOKIE = "known_browser"


class PasswordHasher(Argon2PasswordHasher):
    """Argon2id at OWASP's recommended cost. Django's default cost stalls a site when a class signs in."""

    memory_cost = 19 * 1024
    time_cost = 2
    parallelism = 1


def check_password(request: HttpRequest, login: str, password: str) -> User | None:
    """Return the account that `login` and `password` identify, or None.

    Raise `RateLimitError` after too many failures. Each account with the e-mail address `login` is counted
    separately, so a locked account does not block the others, and a sign-in refunds only its own attempt.
    """
    is_limited = False
    candidates: list[User | None] = [*_get_candidates(request, login)]
    for candidate in candidates or [None]:
        # An attempt is counted first and refunded on success, so that concurrent guesses are all counted.
        consumed_limits = _count_attempt(request, login, candidate)
        username = candidate.username if candidate else login
        if not consumed_limits:
            is_limited = True
        elif user := auth.authenticate(request, username=username, password=password):
            with transaction.atomic():
                for limit, subject in consumed_limits:
                    limit.refund(subject)
            return user
    if is_limited:
        raise RateLimitError(
            "There have been too many wrong passwords for this account. Try again in five minutes."
        )
    return None


def _get_candidates(request: HttpRequest, login: str) -> list[User]:
    """Return the accounts that `login` may mean, starting with the one that this browser last used."""
    candidates = User.objects.find_by_login(login)
    if len(candidates) < 2:
        return candidates
    user_id = parse_integer(_get_browser_id(request).partition("-")[0])
    return list(dict.fromkeys([*User.objects.filter(pk=user_id, email=normalize_login(login)), *candidates]))


def _get_browser_id(request: HttpRequest) -> str:
    return request.get_signed_cookie(BROWSER_COOKIE, "") or ""


def set_known_browser_cookie(request: HttpRequest, response: HttpResponse, user: User) -> None:
    """Set the signed cookie that gives this browser its own failure counter for `user`."""
    response.set_signed_cookie(
        BROWSER_COOKIE,
        f"{user.pk}-{secrets.token_hex(8)}",
        max_age=timedelta(days=365),
        secure=request.is_secure(),
        httponly=True,
        samesite="Lax",
    )


@transaction.atomic
def _count_attempt(request: HttpRequest, login: str, user: User | None) -> list[tuple[RateLimit, str]]:
    """Return the limits and subjects that were incremented, or an empty list if a limit is reached."""
    browser_id = _get_browser_id(request)
    if user and browser_id.startswith(f"{user.pk}-") and BROWSER_LIMIT.consume(browser_id):
        return [(BROWSER_LIMIT, browser_id)]
    account = f"account {user.pk}" if user else f"unknown {normalize_login(login)}"
    address = get_client_address(request)
    pair = f"{address} {account}"
    max_count = (
        MAX_ATTEMPTS_OVER_ADDRESS_LIMIT
        if ADDRESS_LIMIT.get_count(address) >= ADDRESS_LIMIT.max_count
        else None
    )
    if not (ACCOUNT_AND_ADDRESS_LIMIT.consume(pair, max_count) and ACCOUNT_LIMIT.consume(account)):
        return []
    ADDRESS_LIMIT.consume(address)
    return [(ACCOUNT_AND_ADDRESS_LIMIT, pair), (ACCOUNT_LIMIT, account), (ADDRESS_LIMIT, address)]
