from datetime import timedelta

from django.db import models
from django.utils import timezone

RETENTION = timedelta(minutes=10)


class FormSubmission(models.Model):
    """A POST that is running, or that has finished after writing to the database."""

    excluded_from_backup = models.Q(pk__isnull=False)

    digest = models.CharField(max_length=64, primary_key=True)
    # Identifies the one request that may write. It changes when a repeat takes over an expired claim.
    claim_id = models.UUIDField()
    claimed_at = models.DateTimeField(db_index=True)
    # Committed no later than the view's first write, so False proves that running the view again is safe.
    has_written = models.BooleanField(default=False)
    # Identifies the response in the browser's cookie; see `receipts`. Null while the request runs.
    receipt_number = models.BigIntegerField(null=True)
    # Null while the request runs, and after a server error.
    encrypted_response = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Form submission at {self.claimed_at}"

    @property
    def age(self) -> timedelta:
        return timezone.now() - self.claimed_at
