"""The page on which a student requests a regrade, the staff's queue, and the page of a reply."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from courses.models import Membership
from courses.pending_forms import PendingFormData
from courses.permissions import SignInRequiredError, require_staff
from courses.request_data import get_post_data
from courses.rules import ActionRejectedError, parse_integer
from grading.delivery.permissions import (
    get_bound_instance_id,
    get_student_context,
    get_student_problem,
    is_bound_to_other_instance,
)
from grading.feedback.release import TOTAL_NUMBER
from grading.manual_grading.presenters import load_part_details
from grading.manual_grading.selectors import get_applied_changes
from grading.models import RegradeRequest
from grading.models.rubrics import MAX_COMMENT_LENGTH
from grading.regrade_requests import services
from grading.regrade_requests.forms import RegradeRequestForm, ReplyForm
from grading.regrade_requests.selectors import get_visible_requests
from grading.rendering import PAGE_SIZE, render_marks_page, render_page
from grading.scanned_work.presenters import PaperPart, ScannedPaper
from grading.scores.services import finalize_and_get_score

_PENDING_REQUEST = PendingFormData("typed regrade request")
_PENDING_REPLY = PendingFormData("typed regrade reply")
# The pages that change the mark and then return to the unsent reply, by the action that opens each.
_RETURNING_URL_NAMES = {"grade": "grading:grade-submission", "read": "grading:paper-answer"}
_OTHER_ACCOUNT_MESSAGE = (
    "Not sent: the page was opened for a different account from the one that is signed in now."
)


def _store_typed_fields(request: HttpRequest, pending: PendingFormData, *names: str) -> None:
    """Store the posted fields `names`, which the next GET of this page restores."""
    data = {name: request.POST[name][: 2 * MAX_COMMENT_LENGTH] for name in names if request.POST.get(name)}
    if data:
        pending.store_data(request, request.path, data, get_bound_instance_id(request))


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def request_regrade(request: HttpRequest, course_id: int, assignment_id: int, number: int) -> HttpResponse:
    """Show and store a request about row `number`, or about the total if it is `TOTAL_NUMBER`."""
    try:
        student_context, problem_instance = (
            (get_student_context(request, course_id, assignment_id), None)
            if number == TOTAL_NUMBER
            else get_student_problem(request, course_id, assignment_id, number)
        )
    except SignInRequiredError:
        _store_typed_fields(request, _PENDING_REQUEST, "text")
        raise
    instance = student_context.assignment_instance
    pending = _PENDING_REQUEST.pop_data(request, request.path, str(instance.pk))
    form = RegradeRequestForm(get_post_data(request), initial=pending)
    if form.is_valid():
        try:
            if is_bound_to_other_instance(request, student_context):
                raise ActionRejectedError(_OTHER_ACCOUNT_MESSAGE)
            services.create_request(student_context, problem_instance, form.cleaned_data["text"])
        except ActionRejectedError as error:
            form.add_error(None, str(error))
        else:
            messages.success(
                request, "Your request is sent. The course page will tell you when there is a reply."
            )
            return redirect(student_context.url)
    feedback = services.open_request_page(student_context, problem_instance)
    paper = ScannedPaper(student_context.assignment, instance)
    return render_page(
        request,
        student_context.membership,
        "grading/regrade_requests/request.html",
        student_context=student_context,
        problem_instance=problem_instance,
        feedback=feedback,
        paper_part=PaperPart(paper, problem_instance) if feedback and problem_instance else None,
        rejection_reason=services.find_rejection_reason(student_context, feedback),
        form=form,
    )


@require_safe
def list_requests(request: HttpRequest, course_id: int) -> HttpResponse:
    """List the open requests, oldest first, or the answered ones, latest reply first."""
    membership = require_staff(request, course_id)
    assignments = membership.course.assignments.filter_visible().in_bulk()
    assignment = assignments.get(parse_integer(request.GET.get("assignment")))
    shows_answered = request.GET.get("show") == "answered"
    rows = get_visible_requests(membership, assignment).filter(replied_at__isnull=not shows_answered)
    page = Paginator(rows.order_by("-replied_at", "pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render_marks_page(
        request,
        membership,
        "grading/regrade_requests/queue.html",
        page=page,
        assignments=assignments.values(),
        assignment=assignment,
        shows_answered=shows_answered,
    )


@require_http_methods(["GET", "HEAD", "POST"])
def reply_to_request(request: HttpRequest, course_id: int, request_id: int) -> HttpResponse:
    """Show a request with the work and its grade, and store the reply. Then go to the next open request."""
    try:
        membership = require_staff(request, course_id)
    except SignInRequiredError:
        _store_typed_fields(request, _PENDING_REPLY, "reply", "mark")
        raise
    regrade_request = get_object_or_404(get_visible_requests(membership), pk=request_id)
    instance, problem_instance = regrade_request.assignment_instance, regrade_request.problem_instance
    assignment, student = instance.assignment, instance.membership
    if problem_instance and (url_name := _RETURNING_URL_NAMES.get(request.POST.get("action", ""))):
        _store_typed_fields(request, _PENDING_REPLY, "reply")
        arguments = [course_id, assignment.pk, problem_instance.pk]
        return redirect(reverse(url_name, args=arguments, query={"next": request.get_full_path()}))
    score = finalize_and_get_score(assignment, student)
    snapshot = services.get_mark_target(regrade_request).build_snapshot(score)
    form = ReplyForm(
        snapshot, membership, get_post_data(request), initial=_PENDING_REPLY.pop_data(request, request.path)
    )
    if form.is_valid() and _send_reply(request, form, regrade_request):
        return redirect(_get_next_url(membership, regrade_request))
    parts = load_part_details(assignment, instance, score, get_applied_changes(instance))
    return render_marks_page(
        request,
        membership,
        "grading/regrade_requests/reply.html",
        regrade_request=regrade_request,
        earlier_requests=instance.regrade_requests.filter(
            problem_instance=problem_instance, pk__lt=request_id
        ),
        assignment=assignment,
        assignment_instance=instance,
        score=score,
        part=parts[problem_instance.number - 1] if problem_instance else None,
        comment=services.get_mark_target(regrade_request).get_comments([student.pk]).get(student.pk),
        form=form,
    )


def _send_reply(request: HttpRequest, form: ReplyForm, regrade_request: RegradeRequest) -> bool:
    """Save the valid `form` and report the outcome. Return False if it now has an error to show."""
    edit = form.build_edit(regrade_request.assignment_instance.membership)
    try:
        services.save_reply(regrade_request, form.cleaned_data["reply"], form.marker, edit)
    except ActionRejectedError as error:
        form.add_error(None, str(error))
        regrade_request.refresh_from_db(
            fields=["reply", "replied_by", "replied_at", "points_after", "problem_points_after"]
        )
        return False
    messages.success(request, "Your reply is sent.")
    return True


def _get_next_url(membership: Membership, answered: RegradeRequest) -> str:
    """Return the URL of the next open request in the same assignment, or else of the queue."""
    rows = get_visible_requests(membership, answered.assignment_instance.assignment)
    if next_request := rows.filter(replied_at=None, pk__gt=answered.pk).first():
        return reverse("grading:regrade-reply", args=[membership.course_id, next_request.pk])
    return reverse("grading:regrade-requests", args=[membership.course_id])
