"""The list of a course's own problems, the editor, and each problem's revision history."""

from pathlib import PurePath

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from bayes_engine.attachments.archives import write_problem_archive
from bayes_engine.attachments.names import (
    DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    MAX_ATTACHMENT_BYTES,
    AttachmentError,
)
from bayes_engine.formulas.functions.registry import group_formula_functions
from bayes_engine.plots.svg import to_svg
from courses.models import Membership
from courses.pending_forms import PendingFormData
from courses.permissions import SignInRequiredError, require_staff
from courses.rules import parse_integer
from jobs.rendering import build_attachment_response
from practice.authoring import services
from practice.authoring.attachment_presenters import describe_file_changes, list_attachment_rows
from practice.authoring.checks import CHECK_SUMMARY_JSON
from practice.authoring.forms import NewProblemForm, UploadForm, read_attachments
from practice.authoring.permissions import get_instructor_problem, get_revision, get_staff_problem
from practice.authoring.presenters import build_problem_preview, diff_sources
from practice.authoring.question_form import read_form_values
from practice.models import CourseProblem, Revision

_PENDING_SOURCE = PendingFormData("problem text")


@require_safe
def list_problems(request: HttpRequest, course_id: int) -> HttpResponse:
    membership = require_staff(request, course_id)
    latest_revisions = (
        Revision.objects.filter(problem__course=membership.course, number=F("problem__last_number"))
        .select_related("problem")
        .defer("findings")
        .order_by("problem__title", "problem_id")
    )
    return _render_page(
        request,
        "practice/authoring/list.html",
        membership=membership,
        problems=[(revision.problem, _get_edit_url(revision)) for revision in latest_revisions],
    )


@require_http_methods(["GET", "HEAD", "POST"])
def create_problem(request: HttpRequest, course_id: int) -> HttpResponse:
    membership = require_staff(request, course_id)
    is_upload = "upload" in request.POST
    form = NewProblemForm(request.POST if request.POST and not is_upload else None)
    upload = UploadForm(request.POST, request.FILES) if is_upload else UploadForm()
    if form.is_valid():
        return redirect(
            services.create_problem(
                membership, form.cleaned_data["title"], form.build_source(), form.build_revision_note()
            )
        )
    if upload.is_valid():
        files = upload.files_in_archive
        title = services.parse_title(upload.source, files) or PurePath(upload.name).stem or "Untitled"
        return redirect(
            services.create_problem(membership, title, upload.source, f"Uploaded {upload.name}", files)
        )
    return _render_page(
        request, "practice/authoring/new.html", membership=membership, form=form, upload=upload
    )


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def edit_problem(request: HttpRequest, course_id: int, slug: str) -> HttpResponse:
    """Show the editor, and preview, save or publish the posted source. The posted text is never discarded."""
    default_action = "remove" if "remove_file" in request.POST else "preview"
    action = request.POST.get("action", default_action) if "source" in request.POST else None
    source = services.normalize_source(request.POST.get("source", ""))
    base = parse_integer(request.POST.get("base"))
    is_within_limit = len(source) <= services.MAX_DRAFT_CHARACTERS
    is_htmx = "HX-Request" in request.headers
    try:
        membership, problem = get_staff_problem(request, course_id, slug)
    except SignInRequiredError:
        # A preview must not interrupt typing, so only a save redirects to sign-in.
        if is_htmx and (action == "preview" or not is_within_limit):
            return render(request, "practice/authoring/parts/signed_out.html")
        if action and is_within_limit and CourseProblem.objects.filter(course=course_id, slug=slug).exists():
            _PENDING_SOURCE.store_data(request, request.path, [source, base])
        raise

    latest = problem.latest_revision
    should_save = action in ("save", "publish", "attach", "remove") and is_within_limit
    if action is None:
        source, base = _PENDING_SOURCE.get_data(request, request.path) or (latest.source, latest.number)
    attachment_error = ""
    if should_save:
        latest, attachment_error = _save_posted_revision(request, membership, problem, source, base)
        _PENDING_SOURCE.pop_data(request, request.path)
        if (
            action == "publish"
            and not attachment_error
            and services.publish_saved_revision(membership, latest, base)
        ):
            return HttpResponseRedirect(latest.get_absolute_url(), status=303)
        if not (is_htmx or attachment_error):
            return HttpResponseRedirect(problem.get_absolute_url(), status=303)
        base = latest.number

    seed = parse_integer(request.POST.get("show") or request.POST.get("seed") or request.GET.get("seed"))
    files = latest.load_files()
    context = {
        "attachments": list_attachment_rows(files),
        "attachment_error": attachment_error,
        "attachment_suffixes": ",".join((*IMAGE_SUFFIXES, *DATA_SUFFIXES)),
        "max_attachment_bytes": MAX_ATTACHMENT_BYTES,
        "membership": membership,
        "tab": "problems",
        "problem": problem,
        "latest": latest,
        "source": source,
        "base": base,
        "fits_form": read_form_values(latest.source) is not None,
        "is_saved": should_save,
        "is_unsaved": source != latest.source,
        "is_restored": action is None and source != latest.source,
        "exceeded_limit": None if is_within_limit else services.MAX_DRAFT_CHARACTERS,
        "preview": build_problem_preview(source, slug, seed, files),
        "functions": group_formula_functions(),
    }
    template = "practice/authoring/parts/update.html" if is_htmx else "practice/authoring/edit.html"
    return render(request, template, context)


