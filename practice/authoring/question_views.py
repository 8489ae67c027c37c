"""The pages of the question form."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from bayes_engine.problem_format.topics import list_topics
from courses.models import Membership
from courses.pending_forms import PendingFormData
from courses.permissions import SignInRequiredError, require_staff
from practice.authoring import services
from practice.authoring.permissions import get_staff_problem
from practice.authoring.presenters import build_problem_preview
from practice.authoring.question_file import format_question_file
from practice.authoring.question_form import QuestionForm, read_form_values
from practice.models import CourseProblem
from practice.selectors import get_assignable_problems

_PENDING_QUESTION = PendingFormData("question form")
_REVISION_NOTE = "Written in the form"


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def edit_question(request: HttpRequest, course_id: int, slug: str | None = None) -> HttpResponse:
    """Show the form for the problem `slug`, or for a new one, and preview, save or publish its values."""
    try:
        membership, problem = (
            get_staff_problem(request, course_id, slug) if slug else (require_staff(request, course_id), None)
        )
    except SignInRequiredError:
        if values := QuestionForm(request.POST).get_posted_values():
            _PENDING_QUESTION.store_data(request, request.path, values)
        raise

    if request.method == "POST":
        return _handle_posted_form(request, membership, problem)
    if pending_values := _PENDING_QUESTION.get_data(request, request.path):
        return _render_form(request, membership, problem, QuestionForm(pending_values), is_restored=True)
    if problem is None:
        return _render_form(request, membership, None, QuestionForm())
    latest = problem.latest_revision
    initial_values = read_form_values(latest.source)
    if initial_values is None:
        messages.info(request, "This problem has more than the form can hold, so it opens as text.")
        return redirect(problem)
    form = QuestionForm(initial=initial_values | {"base": latest.number})
    preview = build_problem_preview(latest.source, problem.slug)
    return _render_form(request, membership, problem, form, preview=preview, latest=latest)


def _handle_posted_form(
    request: HttpRequest, membership: Membership, problem: CourseProblem | None
) -> HttpResponse:
    form, action = QuestionForm(request.POST), request.POST.get("action", "save")
    if not form.is_valid():
        return _render_form(request, membership, problem, form)
    source = format_question_file(form.fixed_question)
    preview = build_problem_preview(source, problem.slug if problem else "question")
    form.add_source_errors(preview.errors)
    if form.errors or action == "preview":
        return _render_form(request, membership, problem, form, preview=preview)

    base = form.cleaned_data["base"]
    if problem:
        revision = services.save_revision(membership, problem, source, base, note=_REVISION_NOTE)
    else:
        problem = services.create_problem(membership, form.fixed_question.title, source, _REVISION_NOTE)
        revision = problem.latest_revision
    _PENDING_QUESTION.pop_data(request, request.path)
    if action == "publish" and services.publish_saved_revision(membership, revision, base or 0):
        return HttpResponseRedirect(revision.get_absolute_url(), status=303)
    messages.success(request, f"“{problem}” is saved.")
    url = reverse("practice:edit-question", args=[problem.course_id, problem.slug])
    return HttpResponseRedirect(url, status=303)


def _render_form(
    request: HttpRequest,
    membership: Membership,
    problem: CourseProblem | None,
    form: QuestionForm,
    **context: object,
) -> HttpResponse:
    defaults = {
        "tab": "problems",
        "membership": membership,
        "problem": problem,
        "form": form,
        "topics": list_topics(get_assignable_problems(membership.course).values()).values(),
    }
    return render(request, "practice/authoring/question.html", defaults | context)
