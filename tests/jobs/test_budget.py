"""The queue and the disk that guests and accounts in no course share."""

from datetime import timedelta

import pytest
from django.db.models import Sum
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from jobs import budget, context
from jobs.models import Job
from jobs.testing import run_jobs
from practice.models import IssuedVariant, LabRun
from tests.factories import make_client, make_user
from tests.jobs.test_scheduling import CAMPUS, HOME, request_run
from tests.practice.lab.test_lab import SHORT_RUN, TARGET_URL

pytestmark = pytest.mark.django_db

START_SAMPLER_PROBLEM = reverse("practice:start", args=["chain-file-interval"])
PRACTICE_SHEET_URL = reverse(
    "grading:practice-sheet-file",
    args=["problems"],
    query={"topic": "conjugate-updates", "count": 1, "size": "a4", "seed": 1},
)
REQUESTS = {
    "lab run": lambda client, **extra: client.post(TARGET_URL, SHORT_RUN, **extra),
    "preset": lambda client, **extra: client.post(reverse("practice:lab-preset", args=["zigzag"]), **extra),
    "sampler problem": lambda client, **extra: client.post(START_SAMPLER_PROBLEM, **extra),
    "practice sheet": lambda client, **extra: client.get(PRACTICE_SHEET_URL, **extra),
}
# The draws of one `SHORT_RUN` run, in NumPy's format, and the fixed overhead.
RUN_BYTES = 4 * 300 * 4 + 128 + context.ROW_OVERHEAD_BYTES


@pytest.mark.parametrize("kind", REQUESTS)
def test_one_address_gets_half_of_the_queue_however_many_cookies_it_drops(kind, student, monkeypatch):
    monkeypatch.setattr(budget, "MAX_ACTIVE_JOBS", 4)
    send_request = REQUESTS[kind]
    request_run(Client())
    assert send_request(Client(), REMOTE_ADDR=CAMPUS).status_code in (302, 303)
    response = send_request(Client(), REMOTE_ADDR=CAMPUS)
    assert (response.status_code, response["Retry-After"], Job.objects.count()) == (429, "30", 2)
    assert "Try again in 30 seconds" in response.text
    send_request(Client(), REMOTE_ADDR=HOME)
    send_request(make_client(student), REMOTE_ADDR=CAMPUS)
    assert Job.objects.count() == 4


def test_the_queue_budget_is_site_wide_and_frees_as_jobs_finish(monkeypatch):
    monkeypatch.setattr(budget, "MAX_ACTIVE_JOBS", 4)
    statuses = [
        Client().post(TARGET_URL, SHORT_RUN, REMOTE_ADDR=f"192.0.2.{host}").status_code for host in range(5)
    ]
    assert statuses == [302, 302, 302, 302, 429]
    run_jobs()
    assert Client().post(TARGET_URL, SHORT_RUN).status_code == 302


def test_throwaway_accounts_are_refused_like_guests(monkeypatch):
    monkeypatch.setattr(budget, "MAX_ACTIVE_JOBS", 4)
    statuses = [
        make_client(make_user(f"throwaway{n}")).post(TARGET_URL, SHORT_RUN).status_code for n in range(3)
    ]
    assert statuses == [302, 302, 429]


def test_a_retry_is_subject_to_the_budget(client, monkeypatch):
    monkeypatch.setattr(budget, "MAX_ACTIVE_JOBS", 2)
    failed = request_run(client)
    Job.objects.update(state=Job.State.FAILED)
    request_run(Client())
    client.post(reverse("jobs:retry", args=[failed.pk]))
    assert Job.objects.get(pk=failed.pk).is_failed


def test_a_classroom_of_guests_behind_one_address_can_all_start_a_run_at_once():
    assert {Client().post(TARGET_URL, SHORT_RUN).status_code for _ in range(120)} == {302}


def test_the_address_that_stores_the_most_loses_its_oldest_draws(student, monkeypatch):
    monkeypatch.setattr(budget, "MAX_EVICTABLE_BYTES", 3 * RUN_BYTES)
    jobs = []
    for client, address in [
        (make_client(student), CAMPUS),
        (Client(), HOME),
        *((Client(), CAMPUS) for _ in range(5)),
    ]:
        jobs.append(request_run(client, address))
        run_jobs()
    assert {run.job for run in LabRun.objects.all()} == {*jobs[:2], *jobs[-2:]}
    assert Job.objects.aggregate(total=Sum("charged_bytes"))["total"] == 3 * RUN_BYTES


def test_a_guests_files_are_evicted_too(client, monkeypatch):
    client.get(PRACTICE_SHEET_URL, REMOTE_ADDR=CAMPUS)
    run_jobs()
    sheet = Job.objects.get()
    assert sheet.charged_bytes == sum(file.size for file in sheet.files.all()) + context.ROW_OVERHEAD_BYTES
    monkeypatch.setattr(budget, "MAX_EVICTABLE_BYTES", sheet.charged_bytes)
    job = request_run(client)
    run_jobs()
    assert list(Job.objects.all()) == [job]


def test_a_problems_chains_are_never_evicted_and_have_a_daily_allowance(student, monkeypatch):
    monkeypatch.setattr(budget, "MAX_EVICTABLE_BYTES", 0)
    Client().post(START_SAMPLER_PROBLEM, REMOTE_ADDR=CAMPUS)
    run_jobs()
    charge = len(IssuedVariant.objects.get().sampler_output) + context.ROW_OVERHEAD_BYTES
    assert Job.objects.get().charged_bytes == charge
    monkeypatch.setattr(budget, "MAX_PERMANENT_BYTES", 2 * charge)
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=21))

    response = Client().post(START_SAMPLER_PROBLEM, REMOTE_ADDR=CAMPUS)
    assert (response.status_code, int(response["Retry-After"])) == (429, pytest.approx(3 * 3600, abs=60))
    assert "try again in 3 hours" in response.text
    assert Client().post(START_SAMPLER_PROBLEM, REMOTE_ADDR=HOME).status_code == 303
    assert make_client(student).post(START_SAMPLER_PROBLEM, REMOTE_ADDR=CAMPUS).status_code == 303
    assert Client().post(TARGET_URL, SHORT_RUN, REMOTE_ADDR=CAMPUS).status_code == 302

    monkeypatch.setattr(budget, "MAX_PERMANENT_BYTES", charge)
    assert Client().post(START_SAMPLER_PROBLEM, REMOTE_ADDR="192.0.2.3").status_code == 429
    Job.objects.filter(state=Job.State.DONE).update(finished_at=timezone.now() - timedelta(hours=25))
    assert Client().post(START_SAMPLER_PROBLEM, REMOTE_ADDR=CAMPUS).status_code == 303