def _save_posted_revision(
    request: HttpRequest, membership: Membership, problem: CourseProblem, source: str, base: int
) -> tuple[Revision, str]:
    """Save `source` with the posted changes to its files, or without them and return why they are invalid."""
    try:
        file_changes: dict[str, bytes | None] = dict.fromkeys(request.POST.getlist("remove_file"))
        if "files" in request.FILES or request.POST.get("action") == "attach":
            file_changes |= read_attachments(request.FILES.getlist("files"))
        note = ", ".join(
            f"{'Attached' if content else 'Removed'} {name}" for name, content in file_changes.items()
        )
        return services.save_revision(membership, problem, source, base, note, file_changes), ""
    except AttachmentError as error:
        return services.save_revision(membership, problem, source, base), str(error)


@require_POST
def release_problem(request: HttpRequest, course_id: int, slug: str) -> HttpResponse:
    _, problem = get_instructor_problem(request, course_id, slug)
    services.set_problem_released(problem, request.POST.get("released") == "yes")
    status = "is in this course's library for practice" if problem.released else "is not offered for practice"
    messages.success(request, f"“{problem}” {status}.")
    return redirect("practice:authoring", course_id)


@require_POST
def delete_problem(request: HttpRequest, course_id: int, slug: str) -> HttpResponse:
    _, problem = get_instructor_problem(request, course_id, slug)
    if services.delete_draft(problem):
        messages.success(request, f"“{problem}” is deleted.")
    else:
        messages.error(request, "A published problem cannot be deleted, because problem sets may use it.")
    return redirect("practice:authoring", course_id)


@require_http_methods(["GET", "HEAD", "POST"])
def list_revisions(request: HttpRequest, course_id: int, slug: str) -> HttpResponse:
    """List a problem's revisions, and save an uploaded file as the next one."""
    membership, problem = get_staff_problem(request, course_id, slug)
    upload = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    if upload.is_valid():
        note = f"Uploaded {upload.name}"
        if upload.files_in_archive is None:
            services.save_revision(membership, problem, upload.source, note=note)
        else:
            services.save_with_files(membership, problem, upload.source, upload.files_in_archive, note)
        return redirect(problem)
    revisions = problem.revisions.select_related("author").defer("source").order_by("-number")
    page = Paginator(revisions, 30).get_page(request.GET.get("page"))
    return _render_page(
        request,
        "practice/authoring/history.html",
        membership=membership,
        problem=problem,
        page=page,
        upload=upload,
    )


@require_safe
def show_revision(request: HttpRequest, course_id: int, slug: str, number: int) -> HttpResponse:
    membership, problem = get_staff_problem(request, course_id, slug)
    revision = get_revision(problem, number)
    # Read the job before the results, so that if it finishes in between, the page shows at least one.
    job = revision.job if revision.job and not revision.job.is_done else None
    revision.refresh_from_db(fields=["findings"])
    problem.refresh_from_db()
    summary = CHECK_SUMMARY_JSON.validate_python(revision.findings) if revision.findings and not job else None
    base_revision = problem.revisions.filter(
        number=parse_integer(request.GET.get("against"), number - 1)
    ).first()
    return _render_page(
        request,
        "practice/authoring/revision.html",
        membership=membership,
        problem=problem,
        revision=revision,
        job=job,
        summary=summary,
        edit_url=_get_edit_url(revision),
        key_plots=[(letter, mark_safe(to_svg(plot, "web"))) for letter, plot in summary.key_plots]
        if summary
        else [],
        base_revision=base_revision,
        hunks=diff_sources(base_revision.source, revision.source) if base_revision else None,
        file_changes=describe_file_changes(base_revision, revision) if base_revision else [],
    )


@require_safe
def download_revision(request: HttpRequest, course_id: int, slug: str, number: int) -> HttpResponse:
    _, problem = get_staff_problem(request, course_id, slug)
    revision, stem = get_revision(problem, number), f"{slug}-v{number}"
    if files := revision.load_files():
        archive = write_problem_archive(f"{stem}.toml", revision.source, files)
        return build_attachment_response(f"{stem}.zip", archive, "application/zip")
    return build_attachment_response(f"{stem}.toml", revision.source, "application/toml; charset=utf-8")


@require_POST
def restore_revision(request: HttpRequest, course_id: int, slug: str, number: int) -> HttpResponse:
    membership, problem = get_staff_problem(request, course_id, slug)
    revision = get_revision(problem, number)
    services.save_with_files(
        membership, problem, revision.source, revision.load_files(), f"Restored version {number}"
    )
    messages.success(request, f"Version {number} is restored. The other versions remain in the history.")
    return redirect(problem)


@require_POST
def publish_revision(request: HttpRequest, course_id: int, slug: str, number: int) -> HttpResponse:
    membership, problem = get_instructor_problem(request, course_id, slug)
    services.request_publication(membership, revision := get_revision(problem, number))
    return redirect(revision)


def _get_edit_url(revision: Revision) -> str:
    """Return the URL of the question form if it can hold `revision`, and otherwise that of the editor."""
    name = "practice:edit-problem" if read_form_values(revision.source) is None else "practice:edit-question"
    return reverse(name, args=[revision.problem.course_id, revision.problem.slug])


def _render_page(request: HttpRequest, template: str, **context: object) -> HttpResponse:
    return render(request, template, {"tab": "problems", **context})
