"""Checks who can remove a file of scans."""

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from courses.models import Membership
from grading.models import Assignment, ScanBatch
from grading.scans.batches.selectors import get_batches_with_counts


def get_removable_batch(staff: Membership, assignment: Assignment, batch_id: int) -> ScanBatch:
    """Return the batch `batch_id` with its counts. Raises `Http404` or `PermissionDenied`."""
    batch = get_object_or_404(get_batches_with_counts(assignment), pk=batch_id)
    if not (staff.is_instructor or batch.uploaded_by == staff.user):
        raise PermissionDenied("Only an instructor, or the person who uploaded it, can remove a file.")
    return batch
