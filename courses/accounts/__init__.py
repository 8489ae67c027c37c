"""Accounts and guests: sessions, passwords, recovery, e-mail verification and sign-in links."""

from typing import Any

from django.contrib.auth.backends import BaseBackend
from django.contrib.auth.hashers import make_password
from django.http import HttpRequest

from courses.models import User
from courses.queries import fetch_user


# Every session stores this class's dotted path. Moving or renaming it signs all users out.
class AccountBackend(BaseBackend):
    """Authenticates by username or e-mail address."""

    def authenticate(
        self, request: HttpRequest | None, username: str = "", password: str = "", **_: Any
    ) -> User | None:
        """Return the first account with the username or address `username` that has `password`, or None."""
        users = User.objects.find_by_login(username)
        if not users:
            make_password(password)  # An unknown login must take as long as a wrong password.
        return next((user for user in users if user.check_password(password)), None)

    def get_user(self, user_id: int) -> User | None:
        return fetch_user(user_id)
