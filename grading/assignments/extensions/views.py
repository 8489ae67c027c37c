"""The staff's pages for extensions, section schedules and added time."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_POST

from courses.models import Membership, Section
from courses.permissions import require_visible_student
from courses.request_data import get_post_data
from courses.rules import parse_integer
from courses.selectors import get_visible_students
from grading.assignments.change_previews import apply_assignment_change, apply_urgent_change
from grading.assignments.extensions.forms import AddTimeForm, ExtensionForm, SectionScheduleForm
from grading.assignments.extensions.services import (
    EXTENSION_FIELDS,
    AddedTimeReport,
    add_time_for_all,
    add_time_for_group,
    add_time_for_student,
    save_extensions,
    update_schedule,
)
from grading.assignments.forms import describe_form_changes
from grading.assignments.selectors import get_students_who_saw_solutions
from grading.models import Assignment, AssignmentType, SectionSchedule
from grading.permissions import get_assignment_for_instructor, get_assignment_for_staff
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import render_page
from grading.rules.dates import calculate_effective_dates
from grading.rules.formatting import format_datetime, join_truncated
from grading.scores.student_dates import get_enrolled_students, get_student_dates


def edit_extension(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Edit the extensions of the `student` ids in the query string, or else the schedule of its `section`."""
    membership, assignment = get_assignment_for_instructor(request, course_id, assignment_id)
    student_ids = [parse_integer(pk) for pk in request.GET.getlist("student")[:500]]
    section = membership.course.sections.filter(pk=parse_integer(request.GET.get("section"))).first()
    if section and not student_ids:
        return _edit_schedule(request, membership, assignment, section)
    students = get_visible_students(membership).filter(pk__in=student_ids)
    if not students:
        messages.error(request, "Select the students first.")
        return redirect(assignment)
    has_several_students = len(students) > 1
    form = ExtensionForm(assignment, get_student_dates(assignment, students), get_post_data(request))
    preview = None
    if form.is_valid():
        note = describe_form_changes(form, membership.course)
        preview = apply_assignment_change(
            assignment,
            lambda: save_extensions(form.extensions, EXTENSION_FIELDS, membership, note),
            students=students,
            token=get_preview_token(request),
            get_warnings=lambda: form.warnings,
            # The form for several does not show the longer extension that one of them may have.
            include_unopened=has_several_students,
        )
        if preview is None:
            messages.success(request, _describe_saved_extensions(assignment, students))
            return redirect(assignment)
    return _render_form(request, membership, assignment, students, form=form, preview=preview)


def _describe_saved_extensions(assignment: Assignment, students: QuerySet[Membership]) -> str:
    rows = get_student_dates(assignment, students)
    if len(rows) > 1:
        return f"Saved for {len(rows)} students."
    [row] = rows
    if row.dates.excused:
        return f"Saved for {row.student}."
    end = row.dates.closes_at if assignment.is_quiz else row.dates.due_at
    return f"Saved for {row.student}, who has until {format_datetime(end, assignment.course)}."


def _edit_schedule(
    request: HttpRequest, membership: Membership, assignment: Assignment, section: Section
) -> HttpResponse:
    students = get_visible_students(membership).filter(section=section)
    schedule = assignment.section_schedules.filter(section=section).first()
    schedule = schedule or SectionSchedule(assignment=assignment, section=section)
    form, preview = SectionScheduleForm(assignment, schedule, get_post_data(request)), None
    postponements: list[str] = []

    def save_changes() -> None:
        notes = update_schedule(
            schedule,
            membership,
            description=describe_form_changes(form, membership.course),
            excused_students=list(students) if form.cleaned_data["excused"] else (),
            excusal_reason=form.cleaned_data["reason"],
        )
        postponements.extend(notes)

    if form.is_valid():
        preview = apply_assignment_change(
            assignment,
            save_changes,
            students=students,
            token=get_preview_token(request),
            include_unopened=True,
        )
        if preview is None:
            end = format_datetime(
                calculate_effective_dates(assignment, schedule=schedule).due_at, membership.course
            )
            text = f"Saved for section {section}, which has until {end}. {join_truncated(postponements, ' ')}"
            messages.success(request, text.strip())
            return redirect(assignment)
    extended_ids = assignment.extensions.exclude(opens_at=None, due_at=None).values("membership_id")
    return _render_form(
        request,
        membership,
        assignment,
        students,
        form=form,
        preview=preview,
        section=section,
        extended_students=students.filter(pk__in=extended_ids),
    )


def _render_form(
    request: HttpRequest,
    membership: Membership,
    assignment: Assignment,
    students: QuerySet[Membership],
    **context: Any,
) -> HttpResponse:
    started = assignment.assignment_instances.filter(membership__in=students, started_at__isnull=False)
    return render_page(
        request,
        membership,
        "grading/assignments/extensions/form.html",
        assignment=assignment,
        dates=calculate_effective_dates(assignment),
        students=students,
        saw_solutions=get_students_who_saw_solutions(assignment, students),
        has_started_quiz=assignment.is_quiz and started.exists(),
        **context,
    )


