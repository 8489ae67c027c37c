"""The jobs that resolve many scanned pages."""

from grading.models import Assignment, ScanBatch
from grading.permissions import check_staff_job_access, get_job_owner_membership
from grading.scans.sorting.rescans import RESCAN_JOB, use_rescans
from grading.scans.sorting.waiting_pages import SORT_JOB, sort_waiting_pages
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.registry import register_handler


@register_handler(SORT_JOB, queue_name=QueueName.BULK, time_limit=3600)
def run_sort_job(context: JobContext) -> None:
    """Sort the waiting pages of the assignment whose id is in the payload."""
    for assignment in Assignment.objects.filter(pk=context.payload["assignment"], published_at__isnull=False):
        for completed, total in sort_waiting_pages(assignment):
            context.report_progress(completed, total, "Sorting pages")


@register_handler(RESCAN_JOB, queue_name=QueueName.BULK, time_limit=3600, check_access=check_staff_job_access)
def run_rescan_job(context: JobContext) -> None:
    """Place the rescanned pages of the batch whose id is in the payload, for the owner's students."""
    batch = ScanBatch.objects.filter(pk=context.payload["batch"]).first()
    if batch and (staff := get_job_owner_membership(context.job)):
        for completed, total in use_rescans(batch, staff):
            context.report_progress(completed, total, "Replacing pages")
