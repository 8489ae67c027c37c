"""Sending due messages and recording each result. A retry is a time in the row, so no worker sleeps."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.template.loader import render_to_string
from django.utils import timezone

from courses.mail.selectors import get_blocked_messages
from courses.mail.smtp import MailConnection, PermanentError, SiteError, TemporaryError, UnconfirmedError
from courses.models import OutgoingMessage, User

State = OutgoingMessage.State

# A job starts no further message after this time, so that other jobs get the worker.
BATCH_SECONDS = 5
FIRST_RETRY_SECONDS = 30
MAX_RETRY_SECONDS = 1800
RETRY_PERIOD = timedelta(days=3)
# Longer than the socket timeouts for transmitting one message and reading the reply.
SENDING_TIMEOUT = timedelta(minutes=2)
ACCOUNT_MESSAGE_RETENTION = timedelta(days=7)

logger = logging.getLogger(__name__)


class ClaimLostError(Exception):
    """The message was cancelled, or claimed by another worker, during this attempt."""


class ObsoleteMessageError(Exception):
    """The message should no longer be sent. The text gives the reason."""


class MessageContent(ABC):
    """One attempt at a message. The constructor raises `ObsoleteMessageError` if it should be cancelled."""

    def __init__(self, message: OutgoingMessage) -> None:
        self.message = message
        self.recipient = message.recipient

    @abstractmethod
    def build_email(self) -> EmailMessage:
        """Create the token and the text. Runs in the transaction that marks the message as sending."""

    def revert_changes(self) -> None:  # noqa: B027
        """Undo what `build_email` stored, once it is certain that the server did not accept the message."""

    def render_email(self, subject: str, template_name: str, **context: Any) -> EmailMessage:
        """Return an e-mail whose body is the template `courses/mail/<template_name>.txt`."""
        body = render_to_string(f"courses/mail/{template_name}.txt", context)
        headers = {"Auto-Submitted": "auto-generated"}
        return EmailMessage(" ".join(subject.split()), body, to=[self.recipient], headers=headers)

    def get_user(self) -> User:
        """Return the message's account. Raise `ObsoleteMessageError` if its address has changed."""
        user = User.objects.filter(pk=self.message.user_id or 0, email=self.recipient).first()
        if user is None:
            raise ObsoleteMessageError("The account's address was changed.")
        return user


# The content class for each `OutgoingMessage.kind`.
type ContentClasses = Mapping[str, type[MessageContent]]


def get_retry_delay(attempt_count: int) -> timedelta:
    """Return the delay after `attempt_count` failed attempts: exponential backoff with a maximum."""
    return timedelta(seconds=min(FIRST_RETRY_SECONDS * 2 ** (attempt_count - 1), MAX_RETRY_SECONDS))


def send_batch(queue: QuerySet[OutgoingMessage], content_classes: ContentClasses) -> None:
    """Send messages from `queue` until it is empty or `BATCH_SECONDS` have passed."""
    deadline = time.monotonic() + BATCH_SECONDS
    with closing(MailConnection()) as connection:
        while message := queue.first():
            DeliveryAttempt(message, queue, content_classes).send_message(connection)
            if time.monotonic() >= deadline:
                break