@require_POST
def add_class_time(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Add minutes to a quiz, for the class or for the posted `section`."""
    membership, quiz = get_assignment_for_instructor(request, course_id, assignment_id)
    form = AddTimeForm(request.POST)
    if not (quiz.is_quiz and quiz.is_visible):
        messages.error(request, "No time was added, because this is not a quiz that students can see.")
    elif form.is_valid():
        minutes = form.cleaned_data["minutes"]
        if (students := _get_selected_students(quiz, request.POST.get("section", "all"))) is None:
            add_time = partial(add_time_for_all, quiz, minutes, membership)
        else:
            add_time = partial(add_time_for_group, quiz, students, minutes, membership)
        duration = f"{minutes} minute{pluralize(minutes)}"
        return apply_added_time(
            request,
            membership,
            quiz,
            add_time,
            students=students,
            title=f"Add {duration} to “{quiz}”?",
            action=f"Added {duration} for",
        )
    else:
        messages.error(request, "No time was added. Give a whole number of minutes from 1 to 600.")
    return redirect(quiz)


def apply_added_time(
    request: HttpRequest,
    membership: Membership,
    assignment: Assignment,
    add_time: Callable[[], AddedTimeReport],
    *,
    students: QuerySet[Membership] | None = None,
    title: str,
    action: str,
) -> HttpResponse:
    """Return the preview, headed `title`, or commit `add_time` and report it in a message led by `action`."""
    reports: list[AddedTimeReport] = []
    preview = apply_urgent_change(
        assignment,
        lambda: reports.append(add_time()),
        students=students,
        token=get_preview_token(request),
        only_adds_time=True,
    )
    if preview:
        return render_grade_preview(
            request, membership, preview, title=title, cancel_url=assignment.get_absolute_url()
        )
    _report_added_time(request, reports[0], action)
    return redirect(assignment)


def _format_student_count(students: Sequence[Membership]) -> str:
    return f"{len(students)} student{pluralize(len(students))}"


def _report_added_time(request: HttpRequest, report: AddedTimeReport, action: str) -> None:
    """`action` begins the success message, as in "Added 5 minutes for"."""
    if report.extended:
        text = f"{action} {_format_student_count(report.extended)}."
        if report.reopened:
            text += (
                f" The quiz has reopened for {_format_student_count(report.reopened)} whose time had run out."
                " Their minutes count from now, so tell them to open it again."
            )
        messages.success(request, text)
    else:
        messages.error(request, "No time was added, because no student could use it.")
    if report.saw_solutions:
        names = join_truncated(report.saw_solutions)
        messages.warning(request, f"It stays closed for those who have already seen the solutions: {names}.")
    if report.submitted:
        messages.warning(
            request,
            f"It stays closed for those who have already submitted: {join_truncated(report.submitted)}. "
            "To let one of them continue, choose Reopen beside their name.",
        )


def _get_selected_students(quiz: Assignment, choice: str) -> QuerySet[Membership] | None:
    """Return the students of a section ID, or those with no section schedule, or None for the whole class."""
    if choice == "all":
        return None
    if choice == "unscheduled":
        return get_enrolled_students(quiz).exclude(section__schedules__assignment=quiz)
    return get_enrolled_students(quiz).filter(section_id=parse_integer(choice))


def add_student_time(
    request: HttpRequest, course_id: int, assignment_id: int, student_id: int
) -> HttpResponse:
    """Add minutes to one student's quiz. Assistants may do this too, because they supervise quizzes."""
    membership, quiz = get_assignment_for_staff(request, course_id, assignment_id)
    student = require_visible_student(membership, student_id)
    assignment_instance = get_object_or_404(
        quiz.assignment_instances,
        membership=student,
        started_at__isnull=False,
        assignment__kind=AssignmentType.QUIZ,
    )
    form = AddTimeForm(get_post_data(request))
    if form.is_valid() and not assignment_instance.solutions_seen:
        minutes = form.cleaned_data["minutes"]
        if preview := apply_assignment_change(
            quiz,
            lambda: add_time_for_student(quiz, student, minutes, membership, timezone.now()),
            students=Membership.objects.filter(pk=student.pk),
            token=get_preview_token(request),
        ):
            title = f"Reopen “{quiz}” for {student}?"
            return render_grade_preview(
                request, membership, preview, title=title, cancel_url=quiz.get_absolute_url()
            )
        messages.success(request, f"Added {minutes} minute{pluralize(minutes)} for {student}.")
        return redirect(quiz)
    return render_page(
        request,
        membership,
        "grading/assignments/extensions/student_time.html",
        assignment=quiz,
        student=student,
        assignment_instance=assignment_instance,
        form=form,
    )
