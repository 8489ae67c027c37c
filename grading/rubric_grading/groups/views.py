"""The page that groups an auto-graded problem's wrong answers by mistake."""

from functools import partial

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from courses.models import Membership
from courses.rules import ActionRejectedError
from courses.selectors import get_visible_students
from grading.models import AssignmentProblem
from grading.permissions import get_published_problem
from grading.previews.views import get_preview_token, render_grade_preview
from grading.rendering import render_page
from grading.rubric_grading.groups.forms import DecisionForm
from grading.rubric_grading.groups.presenters import load_sample_answers
from grading.rubric_grading.groups.selectors import get_grades_outside, list_mistake_groups
from grading.rubric_grading.groups.services import apply_decision, preview_or_commit, withdraw_decision
from grading.rubrics.services import get_or_create_rubric
from grading.scores.services import finalize_expired_quizzes
from practice.templatetags.problems import format_mistake_name


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_mistake_groups(
    request: HttpRequest, course_id: int, assignment_id: int, assignment_problem_id: int
) -> HttpResponse:
    """Show each group with its decision. A POST saves or withdraws the decision on `mistake`."""
    membership, assignment, problem = get_published_problem(
        request, course_id, assignment_id, assignment_problem_id
    )
    if problem.is_manually_graded:
        raise Http404
    finalize_expired_quizzes(assignment.assignment_instances.all(), timezone.now())
    maximum = get_or_create_rubric(problem).maximum
    groups = list_mistake_groups(problem, get_visible_students(membership))
    posted_mistake = request.POST.get("mistake")
    forms = {
        group.mistake: DecisionForm(
            group, maximum, request.POST if group.mistake == posted_mistake else None, auto_id=f"%s-{index}"
        )
        for index, group in enumerate(groups)
        if group.is_decidable
    }
    if posted_mistake in forms:
        if response := _handle_decision(request, membership, problem, forms[posted_mistake]):
            return response
    elif request.method == "POST":
        messages.error(request, "Nothing was saved, because no answer has that mistake any more.")
    samples = load_sample_answers(groups)
    is_limited = membership.limited_to.exists()
    cards = [
        {
            "group": group,
            "form": forms.get(group.mistake),
            "samples": samples[group.mistake],
            "is_shared": is_limited and group.item and get_grades_outside(group.item, membership).exists(),
        }
        for group in groups
    ]
    context = {"assignment": assignment, "problem": problem, "maximum": maximum, "cards": cards}
    return render_page(
        request, membership, "grading/rubric_grading/groups/groups.html", "assignments", **context
    )


def _handle_decision(
    request: HttpRequest, membership: Membership, problem: AssignmentProblem, form: DecisionForm
) -> HttpResponse | None:
    """Return the preview or a redirect, or None if `form` has errors to show."""
    is_withdrawal, assignment = "withdraw" in request.POST, problem.assignment
    if is_withdrawal:
        change = partial(
            withdraw_decision, problem, form.mistake, request.POST.get("version", ""), membership
        )
    elif form.is_valid():
        change = partial(apply_decision, problem, form.build_decision(), membership)
    else:
        return None
    try:
        preview = preview_or_commit(assignment, change, membership, token=get_preview_token(request))
    except ActionRejectedError as error:
        form.add_error(None, str(error))
        return None
    subject = f"part credit for “{format_mistake_name(form.mistake)}”"
    if preview:
        return render_grade_preview(
            request,
            membership,
            preview,
            title=f"Withdraw the {subject}?" if is_withdrawal else f"Give {subject}?",
            cancel_url=request.path,
            is_anonymous=assignment.is_graded_anonymously,
        )
    messages.success(request, f"The {subject} is {'withdrawn' if is_withdrawal else 'saved'}.")
    return redirect(request.path)
