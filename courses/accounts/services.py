"""Creates and changes accounts and guests. A guest's work is kept when it signs up or signs in."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from courses.accounts.tokens import is_valid_setup_token, mailed_tokens
from courses.models import SiteSettings, User, normalize_login
from courses.rate_limits import RateLimit, RateLimitError
from courses.relations import transfer_references

SIGN_UP_LIMIT = RateLimit("sign-ups", 6_000, timedelta(hours=1))
NEW_GUEST_LIMIT = RateLimit("new guests", 10_000, timedelta(hours=1))
GUEST_LIFETIME = timedelta(days=30)
PRUNE_BATCH_SIZE = 200


def create_guest(client_address: str) -> User:
    """Create and return a guest. Raise `RateLimitError` if `client_address` has created too many."""
    if not NEW_GUEST_LIMIT.consume(client_address):
        raise RateLimitError(
            "Too many new visitors have come from your network. Sign in, or try again in an hour.",
            NEW_GUEST_LIMIT.get_seconds_until_reset(),
        )
    return User.objects.create_user(f"guest:{secrets.token_hex(12)}", is_guest=True)


def renew_guest(guest: User) -> bool:
    """Update `seen_at`, which postpones pruning, if it is over a day old. Return whether it was updated."""
    is_stale = timezone.now() - guest.seen_at > timedelta(days=1)
    if is_stale:
        User.objects.filter(pk=guest.pk).update(seen_at=timezone.now())
    return is_stale


@transaction.atomic
def merge_guest(guest: User, account: User) -> None:
    """Transfer the rows of `guest` to `account` and delete it, unless it is no longer a guest."""
    if locked_guest := _lock_guest(guest):
        transfer_references(locked_guest, account)
        locked_guest.delete()


def _lock_guest(guest: User) -> User | None:
    """Return the locked row of `guest`, or None if another request has converted or deleted it."""
    return User.objects.select_for_update().filter(pk=guest.pk, is_guest=True).first()


def prune_guests() -> None:
    """Delete the guests whose session has expired, in short transactions that do not block submissions."""
    idle_guests = User.objects.filter(is_guest=True, seen_at__lt=timezone.now() - GUEST_LIFETIME)
    while batch := list(idle_guests.values_list("pk", flat=True)[:PRUNE_BATCH_SIZE]):
        idle_guests.filter(pk__in=batch).delete()


def count_sign_up(client_address: str) -> None:
    """Count one sign-up from `client_address`. Raise `RateLimitError` if there have been too many."""
    if not SIGN_UP_LIMIT.consume(client_address):
        raise RateLimitError("Too many accounts have been made from your network. Try again in an hour.")


@transaction.atomic
def save_new_account(account: User, guest: User | None) -> None:
    """Save `account`, reusing the row of `guest` if given. Raise `IntegrityError` for a taken username."""
    if guest and (locked_guest := _lock_guest(guest)):
        account.pk, account.created_at = locked_guest.pk, locked_guest.created_at
        account._state.adding = False
    account.save()


@transaction.atomic
def save_account_fields(account: User, field_names: Iterable[str]) -> None:
    """Save `field_names` of the existing `account`. Raise `IntegrityError` for a taken username."""
    account.save(update_fields=field_names)


@transaction.atomic
def create_first_administrator(token: str, account: User, guest: User | None) -> bool:
    """Save the new or existing `account` as an instructor and administrator, and return True.

    Return False if the setup `token` is not valid, as when a concurrent request has used it.
    """
    SiteSettings.objects.select_for_update().get_or_create(pk=1)
    if not is_valid_setup_token(token):
        return False
    account.is_instructor = account.is_administrator = True
    save_new_account(account, guest)
    return True


def set_password(user: User, password: str) -> None:
    """Store a new password for `user`, which invalidates their existing sessions."""
    user.set_password(password)
    user.save(update_fields=["password"])


def complete_recovery(user: User, token: str, password: str) -> None:
    """Set the `password` chosen with the valid recovery `token`. A mailed token also verifies the address."""
    if mailed_tokens.check_token(user, token):
        mark_email_verified(user.pk, user.email)
    set_password(user, password)


def mark_email_verified(user_id: int, address: str) -> None:
    """Record that the account `user_id` received mail at `address`, if that is still its address."""
    address = normalize_login(address)
    User.objects.filter(pk=user_id, email=address).update(verified_email=address)
