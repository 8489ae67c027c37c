"""Notices for staff about scans that need a person: `{% load scan_status %}`."""

from typing import Any

from django import template

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment
from grading.scans.batches.selectors import count_unresolved_scans, find_paper_step, list_unresolved_scans

register = template.Library()

_TEMPLATE_NAME = "grading/scans/batches/unresolved_notice.html"


@register.inclusion_tag(_TEMPLATE_NAME, takes_context=True)
def render_unresolved_scans(context: template.Context, assignment: Assignment) -> dict[str, Any]:
    """Warn that the marks of `assignment` are incomplete while its scans need a person."""
    rows = []
    if assignment.is_paper:
        rows.append(count_unresolved_scans(assignment, get_visible_students(context["membership"])))
    return {"rows": rows, "is_warning": True}


@register.simple_tag
def get_paper_step(membership: Membership, assignment: Assignment) -> str:
    return find_paper_step(assignment, get_visible_students(membership))


@register.inclusion_tag(_TEMPLATE_NAME)
def render_course_scans(membership: Membership) -> dict[str, Any]:
    """List the paper work of the course whose scans need a person."""
    return {"rows": list_unresolved_scans(membership), "is_warning": False}
