"""Written work in the course archive and in the download of an assignment's submissions."""

import csv
import io
from datetime import timedelta
from zipfile import ZipFile

import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from jobs.models import Job
from jobs.storage.services import read_object
from jobs.testing import follow_download, run_jobs
from tests.factories import make_client
from tests.grading.factories import SLUGS, get_problem_instance, make_submission
from tests.grading.marks_helpers import build_url, make_closed_assignment
from tests.grading.written_factories import PAPER_TASK, make_answer_file, make_grade, make_written_submission
from tests.jobs.storage.backends import use_storage


@pytest.fixture
def homework(course, student, classmate):
    problems = [{"pool": [PAPER_TASK], "points": 5}, {"pool": [SLUGS[0]], "points": 10}]
    return make_closed_assignment(course, problems=problems, late_hours=12)


@pytest.fixture
def file(homework, student, instructor):
    """A file of the student's late, graded work, which replaced an earlier version."""
    problem = get_problem_instance(homework, student)
    make_written_submission(problem, "An earlier version", [make_answer_file(problem, "old.jpg")])
    file = make_answer_file(problem, "../zoe: proof.jpg")
    make_written_submission(problem, "=1+1\nis two", [file], homework.due_at + timedelta(hours=1))
    grade = make_grade(problem, instructor, [0], adjustment=1, comment="@see me")
    grade.items.update(text="States the prior", points=4)
    return file


def build_submissions_url(homework):
    return reverse("grading:export-submissions", args=[homework.course_id, homework.pk])


def download_zip(membership, url):
    client = make_client(membership)
    return ZipFile(io.BytesIO(follow_download(client, client.post(url).url).getvalue()))


def read_rows(archive, name):
    return list(csv.DictReader(io.StringIO(archive.read(name).decode("utf_8_sig"), newline="")))


def test_the_download_has_the_current_work_and_its_grade(homework, file, student, classmate, instructor):
    numeric_problem = get_problem_instance(homework, student, 2)
    make_submission(numeric_problem, "0.999", homework.opens_at)
    make_grade(
        numeric_problem, instructor, adjustment=3, submission=numeric_problem.variant.submissions.get()
    )
    get_problem_instance(homework, classmate)
    archive = download_zip(instructor, build_submissions_url(homework))

    other, _, written, numeric = read_rows(archive, "grades.csv")
    expected = {
        "Student ID": "00417",
        "Answer": "'=1+1\nis two",
        "Status": "late",
        "Points": "2.00",
        "Out of": "5.00",
        "Rubric items": "[+4] States the prior",
        "Rubric points": "5.00",
        "Comment": "'@see me",
        "Graded by": "Instructor",
        "Assignment points": "5.00",
    }
    assert {heading: written[heading] for heading in expected} == expected
    assert (numeric["Answer"], numeric["Points"], numeric["Adjustment"]) == ("0.999", "3.00", "3.00")
    assert (other["Status"], other["Points"]) == ("to mark", "")
    directory = f"students/{written['Directory']}/problem-1"
    question, text, photograph = (name for name in archive.namelist() if name.startswith("students/"))
    assert (question, photograph) == (f"{directory}/question.md", f"{directory}/01-zoe_ proof.jpg")
    assert file.problem_instance.variant.engine_variant.statement == archive.read(question).decode()
    assert (archive.read(text), archive.read(photograph)) == (b"=1+1\nis two", read_object(file.content))


def test_an_assistant_downloads_only_their_sections(homework, file, classmate, other_assistant):
    archive = download_zip(other_assistant, build_submissions_url(homework))
    assert {row["Name"] for row in read_rows(archive, "grades.csv")} == {classmate.name}
    assert sorted(archive.namelist()) == ["README.txt", "grades.csv"]


def test_a_grade_of_an_earlier_version_is_left_out(homework, file, instructor):
    make_written_submission(file.problem_instance, "A third version")
    row = read_rows(download_zip(instructor, build_submissions_url(homework)), "grades.csv")[-2]
    assert (row["Answer"], row["Status"], row["Comment"]) == ("A third version", "to mark", "")


def test_anonymous_grading_names_nobody(homework, file, student, instructor):
    homework.is_graded_anonymously = True
    homework.save()
    archive = download_zip(instructor, build_submissions_url(homework))
    assert {row["Directory"] for row in read_rows(archive, "grades.csv")} == {"student-0001", "student-0002"}
    everything = f"{archive.namelist()} {archive.read('grades.csv').decode()}"
    assert not [text for text in ("zoe", student.student_id, student.email) if text in everything]


def test_the_course_archive_has_every_version_with_its_files_and_grade(course, file, instructor):
    archive = download_zip(instructor, build_url("export-course", course))
    assert archive.read(f"uploads/{file.pk}/zoe_ proof.jpg") == read_object(file.content)
    old, current = read_rows(archive, "records/written_submissions.csv")
    assert (old["is_current"], current["is_current"]) == ("false", "true")
    link = read_rows(archive, "records/written_submission_files.csv")[-1]
    assert (link["written_submission_id"], link["file_id"]) == (current["id"], str(file.pk))
    (grade,) = read_rows(archive, "records/grades.csv")
    assert (grade["written_submission_id"], grade["graded_by"]) == (current["id"], "Instructor")
    (applied,), items = (
        read_rows(archive, f"records/{name}.csv") for name in ("grade_items", "rubric_items")
    )
    assert (applied["rubric_item_id"], items[0]["text"]) == (items[0]["id"], "States the prior")


def test_a_missing_file_is_listed_and_the_rest_is_exported(course, file, instructor):
    default_storage.delete(file.content.storage_name)
    archive = download_zip(instructor, build_url("export-course", course))
    assert archive.read("MISSING-FILES.txt").decode().splitlines()[1:] == [
        f"uploads/{file.pk}/zoe_ proof.jpg"
    ]
    assert sum(name.startswith("uploads/") for name in archive.namelist()) == 1


def test_a_failing_storage_fails_the_job_with_the_reason(homework, file, instructor, settings, tmp_path):
    (tmp_path / "not-a-directory").touch()
    use_storage(settings, directory=tmp_path / "not-a-directory")
    make_client(instructor).post(build_submissions_url(homework))
    run_jobs()
    assert "storage is not available" in Job.objects.get(name="export-submissions").error
