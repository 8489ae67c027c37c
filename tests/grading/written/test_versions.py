"""Which versions of written work are created and retained."""

from datetime import timedelta

import pytest

from grading.written.rules import CHECKPOINT_INTERVAL, MAX_CHECKPOINTS
from grading.written.selectors import get_earlier_versions, get_versions
from grading.written.services import store_version
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.written_factories import PAPER_TASK, make_answer_file, make_grade

SECOND = timedelta(seconds=1)


@pytest.fixture
def problem(monday, course, student):
    return get_problem_instance(make_assignment(course, problems=[PAPER_TASK]), student)


def get_current(problem):
    return problem.written_submissions.filter(is_current=True).first()


def test_text_and_files_change_independently(problem, monday):
    file = make_answer_file(problem)
    store_version(problem, monday, text="First")
    store_version(problem, monday + SECOND, added_file_ids=[file.pk])
    store_version(problem, monday + 2 * SECOND, text="Second")
    version = problem.written_submissions.get()
    assert (version.text, list(version.files.all())) == ("Second", [file])
    assert (version.is_current, version.received_at) == (True, monday + 2 * SECOND)


def test_unchanged_work_gets_no_version_and_blank_work_has_none(problem, monday):
    store_version(problem, monday, text="Same")
    version = get_current(problem)
    store_version(problem, monday + SECOND, text="Same")
    assert (get_current(problem), get_current(problem).received_at) == (version, monday)
    store_version(problem, monday + SECOND, text=" \n")
    assert get_current(problem) is None


def test_only_checkpoints_and_the_graded_and_on_time_versions_are_retained(problem, monday, instructor):
    due_at = monday + 5 * SECOND
    store_version(problem, monday, due_at, text="Graded")
    make_grade(problem, instructor, [0])
    for index, text in enumerate(["Replaced", "On time"], 1):
        store_version(problem, monday + index * SECOND, due_at, text=text)
    for index in range(1, 10):
        store_version(problem, monday + index * CHECKPOINT_INTERVAL, due_at, text=f"Late {index}")
    checkpoints = [f"Late {9 - index}" for index in range(MAX_CHECKPOINTS)]
    assert [version.text for version in get_versions(problem)] == [*checkpoints, "On time", "Graded"]


def test_undoing_a_change_restores_the_graded_version(problem, monday, instructor):
    store_version(problem, monday, text="Graded")
    grade = make_grade(problem, instructor, [0])
    store_version(problem, monday + SECOND, text="Gradedx")
    store_version(problem, monday + 2 * SECOND, text="Graded")
    assert get_current(problem) == grade.written_submission


def test_an_on_time_upload_that_is_processed_after_a_late_one_has_an_on_time_version(problem, monday):
    on_time_file, late_file = make_answer_file(problem), make_answer_file(problem)
    store_version(problem, monday + SECOND, monday, added_file_ids=[late_file.pk])
    store_version(problem, monday - SECOND, monday, added_file_ids=[on_time_file.pk])
    current, on_time = get_current(problem), get_earlier_versions(problem).get()
    assert (set(current.files.all()), current.received_at) == ({on_time_file, late_file}, monday + SECOND)
    assert (list(on_time.files.all()), on_time.received_at) == ([on_time_file], monday - SECOND)
