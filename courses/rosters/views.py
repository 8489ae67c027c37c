"""The pages that import a class list: choose a file, check how it is read and what it changes, confirm."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from bayes_engine.tables import TableError
from courses.change_previews import apply_or_preview
from courses.models import Membership
from courses.permissions import require_instructor
from courses.rendering import render_course_page
from courses.request_data import get_post_data
from courses.rosters.forms import RosterImportForm
from courses.rosters.parsing.students import build_roster
from courses.rosters.services import (
    RosterImportPlan,
    StalePlanError,
    find_matching_unconfirmed_students,
    import_roster,
    plan_roster_import,
)


def preview_roster_import(request: HttpRequest, course_id: int) -> HttpResponse:
    """Ask for a class list. A POST shows how the file is read and what importing it would change."""
    membership = require_instructor(request, course_id)
    return _render_step(request, membership, RosterImportForm(get_post_data(request), request.FILES or None))


@require_POST
def apply_roster_import(request: HttpRequest, course_id: int) -> HttpResponse:
    """Import the previewed class list, or show a new preview if the choices or the roster have changed."""
    membership = require_instructor(request, course_id)
    form = RosterImportForm(request.POST)
    if not form.is_valid():
        messages.error(
            request, "Nothing was imported, because the preview is out of date. Choose the file again."
        )
        return redirect("courses:roster", course_id)
    if not form.is_previewed:
        return _render_step(request, membership, form, outdated_reason="you changed how the file is read")
    try:
        return _import_previewed_roster(request, membership, form)
    except StalePlanError, TableError:
        reason = "the course's students have changed since the preview"
        return _render_step(request, membership, form, outdated_reason=reason)


def _render_step(
    request: HttpRequest, membership: Membership, form: RosterImportForm, outdated_reason: str = ""
) -> HttpResponse:
    if not form.is_valid():
        return render_course_page(request, membership, "courses/rosters/upload.html", form=form)
    context: dict[str, Any] = {"form": form, "outdated_reason": outdated_reason}
    if not form.interpretation.questions:
        try:
            roster = build_roster(form.interpretation)
            plan = plan_roster_import(membership.course, roster)
        except TableError as error:
            context["errors"] = str(error).splitlines()
        else:
            new_students = set(plan.new)
            new_rows = {
                number: student for number, student in roster.by_row.items() if student in new_students
            }
            unconfirmed_students = find_matching_unconfirmed_students(membership.course, plan.new)
            context |= {"plan": plan, "new_rows": new_rows, "unconfirmed_students": unconfirmed_students}
    return render_course_page(request, membership, "courses/rosters/preview.html", **context)


def _import_previewed_roster(
    request: HttpRequest, membership: Membership, form: RosterImportForm
) -> HttpResponse:
    course, roster = membership.course, build_roster(form.interpretation)
    plan = plan_roster_import(course, roster)
    if plan.digest != request.POST.get("previewed"):
        raise StalePlanError
    drop = [absent.pk for absent in plan.absent] if "drop" in request.POST else []
    restore = "restore" in request.POST
    preview_response = apply_or_preview(
        request,
        membership,
        course.memberships.filter(pk__in=plan.moved_membership_ids),
        lambda: import_roster(course, roster, drop=drop, restore=restore, expected_digest=plan.digest),
        title="Import the class list",
        cancel_url=reverse("courses:roster", args=[course.pk]),
    )
    if preview_response:
        return preview_response
    messages.success(request, _describe_import(plan, has_dropped=bool(drop), has_restored=restore))
    return redirect(
        "courses:confirm" if find_matching_unconfirmed_students(course) else "courses:people", course.pk
    )


def _describe_import(plan: RosterImportPlan, *, has_dropped: bool, has_restored: bool) -> str:
    counts = {
        "added": len(plan.new),
        "updated": len(plan.changed),
        "dropped": len(plan.absent) if has_dropped else 0,
        "restored": len(plan.dropped) if has_restored else 0,
    }
    summary = ", ".join(f"{count:,} {verb}" for verb, count in counts.items() if count)
    return f"Students imported: {summary}." if summary else "The roster was up to date already."
