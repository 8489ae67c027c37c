"""Queries on jobs, and the order in which queued jobs run.

The order is by priority, then round-robin between clients, then between a client's owners. Anyone can become
a guest or sign up, so all such owners on one network are one client. Any other owner is a client, and all
jobs without an owner are one client.
"""

from datetime import timedelta
from typing import Any

from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser
from django.db.models import F, Func, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.module_loading import import_string

from jobs.enums import Priority
from jobs.models import Heartbeat, Job

# A network that queues more jobs than this within the window loses the priority of accounts over guests.
ACCOUNT_BURST_COUNT, ACCOUNT_BURST_WINDOW = 10, timedelta(minutes=1)
# The hashes are stored in `Job.client`, so this must not change.
CLIENT_HASH_SALT = "jobs.scheduling"


def classify_job(owner: AbstractBaseUser | None, address: str, *, graded: bool) -> tuple[Priority, str]:
    """Return the priority and the client of a new job that `owner` requested from `address`."""
    if owner is None:
        return Priority.GRADED if graded else Priority.COURSE, ""
    priority = Priority.GRADED if graded else _get_owner_priority(owner)
    if not priority.is_public:
        return priority, f"user:{owner.pk}"
    client = f"network:{salted_hmac(CLIENT_HASH_SALT, address, algorithm='sha256').hexdigest()[:32]}"
    recent = Job.objects.filter(client=client, queued_at__gt=timezone.now() - ACCOUNT_BURST_WINDOW)
    if priority == Priority.ACCOUNT and recent.count() >= ACCOUNT_BURST_COUNT:
        priority = Priority.GUEST
    return priority, client


def order_by_schedule(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """Sort queued `jobs` so that the first is the next to run."""
    return jobs.order_by(
        "priority", _build_waiting_since("client"), _build_waiting_since("owner"), "queued_at"
    )


def count_jobs_ahead(job: Job, queued_jobs: QuerySet[Job]) -> int:
    """Estimate how many of `queued_jobs` run before `job`. Round-robin can let it pass some of them."""
    earlier = Q(priority=job.priority, queued_at__lt=job.queued_at)
    return queued_jobs.filter(Q(priority__lt=job.priority) | earlier).count()


def get_live_queue_names() -> set[str]:
    """Return the names of the queues that have a worker with an unexpired heartbeat."""
    return set(Heartbeat.objects.filter(expires_at__gt=timezone.now()).values_list("queue_name", flat=True))


def get_queued_jobs(queue_name: str) -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.QUEUED, queue_name=queue_name)


def select_leased_job(job: Job) -> QuerySet[Job]:
    """Return a queryset of `job`'s row, which is empty once the lease that `job` was claimed with is lost."""
    return Job.objects.filter(pk=job.pk, lease=job.lease, state=Job.State.RUNNING)


def get_worker_jobs(worker_name: str) -> QuerySet[Job]:
    """Return the running jobs that the worker `worker_name` has claimed."""
    return Job.objects.filter(state=Job.State.RUNNING, worker=worker_name)


def get_expired_jobs() -> QuerySet[Job]:
    """Return the running jobs whose lease has expired."""
    return Job.objects.filter(state=Job.State.RUNNING, lease_until__lt=timezone.now())


def _get_owner_priority(owner: AbstractBaseUser) -> Priority:
    """Call the function that the user model's app names in its `job_priority_function`."""
    app_config: Any = apps.get_app_config(owner._meta.app_label)
    return Priority(import_string(app_config.job_priority_function)(owner))


def _build_waiting_since(field: str) -> Func:
    """Return the later of `queued_at` and the queue's last start of a job with the same `field`."""
    started = Job.objects.filter(
        **{field: OuterRef(field)}, queue_name=OuterRef("queue_name"), started_at__isnull=False
    )
    last_start = Subquery(started.order_by("-started_at").values("started_at")[:1])
    return Greatest(F("queued_at"), Coalesce(last_start, F("queued_at")))
