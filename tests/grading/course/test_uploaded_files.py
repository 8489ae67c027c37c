"""When students' uploads are deleted, and when they must not be."""

from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.utils import timezone

from courses.memberships.services import erase_student
from grading.course.selectors import count_course_contents
from grading.course.services import close_course, purge_course
from grading.issuing.services import discard_instances
from grading.models import AnswerFile, Grade, RegradeRequest, Rubric, WrittenSubmission
from grading.tasks import prune_answer_files
from jobs.models import PendingDeletion, StoredObject
from jobs.storage import pruning
from jobs.storage.services import store_object
from tests.grading.factories import get_problem_instance
from tests.grading.written_factories import (
    make_answer_file,
    make_grade,
    make_written_homework,
    make_written_submission,
)
from tests.jobs.storage.backends import prune_and_find_content, use_storage


@pytest.fixture
def homework(course, student, classmate):
    return make_written_homework(course)


def make_graded_work(homework, student, grader):
    """Return the stored objects of a graded file, which has a separate page image and a regrade request."""
    problem = get_problem_instance(homework, student)
    file = make_answer_file(problem)
    page = file.pages.create(number=2, image=store_object(b"page", "image/png"), width=1, height=1)
    make_written_submission(problem, files=[file])
    make_grade(problem, grader, [0], comment="Good")
    problem.regrade_requests.create(
        assignment_instance=problem.assignment_instance, text="?", points_before=1
    )
    return file.content, page.image


def create_late_entry(file):
    now = timezone.now()
    file.problem_instance.late_entries.create(
        file=file, received_at=now, deadline_at=now, solutions_released=False, solutions_seen=False
    )


def test_only_old_files_without_a_version_or_a_late_entry_are_pruned(homework, student, instructor):
    graded_objects = make_graded_work(homework, student, instructor)
    problem = get_problem_instance(homework, student)
    current, late, unused = (make_answer_file(problem) for _ in range(3))
    make_written_submission(problem, files=[current])
    create_late_entry(late)
    last_week = timezone.now() - timedelta(days=7)
    AnswerFile.objects.update(received_at=last_week)
    interrupted = store_object(b"interrupted", "image/png")
    StoredObject.objects.update(prunable_at=last_week)
    new = make_answer_file(problem)

    prune_answer_files()
    assert prune_and_find_content(*graded_objects, current.content, late.content, new.content) == [True] * 5
    assert prune_and_find_content(unused.content, interrupted) == [False, False]
    assert (StoredObject.objects.count(), PendingDeletion.objects.count()) == (5, 0)


def test_a_file_that_is_handed_in_while_it_is_being_pruned_is_kept(homework, student, monkeypatch):
    file = make_answer_file(get_problem_instance(homework, student))
    AnswerFile.objects.update(received_at=homework.opens_at)

    def hand_in_before_transaction():
        make_written_submission(file.problem_instance, files=[file])
        return nullcontext()

    monkeypatch.setattr(pruning, "share_write_lock", hand_in_before_transaction)
    prune_answer_files()
    assert WrittenSubmission.objects.get().files.get() == file


@pytest.mark.parametrize(
    "delete_work",
    [erase_student, lambda student: discard_instances(student.assignment_instances.all())],
    ids=["erasure", "discarded instance"],
)
def test_deleting_work_deletes_its_files_without_a_grace_period(
    delete_work, homework, student, classmate, instructor
):
    deleted, kept = (make_graded_work(homework, person, instructor) for person in (student, classmate))
    delete_work(student)
    assert prune_and_find_content(*deleted, *kept) == [False, False, True, True]
    assert [model.objects.count() for model in (Grade, RegradeRequest, WrittenSubmission)] == [1, 1, 1]


def test_deleting_a_course_deletes_its_written_work(homework, course, student, instructor):
    stored_objects = make_graded_work(homework, student, instructor)
    create_late_entry(AnswerFile.objects.get())
    counts = count_course_contents(course)
    assert [counts[label] for label in ("Written answers", "Uploaded files", "Rubric grades")] == [1, 1, 1]
    close_course(course)
    purge_course(course)
    assert not any(model.objects.exists() for model in (Rubric, Grade, RegradeRequest, StoredObject))
    assert prune_and_find_content(*stored_objects) == [False, False]


def test_content_is_deleted_once_a_failed_storage_works_again(
    homework, student, instructor, settings, tmp_path
):
    use_storage(settings, directory=tmp_path / "files")
    stored_objects = make_graded_work(homework, student, instructor)
    erase_student(student)
    (tmp_path / "not-a-directory").touch()
    use_storage(settings, directory=tmp_path / "not-a-directory")
    prune_and_find_content()
    assert PendingDeletion.objects.count() == 2
    use_storage(settings, directory=tmp_path / "files")
    assert prune_and_find_content(*stored_objects) == [False, False]
