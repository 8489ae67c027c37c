"""Who may see a job's page, progress and files."""

from datetime import timedelta

from django.core import signing
from django.http import HttpRequest

from jobs.models import Job
from jobs.registry import HANDLERS

PROGRESS_TOKEN_LIFETIME = timedelta(days=1)
# Changing this invalidates the tokens in pages that are open.
PROGRESS_TOKEN_SALT = "jobs.progress"


def can_view_progress(request: HttpRequest, job: Job) -> bool:
    """Return whether the user owns `job` or has a valid progress token for it."""
    if is_job_owner(request, job):
        return True
    try:
        subject = signing.loads(
            request.GET.get("pass", ""), salt=PROGRESS_TOKEN_SALT, max_age=PROGRESS_TOKEN_LIFETIME
        )
    except signing.BadSignature:
        return False
    return bool(subject == _get_token_subject(request, job))


def is_job_owner(request: HttpRequest, job: Job) -> bool:
    """Return whether the user owns `job` and still has access to its data."""
    return job.owner_id is not None and job.owner_id == request.user.pk and is_job_accessible(job)


def is_job_accessible(job: Job) -> bool:
    """Return whether the handler's `check_access`, if any, still lets the owner see the job's data."""
    check_access = HANDLERS[job.name].check_access if job.name in HANDLERS else None
    return check_access is None or check_access(job)


def create_progress_token(request: HttpRequest, job: Job) -> str:
    """Return a signed token that lets the request's user view the progress of `job`, and retry it."""
    return signing.dumps(_get_token_subject(request, job), salt=PROGRESS_TOKEN_SALT)


def _get_token_subject(request: HttpRequest, job: Job) -> str:
    return f"{job.pk} {request.user.pk}"
