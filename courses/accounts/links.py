"""One-time sign-in links that staff issue, to claim a membership or to reset the password of its account.

The issuer of a link could use it, so three rules confine it to the issuer's course:

1. The account must have no role outside the course, both when the link is issued and when it is used.
2. Using a link replaces the password, which ends every other session. The owner therefore notices any use.
3. Using a link replaces the account's e-mail address, so an earlier user cannot recover the account.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from courses.accounts.services import mark_email_verified, save_new_account
from courses.memberships.selectors import find_link_rejection_reason
from courses.memberships.services import claim_membership
from courses.models import Membership, OutgoingMessage, SignInLink, User, normalize_login
from courses.rules import ActionRejectedError

State = OutgoingMessage.State

CLAIM_LIFETIME = timedelta(days=21)
RESET_LIFETIME = timedelta(days=2)
INVALID_LINK_MESSAGE = (
    "This link has been used, has been replaced by a newer one, or has expired. "
    "If you have chosen a password, sign in. If not, ask your instructor for another link."
)


@dataclass(frozen=True)
class IssuedLink:
    """A link that has just been issued. `url` contains the token; the database has only its `digest`."""

    membership: Membership
    url: str
    expires_at: datetime
    digest: str


def exclude_linked(memberships: QuerySet[Membership]) -> QuerySet[Membership]:
    """Return the `memberships` that have no unexpired link from a current member of staff."""
    return memberships.exclude(
        Q(sign_in_link__expires_at__gt=timezone.now(), sign_in_link__issuer__dropped=False)
    )


@transaction.atomic
def issue_links(issuer: Membership, memberships: Iterable[Membership], site_url: str) -> list[IssuedLink]:
    """Issue links for staff to distribute. Each replaces the earlier link and cancels its unsent message.

    Raise `ActionRejectedError` if any of `memberships` may not have a link.
    """
    memberships = list(memberships)
    undelivered = [State.WAITING, State.SENDING, State.FAILED, State.UNCERTAIN]
    OutgoingMessage.objects.filter(membership__in=memberships, state__in=undelivered).update(
        state=State.CANCELLED, detail="A link was made to hand out instead.", is_site_error=False
    )
    return _store_links(issuer, memberships, site_url, is_mailed=False)


def issue_mailed_link(issuer: Membership, membership: Membership, site_url: str) -> IssuedLink:
    """Issue a link that only `membership.mail_address` will receive. It replaces the earlier link."""
    return _store_links(issuer, [membership], site_url, is_mailed=True)[0]


@transaction.atomic
def restore_link(link: IssuedLink, earlier: SignInLink | None) -> None:
    """Replace `link` by the `earlier` row, unless `link` has itself been replaced or deleted."""
    deleted_count, _ = SignInLink.objects.filter(digest=link.digest).delete()
    if deleted_count and earlier:
        earlier.save()


def _store_links(
    issuer: Membership, memberships: Iterable[Membership], site_url: str, *, is_mailed: bool
) -> list[IssuedLink]:
    links, rows = [], []
    for membership in memberships:
        if reason := find_link_rejection_reason(membership):
            raise ActionRejectedError(reason)
        token = secrets.token_urlsafe(24)
        expires_at = timezone.now() + (RESET_LIFETIME if membership.user_id else CLAIM_LIFETIME)
        url = site_url + reverse("courses:link", args=[token])
        links.append(IssuedLink(membership, url, expires_at, _hash_token(token)))
        rows.append(
            SignInLink(
                membership=membership,
                digest=_hash_token(token),
                user_id=membership.user_id,
                issuer=issuer,
                expires_at=expires_at,
                mailed_to=membership.mail_address if is_mailed else "",
            )
        )
    replaced_fields = ["digest", "user", "issuer", "expires_at", "mailed_to"]
    SignInLink.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["membership"], update_fields=replaced_fields
    )
    return links


def get_link_membership(token: str) -> Membership:
    """Return the membership that `token` opens. Raise `ActionRejectedError` if the link is not valid now."""
    links = SignInLink.objects.filter(
        digest=_hash_token(token), expires_at__gt=timezone.now(), issuer__dropped=False
    )
    link = links.select_related("membership__course", "membership__user").first()
    if link is None or link.user_id != link.membership.user_id:
        raise ActionRejectedError(INVALID_LINK_MESSAGE)
    membership = link.membership
    addresses = map(normalize_login, (membership.email, membership.username))
    if link.mailed_to and normalize_login(link.mailed_to) not in addresses:
        raise ActionRejectedError(INVALID_LINK_MESSAGE)
    if reason := find_link_rejection_reason(membership):
        raise ActionRejectedError(reason)
    return membership


def accept_link(token: str, user: User) -> None:
    """Consume a link to add its unclaimed membership to the signed-in account `user`.

    Raise `ActionRejectedError` if the link is not valid, or if `user` may not claim the membership.
    """
    with _consume_link(token) as membership:
        claim_membership(membership, user)


def accept_link_with_credentials(token: str, account: User, guest: User | None) -> None:
    """Consume a link to store the name, username, address and password that are set on `account`.

    For a claimed membership, `account` is its account. Otherwise `account` is new, takes over the work of
    `guest` and claims the membership. Raise `ActionRejectedError` if the link is not valid, and
    `IntegrityError` for a taken username.
    """
    with _consume_link(token) as membership:
        if membership.user:
            account.save(update_fields=["name", "username", "email", "password"])
        else:
            save_new_account(account, guest)
            claim_membership(membership, account)


@contextmanager
def _consume_link(token: str) -> Iterator[Membership]:
    """Yield the link's membership in a transaction, then delete the link. A concurrent use is rejected."""
    with transaction.atomic():
        membership = get_link_membership(token)
        membership.course.lock()
        User.objects.select_for_update().filter(pk=membership.user_id or 0).first()
        membership = get_link_membership(token)  # Validated again, now that the locks are held.
        link = SignInLink.objects.filter(digest=_hash_token(token))
        mailed_to = link.values_list("mailed_to", flat=True).first()
        yield membership
        link.delete()
        if mailed_to and membership.user_id:
            mark_email_verified(membership.user_id, mailed_to)
            uncertain = OutgoingMessage.objects.filter(membership_id=membership.pk, state=State.UNCERTAIN)
            uncertain.update(state=State.SENT, detail="")


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