class DeliveryAttempt:
    """One attempt to send `message`. A site error also defers the other messages in `queue`."""

    def __init__(
        self, message: OutgoingMessage, queue: QuerySet[OutgoingMessage], content_classes: ContentClasses
    ) -> None:
        self.message, self.queue, self.content_classes = message, queue, content_classes
        self.content: MessageContent | None = None
        self.has_claimed = False

    def send_message(self, connection: MailConnection) -> None:
        """Send the message over `connection`, and record the result or error in its row."""
        try:
            self.content = self.content_classes[self.message.kind](self.message)
            connection.send_message(self.content.recipient, self._claim_message)
        except ClaimLostError:
            logger.info("Skipped %s, which is no longer waiting.", self.message)
        except ObsoleteMessageError as error:
            self._record_result(State.CANCELLED, str(error))
        except PermanentError as error:
            self._record_result(State.FAILED, str(error))
        except UnconfirmedError as error:
            self._record_result(State.UNCERTAIN, str(error))
        except TemporaryError as error:
            self._record_result(State.WAITING, str(error))
        except SiteError as error:
            self._record_site_error(str(error))
        except Exception:
            logger.exception("Could not send %s.", self.message)
            self._record_result(
                State.WAITING, "An internal error occurred. The server's log has the details."
            )
        else:
            self._record_result(State.SENT)
            _clear_site_error()

    def _claim_message(self) -> EmailMessage:
        """Commit the token and the sending state before the text leaves. Only one worker can succeed."""
        assert self.content is not None
        with transaction.atomic():
            if not self._get_row().update(
                state=State.SENDING, recipient=self.content.recipient, attempted_at=timezone.now()
            ):
                raise ClaimLostError
            email = self.content.build_email()
        self.has_claimed = True
        return email

    def _get_row(self) -> QuerySet[OutgoingMessage]:
        """Return the message's row, unless its state was changed by someone else."""
        states = [State.SENDING, State.UNCERTAIN] if self.has_claimed else [State.WAITING]
        return OutgoingMessage.objects.filter(pk=self.message.pk, state__in=states)

    @transaction.atomic
    def _record_result(self, state: str, detail: str = "", *, is_site_error: bool = False) -> None:
        self._get_row().update(
            state=state,
            recipient=(self.content or self.message).recipient,
            detail=detail,
            is_site_error=is_site_error,
            attempted_at=timezone.now(),
            **self._get_retry_fields(),
        )
        if self.content and self.has_claimed and state not in (State.SENT, State.UNCERTAIN):
            self.content.revert_changes()

    @transaction.atomic
    def _record_site_error(self, detail: str) -> None:
        if not get_blocked_messages().exists():
            logger.error("No e-mail can be sent, and messages will wait. The mail server's error: %s", detail)
        self._record_result(State.WAITING, detail, is_site_error=True)
        self.queue.update(detail=detail, is_site_error=True, **self._get_retry_fields())

    def _get_retry_fields(self) -> dict[str, Any]:
        delay = get_retry_delay(self.message.attempt_count + 1)
        return {"attempt_count": F("attempt_count") + 1, "next_attempt_at": timezone.now() + delay}


def _clear_site_error() -> None:
    """Make the messages that waited for the mail server due, with their backoff reset."""
    get_blocked_messages().update(
        is_site_error=False, detail="", attempt_count=0, next_attempt_at=timezone.now()
    )


def expire_messages() -> None:
    """End the messages whose worker died while sending, and those that are past `RETRY_PERIOD`."""
    now, messages = timezone.now(), OutgoingMessage.objects
    # Each update is guarded, because on SQLite even an empty one waits for the write lock.
    interrupted = messages.filter(state=State.SENDING, attempted_at__lt=now - SENDING_TIMEOUT)
    if interrupted.exists():
        detail = "The site was interrupted while it was sending this message."
        interrupted.update(state=State.UNCERTAIN, detail=detail, is_site_error=False)
    expired = messages.filter(state=State.WAITING, attempt_count__gt=0, created_at__lt=now - RETRY_PERIOD)
    if expired.exists():
        prefix = f"It could not be sent within {RETRY_PERIOD.days} days. The mail server's last error: "
        expired.update(state=State.FAILED, detail=Concat(Value(prefix), "detail", output_field=TextField()))


def prune_messages() -> None:
    """Delete old recovery and verification messages. A member's latest message is kept."""
    old = OutgoingMessage.objects.filter(
        membership=None, created_at__lt=timezone.now() - ACCOUNT_MESSAGE_RETENTION
    )
    old.delete()
