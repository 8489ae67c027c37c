"""Filters and tags for unconfirmed students and e-mailed sign-in links: `{% load courses %}`."""

from typing import Any

from django import template

from courses.mail import selectors
from courses.memberships.selectors import get_visible_unconfirmed_students
from courses.models import Membership, OutgoingMessage
from courses.selectors import has_roster, requires_confirmation

register = template.Library()
register.filter(requires_confirmation)


@register.simple_tag
def get_blocked_students(staff: Membership) -> list[Membership]:
    """Return the students whom `staff` may see and who cannot start a timed quiz until confirmed."""
    students = [
        student.membership
        for student in get_visible_unconfirmed_students(staff)
        if not student.membership.dropped
    ]
    return students if students and has_roster(staff.course_id) else []


@register.inclusion_tag("courses/mail/notice.html")
def render_mail_notice(membership: Membership, only_failures: bool = False) -> dict[str, Any]:
    """Link an instructor to the course's mail page, and say if sign-in links need attention."""
    if not membership.is_instructor:
        return {}
    messages = selectors.get_course_messages(membership.course)
    if not messages.exists():
        return {}
    failure_states = [OutgoingMessage.State.FAILED, OutgoingMessage.State.UNCERTAIN]
    failures = selectors.get_resendable_messages(membership.course).filter(state__in=failure_states)
    return {
        "membership": membership,
        "failure_count": failures.count(),
        "site_error": selectors.get_site_error(messages),
        "show_link": not only_failures,
    }
