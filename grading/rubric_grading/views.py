"""The grading page, the entry to a problem's queue, and the requests that keep a page's claims."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from courses.pending_forms import PendingFormData
from courses.permissions import store_post_if_signed_out
from courses.request_data import get_next_path, is_script_request
from courses.rules import parse_integer
from grading.rendering import render_marks_page
from grading.rubric_grading.claims import claim_instance, claim_next_submission, release_claims, renew_claim
from grading.rubric_grading.forms import GradeForm, GradeInputs
from grading.rubric_grading.permissions import find_cursor, get_problem_queue, get_submission_for_grader
from grading.rubric_grading.queries import GradingRows, fetch_grading_rows
from grading.rubric_grading.queue import GradingQueue
from grading.rubric_grading.rendering import (
    UnsavedGrade,
    build_submission_presenter,
    render_queue_state,
    render_submission,
)
from grading.rubric_grading.selectors import find_previous_graded_id
from grading.rubric_grading.services import enter_queue, save_and_claim_next, save_entry
from grading.rubrics.actions import handle_rubric_action
from grading.rubrics.services import GradeConflictError, get_or_create_rubric

_PENDING_GRADE = PendingFormData("rubric grade")


def _redirect_in_queue(queue: GradingQueue, name: str, pk: int, **query: int) -> HttpResponse:
    return redirect(queue.assignment_problem.assignment.build_url(name, pk, **queue.query_parameters | query))


@require_GET
def grade_problem(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> HttpResponse:
    """Go to the next ungraded submission, after the one in the query parameter `after`."""
    queue = get_problem_queue(request, course_id, assignment_id, assignment_problem_id)
    cursor = find_cursor(queue, request.GET.get("after", ""))
    if instance_id := enter_queue(queue, cursor):
        return _redirect_in_queue(queue, "grade-submission", instance_id)
    remainder = queue.count_remainder(cursor, timezone.now())
    if remainder.not_ready_count:
        context = {"assignment": queue.assignment_problem.assignment, "queue": queue, "remainder": remainder}
        return render_marks_page(request, queue.grader, "grading/rubric_grading/not_ready.html", **context)
    sentences = [f"Nothing more for you to grade in “{queue.assignment_problem}”."]
    if count := remainder.claimed_count:
        sentences.append(f"Other graders have {count} submission{pluralize(count)} open.")
    if remainder.is_cursor_skipped:
        sentences.append("The submission that you skipped is still ungraded.")
    messages.add_message(request, messages.INFO if sentences[1:] else messages.SUCCESS, " ".join(sentences))
    return redirect("grading:grading-progress", course_id, assignment_id)


def grade_submission(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> HttpResponse:
    """Show and save one submission's grade. A grade that is posted while signed out is restored later."""
    with store_post_if_signed_out(request, _PENDING_GRADE):
        queue, rows = get_submission_for_grader(request, course_id, assignment_id, problem_instance_id)
    if request.method != "POST":
        claim_instance(rows.problem_instance, queue.grader)
        unsaved = None
        if data := _PENDING_GRADE.pop_data(request, request.path):
            message = "You were signed out. Your grade is restored, but is not saved yet."
            unsaved = UnsavedGrade(QueryDict(data), message=message)
        return render_submission(request, queue, rows, unsaved)

    match request.POST.get("action"):
        case "refresh":
            return render_submission(request, queue, rows, UnsavedGrade(request.POST))
        case "skip" | "previous":
            return _leave_submission(request, queue, rows)
    rubric = rows.rubric or get_or_create_rubric(queue.assignment_problem)
    if rubric_action := handle_rubric_action(request.POST, rubric):
        unsaved = UnsavedGrade(rubric_action.data, rubric_action=rubric_action)
        return render_submission(request, queue, rows, unsaved)
    return _save_grade(request, queue, rows)


def _save_grade(request: HttpRequest, queue: GradingQueue, rows: GradingRows) -> HttpResponse:
    form = GradeForm(request.POST)
    if not form.is_valid():
        message = " ".join(
            ["Not saved.", *(str(error) for errors in form.errors.values() for error in errors)]
        )
        return render_submission(request, queue, rows, UnsavedGrade(request.POST, form, message))
    try:
        if is_script_request(request):
            # The script has already moved on to the submission `shown`, and preloads the one after it.
            shown = find_cursor(queue, request.POST.get("shown", ""))
            next_id = save_and_claim_next(rows, form.build_entry(), queue, shown or rows)
            return render_queue_state(request, queue, shown, next_id)
        save_entry(rows, form.build_entry(), queue.grader)
    except GradeConflictError as error:
        unsaved = UnsavedGrade(request.POST, message=f"Not saved. {error}", is_conflict=True)
        return render_submission(
            request, queue, fetch_grading_rows(rows.problem_instance.pk) or rows, unsaved
        )
    return_url = get_next_path(request)
    if not return_url and request.POST.get("action") != "stay":
        after = rows.problem_instance.pk
        return _redirect_in_queue(queue, "grade-problem", queue.assignment_problem.pk, after=after)
    messages.success(request, "The grade is saved.")
    return redirect(return_url or request.get_full_path())


def _leave_submission(request: HttpRequest, queue: GradingQueue, rows: GradingRows) -> HttpResponse:
    """Skip the submission or go to the previous one, after one warning if that discards changes."""
    submission = build_submission_presenter(queue, rows, request.POST.get("attempt_id", ""))
    has_changes = GradeInputs.from_data(request.POST) != GradeInputs.from_grade(submission)
    if has_changes and "discards_changes" not in request.POST:
        message = "This grade is not saved. Save it, or press the same button again to discard your changes."
        unsaved = UnsavedGrade(request.POST, message=message, is_discard_warning=True)
        return render_submission(request, queue, rows, unsaved)
    instance = rows.problem_instance
    release_claims([instance.pk], queue.grader)
    if request.POST["action"] == "skip":
        return _redirect_in_queue(queue, "grade-problem", queue.assignment_problem.pk, after=instance.pk)
    previous_id = find_previous_graded_id(instance, queue.grader, queue.students)
    if previous_id is None:
        messages.info(request, "You have graded no earlier submission of this problem.")
    return _redirect_in_queue(queue, "grade-submission", previous_id or instance.pk)


@require_POST
def update_claims(
    request: HttpRequest, course_id: int, assignment_id: int, problem_instance_id: int
) -> HttpResponse:
    """Keep the claims of a page that shows the submission. `other` is a second one that the page holds.

    The `action` "release" gives up both. "preload" gives up `other`, and returns the next submission.
    Any other action renews both, and returns the number of submissions in the queue.
    """
    queue, rows = get_submission_for_grader(request, course_id, assignment_id, problem_instance_id)
    action, other_id = request.POST.get("action"), parse_integer(request.POST.get("other"))
    if action == "release":
        release_claims([problem_instance_id, other_id], queue.grader)
        return HttpResponse(status=204)
    claim_instance(rows.problem_instance, queue.grader)
    if action == "preload":
        release_claims([other_id], queue.grader)
        return render_queue_state(request, queue, rows, claim_next_submission(queue, rows))
    renew_claim(other_id, queue.grader)
    remaining_count = queue.get_instances(timezone.now()).count()
    return render_queue_state(request, queue, rows, None, remainingCount=remaining_count)
