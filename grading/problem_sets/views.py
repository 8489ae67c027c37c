"""Pages that list, create, edit and preview problem sets."""

import secrets
from random import Random

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe

from bayes_engine.problem_sets import dump_set, pick_problems
from courses.models import Role
from courses.request_data import get_post_data
from courses.rules import parse_integer
from grading.models import SavedSet
from grading.problem_sets import services
from grading.problem_sets.forms import ProblemCriteriaForm, ProblemPickerForm, SetForm, SetUploadForm
from grading.problem_sets.permissions import require_problem_set, require_set_scope
from grading.problem_sets.rules import (
    InsertMode,
    SetEditError,
    apply_entry_action,
    choose_problems,
    insert_problems,
)
from grading.problem_sets.selectors import draw_preview, get_available_problems, get_entry_rows
from grading.rendering import render_page
from jobs.rendering import build_attachment_response
from practice.forms import LibraryFilterForm


@require_safe
def list_sets(request: HttpRequest, course_id: int | None = None) -> HttpResponse:
    """List the sets and print runs of a course, or the user's own."""
    scope = require_set_scope(request, course_id)
    problem_sets = (scope.course or scope.user).sets.order_by("-updated_at")
    memberships = (
        ()
        if scope.membership
        else scope.user.memberships.filter(dropped=False, course__archived_at=None).exclude(role=Role.STUDENT)
    )
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/list.html",
        "sets",
        scope=scope,
        problem_sets=problem_sets,
        memberships=memberships and memberships.select_related("course"),
        print_runs=scope.get_print_runs()[:50],
    )


def create_set(request: HttpRequest, course_id: int | None = None) -> HttpResponse:
    """Create a set from selected problems, from criteria or from a file."""
    scope = require_set_scope(request, course_id, for_editing=True)
    problems, mode = get_available_problems(scope.course), request.POST.get("way")
    picker_form = ProblemPickerForm(problems, request.POST if mode in ("pick", "print") else None)
    criteria_form = ProblemCriteriaForm(problems, request.POST if mode == "generate" else None)
    upload_form = SetUploadForm(problems, *((request.POST, request.FILES) if mode == "load" else ()))
    if picker_form.is_valid():
        title, slugs = picker_form.cleaned_data["title"], picker_form.cleaned_data["problems"]
        try:
            problem_set = services.create_set_from_slugs(scope, title, slugs)
        except SetEditError as error:
            picker_form.add_error("problems", str(error))
        else:
            if mode != "print":
                return redirect(problem_set)
            print_run = services.request_worksheet(scope, problem_set)
            return redirect(print_run) if print_run else redirect("grading:print-set", problem_set.pk)
    if criteria_form.is_valid():
        criteria = criteria_form.criteria
        if chosen := choose_problems(criteria, problems.values(), Random()):
            if len(chosen) < criteria.count:
                messages.warning(
                    request, f"Only {len(chosen)} of the {criteria.count} problems could be found."
                )
            return redirect(services.create_set_from_problems(scope, chosen))
        criteria_form.add_error(
            None, "No problem meets these criteria. Allow more topics, levels or software."
        )
    if upload_form.is_valid():
        return redirect(services.import_set(scope, upload_form.cleaned_data["file"]))
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/new.html",
        "sets",
        picker_form=picker_form,
        criteria_form=criteria_form,
        upload_form=upload_form,
    )


def edit_set(request: HttpRequest, set_id: int) -> HttpResponse:
    """Show a set. A POST saves all fields, and then performs the action of the clicked button."""
    scope, problem_set = require_problem_set(request, set_id, for_editing=request.method == "POST")
    form = SetForm(problem_set, get_post_data(request))
    if form.is_bound and parse_integer(request.POST.get("revision")) != problem_set.revision:
        messages.error(request, services.STALE_SET_MESSAGE)
        form = SetForm(problem_set)
        form.initial.update({name: request.POST.get(name, "") for name in ("title", "instructions")})
    elif form.is_valid():
        action = request.POST.get("action", "")
        problem_set.title = form.cleaned_data["title"]
        problem_set.instructions = form.cleaned_data["instructions"]
        try:
            services.save_set(
                problem_set, apply_entry_action(form.entries, action, get_available_problems(scope.course))
            )
        except SetEditError as error:
            form.add_error(None, str(error))
        else:
            if not action:
                messages.success(request, "Saved.")
            return redirect(_get_next_url(problem_set, action))
    rows = get_entry_rows(problem_set)
    listed_problems = [listed for row in rows for listed in row.problems]
    instructor_memberships = scope.user.memberships.filter(
        role=Role.INSTRUCTOR, dropped=False, course__archived_at=None
    ).select_related("course")
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/set.html",
        "sets",
        scope=scope,
        problem_set=problem_set,
        form=form,
        rows=[(row, form.get_entry_fields(index)) for index, row in enumerate(rows)],
        total_points=sum(row.entry.points * row.entry.pick for row in rows),
        unprintable_problems=[listed for listed in listed_problems if listed.unprintable_reason],
        manually_graded_problems=[
            listed for listed in listed_problems if listed.problem and listed.problem.has_manual_part
        ],
        memberships=instructor_memberships,
    )


