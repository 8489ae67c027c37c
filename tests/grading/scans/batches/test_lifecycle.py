"""Scans in erasure, deletion, course copies, exports and backups."""

import io
from zipfile import ZipFile

import pytest

from bayes_practice.commands import backup, restore
from courses.memberships.services import erase_student
from grading.course.selectors import count_course_contents
from grading.course.services import close_course, copy_course_with_contents, purge_course
from grading.grade_exports.archive import write_archive
from grading.grade_exports.submissions import write_submissions
from grading.models import Assignment, PaperAnswer, PrintedPaper, ScanBatch, ScanPage
from grading.scans.batches.services import store_batch
from grading.scores.student_dates import get_enrolled_students
from jobs.models import Job, StoredObject
from jobs.storage.checks import verify_storage
from jobs.storage.services import read_object
from jobs.testing import run_jobs
from tests.bayes_practice.backups.test_stored_files import run_command
from tests.grading.grade_exports.test_written_work import read_rows
from tests.grading.scan_factories import (
    build_page_image,
    build_scanned_page,
    get_layout,
    make_batch,
    make_exam,
    make_scan_page,
    place_page,
    scan_page,
)
from tests.jobs.storage.backends import prune_and_find_content, use_storage

Status = ScanPage.Status


def export_zip(write_zip, *arguments):
    output = io.BytesIO()
    write_zip(*arguments, output, lambda *counts: None)
    return ZipFile(output)


def test_erasure_deletes_every_scan_of_the_students_paper(course, exam, student, classmate):
    layout, batch = get_layout(exam, student), make_batch(exam)
    other_batch = make_batch(make_exam(course, ["beta-mean"]), "student.pdf")
    erased = [scan_page(batch, layout), scan_page(batch, layout), scan_page(other_batch, layout)]
    assert [page.status for page in erased] == [Status.PLACED, Status.DUPLICATE, Status.FOREIGN]
    erased += [
        make_scan_page(exam, Status.DISCARDED, layout, 1),
        make_scan_page(exam, Status.EXTRA, assignment_instance=erased[0].assignment_instance),
    ]
    kept = [scan_page(batch, get_layout(exam, classmate)), scan_page(batch)]
    erase_student(student)
    assert (set(ScanPage.objects.all()), list(ScanBatch.objects.all())) == (set(kept), [batch])
    assert prune_and_find_content(*(page.image for page in erased + kept)) == [False] * 5 + [True] * 2


def test_erasure_keeps_the_work_that_a_classmate_did_on_the_students_paper(exam, student, classmate):
    instance = exam.assignment_instances.get(membership=classmate)
    page = make_scan_page(exam, Status.EXTRA, get_layout(exam, student), 1, assignment_instance=instance)
    erase_student(student)
    assert list(ScanPage.objects.all()) == [page]


def test_a_copy_has_no_scans_and_deleting_the_course_deletes_them(course, exam, student, instructor):
    image = place_page(exam, student, texts={1: "0.1"}).image
    store_batch(exam, "unread.pdf", io.BytesIO(b"%PDF-1.7"), None)
    copy = copy_course_with_contents(instructor, "Next", "", 7)
    assert count_course_contents(course)["Scanned pages"] == 1
    assert not ScanBatch.objects.filter(assignment__course=copy).exists()
    close_course(course)
    purge_course(course)
    assert [model.objects.count() for model in (ScanBatch, PaperAnswer, StoredObject, Job)] == [0] * 4
    assert prune_and_find_content(image) == [False]


def test_the_course_archive_has_the_pages_and_readings_but_no_secret(course, exam, student):
    PrintedPaper.objects.update(scan_secret="secret-of-the-paper")
    page = place_page(exam, student, texts={1: "0.99999"})
    archive = export_zip(write_archive, course)
    assert archive.read(f"scans/{page.pk}.jpg") == build_page_image()
    answer = read_rows(archive, "records/paper_answers.csv")[0]
    assert (answer["page_id"], answer["state"], answer["text"]) == (str(page.pk), "pending", "0.99999")
    assert read_rows(archive, "records/scan_pages.csv")[0]["sitting_id"] == str(page.assignment_instance_id)
    assert b"secret-of-the-paper" not in archive.read("records/printed_papers.csv")


@pytest.mark.parametrize("is_anonymous", [False, True])
def test_the_download_has_the_readings_and_unless_anonymous_the_pages(exam, student, is_anonymous):
    instance = place_page(exam, student, texts={1: "0.99999"}).assignment_instance
    for status in (Status.EXTRA, Status.DISCARDED):
        make_scan_page(exam, status, assignment_instance=instance)
    Assignment.objects.update(is_graded_anonymously=is_anonymous)
    exam.refresh_from_db()
    archive = export_zip(write_submissions, exam, get_enrolled_students(exam))
    expected = [f"students/student-{student.pk}/scans/{name}.jpg" for name in ("page-01", "extra-01")]
    assert [name for name in archive.namelist() if ".jpg" in name] == ([] if is_anonymous else expected)
    readings = [(row["Reading"], row["Reading status"]) for row in read_rows(archive, "grades.csv")]
    assert sorted(readings) == [("", ""), ("", ""), ("", "To review"), ("0.99999", "To review")]


@pytest.mark.slow
def test_a_restored_site_has_the_pages_and_reads_the_waiting_file(
    transactional_db, exam, student, scanner, settings, tmp_path
):
    settings.DATA_DIR = tmp_path
    use_storage(settings, directory=tmp_path / "files")
    verify_storage()
    place_page(exam, student, texts={1: "0.99999"})
    store_batch(exam, "unread.pdf", io.BytesIO(scanner.add_file(build_scanned_page())), None)
    run_command(backup, tmp_path / "site.zip")
    use_storage(settings)
    run_command(restore, tmp_path / "site.zip", "--replace")
    run_jobs()
    assert [read_object(page.image) for page in ScanPage.objects.all()] == [build_page_image()] * 2
    assert PaperAnswer.objects.filter(text="0.99999", page__isnull=False).exists()
