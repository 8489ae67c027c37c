"""A page that waits for a job shows its result or keeps polling, whenever the job finishes."""

from itertools import count

from django.db import connection
from django.urls import reverse

from courses.models import OutgoingMessage
from grading.models import Regrade
from jobs.models import Job
from jobs.services import enqueue_job
from jobs.testing import run_jobs
from practice.models import LabRun
from tests.access.rules.assignments import PRINT_DATA
from tests.factories import make_client
from tests.grading.factories import make_assignment, make_set
from tests.grading.regrades.test_regrades import issue_wrong_key, post_regrade_preview
from tests.practice.authoring.samples import SEEDS_SOURCE, create_draft
from tests.practice.lab.test_lab import SHORT_RUN, TARGET_URL

POLL_TRIGGER = 'hx-trigger="every '


def read_rows(models):
    return [(model, row) for model in models for row in model.objects.values()]


def write_rows(rows):
    for model, row in rows:
        model.objects.filter(pk=row["id"]).update(**row)


def load_with_job_finishing(client, url, result_text, models=(), finish=run_jobs):
    """Return the page's text for each query before which the job can finish, and check every one.

    `finish` runs once. Its changes to jobs and to the rows of `models` are then undone and replayed.
    """
    pending_rows = read_rows([Job, *models])
    assert POLL_TRIGGER in client.get(url).text
    finish()
    finished_rows, texts = read_rows([Job, *models]), []
    finished_text = client.get(url).text
    assert (result_text in finished_text, POLL_TRIGGER in finished_text) == (True, False)
    for finish_index in count():
        write_rows(pending_rows)
        query_indexes = count()

        def finish_before_query(execute, *arguments, finish_index=finish_index, query_indexes=query_indexes):
            if next(query_indexes) == finish_index:
                write_rows(finished_rows)
            return execute(*arguments)

        with connection.execute_wrapper(finish_before_query):
            text = client.get(url).text
        assert result_text in text or POLL_TRIGGER in text, f"The job finished before query {finish_index}."
        texts.append(text)
        if next(query_indexes) <= finish_index:
            assert POLL_TRIGGER in text
            return texts
    raise AssertionError


def test_the_lab_reads_a_run_and_its_job_together(student):
    client = make_client(student)
    texts = load_with_job_finishing(client, client.post(TARGET_URL, SHORT_RUN).url, "Kept draws", [LabRun])
    assert all("Kept draws" in text or "Waiting to start" in text for text in texts)


def test_the_job_page(student):
    url = enqueue_job("sample", owner=student.user).get_absolute_url()
    assert load_with_job_finishing(make_client(student), url, "Finished.")


def test_the_download_page(student, instructor):
    client = make_client(instructor)
    url = client.get(reverse("grading:export-marks", args=[student.course_id]), {"format": "csv"}).url
    assert load_with_job_finishing(client, url, "Your download is starting")


def test_the_export_page(instructor):
    client, problem_set = make_client(instructor), make_set(instructor.course, ["beta-mean"])
    data = {"platform": "moodle", "count": 1}
    url = client.post(reverse("grading:export-set", args=[problem_set.pk]), data).url
    assert load_with_job_finishing(client, url, "keep it from students")


def test_the_print_run_page(instructor):
    client, problem_set = make_client(instructor), make_set(instructor.course, ["beta-mean"])
    url = client.post(reverse("grading:print-set", args=[problem_set.pk]), PRINT_DATA).url
    assert load_with_job_finishing(client, url, "Keep from students")


def test_the_revision_page(instructor, monkeypatch):
    monkeypatch.setattr("practice.authoring.checks.FULL_DRAW_COUNT", 30)
    problem, client = create_draft(instructor), make_client(instructor)
    data = {"source": SEEDS_SOURCE, "action": "publish", "base": 1}
    url = client.post(problem.get_absolute_url(), data).url
    assert load_with_job_finishing(client, url, "Published.", [type(problem), problem.revisions.model])


def test_the_regrade_page(course, instructor, student, monkeypatch):
    monkeypatch.setattr("grading.regrades.services.MAX_SYNCHRONOUS_STUDENTS", 0)
    url = post_regrade_preview(instructor, issue_wrong_key(make_assignment(course)))
    assert load_with_job_finishing(make_client(instructor), url, "Discard", [Regrade])


def test_the_mail_status_page(instructor, unclaimed):
    OutgoingMessage.objects.create(
        kind=OutgoingMessage.Kind.SIGN_IN_LINK,
        recipient="a@example.org",
        membership=unclaimed,
        issuer=instructor,
    )
    assert load_with_job_finishing(
        make_client(instructor),
        reverse("courses:mail", args=[instructor.course_id]),
        "The mail server accepted it",
        [OutgoingMessage],
        lambda: OutgoingMessage.objects.update(state=OutgoingMessage.State.SENT),
    )
