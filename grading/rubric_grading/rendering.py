"""Render one submission as the whole grading page, or as the fragment that its script swaps in."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.template.loader import render_to_string

from courses.request_data import get_next_path, is_script_request
from courses.rules import parse_integer
from courses.selectors import get_visible_sections
from grading.rendering import render_json, render_marks_page
from grading.rubric_grading.forms import (
    EMPTY_GRADE_MESSAGE,
    SHOWN_FIELDS,
    GradeForm,
    GradeInputs,
    get_shown_values,
)
from grading.rubric_grading.presenters import SubmissionPresenter, get_rubric_version, get_work_version
from grading.rubric_grading.queries import GradingRows, fetch_files, fetch_grading_rows
from grading.rubric_grading.queue import GradingQueue
from grading.rubrics.actions import RubricAction
from grading.rubrics.queries import fetch_saved_comments
from grading.rubrics.services import get_or_create_rubric_with_items
from grading.rules.rubrics import is_part_credit
from grading.scores.services import finalize_and_get_score


@dataclass(frozen=True)
class UnsavedGrade:
    """Posted data that is shown again instead of the stored grade."""

    data: QueryDict
    # A form that has errors.
    form: GradeForm | None = None
    message: str = ""
    # Whether `message` reports a conflict, so that the next save can replace what the page now shows.
    is_conflict: bool = False
    # Whether `message` warns that leaving discards the data, so that the next attempt can leave.
    is_discard_warning: bool = False
    rubric_action: RubricAction | None = None


def build_submission_presenter(
    queue: GradingQueue, rows: GradingRows, attempt: str = ""
) -> SubmissionPresenter:
    """Return the presenter of `rows`. `attempt` is the id of the selected attempt at an auto-graded part."""
    problem, instance = rows.problem_instance.assignment_problem, rows.problem_instance.assignment_instance
    has_attempts = is_part_credit(problem) or rows.paper_answer is not None
    score = finalize_and_get_score(instance.assignment, instance.membership) if has_attempts else None
    if rows.written_submission:
        rows.written_submission.file_list = fetch_files(rows.written_submission)
    return SubmissionPresenter(
        queue, rows, *get_or_create_rubric_with_items(problem), score, parse_integer(attempt)
    )


def _build_context(
    submission: SubmissionPresenter, unsaved: UnsavedGrade | None, return_url: str
) -> dict[str, Any]:
    stored_inputs, shown_values = GradeInputs.from_grade(submission), get_shown_values(submission)
    inputs = GradeInputs.from_data(unsaved.data) if unsaved else stored_inputs
    if unsaved and not unsaved.is_conflict:
        # A change since the grader first saw the work must still be reported when they save.
        names = set(SHOWN_FIELDS) - {"rubric_revision"}
        shown_values |= {name: parse_integer(unsaved.data.get(name)) for name in names}
    return {
        "submission": submission,
        "assignment": submission.assignment,
        "rubric": submission.rubric,
        "rubric_action": unsaved and unsaved.rubric_action,
        "unsaved": unsaved,
        "inputs": inputs,
        "has_changes": inputs != stored_inputs,
        "total": inputs.calculate_total(submission),
        "shown_values": shown_values,
        "return_url": return_url,
        "form_url": submission.build_form_url(return_url),
        "saved_comments": fetch_saved_comments(submission.rubric.pk),
        "empty_message": EMPTY_GRADE_MESSAGE,
    }


def _render_fragment(request: HttpRequest, queue: GradingQueue, context: dict[str, Any]) -> str:
    return render_to_string(
        "grading/rubric_grading/submission.html", context | {"membership": queue.grader}, request
    )


def render_submission(
    request: HttpRequest, queue: GradingQueue, rows: GradingRows, unsaved: UnsavedGrade | None = None
) -> HttpResponse:
    """Render the page. For its script, return JSON with the fragment `html` and any `error`."""
    attempt = unsaved.data.get("attempt_id", "") if unsaved else request.GET.get("attempt", "")
    context = _build_context(
        build_submission_presenter(queue, rows, attempt), unsaved, get_next_path(request)
    )
    if not is_script_request(request):
        context["sections"] = get_visible_sections(queue.grader)
        return render_marks_page(request, queue.grader, "grading/rubric_grading/page.html", **context)
    return render_json(html=_render_fragment(request, queue, context), error=unsaved and unsaved.message)


def render_queue_state(
    request: HttpRequest,
    queue: GradingQueue,
    shown: GradingRows | None,
    next_id: int | None,
    **values: object,
) -> JsonResponse:
    """Return JSON with the fragment `html` of `next_id`, and the versions that `shown` has now."""
    if next_id and (rows := fetch_grading_rows(next_id)):
        submission = build_submission_presenter(queue, rows)
        values["html"] = _render_fragment(request, queue, _build_context(submission, None, ""))
        values["rubricVersion"] = submission.rubric_version
    elif shown and shown.rubric:
        values["rubricVersion"] = get_rubric_version(shown.rubric, shown.rubric.items.all())
    return render_json(workVersion=shown and get_work_version(shown, queue.grader), **values)
