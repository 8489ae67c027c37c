"""Pages that list, create and configure courses and their sections."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from courses import services
from courses.change_previews import apply_or_preview
from courses.forms import CourseForm, SectionForm
from courses.models import Course, Section
from courses.permissions import require_account, require_instructor, require_instructor_account
from courses.rendering import render_course_page
from courses.request_data import get_post_data, get_site_url
from courses.rules import ActionRejectedError


def list_courses(request: HttpRequest) -> HttpResponse:
    """List the user's active and archived courses, newest first."""
    memberships = require_account(request).memberships.filter(dropped=False)
    memberships = memberships.select_related("course", "section").order_by("-course__created_at")
    context = {
        "memberships": [membership for membership in memberships if not membership.course.archived_at],
        "archived_memberships": [membership for membership in memberships if membership.course.archived_at],
    }
    return render(request, "courses/list.html", context)


def add_course(request: HttpRequest) -> HttpResponse:
    """Create a course, and redirect to its People page."""
    user = require_instructor_account(request)
    form = CourseForm(get_post_data(request))
    if form.is_valid():
        return redirect("courses:people", services.create_course(user, **form.cleaned_data).course_id)
    context = {"form": form, "heading": "New course", "button": "Create course"}
    return render(request, "courses/new.html", context)


def edit_course(request: HttpRequest, course_id: int) -> HttpResponse:
    """Show the Settings page. A POST saves the title, term and time zone."""
    membership = require_instructor(request, course_id)
    form = CourseForm(get_post_data(request), instance=Course.objects.get(pk=course_id))
    if form.is_valid():
        form.instance.save(update_fields=form.Meta.fields)
        messages.success(request, "The course is saved.")
        return redirect("courses:settings", course_id)
    student_count = Count("memberships", filter=Q(memberships__dropped=False))
    return render_course_page(
        request,
        membership,
        "courses/settings.html",
        tab="settings",
        form=form,
        sections=membership.course.sections.annotate(student_count=student_count).order_by("name"),
        site_url=get_site_url(request),
    )


@require_POST
def change_join_code(request: HttpRequest, course_id: int) -> HttpResponse:
    """Apply the posted `action` to the join code: "open", "close" or "renew"."""
    course = require_instructor(request, course_id).course
    action = request.POST.get("action")
    services.update_join_code(course, is_open=action != "close", renew=action == "renew")
    if course.joining_open:
        messages.success(request, f"Students can join with {course.formatted_join_code}.")
    else:
        messages.success(request, "Joining by code is off.")
    return redirect("courses:settings", course_id)


def edit_section(request: HttpRequest, course_id: int, section_id: int | None = None) -> HttpResponse:
    """Rename the section `section_id`, or create one if that is None."""
    membership = require_instructor(request, course_id)
    course = membership.course
    section = (
        Section(course=course) if section_id is None else get_object_or_404(course.sections, pk=section_id)
    )
    form = SectionForm(get_post_data(request), instance=section)
    if form.is_bound and services.save_section(form):
        messages.success(request, f"Section “{section}” is saved.")
        return redirect("courses:settings", course_id)
    heading = "Rename the section" if section_id else "New section"
    return render_course_page(
        request,
        membership,
        "courses/course_form.html",
        tab="settings",
        form=form,
        heading=heading,
        button="Save",
    )


@require_POST
def delete_section(request: HttpRequest, course_id: int, section_id: int) -> HttpResponse:
    """Delete an empty section, after a preview if that changes the grades of its dropped students."""
    membership = require_instructor(request, course_id)
    section = get_object_or_404(membership.course.sections, pk=section_id)
    settings_url = reverse("courses:settings", args=[course_id])
    try:
        if preview_response := apply_or_preview(
            request,
            membership,
            section.memberships.filter(dropped=True),
            lambda: services.delete_empty_section(section),
            title=f"Delete the section “{section}”?",
            cancel_url=settings_url,
        ):
            return preview_response
        messages.success(request, f"Section “{section}” is deleted.")
    except ActionRejectedError as error:
        messages.error(request, str(error))
    return redirect(settings_url)
