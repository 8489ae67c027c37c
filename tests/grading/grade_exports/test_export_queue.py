"""A repeated export request must never be served by a job that read the marks before it."""

import pytest

from jobs import leases
from jobs.enums import QueueName
from jobs.models import Job
from jobs.testing import follow_download
from tests.factories import make_client
from tests.grading.marks_helpers import build_url, create_override, make_paper_assignment

REQUESTS = {
    "spreadsheet": lambda membership: make_client(membership).get(
        build_url("export-marks", membership.course, format="csv", decided=1)
    ),
    "course": lambda membership: make_client(membership).post(build_url("export-course", membership.course)),
}


def claim_job():
    return leases.claim_next_job(QueueName.INTERACTIVE, "other-worker") or leases.claim_next_job(
        QueueName.BULK, "other-worker"
    )


@pytest.mark.parametrize("kind", REQUESTS)
def test_a_request_joins_a_queued_export_but_not_a_running_one(kind, instructor):
    first = REQUESTS[kind](instructor)
    assert REQUESTS[kind](instructor).url == first.url
    claim_job()
    second = REQUESTS[kind](instructor)
    assert second.url != first.url
    assert REQUESTS[kind](instructor).url == second.url
    assert sorted(Job.objects.values_list("state", flat=True)) == ["queued", "running"]


def test_an_export_has_a_mark_that_was_given_while_an_identical_export_ran(course, instructor, student):
    midterm = make_paper_assignment(course)
    REQUESTS["spreadsheet"](instructor)
    claim_job()
    create_override(midterm, student, 7)
    response = follow_download(make_client(instructor), REQUESTS["spreadsheet"](instructor).url)
    assert response.getvalue().decode().splitlines()[1].split(",")[5] == "7"
