"""The job that reads an assignment's uploaded scans."""

from grading.models import Assignment
from grading.scans.batches.processing import process_batches
from grading.scans.batches.services import SCAN_JOB
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.exceptions import JobFailedError, StorageError
from jobs.registry import register_handler


@register_handler(SCAN_JOB, queue_name=QueueName.BULK, time_limit=3600)
def run_scan_job(context: JobContext) -> None:
    """Store the pages of the assignment's unfinished batches. Raises `JobFailedError`."""
    for assignment in Assignment.objects.filter(pk=context.payload["assignment"]):
        try:
            process_batches(context, assignment)
        except StorageError as error:
            raise JobFailedError(f"{error} The files and the pages that were read are kept.") from None
