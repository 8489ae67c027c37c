import io
import os
import signal

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from courses.models import Course
from grading.models import PaperAnswer, ScanBatch, ScanChunk, ScanPage
from grading.scans.batches import processing
from grading.scans.batches.services import delete_batch_with_preview, store_batch
from jobs.exceptions import StorageError
from jobs.leases import recover_jobs
from jobs.models import Job
from jobs.services import retry_job
from jobs.testing import run_jobs
from scanning.errors import ScanFileError
from tests.factories import make_client
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import build_url
from tests.grading.scan_factories import build_scanned_page, get_layout
from tests.grading.scans.batches.helpers import build_tiff, upload_files
from tests.jobs.storage.backends import prune_and_find_content
from tests.jobs.test_polling_pages import load_with_job_finishing
from tests.live.fixtures import create_site_on_test_database
from tests.live.site import wait_until


def add_batch(exam, content):
    store_batch(exam, "stack.pdf", io.BytesIO(content), None)
    return exam.scan_batches.last()


def build_pages(count):
    return [build_scanned_page() for _ in range(count)]


def list_results():
    """Return the page count of each batch, whether it is complete, and its error."""
    return [(row.pages.count(), row.completed_at is not None, row.error) for row in ScanBatch.objects.all()]


def test_pages_are_marked_and_the_file_is_deleted(exam, student, scanner):
    texts = {1: get_correct_answer(get_problem_instance(exam, student)), 2: ""}
    batch = add_batch(exam, scanner.add_file(build_scanned_page(get_layout(exam, student), 1, texts)))
    content = batch.chunks.get().content
    assert run_jobs() == 1
    assert list(PaperAnswer.objects.order_by("pk").values_list("state", flat=True)) == ["accepted", "pending"]
    assert list_results() == [(1, True, "")]
    assert prune_and_find_content(content, ScanPage.objects.get().image) == [False, True]


def test_the_real_pipeline_reads_a_file_and_reports_a_corrupt_one(exam):
    add_batch(exam, b"%PDF-1.7 and nothing else")
    add_batch(exam, build_tiff(2))
    run_jobs()
    (_, _, error), result = list_results()
    assert error not in ("", processing.UNEXPECTED_ERROR_MESSAGE)
    assert result == (2, True, "")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ScanFileError("It is cut off."), "It is cut off."),
        (ValueError(), processing.UNEXPECTED_ERROR_MESSAGE),
    ],
    ids=["known", "unexpected"],
)
def test_a_failed_file_loses_nothing_and_resumes_when_uploaded_again(exam, scanner, error, message):
    content = scanner.add_file(build_scanned_page(), error)
    add_batch(exam, content)
    add_batch(exam, scanner.add_file(*build_pages(2)))
    run_jobs()
    assert list_results() == [(1, False, message), (2, True, "")]
    assert not ScanChunk.objects.exists()

    scanner.steps_by_content[content][1] = build_scanned_page()
    add_batch(exam, content)
    run_jobs()
    assert (list_results(), scanner.start_indexes) == ([(2, True, "")] * 2, [0, 0, 1])


def test_an_upload_during_a_job_is_not_stranded(exam, scanner):
    def upload_another_file():
        assert add_batch(exam, scanner.add_file(*build_pages(1))).job.state == Job.State.RUNNING
        return build_scanned_page()

    add_batch(exam, scanner.add_file(upload_another_file))
    run_jobs()
    assert list_results() == [(1, True, "")] * 2


def test_a_job_queues_its_successor_after_its_time_slice(exam, scanner, monkeypatch):
    monkeypatch.setattr(processing, "TIME_SLICE_SECONDS", 0)
    for page_count in (2, 1):
        add_batch(exam, scanner.add_file(*build_pages(page_count)))
    assert (run_jobs(), scanner.start_indexes) == (3, [0, 1, 0])
    assert list_results() == [(2, True, ""), (1, True, "")]


def test_a_file_that_terminates_the_worker_does_not_block_the_others(exam, scanner):
    add_batch(exam, scanner.add_file(build_scanned_page(), SystemExit()))
    add_batch(exam, scanner.add_file(*build_pages(1)))
    for _ in range(2):
        with pytest.raises(SystemExit):
            run_jobs()
        recover_jobs(Job.objects.all())
    assert list_results() == [(1, False, ""), (1, True, "")]


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_job_that_an_outage_stopped_can_be_resumed(exam, assistant, scanner, is_pruned):
    content = scanner.add_file(build_scanned_page(), StorageError("The storage is down."))
    add_batch(exam, content)
    run_jobs()
    client, url = make_client(assistant), build_url("scans", exam)
    assert "The storage is down. The files and the pages that were read are kept." in client.get(url).text

    scanner.steps_by_content[content][1] = build_scanned_page()
    if is_pruned:
        Job.objects.all().delete()
        assert "Continue reading" in client.get(url).text
        client.post(url)
    else:
        retry_job(Job.objects.get())
    run_jobs()
    assert (list_results(), scanner.start_indexes) == ([(2, True, "")], [0, 1])


def test_a_file_that_the_storage_lost_can_be_uploaded_again(exam, instructor, scanner):
    content = scanner.add_file(*build_pages(1))
    default_storage.delete(add_batch(exam, content).chunks.get().content.storage_name)
    run_jobs()
    assert list_results() == [(0, False, processing.MISSING_CONTENT_MESSAGE)]
    upload_files(exam, instructor, {"stack.pdf": content})
    run_jobs()
    assert list_results() == [(1, True, "")]


def test_archiving_the_course_stops_the_job(exam, scanner):
    def archive_course():
        Course.objects.update(archived_at=timezone.now())
        return build_scanned_page()

    add_batch(exam, scanner.add_file(build_scanned_page(), archive_course))
    run_jobs()
    assert (list_results(), Job.objects.get().error) == ([(1, False, "")], processing.ARCHIVED_MESSAGE)


def test_a_file_can_be_removed_while_it_is_read(exam, instructor, scanner):
    def remove_batch():
        assert delete_batch_with_preview(batch, instructor, "") is None
        return build_scanned_page()

    batch = add_batch(exam, scanner.add_file(build_scanned_page(), remove_batch))
    add_batch(exam, scanner.add_file(*build_pages(1)))
    run_jobs()
    assert (list_results(), ScanPage.objects.count()) == ([(1, True, "")], 1)


def test_the_page_polls_until_it_has_the_results(exam, instructor, scanner):
    add_batch(exam, scanner.add_file())
    url = build_url("scans", exam)
    assert load_with_job_finishing(make_client(instructor), url, 'success">Read<', [ScanBatch])


@pytest.mark.slow
def test_a_killed_worker_resumes_at_the_first_page_that_is_not_stored(transactional_db, exam):
    page_count = 40
    batch = add_batch(exam, build_tiff(page_count))
    with create_site_on_test_database() as site:
        site.start_command("worker", "--interactive-workers", 0, "--bulk-workers", 1)
        wait_until(batch.pages.exists, "the first page")
        os.kill(site.get_pids("bulk worker")[0], signal.SIGKILL)
        stored_ids = set(batch.pages.values_list("pk", flat=True))
        wait_until(Job.objects.filter(state=Job.State.DONE, attempts=2).exists, "the second attempt")
    assert stored_ids < set(batch.pages.values_list("pk", flat=True))
    assert list(batch.pages.order_by("index").values_list("index", flat=True)) == list(range(page_count))
    assert list_results() == [(page_count, True, "")]
