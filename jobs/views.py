"""A job's page, progress panel, retry action and file downloads."""

from collections.abc import Callable
from urllib.parse import urljoin
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from jobs import exceptions, services
from jobs.models import Job
from jobs.permissions import can_view_progress, is_job_owner
from jobs.registry import HANDLERS
from jobs.rendering import build_file_response, build_progress_context


def _get_job(request: HttpRequest, pk: UUID, has_permission: Callable[[HttpRequest, Job], bool]) -> Job:
    job = get_object_or_404(Job.objects.defer("payload", "result"), pk=pk)
    if not has_permission(request, job):
        raise Http404
    return job


@require_safe
@never_cache
def show_job(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the owner a job's progress or files, or redirect to `next_url` once it is done."""
    job = _get_job(request, pk, is_job_owner)
    if job.is_done and job.next_url:
        query = f"?{request.GET.urlencode()}" if request.GET else ""
        return HttpResponseRedirect(urljoin(job.next_url, query))
    if job.name in HANDLERS and HANDLERS[job.name].is_download:
        return _render_download_page(request, job)
    return render(request, "jobs/detail.html", {"job": job})


def _render_download_page(request: HttpRequest, job: Job) -> HttpResponse:
    """Once `job` is done, the browser fetches the file at index `?file=` and stays on the page."""
    files = list(job.files.all()) if job.is_done else []
    response = render(request, "jobs/download.html", {"job": job, "files": files})
    if files:
        by_index = {str(index): file for index, file in enumerate(files)}
        requested = by_index.get(request.GET.get("file", ""), files[0])
        response["Refresh"] = f"0; url={requested.get_absolute_url()}"
    return response


@require_safe
@never_cache
def show_progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Render the progress panel for htmx, or tell it to reload the page once the job is done."""
    job = _get_job(request, pk, can_view_progress)
    if job.is_done:
        return HttpResponseClientRefresh()
    return render(request, "jobs/_progress.html", build_progress_context(request, job))


@require_POST
def submit_retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Requeue a failed job and redirect to the referring page."""
    job = _get_job(request, pk, can_view_progress)
    try:
        services.retry_job(job)
    except exceptions.TooManyJobsError as error:
        messages.error(request, str(error))
    redirect_url = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(redirect_url, request.get_host()):
        redirect_url = job.get_absolute_url()
    return HttpResponseRedirect(redirect_url)


@require_safe
def download_file(request: HttpRequest, pk: UUID, file_pk: int) -> HttpResponseBase:
    """Stream a finished job's file to its owner, or redirect to the file's replacement."""
    job = _get_job(request, pk, is_job_owner)
    file = get_object_or_404(job.files, pk=file_pk, job__state=Job.State.DONE)
    get_replacement_url = HANDLERS[job.name].get_replacement_url if job.name in HANDLERS else None
    if get_replacement_url and (url := get_replacement_url(file)):
        return HttpResponseRedirect(url)
    return build_file_response(file)
