"""Job handlers for tests. Each commit creates a `Group`, so a second commit is detectable."""

import io
import multiprocessing
import os
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from django.contrib.auth.models import Group

from jobs.enums import QueueName
from jobs.exceptions import JobFailedError
from jobs.registry import register_handler


def count_side_effects(job):
    return Group.objects.filter(name__startswith=str(job.pk)).count()


@register_handler("sample", queue_name=QueueName.INTERACTIVE, time_limit=120, max_per_owner=2)
def run_sample_job(context):
    context.report_progress(1, 4, "Sampling")
    (context.get_temporary_directory() / "solutions.pdf").touch()
    context.save_file("draws é.csv", io.BytesIO(b"0.5\n" * context.payload.get("lines", 1)), "text/csv")
    time.sleep(context.payload.get("seconds", 0))
    while "wait_for" in context.payload and not Path(context.payload["wait_for"]).exists():
        time.sleep(0.02)
    with context.commit_results():
        Group.objects.create(name=f"{context.job.pk} {uuid.uuid4()}")
        context.result = {"pid": os.getpid()}
        if "fail" in context.payload:
            raise JobFailedError(context.payload["fail"])


@register_handler("sample-bug", queue_name=QueueName.INTERACTIVE, time_limit=120)
def raise_unexpected_error(context):
    raise ZeroDivisionError("a private detail")


@register_handler("sample-endless", queue_name=QueueName.INTERACTIVE, time_limit=0.5)
def exceed_time_limit(context):
    time.sleep(1000)


@register_handler("sample-pool", queue_name=QueueName.BULK, time_limit=120, retention_days=None)
def run_process_pool(context):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        context.result = executor.submit(os.getpid).result()
        context.report_progress(0, 1, str(context.result))
        executor.submit(time.sleep, context.payload.get("seconds", 0)).result()
