"""The files of one written answer: an endpoint for written-work.js, and a page for use without JavaScript."""

from collections.abc import Callable
from functools import partial

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.permissions import SignInRequiredError
from courses.request_data import is_xhr_request
from courses.rules import parse_integer
from grading.delivery.permissions import find_access_error, get_student_problem, is_bound_to_other_instance
from grading.delivery.quiz.forms import get_consent_numbers, save_posted_texts, store_pending_entries
from grading.delivery.quiz.selectors import get_quiz_entries
from grading.delivery.quiz.services import SaveOutcome, sync_quiz_state
from grading.delivery.quiz.views import reject_draft_request, render_outcome
from grading.delivery.rules import StudentAssignmentContext
from grading.delivery.selectors import get_problem_parts
from grading.delivery.written.services import (
    ChangeRefusedError,
    add_file,
    adopt_late_entry,
    remove_file,
    restore_on_time_version,
)
from grading.models import ProblemInstance
from grading.rendering import render_page, render_unsaved_answers
from jobs.exceptions import StorageError
from practice.views.problems import save_pending_answer

# The seconds after which the script repeats an upload that the storage could not take.
STORAGE_RETRY_SECONDS = 10

type _Change = Callable[[], SaveOutcome | None]


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def manage_answer_files(
    request: HttpRequest, course_id: int, assignment_id: int, number: int
) -> HttpResponse:
    """List the files of row `number`, and apply a posted `file`, `remove`, `restore` or `adopt`."""
    is_script = is_xhr_request(request)
    try:
        student_context, problem_instance = get_student_problem(request, course_id, assignment_id, number)
    except SignInRequiredError:
        store_pending_entries(request, course_id, assignment_id)
        raise
    except Http404:
        if not is_script:
            raise
        return reject_draft_request(request, course_id)
    if is_bound_to_other_instance(request, student_context):
        if is_script:
            return reject_draft_request(request, course_id, student_context)
        return render_unsaved_answers(request, find_access_error(request, course_id))
    if not (student_context.accepts_drafts and problem_instance.assignment_problem.is_manually_graded):
        raise Http404
    sync_quiz_state(student_context)
    if request.method == "POST":
        handle_post = _handle_script_post if is_script else _handle_form_post
        return handle_post(request, student_context, problem_instance)
    if not (is_script or student_context.can_answer):
        return redirect(student_context.get_problem_url(problem_instance))
    return render_page(
        request,
        student_context.membership,
        f"grading/delivery/written/{'received' if is_script else 'files'}.html",
        student_context=student_context,
        entry=get_quiz_entries(student_context, [problem_instance])[0],
        problem_url=_get_editor_url(student_context, problem_instance),
        is_editable=True,
    )


def _list_changes(
    request: HttpRequest, student_context: StudentAssignmentContext, problem_instance: ProblemInstance
) -> list[_Change]:
    has_consent = str(problem_instance.number) in get_consent_numbers(request)
    if "restore" in request.POST:
        return [partial(restore_on_time_version, student_context, problem_instance)]
    if file_id := request.POST.get("remove"):
        return [partial(remove_file, student_context, problem_instance, file_id, has_consent=has_consent)]
    if entry_id := parse_integer(request.POST.get("adopt")):
        return [
            partial(adopt_late_entry, student_context, problem_instance, entry_id, has_consent=has_consent)
        ]
    add = partial(add_file, student_context, problem_instance, has_consent=has_consent)
    return [
        partial(add, upload.name or "", upload.read(), index=index)
        for index, upload in enumerate(request.FILES.getlist("file"))
    ]


def _handle_script_post(
    request: HttpRequest, student_context: StudentAssignmentContext, problem_instance: ProblemInstance
) -> HttpResponse:
    outcome, reason = "refused", "The request has no file."
    try:
        for apply_change in _list_changes(request, student_context, problem_instance):
            outcome, reason = apply_change() or "saved", ""
    except ChangeRefusedError as error:
        outcome, reason = error.outcome, str(error)
    except StorageError as error:
        return HttpResponse(str(error), "text/plain", 503, headers={"Retry-After": STORAGE_RETRY_SECONDS})
    return render_outcome(student_context, problem_instance, outcome, reason)


def _handle_form_post(
    request: HttpRequest, student_context: StudentAssignmentContext, problem_instance: ProblemInstance
) -> HttpResponse:
    """A button in the form of a quiz or a problem posts here too, so save what is typed in that form."""
    is_saved = save_posted_texts(request, student_context)
    if student_context.assignment.is_homework:
        first = get_problem_parts(student_context, problem_instance)[0]
        save_pending_answer(request, student_context.get_problem_url(first), str(first.variant_id))
    changes = _list_changes(request, student_context, problem_instance)
    for apply_change in changes:
        try:
            apply_change()
        except (ChangeRefusedError, StorageError) as error:
            messages.error(request, str(error))
    if "upload" in request.POST and not changes:
        messages.error(request, "Choose a file first.")
    if is_saved and request.POST.get("next") == "files":
        return redirect(request.path)
    return redirect(_get_editor_url(student_context, problem_instance))


def _get_editor_url(student_context: StudentAssignmentContext, problem_instance: ProblemInstance) -> str:
    return f"{student_context.get_problem_url(problem_instance)}#written-{problem_instance.number}"
