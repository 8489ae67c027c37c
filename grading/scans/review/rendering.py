"""Renders an answer of the queue as the whole review page, or as the fragments that its script swaps in."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from courses.request_data import is_script_request
from grading.rendering import render_json, render_marks_page
from grading.scanned_work.selectors import get_review_queue
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.presenters import AnswerCard
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.selectors import list_problem_options

_PAGE_TEMPLATE = "grading/scans/review/queue.html"


def render_card(request: HttpRequest, queue: ReviewQueue, entry: AnswerEntry, **context: object) -> str:
    return render_to_string(
        "grading/scans/review/card.html", {"card": AnswerCard(entry, queue), **context}, request
    )


def render_queue_state(queue: ReviewQueue, **values: object) -> JsonResponse:
    """Return JSON with `values` and the HTML of the `progress` and of the queue's `end`."""
    context = {"queue": queue, "progress": queue.count_progress()}
    parts = {name: render_to_string(f"{_PAGE_TEMPLATE}#{name}", context) for name in ("progress", "end")}
    return render_json(**parts, **values)


def render_review_page(
    request: HttpRequest, queue: ReviewQueue, entry: AnswerEntry | None, *, is_refused: bool = False
) -> HttpResponse:
    """Render the page, with the queue's end if `entry` is None. For its script, return the `card` as JSON."""
    if entry and is_script_request(request):
        return render_json(card=render_card(request, queue, entry, is_refused=is_refused))
    return render_marks_page(
        request,
        queue.grader,
        _PAGE_TEMPLATE,
        tab="assignments",
        assignment=queue.assignment,
        queue=queue,
        card=entry and AnswerCard(entry, queue),
        is_refused=is_refused,
        progress=queue.count_progress(),
        problem_options=list_problem_options(
            queue.assignment, get_review_queue(queue.assignment, queue.students)
        ),
    )
