"""The site-wide queue and disk budget for public jobs: those of guests and of accounts in no course.

One network may use half of the queue and half of the daily allowance of permanent data, so one address cannot
exhaust either. Evictable data never causes a rejection: the client that stores the most loses its oldest
results instead.
"""

from datetime import timedelta
from math import ceil

from django.db import transaction
from django.db.models import Count, Min, Q, QuerySet, Sum
from django.utils import timezone

from jobs.enums import Priority
from jobs.exceptions import TooManyJobsError
from jobs.models import IS_ACTIVE, Job
from jobs.registry import HANDLERS

# For each public priority, in each queue.
MAX_ACTIVE_JOBS = 300
MAX_EVICTABLE_BYTES = 500_000_000
MAX_PERMANENT_BYTES, PERMANENT_WINDOW = 100_000_000, timedelta(days=1)
CLIENT_SHARE = 0.5
QUEUE_RETRY_SECONDS = 30
EVICTION_BATCH_SIZE = 20

_EXEMPTION_NOTE = "Students who are signed in to a course are not affected."


def check_budget(job: Job) -> None:
    """Raise `TooManyJobsError` if the unsaved or failed `job` is public and would exceed the budget."""
    if not Priority(job.priority).is_public:
        return
    active = Job.objects.filter(IS_ACTIVE, queue_name=job.queue_name, priority=job.priority).aggregate(
        site=Count("pk"), client=Count("pk", filter=Q(client=job.client))
    )
    if active["site"] >= MAX_ACTIVE_JOBS or active["client"] >= MAX_ACTIVE_JOBS * CLIENT_SHARE:
        raise TooManyJobsError(
            f"The site is busy with other visitors' work. Try again in {QUEUE_RETRY_SECONDS} seconds. "
            + _EXEMPTION_NOTE,
            QUEUE_RETRY_SECONDS,
        )
    if HANDLERS[job.name].stores_permanently:
        recent = _get_charged_jobs(permanent=True).filter(finished_at__gt=timezone.now() - PERMANENT_WINDOW)
        _check_allowance(recent.filter(client=job.client), MAX_PERMANENT_BYTES * CLIENT_SHARE)
        _check_allowance(recent, MAX_PERMANENT_BYTES)


def evict_excess_jobs() -> None:
    """Delete finished public jobs, with what they stored, until the rest fit in `MAX_EVICTABLE_BYTES`."""
    jobs = _get_charged_jobs(permanent=False)
    while True:
        usage = dict(jobs.values_list("client").annotate(Sum("charged_bytes")))
        if (excess := sum(usage.values()) - MAX_EVICTABLE_BYTES) <= 0:
            return
        oldest = jobs.filter(client=max(usage, key=usage.__getitem__)).order_by("finished_at")
        for job in oldest[:EVICTION_BATCH_SIZE]:
            excess -= job.charged_bytes
            _evict_job(job)
            if excess <= 0:
                return


@transaction.atomic
def _evict_job(job: Job) -> None:
    if job.name in HANDLERS and (delete_results := HANDLERS[job.name].delete_results):
        delete_results(job)
    job.delete()


def _get_charged_jobs(*, permanent: bool) -> QuerySet[Job]:
    is_permanent = Q(name__in=[name for name, handler in HANDLERS.items() if handler.stores_permanently])
    return Job.objects.filter(is_permanent if permanent else ~is_permanent, charged_bytes__gt=0)


def _check_allowance(jobs: QuerySet[Job], max_bytes: float) -> None:
    usage = jobs.aggregate(total=Sum("charged_bytes", default=0), oldest=Min("finished_at"))
    if usage["total"] >= max_bytes:
        seconds = ceil((usage["oldest"] + PERMANENT_WINDOW - timezone.now()).total_seconds())
        hours = ceil(seconds / 3600)
        raise TooManyJobsError(
            "Visitors have used today's storage for problems that run a sampler. Choose another problem, "
            f"or try again in {f'{hours} hours' if hours > 1 else 'an hour'}. {_EXEMPTION_NOTE}",
            max(seconds, 1),
        )
