"""Background jobs that delete the rows of closed courses."""

from courses.models import Course
from grading.course.services import PURGE_JOB, enqueue_purge, purge_course
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.registry import register_handler, register_periodic_task


@register_handler(PURGE_JOB, queue_name=QueueName.BULK, time_limit=3600)
def run_purge_job(context: JobContext) -> None:
    """Delete the rows of the closed course in the job's payload."""
    for course in Course.objects.filter(pk=context.payload["deleted_course"], deleted_at__isnull=False):
        purge_course(course)


@register_periodic_task("resume-course-purges", interval_seconds=3600)
def resume_purges() -> None:
    """Requeue purges that failed or timed out. Their jobs have no owner who could retry them."""
    for course in Course.objects.filter(deleted_at__isnull=False):
        enqueue_purge(course)
