"""The text of each kind of e-mail, and the conditions that are checked just before it is sent.

To add a kind, add it to `OutgoingMessage.Kind` and give it a class in `CONTENT_CLASSES`.
"""

from typing import override

from django.core.mail import EmailMessage

from courses.accounts.links import issue_mailed_link, restore_link
from courses.accounts.tokens import get_mailed_recovery_path, get_verification_path
from courses.mail.delivery import MessageContent, ObsoleteMessageError
from courses.mail.smtp import PermanentError
from courses.memberships.selectors import find_link_rejection_reason
from courses.models import Membership, OutgoingMessage, SignInLink
from courses.selectors import get_recoverable_users


class SignInLinkContent(MessageContent):
    """A sign-in link, sent to the membership's current address."""

    def __init__(self, message: OutgoingMessage) -> None:
        super().__init__(message)
        memberships = Membership.objects.select_related("course", "user").filter(dropped=False)
        membership, issuer = (
            memberships.filter(pk=pk or 0).first() for pk in (message.membership_id, message.issuer_id)
        )
        if membership is None:
            raise ObsoleteMessageError("They were dropped from the course.")
        if issuer is None or not issuer.is_instructor:
            raise ObsoleteMessageError("The person who requested it is no longer an instructor here.")
        if membership.user_id != message.user_id:
            raise ObsoleteMessageError("They signed in, or their account was detached, before it was sent.")
        if membership.course.archived_at:
            raise ObsoleteMessageError("The course was archived.")
        if reason := find_link_rejection_reason(membership):
            raise ObsoleteMessageError(reason)
        if not membership.mail_address:
            raise PermanentError("No e-mail address is known.")
        self.membership, self.issuer, self.recipient = membership, issuer, membership.mail_address

    @override
    def build_email(self) -> EmailMessage:
        self.earlier_link = SignInLink.objects.filter(membership=self.membership).first()
        self.link = issue_mailed_link(self.issuer, self.membership, self.message.site_url)
        subject = f"Your link to {self.issuer.course}"
        return self.render_email(subject, "link", link=self.link, issuer=self.issuer)

    @override
    def revert_changes(self) -> None:
        restore_link(self.link, self.earlier_link)


class RecoveryContent(MessageContent):
    """A recovery link for the account, or one for each account that shares the address."""

    def __init__(self, message: OutgoingMessage) -> None:
        super().__init__(message)
        is_shared = message.kind == OutgoingMessage.Kind.SHARED_RECOVERY
        self.users = get_recoverable_users(self.recipient) if is_shared else [self.get_user()]
        if not self.users:
            raise ObsoleteMessageError("No account has this address any more.")

    @override
    def build_email(self) -> EmailMessage:
        links = [(user, self.message.site_url + get_mailed_recovery_path(user)) for user in self.users]
        return self.render_email("Choose a new password for Bayes Practice", "recovery", links=links)


class VerificationContent(MessageContent):
    """A link that verifies the account's address."""

    def __init__(self, message: OutgoingMessage) -> None:
        super().__init__(message)
        self.user = self.get_user()
        if self.user.verified_email:
            raise ObsoleteMessageError("The address is already verified.")

    @override
    def build_email(self) -> EmailMessage:
        url = self.message.site_url + get_verification_path(self.user)
        subject = "Verify your e-mail address for Bayes Practice"
        return self.render_email(subject, "verification", account=self.user, url=url)


CONTENT_CLASSES: dict[str, type[MessageContent]] = {
    OutgoingMessage.Kind.SIGN_IN_LINK: SignInLinkContent,
    OutgoingMessage.Kind.RECOVERY: RecoveryContent,
    OutgoingMessage.Kind.SHARED_RECOVERY: RecoveryContent,
    OutgoingMessage.Kind.VERIFICATION: VerificationContent,
}
