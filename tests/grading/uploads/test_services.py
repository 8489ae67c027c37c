"""Storing an upload, through the real child process."""

import pillow_heif
import pytest

from grading.uploads import services
from grading.uploads.conversion import process
from grading.uploads.limits import MAX_FILE_BYTES, UploadError
from grading.uploads.names import clean_upload_name, get_download_name
from jobs.models import StoredObject
from jobs.storage.services import read_object
from tests.grading.uploads.samples import PRIVATE_TEXT, make_pdf, make_photograph, make_png_header


def test_a_photograph_is_recognised_by_its_content_and_stored_once(upload):
    pillow_heif.register_heif_opener()
    content = make_photograph("HEIF", 6)
    file = upload("notes.txt", content)
    page = file.pages.get()
    assert (file.kind, page.width, page.height, page.image) == ("image", 80, 120, file.content)
    assert PRIVATE_TEXT.encode() not in read_object(file.content)
    assert get_download_name(file, is_anonymous=False) == "notes.jpg"
    assert upload("again.heic", content) == file
    assert StoredObject.objects.count() == 1


def test_a_pdf_is_stored_unchanged_with_its_pages(upload):
    content = make_pdf(page_count=2)
    file = upload("answer.pdf", content)
    assert read_object(file.content) == content
    assert [(page.number, page.image.content_type) for page in file.pages.all()] == [
        (1, "image/png"),
        (2, "image/png"),
    ]


def test_two_requests_that_overlap_store_one_file(upload, problem, monkeypatch):
    def convert_while_repeated(content):
        monkeypatch.undo()
        upload("first.R", content)
        return process.convert_upload(content)

    monkeypatch.setattr(services, "convert_upload", convert_while_repeated)
    assert upload("second.R", b"x <- 1") == problem.answer_files.get(name="first.R")
    assert problem.answer_files.count() == 1


def test_a_refusal_names_the_file_and_stores_nothing(upload):
    with pytest.raises(UploadError, match=r"^plot\.png: The image has 19,000 × 9,000 pixels"):
        upload("plot.png", make_png_header(19000, 9000))
    with pytest.raises(UploadError, match=r"^scan\.pdf: This is over the limit of 50 MB"):
        upload("scan.pdf", bytes(MAX_FILE_BYTES + 1))
    assert not StoredObject.objects.exists()


@pytest.mark.parametrize(("limit", "value"), [("MAX_CPU_SECONDS", 0.5), ("MAX_MEMORY_BYTES", 100 * 2**20)])
def test_a_conversion_is_stopped_at_its_limit(monkeypatch, caplog, limit, value):
    monkeypatch.setattr(process, limit, value)
    with pytest.raises(UploadError, match="too complex"):
        process.convert_upload(make_pdf(b"0 0 m 200 100 l 0 100 l f\n" * 1_000_000))
    assert "limit on processor time or memory" in caplog.text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("C:\\Users\\ada\\model.stan", "model.stan"),
        ("../../a\0b\u202e\r\n.R", "ab .R"),
        ("e\u0301" * 300 + ".py", "é" * 100 + ".py"),
        ("", "file"),
    ],
    ids=["directory", "unprintable", "long", "empty"],
)
def test_a_name_is_cleaned(name, expected):
    assert clean_upload_name(name) == expected
