"""Pages for joining a course, listing its people, confirming students and editing one membership.

`membership` is always the requesting user's. The membership that a page is about is `person` or `student`.
"""

from collections.abc import Callable, Mapping

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from courses.change_previews import apply_or_preview
from courses.memberships import selectors, services
from courses.memberships.forms import (
    BulkActionForm,
    ErasureForm,
    InvitationForm,
    JoinCodeForm,
    JoinCourseForm,
    RosterMatchForm,
    StaffForm,
    StudentFilterForm,
    StudentForm,
)
from courses.models import Course, Membership, Role, User
from courses.permissions import (
    require_account,
    require_instructor,
    require_managed_membership,
    require_staff,
    require_visible_student,
)
from courses.rendering import render_course_page, render_notice
from courses.request_data import get_next_path, get_post_data
from courses.rules import ActionRejectedError
from courses.selectors import get_visible_sections, get_visible_students, has_roster

PAGE_SIZE = 100


def join_course(request: HttpRequest) -> HttpResponse:
    """Ask for a join code, which is the query parameter `code`, and then for the student's details."""
    user = require_account(request)
    form = JoinCodeForm(request.GET if "code" in request.GET else None)
    if form.is_valid():
        if course := services.try_join_code(user, form.cleaned_data["code"]):
            return _handle_join_form(request, user, course)
        form.add_error("code", "No course is open with this code. Check it with your instructor.")
    context = {"form": form, "method": "get", "heading": "Join a course", "button": "Continue"}
    return render(request, "courses/form.html", context)


def _handle_join_form(request: HttpRequest, user: User, course: Course) -> HttpResponse:
    if membership := user.memberships.filter(course=course).first():
        if membership.dropped:
            text = "You were dropped from this course. Its instructor can restore you."
            return render_notice(request, str(course), text, 403)
        return redirect(course)
    try:
        services.check_can_join(user, course)
    except ActionRejectedError as error:
        return render_notice(request, str(course), str(error), 403)
    form = JoinCourseForm(course, get_post_data(request), initial={"name": user.name})
    if form.is_valid():
        details = form.cleaned_data
        services.join_by_code(user, course, details["name"], details["student_id"], details.get("section"))
        messages.success(request, f"You have joined {course}.")
        return redirect(course)
    lede = (
        "If your instructor sent you a personal link, use that instead. "
        "It connects your account to your entry on the roster."
    )
    context = {"form": form, "heading": f"Join {course}", "lede": lede, "button": "Join"}
    return render(request, "courses/form.html", context)


def list_people(request: HttpRequest, course_id: int) -> HttpResponse:
    """Show the People page: one page of the visible students that match the filters, and the staff."""
    membership = require_staff(request, course_id)
    students = get_visible_students(membership, include_dropped=True)
    sections = get_visible_sections(membership)
    filters = StudentFilterForm(sections, request.GET)
    filters.is_valid()  # An invalid filter is absent from `cleaned_data`, and so ignored.
    student_ids = selectors.search_students(students, filters.cleaned_data)
    page = Paginator(student_ids, PAGE_SIZE).get_page(request.GET.get("page"))
    staff = membership.course.memberships.exclude(role=Role.STUDENT).prefetch_related("limited_to")
    unconfirmed_count = sum(
        not (student.membership.dropped and student.is_disputed)
        for student in selectors.get_visible_unconfirmed_students(membership)
    )
    return render_course_page(
        request,
        membership,
        "courses/memberships/people.html",
        tab="people",
        unconfirmed_count=unconfirmed_count,
        duplicates=students.filter(dropped=True, name__endswith=services.DUPLICATE_SUFFIX),
        page=page,
        students=students.filter(pk__in=page.object_list).select_related("section"),
        staff=staff.order_by("dropped", "-role", "name"),
        sections=sections,
        filters=filters,
        **selectors.count_by_status(students),
    )


