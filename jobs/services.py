"""Adds jobs to the queue, subject to deduplication, the owner's limit and the public budget."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from django.contrib.auth import get_user_model
from django.contrib.auth.base_user import AbstractBaseUser
from django.db import IntegrityError, transaction
from django.utils import timezone

from jobs.budget import check_budget
from jobs.enums import QueueName
from jobs.exceptions import TooManyJobsError
from jobs.models import IS_ACTIVE, Job, sanitize_text
from jobs.notifications import notify_workers
from jobs.registry import HANDLERS
from jobs.selectors import classify_job


def enqueue_job(
    name: str,
    payload: Mapping[str, Any] | None = None,
    *,
    owner: AbstractBaseUser | None = None,
    title: str = "",
    key: str = "",
    next_url: str = "",
    return_url: str = "",
    queue_name: QueueName | None = None,
    graded: bool = False,
    address: str = "",
) -> Job:
    """Create a job in the current transaction, or return the active job that has the same `key`.

    `address` is the client address of the request; docs/contributor/jobs.md describes the other options.
    Raises `TooManyJobsError`.
    """
    handler = HANDLERS[name]
    priority, client = classify_job(owner, address, graded=graded or handler.graded)
    return _admit_job(
        Job(
            name=name,
            queue_name=queue_name or handler.queue_name,
            payload=dict(payload or {}),
            owner_id=owner.pk if owner else None,
            title=sanitize_text(title),
            key=key,
            next_url=next_url,
            return_url=return_url,
            is_disposable=handler.is_disposable,
            priority=priority,
            client=client,
        )
    )


@transaction.atomic
def retry_job(job: Job) -> Job:
    """Requeue `job` if it has failed, and return it. Raises `TooManyJobsError`."""
    job = Job.objects.select_for_update().get(pk=job.pk)
    if not job.is_failed:
        return job
    job.state, job.attempts, job.error = Job.State.QUEUED, 0, ""
    job.queued_at, job.finished_at = timezone.now(), None
    return _admit_job(job)


@transaction.atomic
def _admit_job(job: Job) -> Job:
    if job.owner_id is not None:
        # Lock the owner's row, so that concurrent requests cannot together exceed the owner's limit.
        get_user_model().objects.select_for_update(no_key=True).filter(pk=job.owner_id).first()
    if duplicate := _find_active_duplicate(job):
        return duplicate
    _check_owner_limit(job)
    check_budget(job)
    try:
        with transaction.atomic():
            job.save()
    except IntegrityError:
        if duplicate := _find_active_duplicate(job):
            return duplicate
        raise
    transaction.on_commit(partial(notify_workers, job.queue_name))
    return job


def _find_active_duplicate(job: Job) -> Job | None:
    return Job.objects.filter(IS_ACTIVE, key=job.key).first() if job.key else None


def _check_owner_limit(job: Job) -> None:
    if job.owner_id is None:
        return
    limit = HANDLERS[job.name].max_per_owner
    if Job.objects.filter(IS_ACTIVE, owner_id=job.owner_id, name=job.name).count() >= limit:
        raise TooManyJobsError(
            f"You already have {limit} of these waiting or running, which is the limit. "
            "Try again when one has finished."
        )
