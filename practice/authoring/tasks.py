"""The job that checks and publishes a revision."""

from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.exceptions import JobFailedError
from jobs.registry import register_handler
from practice.authoring.checks import check_revision
from practice.authoring.services import PUBLICATION_JOB, record_check_results
from practice.models import Revision


@register_handler(PUBLICATION_JOB, queue_name=QueueName.BULK, time_limit=900)
def check_and_publish_revision(context: JobContext) -> None:
    """Check the revision in the payload, and publish it if it passes."""
    revision = Revision.objects.select_related("problem").filter(pk=context.payload["revision"]).first()
    if revision is None:
        raise JobFailedError("The problem has been deleted.")
    problem, summary = check_revision(
        revision, lambda done, total: context.report_progress(done, total, "Checking draws")
    )
    with context.commit_results():
        record_check_results(revision, problem, summary)