@require_POST
def change_students(request: HttpRequest, course_id: int) -> HttpResponse:
    """Move, drop or restore the selected students. A move that changes grades is previewed first."""
    membership = require_instructor(request, course_id)
    form = BulkActionForm(membership.course, request.POST)
    return_url = get_next_path(request) or reverse("courses:people", args=[course_id])
    if not form.is_valid():
        messages.error(request, "Select the students first.")
    elif (action := form.cleaned_data["action"]) == "move":
        section, students = form.cleaned_data["section"], form.cleaned_data["students"]
        description = f"{len(students)} student{pluralize(len(students))} to {section or 'no section'}"
        if preview_response := apply_or_preview(
            request,
            membership,
            students.exclude(section=section),
            lambda: services.move_students(membership.course, students, section),
            title=f"Move {description}?",
            cancel_url=return_url,
        ):
            return preview_response
        messages.success(request, f"Moved {description}.")
    else:
        count = services.set_dropped(membership, form.cleaned_data["students"], action == "drop")
        verb = "Dropped" if action == "drop" else "Restored"
        messages.success(request, f"{verb} {count} student{pluralize(count)}. All their work is kept.")
    return redirect(return_url)


def confirm_students(request: HttpRequest, course_id: int) -> HttpResponse:
    """List the students who joined by code. A POST confirms those whose keys are in `confirm`."""
    membership = require_staff(request, course_id)
    selected_keys = set(request.POST.getlist("confirm"))
    if selected_keys:
        merges = {
            student.roster_entry.pk: student.membership.pk
            for student in selectors.select_confirmable_students(membership, selected_keys)
            if student.roster_entry
        }
        try:
            return _apply_confirmation(
                request, membership, merges, lambda: services.confirm_students(membership, selected_keys)
            )
        except ActionRejectedError as error:
            messages.error(request, str(error))
    rows = [
        (student, selectors.get_confirmation_key(student))
        for student in selectors.get_visible_unconfirmed_students(membership)
    ]
    confirmed = get_visible_students(membership).exclude(confirmed_at=None)
    return render_course_page(
        request,
        membership,
        "courses/memberships/confirm.html",
        matched_rows=[(student, key) for student, key in rows if student.roster_entry],
        unmatched_rows=[(student, key) for student, key in rows if not student.roster_entry],
        has_roster=has_roster(course_id),
        can_match=selectors.get_unclaimed_students(membership).exists(),
        confirmed=confirmed.select_related("confirmed_by", "user").order_by("-confirmed_at")[:PAGE_SIZE],
        selected_keys=selected_keys,
    )


