"""Queueing messages. Every e-mail that the site sends goes through `queue_messages`."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from courses.mail.selectors import get_blocked_messages, get_due_messages, get_resendable_messages
from courses.models import Membership, OutgoingMessage, User
from courses.rate_limits import RateLimit
from courses.selectors import get_recoverable_users
from jobs.enums import QueueName
from jobs.services import enqueue_job

Kind, State = OutgoingMessage.Kind, OutgoingMessage.State

# Each job name has its own queue, so that a recovery message never waits behind a class's links.
LINK_JOB, ACCOUNT_JOB = "mail-links", "mail-recovery"
RECOVERY_LIMIT = RateLimit("recovery mails", 3, timedelta(hours=1))
VERIFICATION_LIMIT = RateLimit("verification mails by account", 3, timedelta(hours=1))
VERIFICATION_RECIPIENT_LIMIT = RateLimit("verification mails by recipient", 10, timedelta(hours=1))


def get_queue(job_name: str) -> QuerySet[OutgoingMessage]:
    """Return the messages that the job `job_name` should send now."""
    return get_due_messages().filter(membership__isnull=job_name == ACCOUNT_JOB)


def start_delivery() -> None:
    """Enqueue a job for each queue that has due messages and no unfinished job."""
    for job_name in (ACCOUNT_JOB, LINK_JOB):
        if get_queue(job_name).exists():
            # An unresponsive mail server blocks a worker until the timeout, so avoid the interactive queue.
            queue_name = QueueName.BULK if get_blocked_messages().exists() else None
            enqueue_job(job_name, title="Sending e-mail", key=job_name, queue_name=queue_name)


@transaction.atomic
def queue_messages(messages: Iterable[OutgoingMessage]) -> None:
    """Store the unsaved `messages`, and enqueue the jobs that send them."""
    OutgoingMessage.objects.bulk_create(messages)
    start_delivery()


@transaction.atomic
def queue_sign_in_links(issuer: Membership, memberships: Sequence[Membership], site_url: str) -> None:
    """Queue a link for each of `memberships` that has none pending, replacing its earlier message."""
    issuer.course.lock()
    earlier = OutgoingMessage.objects.filter(membership__in=memberships)
    earlier.exclude(state__in=OutgoingMessage.PENDING_STATES).delete()
    pending_ids = set(earlier.values_list("membership_id", flat=True))
    queue_messages(
        OutgoingMessage(
            kind=Kind.SIGN_IN_LINK,
            recipient=membership.mail_address,
            site_url=site_url,
            user_id=membership.user_id,
            membership=membership,
            issuer=issuer,
        )
        for membership in memberships
        if membership.pk not in pending_ids
    )


@transaction.atomic
def resend_sign_in_links(issuer: Membership, messages: QuerySet[OutgoingMessage], site_url: str) -> int:
    """Queue a new link to replace each of `messages` that is finished, and return how many."""
    issuer.course.lock()
    resendable = get_resendable_messages(issuer.course).filter(pk__in=messages)
    memberships = list(issuer.course.memberships.filter(link_message__in=resendable).order_by("name", "pk"))
    queue_sign_in_links(issuer, memberships, site_url)
    return len(memberships)


@transaction.atomic
def retry_messages(messages: QuerySet[OutgoingMessage]) -> None:
    """Make the waiting ones among `messages` due now."""
    messages.filter(state=State.WAITING).update(next_attempt_at=timezone.now())
    start_delivery()


def queue_recovery(login: str, site_url: str) -> None:
    """Queue one recovery message for the username or address `login`, if any account has it."""
    users = get_recoverable_users(login)
    if not users or not users[0].email:
        return
    user = users[0]
    # Counted separately, so that requests for another account with the address cannot use up this limit.
    kind, subject = (Kind.SHARED_RECOVERY, user.email) if len(users) > 1 else (Kind.RECOVERY, str(user.pk))
    if RECOVERY_LIMIT.consume(subject):
        queue_messages([OutgoingMessage(kind=kind, recipient=user.email, site_url=site_url, user=user)])


def can_verify_email(user: User) -> bool:
    """Return whether the site can send mail and `user` has an unverified address."""
    return bool(settings.EMAIL_CONFIGURED and user.email and not user.verified_email)


def queue_verification(user: User, site_url: str) -> bool:
    """Queue a verification link for `user.email`. Return False if none is needed or a limit is reached."""
    is_allowed = (
        can_verify_email(user)
        and VERIFICATION_LIMIT.consume(str(user.pk))
        and VERIFICATION_RECIPIENT_LIMIT.consume(user.email)
    )
    if is_allowed:
        message = OutgoingMessage(kind=Kind.VERIFICATION, recipient=user.email, site_url=site_url, user=user)
        queue_messages([message])
    return is_allowed
