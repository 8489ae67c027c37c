import io
import tracemalloc

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from courses.models import Course
from grading.assignments.selectors import can_unpublish
from grading.models import ScanBatch
from grading.scans.batches import services
from jobs.models import Job, StoredObject
from jobs.storage.services import read_object
from tests.factories import make_client
from tests.grading.factories import make_assignment
from tests.grading.marks_helpers import build_url
from tests.grading.scans.batches.helpers import ReusableFile, upload_files

PDF = b"%PDF-1.7 and some pages"


def post_script_upload(exam, staff, content):
    headers = {"X-Requested-With": "XMLHttpRequest"}
    data = {"file": ReusableFile(content, "stack.pdf")}
    return make_client(staff).post(build_url("upload-scans", exam), data, headers=headers)


def test_a_file_is_stored_in_chunks(exam, assistant, monkeypatch):
    monkeypatch.setattr(services, "CHUNK_BYTES", 10)
    assert "Uploaded 1 file." in upload_files(exam, assistant, {"stack.pdf": PDF}).text
    batch = ScanBatch.objects.get()
    assert (batch.name, batch.size, batch.uploaded_by) == ("stack.pdf", len(PDF), assistant.user)
    assert [read_object(chunk.content) for chunk in batch.chunks.all()] == [PDF[:10], PDF[10:20], PDF[20:]]


def test_memory_does_not_grow_with_the_file(exam, monkeypatch):
    monkeypatch.setattr(services, "CHUNK_BYTES", 2**18)
    file = io.BytesIO(PDF + bytes(2**23))
    tracemalloc.start()
    try:
        services.store_batch(exam, "large.pdf", file, None)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_the_same_file_under_another_name_changes_nothing(exam, instructor):
    upload_files(exam, instructor, {"stack.pdf": PDF})
    page = upload_files(exam, instructor, {"copy.pdf": PDF})
    assert "Uploaded before, so nothing changed: copy.pdf." in page.text
    assert post_script_upload(exam, instructor, PDF).json()["outcome"] == "repeated"
    assert (ScanBatch.objects.count(), StoredObject.objects.count(), Job.objects.count()) == (1, 1, 1)


def test_an_unsupported_file_is_refused_by_name_and_the_others_are_kept(exam, instructor):
    page = upload_files(
        exam, instructor, {"a.pdf": PDF, "notes.pdf": b"text", "empty.pdf": b"", "b.pdf": PDF * 2}
    )
    assert "Not uploaded: notes.pdf" in page.text
    assert "empty.pdf" in page.text
    assert [batch.name for batch in ScanBatch.objects.all()] == ["a.pdf", "b.pdf"]


def test_many_photographs_share_one_job(exam, instructor):
    upload_files(exam, instructor, {f"{index}.jpg": b"\xff\xd8\xff\xe0%d" % index for index in range(101)})
    assert ScanBatch.objects.filter(job=Job.objects.get()).count() == 101


def test_too_many_files_get_the_limit(exam, instructor, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 1
    response = upload_files(exam, instructor, {"a.pdf": PDF, "b.pdf": PDF * 2})
    assert (response.status_code, "more than 1 files" in response.text) == (400, True)


def test_an_outage_stores_no_batch_and_can_be_retried(exam, instructor, monkeypatch):
    def fail_to_save(*arguments):
        raise OSError("The disk is offline.")

    with monkeypatch.context() as patch:
        patch.setattr(default_storage, "save", fail_to_save)
        assert post_script_upload(exam, instructor, PDF).status_code == 503
        page = upload_files(exam, instructor, {"a.pdf": PDF, "b.pdf": PDF * 2})
    assert "Not uploaded: a.pdf, b.pdf. The site" in page.text
    assert not ScanBatch.objects.exists()
    assert post_script_upload(exam, instructor, PDF).json()["outcome"] == "saved"


def test_the_preflight_admits_only_staff_of_an_active_course(exam, assistant, student, outsider):
    def get_status(person):
        return make_client(person).options(build_url("upload-scans", exam)).status_code

    assert [get_status(person) for person in (assistant, student, outsider, None)] == [204, 403, 404, 302]
    Course.objects.update(archived_at=timezone.now())
    assert get_status(assistant) == upload_files(exam, assistant, {"a.pdf": PDF}).status_code == 403


@pytest.mark.parametrize("name", ["scans", "upload-scans"])
def test_online_work_has_no_scans(course, instructor, name):
    assert make_client(instructor).get(build_url(name, make_assignment(course))).status_code == 404


def test_a_file_that_waits_to_be_read_prevents_unpublishing(course, instructor):
    exam = make_assignment(course, "paper")
    assert can_unpublish(exam)
    upload_files(exam, instructor, {"stack.pdf": PDF})
    assert not can_unpublish(exam)
