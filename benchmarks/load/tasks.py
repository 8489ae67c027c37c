import time

from benchmarks.load.models import Note
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.registry import register_handler


@register_handler("leave-a-note", queue_name=QueueName.INTERACTIVE, time_limit=60)
def create_note(context: JobContext) -> None:
    """Sleep long enough to be interrupted, then insert a row, so that a duplicate execution is detectable."""
    time.sleep(context.payload["seconds"])
    with context.commit_results():
        Note.objects.create(text=str(context.job.pk))