def _get_next_url(problem_set: SavedSet, action: str) -> str:
    verb, _, argument = action.partition(":")
    index = parse_integer(argument.partition(":")[0])
    if verb in ("add", "pool", "replace"):
        query = {} if verb == "add" else {verb: index, "revision": problem_set.revision}
        return reverse("grading:add-problems", args=[problem_set.pk], query=query)
    if verb in ("preview-set", "print-set", "export-set", "set-file"):
        return reverse(f"grading:{verb}", args=[problem_set.pk])
    if verb in ("homework", "quiz", "paper") and problem_set.course_id:
        return reverse(
            "grading:new-assignment", args=[problem_set.course_id, verb], query={"set": problem_set.pk}
        )
    anchor = f"#entry-{index + {'up': -1, 'down': 1}.get(verb, 0)}" if argument else ""
    return problem_set.get_absolute_url() + anchor


def add_problems(request: HttpRequest, set_id: int) -> HttpResponse:
    """Append problems to a set. `?pool=INDEX` extends an entry's pool, and `?replace=INDEX` replaces it."""
    scope, problem_set = require_problem_set(request, set_id, for_editing=True)
    entries, mode = problem_set.entries, _get_insert_mode(request)
    index = len(entries)
    if mode in ("pool", "replace"):
        index = parse_integer(request.GET.get(mode))
        if index >= len(entries) or parse_integer(request.GET.get("revision")) != problem_set.revision:
            messages.error(request, services.STALE_SET_MESSAGE)
            return redirect(problem_set)
    problems = get_available_problems(scope.course)
    form = ProblemPickerForm(problems, get_post_data(request))
    if form.is_valid():
        try:
            services.save_set(
                problem_set, insert_problems(entries, form.cleaned_data["problems"], mode, index, problems)
            )
        except SetEditError as error:
            form.add_error("problems", str(error))
        else:
            return redirect(f"{problem_set.get_absolute_url()}#entry-{index}")
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/add.html",
        "sets",
        problem_set=problem_set,
        picker_form=form,
        mode=mode,
        entry_number=index + 1,
        used_slugs={slug for entry in entries for slug in entry.pool},
    )


def _get_insert_mode(request: HttpRequest) -> InsertMode:
    if "pool" in request.GET:
        return "pool"
    if "replace" in request.GET:
        return "replace"
    return "append-pool" if "as-pool" in request.POST else "append"


@require_safe
def download_set_file(request: HttpRequest, set_id: int) -> HttpResponse:
    """Return the set as a TOML file."""
    _, problem_set = require_problem_set(request, set_id)
    if not problem_set.stored_entries:
        raise Http404("The set is empty.")
    name = f"{slugify(problem_set.title) or 'set'}.toml"
    return build_attachment_response(name, dump_set(problem_set.content), "application/toml; charset=utf-8")


@require_POST
def copy_set(request: HttpRequest, set_id: int) -> HttpResponse:
    """Copy a set to the posted course, or to the user's own sets if none is posted."""
    _, problem_set = require_problem_set(request, set_id, for_editing=True)
    scope = require_set_scope(request, parse_integer(request.POST.get("course")) or None, for_editing=True)
    new_set = services.copy_set(problem_set, scope)
    messages.success(request, "The set was copied. You are now viewing the copy.")
    return redirect(new_set)


@require_POST
def delete_set(request: HttpRequest, set_id: int) -> HttpResponse:
    """Delete a set, unless a draft assignment uses it."""
    scope, problem_set = require_problem_set(request, set_id, for_editing=True)
    try:
        services.delete_set(problem_set)
    except SetEditError as error:
        messages.error(request, str(error))
        return redirect(problem_set)
    messages.success(request, f"Deleted “{problem_set}”.")
    return redirect(scope.url)


def _get_seeds(request: HttpRequest) -> dict[str, int]:
    return {"seed": parse_integer(request.GET.get("seed")) or 1, "next_seed": 2 + secrets.randbelow(10**6)}


@require_safe
def preview_set(request: HttpRequest, set_id: int) -> HttpResponse:
    """Show one random copy of a set, with its keys or as a student sees it."""
    scope, problem_set = require_problem_set(request, set_id)
    problems, seeds = get_available_problems(scope.course), _get_seeds(request)
    picks = pick_problems(problem_set.content, seeds["seed"]) if problem_set.stored_entries else ()
    previews = [
        draw_preview(
            pick.name, problems.get(pick.name), 1000 * seeds["seed"] + index, pick.points, pick.grade_working
        )
        for index, pick in enumerate(picks)
    ]
    with_keys = request.GET.get("as") != "student"
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/preview.html",
        "sets",
        problem_set=problem_set,
        previews=previews,
        with_keys=with_keys,
        **seeds,
    )


@require_safe
def preview_problem(request: HttpRequest, slug: str) -> HttpResponse:
    """Show one variant of a problem with its key, as a page or as an htmx fragment."""
    scope = require_set_scope(request, parse_integer(request.GET.get("course")) or None)
    problem, seeds = get_available_problems(scope.course).get(slug), _get_seeds(request)
    if problem is None:
        raise Http404
    preview = draw_preview(slug, problem, seeds["seed"])
    if "HX-Request" in request.headers:
        return render(
            request, "grading/problem_sets/variant_preview.html", {"preview": preview, "with_keys": True}
        )
    return render_page(
        request,
        scope.membership,
        "grading/problem_sets/problem.html",
        "sets",
        problem=problem,
        preview=preview,
        **seeds,
    )


@require_safe
def search_picker_problems(request: HttpRequest) -> HttpResponse:
    """Return as JSON the slugs of the assignable problems that match the library's query parameters."""
    scope = require_set_scope(request, parse_integer(request.GET.get("course")) or None)
    matches = LibraryFilterForm(request.GET).filter_problems(get_available_problems(scope.course).values())
    return JsonResponse({"slugs": [problem.slug for problem in matches]})
