"""An assignment's grading progress, one problem's submissions, and the decisions made from those pages."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from courses.selectors import get_visible_students
from grading.permissions import get_assignment_for_instructor, get_published_assignment, get_published_problem
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import PAGE_SIZE, render_page
from grading.rubric_grading.progress import selectors, services
from grading.rubric_grading.progress.forms import SubmissionFilterForm
from grading.rubric_grading.progress.submission_list import (
    find_submission_ids,
    is_wrong_answer_list,
    load_submission_rows,
)
from grading.scanned_work.selectors import get_review_queue
from grading.scores.services import finalize_and_read


@require_safe
@never_cache
def show_grading_progress(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show what is graded and left in each problem, among the students whom the viewer can see."""
    membership, assignment = get_published_assignment(request, course_id, assignment_id)
    students, now = get_visible_students(membership), timezone.now()
    services.prepare_grading(assignment, students, now)
    labels = selectors.get_problem_labels(assignment)
    read_problems = selectors.list_read_problems(assignment)
    return render_page(
        request,
        membership,
        "grading/rubric_grading/progress/progress.html",
        assignment=assignment,
        rows=selectors.list_problem_progress(labels, students, now, read_problems),
        part_credit_rows=selectors.list_part_credit_progress(assignment, labels, students, read_problems),
        review_count=get_review_queue(assignment, students).count() if read_problems else 0,
    )


@require_safe
@never_cache
def list_problem_submissions(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> HttpResponse:
    """Show one page of the submissions that match the filters. With `open`, go to an only match."""
    membership, assignment, problem = get_published_problem(
        request, course_id, assignment_id, assignment_problem_id
    )
    students, now = get_visible_students(membership), timezone.now()
    services.prepare_grading(assignment, students, now)
    filters = SubmissionFilterForm(membership, problem, request.GET)
    instance_ids = find_submission_ids(problem, students, filters.cleaned_data) if filters.is_valid() else []
    if "open" in request.GET and len(instance_ids) == 1:
        return redirect("grading:grade-submission", course_id, assignment_id, instance_ids[0])
    page = Paginator(instance_ids, PAGE_SIZE).get_page(request.GET.get("page"))
    return render_page(
        request,
        membership,
        "grading/rubric_grading/progress/submissions.html",
        assignment=assignment,
        problem=problem,
        is_part_credit=is_wrong_answer_list(problem, filters.cleaned_data),
        filters=filters,
        page=page,
        rows=finalize_and_read(load_submission_rows, problem, list(page), now),
    )


@require_POST
def set_anonymous_grading(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Apply the posted `action`: `hide` or `show` the students' names."""
    membership, assignment = get_assignment_for_instructor(request, course_id, assignment_id)
    if (action := request.POST.get("action")) in ("hide", "show"):
        services.set_names_hidden(assignment, membership, is_hidden=action == "hide")
        messages.success(request, f"Names are {'hidden' if action == 'hide' else 'shown'} while grading.")
    return redirect("grading:grading-progress", course_id, assignment_id)


@require_POST
def decide_missing_work(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> HttpResponse:
    """Apply the posted `action`: `give` 0 for a paper task that was not handed in, or `withdraw` it."""
    membership, assignment, problem = get_published_problem(
        request, course_id, assignment_id, assignment_problem_id
    )
    progress_url = reverse("grading:grading-progress", args=[course_id, assignment_id])
    action, token = request.POST.get("action"), get_preview_token(request)
    if action == "give":
        preview = services.give_zero_for_no_work(problem, membership, timezone.now(), token)
        title, message = "Give 0 to those who handed nothing in?", "Those who handed nothing in have 0."
    elif action == "withdraw":
        preview = services.withdraw_zeros(problem, membership, token)
        title, message = "Withdraw the zeros?", "The zeros are withdrawn."
    else:
        return redirect(progress_url)
    if preview:
        return render_grade_preview(
            request,
            membership,
            preview,
            title=title,
            cancel_url=progress_url,
            is_anonymous=assignment.is_graded_anonymously,
        )
    messages.success(request, message)
    return redirect(progress_url)
