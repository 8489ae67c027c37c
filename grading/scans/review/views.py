"""The review queue, the contact sheet of accepted answers, and the page that corrects one answer."""

from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from courses.permissions import store_post_if_signed_out
from courses.request_data import get_next_path, is_script_request
from courses.rules import parse_integer
from grading.models import PaperAnswer, ProblemInstance
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import render_marks_page
from grading.scanned_work.selectors import get_student_answers
from grading.scanned_work.services import StaleAnswerError
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.pending_entries import PENDING_ENTRIES, pop_pending_entries
from grading.scans.review.permissions import get_answer_row, get_staff_queue
from grading.scans.review.presenters import (
    AnswerCard,
    describe_confirmation,
    describe_verdict,
    list_mark_notices,
)
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.rendering import render_card, render_queue_state, render_review_page
from grading.scans.review.selectors import find_answer, list_problem_options
from grading.scans.review.services import apply_reading_change, claim_answers, confirm_entry, release_claims

CLAIM_BATCH_SIZE = 6
MAX_POSTED_IDS = 100
CONTACT_SHEET_SIZE = 48


@require_safe
def review_next_answer(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show the first answer to review, the one `after` a problem instance, or the one `before` it."""
    queue = get_staff_queue(request, course_id, assignment_id)
    if "before" in request.GET:
        if row := queue.find_previous_row(parse_integer(request.GET["before"])):
            return redirect(queue.build_url("review-answer", row.pk))
        messages.info(request, "You have confirmed no earlier answer.")
    if cursor_id := parse_integer(request.GET.get("after")):
        release_claims([cursor_id], queue.grader)
    rows = claim_answers(queue, cursor_id, 1).new_rows
    return render_review_page(request, queue, AnswerEntry.from_scan(rows[0]) if rows else None)


@require_POST
def update_claims(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Release the claims on the ids in `released`, renew those in `held`, and claim more `after` an id."""
    queue = get_staff_queue(request, course_id, assignment_id)
    released_ids, held_ids = (
        [parse_integer(text) for text in request.POST.getlist(name)[:MAX_POSTED_IDS]]
        for name in ("released", "held")
    )
    release_claims(released_ids, queue.grader)
    if "after" not in request.POST:
        return HttpResponse(status=204)
    result = claim_answers(queue, parse_integer(request.POST["after"]), CLAIM_BATCH_SIZE, held_ids)
    cards = [render_card(request, queue, AnswerEntry.from_scan(row)) for row in result.new_rows]
    return render_queue_state(queue, cards=cards, renewedIds=result.renewed_ids)


def _load_entry(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> tuple[ReviewQueue, AnswerEntry]:
    """Return the queue, and the entry as it is posted, restored after a sign-in, or stored."""
    with store_post_if_signed_out(request, PENDING_ENTRIES):
        queue = get_staff_queue(request, course_id, assignment_id)
    entry = AnswerEntry.from_scan(get_answer_row(queue, problem_instance_id))
    data = request.POST if request.method == "POST" else pop_pending_entries(request)
    return queue, entry if data is None else entry.bind_data(data)


def _reload_entry(queue: ReviewQueue, row: ProblemInstance) -> AnswerEntry:
    return AnswerEntry.from_scan(get_answer_row(queue, row.pk))


def review_answer(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> HttpResponse:
    """Show and confirm one answer of the queue."""
    queue, entry = _load_entry(request, course_id, assignment_id, problem_instance_id)
    row = entry.row
    if not row.assignment_instance.paper_id:
        return redirect(queue.build_url("type-answers", row.assignment_instance.membership_id))
    if request.method != "POST" or not entry.is_valid:
        return render_review_page(request, queue, entry, is_refused=request.method == "POST")
    try:
        confirm_entry(entry, queue.grader)
    except StaleAnswerError:
        conflict = entry.report_conflict(_reload_entry(queue, row))
        return render_review_page(request, queue, conflict, is_refused=True)
    confirmation = describe_confirmation(row, entry.reading)
    if is_script_request(request):
        return render_queue_state(queue, confirmation=confirmation)
    messages.info(request, confirmation)
    return redirect(queue.build_url("review-answers", after=row.pk))


def correct_answer(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> HttpResponse:
    """Show and correct the reading of any one answer, then return to the path in `next`."""
    queue, entry = _load_entry(request, course_id, assignment_id, problem_instance_id)
    row, instance = entry.row, entry.row.assignment_instance
    if not instance.paper_id:
        return redirect(queue.build_url("type-answers", instance.membership_id))
    return_url, is_post = get_next_path(request), request.method == "POST"
    if is_post and entry.is_valid:
        try:
            return _save_correction(request, queue, entry, return_url)
        except StaleAnswerError:
            entry = entry.report_conflict(_reload_entry(queue, row))
    answer = find_answer(entry.row)
    return render_marks_page(
        request,
        queue.grader,
        "grading/scans/review/answer.html",
        tab="assignments",
        assignment=queue.assignment,
        student=instance.membership,
        card=AnswerCard(entry),
        is_refused=is_post,
        verdict=describe_verdict(row, answer.text) if answer and not answer.needs_review else None,
        notices=list_mark_notices(instance, [row]),
        return_url=return_url,
    )


def _save_correction(
    request: HttpRequest, queue: ReviewQueue, entry: AnswerEntry, return_url: str
) -> HttpResponse:
    row, url = entry.row, return_url or request.get_full_path()
    change = partial(confirm_entry, entry, queue.grader)
    if preview := apply_reading_change(row.assignment_instance, change, get_preview_token(request)):
        return render_grade_preview(
            request,
            queue.grader,
            preview,
            title=f"Read problem {row.label} as “{entry.reading or 'blank'}”?",
            cancel_url=url,
            is_anonymous=queue.assignment.is_graded_anonymously,
        )
    messages.success(request, describe_confirmation(row, entry.reading))
    return redirect(url)


@require_safe
def list_accepted_answers(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show the crops and readings that software accepted, the least certain first."""
    queue = get_staff_queue(request, course_id, assignment_id)
    rows, answers = queue.get_accepted_rows(), get_student_answers(queue.assignment, queue.students)
    page = Paginator(rows.values_list("pk", flat=True), CONTACT_SHEET_SIZE).get_page(request.GET.get("page"))
    rows_by_id = rows.in_bulk(list(page))
    return render_marks_page(
        request,
        queue.grader,
        "grading/scans/review/accepted.html",
        tab="assignments",
        assignment=queue.assignment,
        queue=queue,
        page=page,
        cards=[AnswerCard(AnswerEntry.from_scan(rows_by_id[pk])) for pk in page if pk in rows_by_id],
        problem_options=list_problem_options(
            queue.assignment, answers.filter(state=PaperAnswer.State.ACCEPTED)
        ),
    )
