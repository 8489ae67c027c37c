"""Test helpers that run jobs without a worker process."""

from django.http.response import HttpResponseBase
from django.test import Client

from jobs import leases
from jobs.context import JobContext
from jobs.enums import QueueName
from jobs.execution import execute_job
from jobs.models import Job


def run_jobs() -> int:
    """Execute every queued job in this process and return the count. Unexpected handler errors propagate."""
    count = 0
    while job := _claim_any_job():
        execute_job(JobContext(job))
        count += 1
    return count


def follow_download(client: Client, url: str) -> HttpResponseBase:
    """Run the queued jobs, open the download page at `url`, and fetch the file that it starts."""
    run_jobs()
    return client.get(client.get(url)["Refresh"].partition("url=")[2])


def _claim_any_job() -> Job | None:
    for queue_name in (QueueName.INTERACTIVE, QueueName.BULK):
        if job := leases.claim_next_job(queue_name, "in-process"):
            return job
    return None
