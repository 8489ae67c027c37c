"""The list of students, and the page on which staff type one student's answers."""

from collections.abc import Sequence
from functools import partial

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_safe

from courses.models import Membership
from courses.permissions import require_visible_student, store_post_if_signed_out
from courses.selectors import get_visible_students
from grading.issuing.services import get_or_issue_instance
from grading.models import AssignmentInstance, PaperAnswer
from grading.previews.rules import GradePreview
from grading.previews.views import get_preview_token, render_grade_preview
from grading.printing.adoption.forms import VersionTable
from grading.printing.adoption.services import AdoptionError, apply_paper_change, record_student_papers
from grading.rendering import paginate_students, render_marks_page
from grading.rules.formatting import join_truncated
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.pending_entries import PENDING_ENTRIES, pop_pending_entries
from grading.scans.review.permissions import get_staff_queue
from grading.scans.review.presenters import AnswerCard, list_mark_notices
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.selectors import find_answer
from grading.scans.review.services import apply_reading_change
from grading.scans.review.typed.forms import bind_entries, find_entry_error, load_entries
from grading.scans.review.typed.selectors import find_next_student, list_answer_counts
from grading.scans.review.typed.services import StaleEntriesError, remove_answers_with_preview, store_entries


@require_safe
def list_students(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """List the students with their numbers of answers. A search that matches one student opens their page."""
    queue = get_staff_queue(request, course_id, assignment_id)
    students = get_visible_students(queue.grader, include_dropped=True)
    student_page = paginate_students(request, queue.grader, students)
    if request.GET.get("q") and student_page.page.paginator.count == 1:
        return redirect(queue.build_url("type-answers", student_page.page[0]))
    return render_marks_page(
        request,
        queue.grader,
        "grading/scans/review/students.html",
        tab="assignments",
        assignment=queue.assignment,
        student_page=student_page,
        rows=list_answer_counts(queue.assignment, student_page.students),
    )


def type_answers(
    request: HttpRequest, course_id: int, assignment_id: int, membership_id: int
) -> HttpResponse:
    """Show and save one student's version code and answers. Either all of the answers are saved, or none."""
    with store_post_if_signed_out(request, PENDING_ENTRIES):
        queue = get_staff_queue(request, course_id, assignment_id)
    student = require_visible_student(queue.grader, membership_id)
    instance = get_or_issue_instance(queue.assignment, student)
    instance.assignment, instance.membership = queue.assignment, student
    is_post, action = request.method == "POST", request.POST.get("action")
    if action == "remove":
        return _remove_answers(request, queue, instance)
    versions = VersionTable(queue.assignment, [student], request.POST if action == "version" else None)
    data = request.POST if is_post else pop_pending_entries(request)
    entries = bind_entries(load_entries(instance), data or QueryDict())
    error = ""
    try:
        if action == "version":
            if not versions.has_errors:
                return _save_version(request, queue, versions)
        elif is_post and not (error := find_entry_error(request.POST, instance, entries)):
            return _save_answers(request, queue, instance, entries)
    except AdoptionError as exception:
        error = str(exception)
    except StaleEntriesError as exception:
        current = {entry.row.pk: entry for entry in load_entries(instance)}
        entries = [
            entry.report_conflict(current[pk]) if (pk := entry.row.pk) in exception.row_ids else entry
            for entry in entries
            if entry.row.pk in current
        ]
        error = "Nothing is saved, because an answer below has just changed."
    return render_marks_page(
        request,
        queue.grader,
        "grading/scans/review/type.html",
        tab="assignments",
        assignment=queue.assignment,
        student=student,
        instance=instance,
        version=versions.rows[0],
        has_runs=queue.assignment.print_runs.exists(),
        cards=[AnswerCard(entry) for entry in entries],
        has_typed_answers=instance.problem_instances.filter(
            paper_answer__state=PaperAnswer.State.TYPED
        ).exists(),
        notices=list_mark_notices(instance, [entry.row for entry in entries]),
        next_student=find_next_student(student, queue.students),
        error=error,
    )


def _save_version(request: HttpRequest, queue: ReviewQueue, versions: VersionTable) -> HttpResponse:
    papers, (row,) = versions.changed_papers, versions.rows
    change = partial(
        record_student_papers, queue.assignment, papers, {row.student.pk: row.stored_code}, queue.grader.user
    )
    students = Membership.objects.filter(pk=row.student.pk)
    if preview := apply_paper_change(queue.assignment, change, get_preview_token(request), students):
        return _render_preview(request, queue, preview, "Change the version?")
    return redirect(request.path)


def _save_answers(
    request: HttpRequest, queue: ReviewQueue, instance: AssignmentInstance, entries: Sequence[AnswerEntry]
) -> HttpResponse:
    student, changed = instance.membership, [entry for entry in entries if entry.is_changed]
    change = partial(store_entries, changed, queue.grader)
    if preview := apply_reading_change(instance, change, get_preview_token(request)):
        return _render_preview(request, queue, preview, f"Save the answers of {student}?")
    if changed:
        _report_saved_answers(request, instance, len(changed))
    if request.POST.get("action") != "next":
        return redirect(request.path)
    if next_student := find_next_student(student, queue.students):
        return redirect(queue.build_url("type-answers", next_student.pk))
    return redirect(queue.build_url("type-answers-list"))


def _remove_answers(request: HttpRequest, queue: ReviewQueue, instance: AssignmentInstance) -> HttpResponse:
    student = instance.membership
    if preview := remove_answers_with_preview(instance, queue.grader, get_preview_token(request)):
        return _render_preview(request, queue, preview, f"Remove the typed answers of {student}?")
    messages.success(request, f"Removed the typed answers of {student}.")
    return redirect(request.path)


def _render_preview(
    request: HttpRequest, queue: ReviewQueue, preview: GradePreview, title: str
) -> HttpResponse:
    return render_grade_preview(request, queue.grader, preview, title=title, cancel_url=request.path)


def _report_saved_answers(request: HttpRequest, instance: AssignmentInstance, count: int) -> None:
    summary = f"Saved {count} answer{pluralize(count)} of {instance.membership}."
    rows = (entry.row for entry in load_entries(instance))
    if labels := [row.label for row in rows if not (row.is_void or find_answer(row))]:
        messages.warning(
            request,
            f"{summary} Still without an answer: problem{pluralize(labels)} {join_truncated(labels)}.",
        )
    else:
        messages.success(request, summary)
