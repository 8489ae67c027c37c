from django.urls import reverse

from jobs import leases
from jobs.context import JobContext
from jobs.execution import execute_job
from jobs.models import Heartbeat
from jobs.rendering import build_progress_context
from jobs.services import enqueue_job
from jobs.testing import run_jobs
from tests.factories import make_client


def test_the_page_says_when_no_worker_is_running_for_the_queue(student):
    url = enqueue_job("sample", owner=student.user).get_absolute_url()
    Heartbeat("one", "bulk", leases.calculate_lease_expiry()).save()
    assert "No worker is running" in make_client(student).get(url).text
    Heartbeat("two", "interactive", leases.calculate_lease_expiry()).save()
    assert "No worker is running" not in make_client(student).get(url).text


def test_the_panel_shows_progress_and_reloads_the_page_at_the_end(student):
    url = reverse("jobs:progress", args=[enqueue_job("sample", owner=student.user).pk])
    context = JobContext(leases.claim_next_job("interactive", "a worker"))
    context.report_progress(3, 4, "Sampling")
    assert "Sampling… 75%" in make_client(student).get(url).text
    execute_job(context)
    assert make_client(student).get(url)["HX-Refresh"] == "true"


def test_a_failure_is_shown_as_text_and_can_be_retried(student):
    job = enqueue_job("sample", {"fail": "<b>No</b>"}, owner=student.user)
    run_jobs()
    client = make_client(student)
    assert "&lt;b&gt;No" in client.get(job.get_absolute_url()).text
    response = client.post(
        reverse("jobs:retry", args=[job.pk]), headers={"Referer": "http://testserver/lab/"}
    )
    assert response.url == "http://testserver/lab/"
    assert run_jobs() == 1


def test_a_progress_token_is_valid_only_for_the_user_it_was_issued_to(student, classmate, rf):
    job = enqueue_job("sample")
    request = rf.get("/")
    request.user = student.user
    url, query = (
        reverse("jobs:progress", args=[job.pk]),
        {"pass": build_progress_context(request, job)["token"]},
    )
    statuses = [make_client(person).get(url, query).status_code for person in (student, classmate, None)]
    assert statuses == [200, 404, 404]
    assert make_client(None).get(url).status_code == 404


def test_a_file_downloads_only_once_its_job_is_done(student):
    enqueue_job("sample", owner=student.user)
    context = JobContext(leases.claim_next_job("interactive", "a worker"))
    url = context.save_file("Łucja.csv", b"0.5\n", "text/csv").get_absolute_url()
    assert make_client(student).get(url).status_code == 404
    execute_job(context)
    response = make_client(student).get(url)
    assert response.getvalue() == b"0.5\n"
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''%C5%81ucja.csv"


def test_a_finished_job_redirects_to_next_url(student):
    job = enqueue_job("sample", owner=student.user, next_url="/lab/3/")
    run_jobs()
    assert make_client(student).get(job.get_absolute_url()).url == "/lab/3/"
    assert make_client(student).get(job.get_absolute_url(), {"topic": "mcmc"}).url == "/lab/3/?topic=mcmc"
