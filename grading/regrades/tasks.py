"""The job that previews or applies a large regrade."""

from grading.regrades.services import REGRADE_JOB, run_regrade
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.registry import register_handler


@register_handler(REGRADE_JOB, queue_name=QueueName.BULK, time_limit=3600, graded=True)
def run_regrade_job(context: JobContext) -> None:
    """Run the next step of the regrade whose id is in the payload."""
    run_regrade(
        context.payload["regrade"],
        context.commit_results,
        lambda completed, total: context.report_progress(completed, total, "Marking again"),
    )
