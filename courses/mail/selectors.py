"""Queries on the outbox."""

from django.db.models import Count, F, Q, QuerySet
from django.utils import timezone

from courses.models import Course, OutgoingMessage

State = OutgoingMessage.State
# The order of a status page: what needs attention comes first.
STATE_ORDER = (State.FAILED, State.UNCERTAIN, State.WAITING, State.SENDING, State.SENT, State.CANCELLED)


def get_due_messages() -> QuerySet[OutgoingMessage]:
    """Return the due messages, least recently attempted first so that a failing one blocks no other."""
    due = OutgoingMessage.objects.filter(state=State.WAITING, next_attempt_at__lte=timezone.now())
    return due.order_by(F("attempted_at").asc(nulls_first=True), "pk")


def get_blocked_messages() -> QuerySet[OutgoingMessage]:
    """Return the messages that are waiting because of a site error."""
    return OutgoingMessage.objects.filter(state=State.WAITING, is_site_error=True)


def get_course_messages(course: Course) -> QuerySet[OutgoingMessage]:
    """Return the sign-in link messages of `course`: the latest one for each membership."""
    return OutgoingMessage.objects.filter(membership__course=course)


def get_resendable_messages(course: Course) -> QuerySet[OutgoingMessage]:
    """Return the finished messages whose membership is not dropped and still has the same account."""
    has_same_account = Q(user=F("membership__user")) | Q(user=None, membership__user=None)
    finished = get_course_messages(course).exclude(state__in=OutgoingMessage.PENDING_STATES)
    return finished.filter(has_same_account, membership__dropped=False)


def count_by_state(messages: QuerySet[OutgoingMessage]) -> dict[str, int]:
    """Return the count for each state that occurs, in `STATE_ORDER`."""
    counts = dict(messages.order_by().values_list("state").annotate(Count("pk")))
    return {state.value: counts[state] for state in STATE_ORDER if state in counts}


def get_site_error(messages: QuerySet[OutgoingMessage]) -> str:
    """Return the site error for which any of `messages` is waiting, or an empty string."""
    blocked = (messages & get_blocked_messages()).order_by("-next_attempt_at")
    return blocked.values_list("detail", flat=True).first() or ""