def match_student(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    """Confirm a student as a roster entry that their details do not match, as after a mistyped ID."""
    membership = require_staff(request, course_id)
    candidates = selectors.get_visible_unconfirmed_students(membership)
    student = next((student for student in candidates if student.membership.pk == membership_id), None)
    if student is None:
        raise Http404
    form = RosterMatchForm(
        selectors.get_unclaimed_students(membership),
        get_post_data(request),
        initial={"place": student.same_name_student},
    )
    if form.is_valid():
        entry_id = form.cleaned_data["place"].pk
        try:
            return _apply_confirmation(
                request,
                membership,
                {entry_id: membership_id},
                lambda: (1, services.confirm_as_roster_entry(membership, membership_id, entry_id)),
            )
        except ActionRejectedError as error:
            form.add_error(None, str(error))
    return render_course_page(
        request, membership, "courses/memberships/match.html", form=form, student=student.membership
    )


def _apply_confirmation(
    request: HttpRequest,
    membership: Membership,
    merges: Mapping[int, int],
    confirm: Callable[[], tuple[int, list[Membership]]],
) -> HttpResponse:
    """Pass `confirm` and `merges` to `apply_or_preview`, and report the result.

    `confirm` returns the same values as `services.confirm_students`.
    """
    results = []
    if preview_response := apply_or_preview(
        request,
        membership,
        membership.course.memberships.filter(pk__in=[*merges, *merges.values()]),
        lambda: results.append(confirm()),
        title="Merge with the roster?",
        cancel_url=reverse("courses:confirm", args=[membership.course_id]),
        merges=merges,
    ):
        return preview_response
    [(confirmed_count, duplicates)] = results
    messages.success(request, f"Confirmed {confirmed_count} student{pluralize(confirmed_count)}.")
    if duplicates:
        messages.warning(
            request,
            f"{len(duplicates)} had records for the same assignment under both enrolments. The roster entry "
            "is now listed under Dropped, as a “duplicate enrolment”. Check it for marks to copy.",
        )
    return redirect("courses:people", membership.course_id)


def add_student(request: HttpRequest, course_id: int) -> HttpResponse:
    """Add one unclaimed student to the roster."""
    membership = require_instructor(request, course_id)
    form = StudentForm(get_post_data(request), instance=Membership(course=membership.course))
    if form.is_bound and services.save_membership(form, membership):
        messages.success(request, f"{form.instance} is on the roster. Now give them a sign-in link.")
        return redirect("courses:membership", course_id, form.instance.pk)
    return render_course_page(
        request, membership, "courses/course_form.html", form=form, heading="Add a student", button="Add"
    )


def invite_staff(request: HttpRequest, course_id: int) -> HttpResponse:
    """Add an unclaimed assistant or instructor."""
    membership = require_instructor(request, course_id)
    invitation = Membership(course=membership.course, role=Role.ASSISTANT)
    form = InvitationForm(get_post_data(request), instance=invitation)
    if form.is_bound and services.save_membership(form, membership):
        messages.success(request, f"{form.instance} is on the staff. Now give them a sign-in link.")
        return redirect("courses:membership", course_id, form.instance.pk)
    return render_course_page(
        request,
        membership,
        "courses/course_form.html",
        form=form,
        heading="Invite staff",
        button="Add to the staff",
    )


def edit_membership(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    """Show one person's page. A POST saves their details, after a preview if grades would change."""
    membership = require_instructor(request, course_id)
    person = require_managed_membership(membership, membership_id)
    form_class = StudentForm if person.is_student else StaffForm
    # The form gets a separate instance, because validation overwrites it with the posted values.
    form = form_class(get_post_data(request), instance=require_managed_membership(membership, membership_id))
    if form.is_bound and (
        preview_response := apply_or_preview(
            request,
            membership,
            Membership.objects.filter(pk=person.pk, role=Role.STUDENT),
            lambda: services.save_membership(form, membership),
            title=f"Change the details of {person}?",
            cancel_url=reverse("courses:membership", args=[course_id, membership_id]),
        )
    ):
        return preview_response
    if form.is_valid():
        messages.success(request, f"The details of {form.instance} are saved.")
        return redirect("courses:people", course_id)
    return render_course_page(
        request,
        membership,
        "courses/memberships/detail.html",
        form=form,
        person=person,
        link_rejection_reason=selectors.find_link_rejection_reason(person),
        can_mail=membership.course.can_send_mail,
    )


@require_POST
def change_membership(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    """Apply the posted `action` to one person: "drop", "restore", or "release" to detach their account."""
    membership = require_instructor(request, course_id)
    person = require_managed_membership(membership, membership_id)
    action = request.POST.get("action")
    if person == membership:
        messages.error(request, "You cannot remove yourself. Another instructor of the course can.")
    elif action in ("drop", "restore"):
        services.set_dropped(membership, Membership.objects.filter(pk=person.pk), action == "drop")
        state = "dropped" if action == "drop" else "restored"
        messages.success(request, f"{person} is {state}. All their work is kept.")
    elif action == "release":
        try:
            services.detach_account(person)
            messages.success(request, "The account is detached. Whoever uses a new link gets this enrolment.")
        except ActionRejectedError as error:
            messages.error(request, str(error))
    return redirect("courses:membership", course_id, membership_id)


def erase_student(request: HttpRequest, course_id: int, membership_id: int) -> HttpResponse:
    """Ask for typed confirmation, and then erase a student."""
    membership = require_instructor(request, course_id)
    student = require_visible_student(membership, membership_id)
    form = ErasureForm(get_post_data(request))
    if form.is_valid():
        services.erase_student(student)
        messages.success(request, "The student is erased.")
        return redirect("courses:people", course_id)
    return render_course_page(
        request,
        membership,
        "courses/memberships/erase.html",
        form=form,
        person=student,
        erases_account=selectors.should_erase_account(student),
    )
