"""Jobs and their result files, stored objects, worker heartbeats, and the due times of periodic tasks."""

import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from jobs.enums import Priority, QueueName
from jobs.fields import VersionedJSONField

IS_ACTIVE = models.Q(state__in=["queued", "running"])
# How long a new stored object can wait for the first row that refers to it.
PRUNING_GRACE_PERIOD = timedelta(hours=1)


class Job(models.Model):
    """One unit of background work. `name` selects its handler, and `payload` holds its arguments."""

    excluded_from_backup = models.Q(is_disposable=True) & ~IS_ACTIVE

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100)
    queue_name = models.CharField(max_length=20, choices=QueueName)
    payload = VersionedJSONField(default=dict)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="jobs")
    title = models.TextField(blank=True)
    key = models.TextField(blank=True)
    next_url = models.TextField(blank=True)
    # The page that a download was requested from.
    return_url = models.TextField(blank=True)
    is_disposable = models.BooleanField(default=False)

    priority = models.PositiveSmallIntegerField(choices=Priority, default=Priority.COURSE)
    # The unit of round-robin scheduling and of the budget. See `selectors.classify_job`.
    client = models.CharField(max_length=50, blank=True)
    # The bytes that a finished public job counts against the disk budget; 0 for any other job.
    charged_bytes = models.BigIntegerField(default=0)

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempts = models.PositiveIntegerField(default=0)
    # A fencing token: every write by a worker filters on it, so a worker that lost the job changes nothing.
    lease = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    worker = models.TextField(blank=True)

    percent = models.PositiveSmallIntegerField(null=True)
    activity = models.TextField(blank=True)
    result = VersionedJSONField(null=True)
    error = models.TextField(blank=True)

    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "queue_name", "queued_at"]),
            models.Index(fields=["client", "queued_at"]),
            models.Index(fields=["client", "queue_name", "started_at"]),
            models.Index(fields=["owner", "queue_name", "started_at"]),
            models.Index(
                fields=["client", "name", "finished_at", "charged_bytes"],
                condition=models.Q(charged_bytes__gt=0),
                name="charged_jobs",
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=IS_ACTIVE & ~models.Q(key=""), name="unique_active_job_key"
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("jobs:detail", args=[self.pk])

    @property
    def is_done(self) -> bool:
        return self.state == self.State.DONE

    @property
    def is_failed(self) -> bool:
        return self.state == self.State.FAILED

    @property
    def is_active(self) -> bool:
        return not (self.is_done or self.is_failed)


class JobFile(models.Model):
    """A result file, stored in chunks so that writing and reading it need little memory."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="files")
    name = models.TextField()
    content_type = models.CharField(max_length=200)
    size = models.BigIntegerField(default=0)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("jobs:download", args=[self.job_id, self.pk])

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the content in order, with one query for each chunk."""
        for pk in list(self.chunks.order_by("pk").values_list("pk", flat=True)):
            yield bytes(FileChunk.objects.get(pk=pk).data)

    def read_bytes(self) -> bytes:
        return b"".join(self.iter_chunks())


class FileChunk(models.Model):
    file = models.ForeignKey(JobFile, models.CASCADE, related_name="chunks")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"chunk {self.pk}"


def calculate_prunable_time() -> datetime:
    return timezone.now() + PRUNING_GRACE_PERIOD


class StoredObject(models.Model):
    """An immutable file in the site's storage. It is pruned once no row refers to it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    size = models.PositiveIntegerField()
    # SHA-256, in hexadecimal.
    digest = models.CharField(max_length=64)
    content_type = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now)
    # Until this time it is kept even if no row refers to it.
    prunable_at = models.DateTimeField(default=calculate_prunable_time)

    def __str__(self) -> str:
        return self.storage_name

    @property
    def storage_name(self) -> str:
        return format_storage_name(self.id)


def format_storage_name(object_id: uuid.UUID) -> str:
    return f"{object_id.hex[:2]}/{object_id.hex}"


class StorageState(models.Model):
    """A row that describes the storage, not the site's data. Backups omit it, and a restore keeps it."""

    excluded_from_backup = models.Q(pk__isnull=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.pk)


class StoredContent(StorageState):
    """A file of `DatabaseStorage`."""

    name = models.CharField(primary_key=True, max_length=100)
    data = models.BinaryField()


class PendingDeletion(StorageState):
    """A tombstone: the content of the `StoredObject` with this id is deleted, unless that row exists."""

    id = models.UUIDField(primary_key=True)


class PruningHold(StorageState):
    """A backup or restore in progress. No content is deleted until `expires_at`."""

    expires_at = models.DateTimeField()


class StorageLocation(StorageState):
    """The only row: the storage that holds the site's files, as in `settings.STORAGE_LOCATION`."""

    location = models.TextField()


class Heartbeat(models.Model):
    """A worker process, which is considered alive until `expires_at`."""

    worker = models.CharField(primary_key=True, max_length=300)
    queue_name = models.CharField(max_length=20, choices=QueueName)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.worker


class Schedule(models.Model):
    """The next due time of a periodic task. The worker whose update advances `due_at` runs the task."""

    name = models.CharField(primary_key=True, max_length=200)
    due_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


def sanitize_text(text: str) -> str:
    """Remove NUL characters, which PostgreSQL rejects, and truncate `text` to 2,000 characters."""
    return text.replace("\0", "")[:2000]
