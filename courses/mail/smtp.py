"""A connection to the site's mailer that sends to one recipient at a time and classifies each failure.

Django's backend opens and authenticates the connection. The transaction is issued command by command, because
`send_messages` raises the same error whether a connection is lost before or after the message text is sent.
"""

import email.policy
import re
import smtplib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.core import mail
from django.core.exceptions import ValidationError
from django.core.mail.backends.smtp import EmailBackend as SmtpBackend
from django.core.validators import validate_email

# Seven-bit output is valid whether or not the server offers 8BITMIME.
MESSAGE_POLICY = email.policy.SMTP.clone(cte_type="7bit")
MAX_REPLY_LENGTH = 500
# Many servers report a bad login or sender only in their reply to RCPT or to the message text.
SITE_ERROR_PATTERN = re.compile(
    r"^53[0458] |\b5\.1\.[78]\b|sender address rejected|sender verify failed|SendAsDenied", re.IGNORECASE
)
# A content filter may quote the link that it objects to.
URL_TOKEN_PATTERN = re.compile(r"(?<=/)[\w-]{32,}")

type Reply = tuple[int, bytes | str]


class DeliveryError(Exception):
    """The server did not confirm a message. The text is its reply or the network error."""


class PermanentError(DeliveryError):
    """This recipient or message was refused, and a retry would not help."""


class TemporaryError(DeliveryError):
    """This message was not accepted, but a retry may succeed."""


class UnconfirmedError(DeliveryError):
    """The whole message was transmitted and no valid reply came, so it may have been accepted."""


class SiteError(DeliveryError):
    """The connection, login or sender failed, which affects every message."""


class MailConnection:
    """Connects on first use, and again after any failure. Call `close` at the end."""

    def __init__(self) -> None:
        self._backend: SmtpBackend | None = None

    def send_message(self, recipient: str, build_message: Callable[[], mail.EmailMessage]) -> None:
        """Send one message, or raise a `DeliveryError`.

        `build_message` is called at most once, when the server is ready for the text. Nothing can have been
        delivered before that call, and nothing is delivered if it raises.
        """
        try:
            validate_email(recipient)
        except ValidationError as error:
            raise PermanentError("This is not a valid e-mail address.") from error
        with _convert_errors(SiteError):
            backend = self._backend or mail.mailers.default
        if not isinstance(backend, SmtpBackend):
            with _convert_errors(SiteError):
                backend.send_messages([build_message()])
            return
        try:
            address = backend.prep_address(recipient)
        except ValueError as error:
            raise PermanentError(str(error)) from error
        try:
            client = self._start_transaction(backend)
            with _convert_errors(TemporaryError):
                _check_reply(client.rcpt(address), 250, 251)
                _check_reply(client.docmd("DATA"), 354)
            _send_text(client, build_message)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if backend := self._backend:
            self._backend = None
            with suppress(OSError):
                backend.close()

    def _start_transaction(self, backend: SmtpBackend) -> smtplib.SMTP:
        if self._backend:
            # Servers limit the messages on one connection, so a failure here calls for a new connection.
            with suppress(SiteError):
                return _send_sender(backend)
            self.close()
        self._backend = backend
        return _send_sender(backend)


def _send_sender(backend: SmtpBackend) -> smtplib.SMTP:
    """Connect if necessary, and issue MAIL FROM."""
    try:
        sender = backend.prep_address(settings.DEFAULT_FROM_EMAIL)
    except ValueError as error:
        raise SiteError(f"BAYES_PRACTICE_EMAIL_FROM is not valid. {error}") from error
    with _convert_errors(SiteError):
        backend.open()
        client = backend.connection
        assert client is not None
        client.ehlo_or_helo_if_needed()
        reply = client.mail(sender)
    if reply[0] != 250:
        raise SiteError(_format_reply(reply))
    return client


def _send_text(client: smtplib.SMTP, build_message: Callable[[], mail.EmailMessage]) -> None:
    try:
        text = build_message().message(policy=MESSAGE_POLICY).as_bytes()
    except BaseException:
        # The server would take QUIT for message text. Disconnecting makes it discard the transaction.
        client.close()
        raise
    with _convert_errors(TemporaryError):
        # Dot-stuffing and the end-of-data line: RFC 5321, section 4.5.2.
        client.send(re.sub(rb"(?m)^\.", b"..", text).removesuffix(b"\r\n") + b"\r\n.\r\n")
    with _convert_errors(UnconfirmedError):
        reply = client.getreply()
    if not 200 <= reply[0] < 600 or 300 <= reply[0] < 400:
        raise UnconfirmedError("The mail server's reply was not valid SMTP.")
    _check_reply(reply, *range(200, 300))


def _check_reply(reply: Reply, *expected_codes: int) -> None:
    if reply[0] in expected_codes:
        return
    text = _format_reply(reply)
    if not 500 <= reply[0] < 600:
        raise TemporaryError(text)
    if SITE_ERROR_PATTERN.search(text):
        raise SiteError(text)
    raise PermanentError(f"The mail server refused it: {text}")


def _format_reply(reply: Reply) -> str:
    """Return `reply` as one line that is safe to store."""
    code, content = reply
    text = content.decode(errors="replace") if isinstance(content, bytes) else content
    words = URL_TOKEN_PATTERN.sub("***", text).replace("\0", "").split()
    return " ".join([str(code), *words])[:MAX_REPLY_LENGTH]


@contextmanager
def _convert_errors(error_class: type[DeliveryError]) -> Iterator[None]:
    """Raise network, protocol and configuration errors as `error_class`."""
    try:
        yield
    except smtplib.SMTPResponseException as error:
        raise error_class(_format_reply((error.smtp_code, error.smtp_error))) from error
    # smtplib raises UnicodeError for a host name or password that it cannot encode. Its text is not shown,
    # because it quotes part of the value.
    except UnicodeError as error:
        raise error_class(
            "BAYES_PRACTICE_EMAIL_URL has a host, user or password that is not ASCII."
        ) from error
    except (OSError, mail.InvalidMailer) as error:
        raise error_class(str(error) or type(error).__name__) from error
