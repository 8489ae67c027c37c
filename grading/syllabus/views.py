"""The page that shows the ready 12-week course, and adopts it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from bayes_engine import bank
from bayes_engine.syllabus import load_syllabus
from courses.request_data import get_post_data
from grading.problem_sets.permissions import require_set_scope
from grading.problem_sets.selectors import ListedProblem
from grading.rendering import render_page
from grading.syllabus.forms import SyllabusForm
from grading.syllabus.selectors import get_adopted_sets
from grading.syllabus.services import AdoptionResult, adopt_syllabus


def show_syllabus(request: HttpRequest, course_id: int | None = None) -> HttpResponse:
    """List the sets of the ready course. A POST adds the selected ones to a course, or to the user's own."""
    scope = require_set_scope(request, course_id, for_editing=True)
    form = SyllabusForm(scope.course, get_post_data(request))
    if form.is_valid():
        result = adopt_syllabus(scope, form.selected_items, form.cleaned_data.get("first_due_at"))
        messages.success(request, _describe_result(result))
        return redirect(scope.course if scope.course and result.draft_count else scope.url)
    adopted_sets = get_adopted_sets(scope)
    rows = [
        (
            item,
            adopted_sets.get(item.name),
            [ListedProblem(slug, bank()[slug]) for slug in item.content.names],
        )
        for item in load_syllabus()
    ]
    return render_page(
        request, scope.membership, "grading/syllabus/syllabus.html", "sets", form=form, rows=rows
    )


def _describe_result(result: AdoptionResult) -> str:
    counts = {"set": result.set_count, "homework draft": result.draft_count}
    added = " and ".join(f"{count} {noun}{pluralize(count)}" for noun, count in counts.items() if count)
    return f"Added {added}." if added else "You already have these, so nothing was added."
