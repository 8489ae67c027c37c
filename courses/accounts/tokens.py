"""Stateless tokens and their paths, for site setup, password recovery and e-mail verification."""

from typing import override

from django.contrib.auth.tokens import PasswordResetTokenGenerator, default_token_generator
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from courses.models import User


def _get_setup_token() -> str:
    # Derived from the secret key, so that every web server prints and accepts the same link.
    return salted_hmac("first instructor", "", algorithm="sha256").hexdigest()[:40]


def _is_setup_needed() -> bool:
    return not User.objects.filter(is_administrator=True).exists()


def get_setup_path() -> str | None:
    """Return the path that creates the first instructor and administrator, or None once one exists."""
    return reverse("courses:setup", args=[_get_setup_token()]) if _is_setup_needed() else None


def is_valid_setup_token(token: str) -> bool:
    """Return whether `token` is the setup token and the site has no administrator yet."""
    return constant_time_compare(token, _get_setup_token()) and _is_setup_needed()


class MailedTokenGenerator(PasswordResetTokenGenerator):
    """Has its own salt, because a mailed token verifies the address and the operator's does not."""

    key_salt = "courses.recovery.mailed"  # Not a module path. Changing it invalidates the links already sent.


mailed_tokens = MailedTokenGenerator()


def get_recovery_path(user: User) -> str:
    """Return a password recovery path for the site's operator to give to `user`.

    It is valid until it expires, the password or e-mail address changes, or the account signs in.
    """
    return reverse("courses:recover", args=[user.pk, default_token_generator.make_token(user)])


def get_mailed_recovery_path(user: User) -> str:
    """Like `get_recovery_path`, for a link that is sent only to `user.email`."""
    return reverse("courses:recover", args=[user.pk, mailed_tokens.make_token(user)])


def find_account_to_recover(user_id: int, token: str) -> User | None:
    """Return the account `user_id` if `token` is a valid recovery token for it, or else None."""
    user = User.objects.filter(pk=user_id, is_guest=False).first()
    is_valid = default_token_generator.check_token(user, token) or mailed_tokens.check_token(user, token)
    return user if is_valid else None


class VerificationTokenGenerator(PasswordResetTokenGenerator):
    """A token is valid for one account and one address, for three days."""

    key_salt = "courses.verification"  # Not a module path. Changing it invalidates the links already sent.

    # Private API. The base method includes `last_login`, so signing in would invalidate the link.
    @override
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return f"{user.pk} {timestamp} {user.email}"


verification_tokens = VerificationTokenGenerator()


def get_verification_path(user: User) -> str:
    """Return the path that verifies the current e-mail address of `user`."""
    return reverse("courses:verify-email", args=[verification_tokens.make_token(user)])
