"""The pages that propose a regrade, and that show and confirm its effects."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from bayes_engine.parts import group_parts
from grading.models import PaperAnswer, Regrade, Remedy
from grading.permissions import get_assignment_for_instructor
from grading.problem_sets.selectors import get_available_problems
from grading.regrades import selectors
from grading.regrades.forms import RegradeForm
from grading.regrades.rules import is_reworded
from grading.regrades.services import (
    GRADES_CHANGED_MESSAGE,
    confirm_regrade,
    discard_preview,
    is_preview_stale,
    propose_regrade,
    repeat_preview,
    run_regrade,
)
from grading.rendering import PAGE_SIZE, render_marks_page
from grading.rubrics.transfers import list_parts_retaining_rubric
from practice.authoring.presenters import diff_sources
from practice.models import ProblemVersion


def start_regrade(request: HttpRequest, course_id: int, assignment_id: int) -> HttpResponse:
    """Show a form for each problem, and create the preview that one of them requests."""
    membership, assignment = get_assignment_for_instructor(request, course_id, assignment_id)
    problems = get_available_problems(membership.course)
    assignment_problems = (
        assignment.assignment_problems.select_related("version") if assignment.published_at else ()
    )
    regrade_forms = [RegradeForm(parts, problems, request.POST) for parts in group_parts(assignment_problems)]
    for form in regrade_forms:
        if form.is_valid():
            action, corrected = form.get_action()
            part = form.get_part()
            regrade = propose_regrade(
                part or form.assignment_problem,
                action,
                ProblemVersion.from_problem(corrected) if corrected else form.assignment_problem.version,
                form.cleaned_data["reason"],
                membership,
                is_whole_problem=part is None,
            )
            return redirect(regrade)
    return render_marks_page(
        request,
        membership,
        "grading/regrades/start.html",
        assignment=assignment,
        regrade_forms=regrade_forms,
        regrades=selectors.get_assignment_regrades(assignment),
    )


def review_regrade(request: HttpRequest, course_id: int, assignment_id: int, regrade_id: int) -> HttpResponse:
    """Show a regrade's effects. A POST confirms, discards, resumes or repeats its preview."""
    membership, assignment = get_assignment_for_instructor(request, course_id, assignment_id)
    regrades = Regrade.objects.select_related(
        "assignment_problem__assignment", "job", "created_by", "version", "old_version"
    )
    regrade = get_object_or_404(regrades, pk=regrade_id, assignment_problem__assignment=assignment)
    if request.method == "POST":
        if "discard" in request.POST:
            discard_preview(regrade)
            if not regrade.confirmed_at:
                return redirect("grading:regrade", course_id, assignment_id)
        elif "preview_remedy" in request.POST:
            remedy = request.POST["preview_remedy"]
            regrade = repeat_preview(regrade, membership, remedy if remedy in Remedy else regrade.remedy)
        elif "resume" in request.POST or not regrade.previewed_at:
            run_regrade(regrade.pk)
        else:
            confirm_regrade(regrade, membership, allows_decreases=request.POST.get("falls") == "lower")
        return redirect(regrade)
    context: dict[str, object] = {
        "is_stale": is_preview_stale(regrade),
        "stale_message": GRADES_CHANGED_MESSAGE,
    }
    if not (context["is_stale"] or regrade.error or regrade.is_pending):
        context |= _describe_effects(regrade, request.GET.get("page"))
    return render_marks_page(
        request,
        membership,
        "grading/regrades/review.html",
        assignment=assignment,
        regrade=regrade,
        **context,
    )


def _describe_effects(regrade: Regrade, page_number: str | None) -> dict[str, object]:
    page = Paginator(selectors.get_detail_rows(regrade), PAGE_SIZE).get_page(page_number)
    counts, part_summaries = selectors.count_effects(regrade), selectors.summarize_parts(regrade)
    readings = PaperAnswer.objects.filter(problem_instance__assignment_problem__in=regrade.affected_parts)
    return {
        "has_machine_readings": readings.filter(state=PaperAnswer.State.ACCEPTED).exists(),
        "reopened_count": readings.filter(state=PaperAnswer.State.REOPENED).count(),
        "counts": counts,
        "tables": selectors.get_regrade_tables(regrade) if regrade.has_totals else None,
        "page": page,
        "key_changes": selectors.describe_key_changes(regrade, page),
        "grid_links": _build_grid_links(regrade, counts, part_summaries),
        "part_summaries": part_summaries,
        "has_other_changed_parts": bool(regrade.part)
        and any(summary.changed_count and summary.part != regrade.chosen_part for summary in part_summaries),
        "print_runs": regrade.assignment_problem.assignment.print_runs.all(),
        "hunks": diff_sources(regrade.old_version.source, regrade.version.source),
        "parts_retaining_rubric": list_parts_retaining_rubric(regrade),
        "is_reworded": is_reworded(regrade.old_version.problem, regrade.version.problem),
    }


class GridLink(NamedTuple):
    """A link to the marks grid, limited to the students whose manual mark needs checking."""

    url: str
    student_count: int
    label: str
    part_letter: str


def _build_grid_links(
    regrade: Regrade, counts: Mapping[str, int], part_summaries: Sequence[selectors.PartSummary]
) -> list[GridLink]:
    """Return links for each part's marks and for the totals. An automatically marked part has no grid."""
    assignment = regrade.assignment_problem.assignment
    grids: list[tuple[int | str, int, str, str]] = [
        (part.pk, summary.recheck_count, "answer", part.part_letter)
        for summary in part_summaries
        if not (part := summary.part).void and (assignment.is_paper or part.is_manually_graded)
    ]
    grids.append(("all", counts["totals_to_recheck"], "total", ""))
    ids = [assignment.course_id, assignment.pk]
    return [
        GridLink(
            reverse("grading:enter-marks", args=ids, query={"problem": problem, "regrade": regrade.pk}),
            student_count,
            label,
            part_letter,
        )
        for problem, student_count, label, part_letter in grids
        if student_count
    ]
