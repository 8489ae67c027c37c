from courses.accounts.tokens import verification_tokens
from courses.models import OutgoingMessage
from tests.access.rule import ADMINISTRATOR, INSTRUCTOR, SIGNED_IN, STUDENT, Rule, get_course_arguments


def create_link_messages(fixtures):
    memberships = {"failed": fixtures.unclaimed, "uncertain": fixtures.student, "waiting": fixtures.classmate}
    for state, membership in memberships.items():
        OutgoingMessage.objects.create(
            kind=OutgoingMessage.Kind.SIGN_IN_LINK,
            recipient=membership.email,
            user=membership.user,
            membership=membership,
            issuer=fixtures.instructor,
            state=state,
            detail="The server's reply",
            attempt_count=1,
        )
    return get_course_arguments(fixtures)


def create_blocked_message(fixtures):
    OutgoingMessage.objects.create(
        kind=OutgoingMessage.Kind.RECOVERY,
        recipient=fixtures.outsider.email,
        user=fixtures.outsider,
        detail="535 Authentication failed",
        is_site_error=True,
        attempt_count=1,
    )
    return {}


RULES = {
    "courses:mail": Rule(INSTRUCTOR, create_link_messages, data=lambda fixtures: {"retry": ""}),
    "courses:site-mail": Rule(ADMINISTRATOR, create_blocked_message),
    "courses:send-verification": Rule(SIGNED_IN),
    "courses:verify-email": Rule(
        STUDENT, lambda fixtures: {"token": verification_tokens.make_token(fixtures.student.user)}
    ),
}
