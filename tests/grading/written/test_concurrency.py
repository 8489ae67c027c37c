"""A student's saves and uploads, grading, a rubric change and quiz finalization, all at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from grading.models import Rubric
from grading.rubrics.changes import set_maximum
from grading.rubrics.services import GradeConflictError, get_or_create_rubric
from grading.rules.formatting import format_points
from grading.scores.services import finalize_quizzes, reopen_quizzes
from grading.uploads import services as upload_services
from grading.uploads.conversion.process import convert_upload
from tests.factories import make_client
from tests.grading.delivery.written.test_hand_in import PROBLEMS, SCRIPT_HEADERS
from tests.grading.factories import get_assignment_url, get_problem_instance, make_assignment, start_quiz
from tests.grading.written_factories import make_grade

ROUND_COUNT = 12


def run_concurrently(*actions):
    """Call each of `actions` with each round's index, in a thread of its own. Rounds start together."""
    barrier = threading.Barrier(len(actions), timeout=60)

    def run_rounds(action):
        with closing(connection), suppress(threading.BrokenBarrierError):
            try:
                for index in range(ROUND_COUNT):
                    barrier.wait()
                    action(index)
            except Exception:
                barrier.abort()
                raise

    with ThreadPoolExecutor(len(actions)) as executor:
        list(executor.map(run_rounds, actions))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["homework", "quiz"])
def test_nothing_deadlocks_and_no_work_is_lost(
    transactional_db, monkeypatch, course, instructor, student, kind
):
    converted_script = convert_upload(b"# A script\n")
    monkeypatch.setattr(upload_services, "convert_upload", lambda content: converted_script)
    assignment = make_assignment(course, kind, PROBLEMS)
    if assignment.is_quiz:
        start_quiz(assignment, student)
    problem = get_problem_instance(assignment, student, 2)
    get_or_create_rubric(problem.assignment_problem)
    laptop, phone = make_client(student), make_client(student)

    def save_text(index):
        fields = {"answer": f"Text {index}", "sequence": 100 * (index + 1), "writer": "laptop"}
        response = laptop.post(get_assignment_url(assignment, "draft", 2), fields, headers=SCRIPT_HEADERS)
        assert response.json()["outcome"] in ("saved", "late")

    def upload_file(index):
        fields = {"file": SimpleUploadedFile(f"{index}.R", f"# {index}\n".encode())}
        url = get_assignment_url(assignment, "answer-files", 2)
        assert phone.post(url, fields, headers=SCRIPT_HEADERS).status_code == 200

    def grade_work(index):
        with suppress(GradeConflictError):
            make_grade(problem, instructor, adjustment=index)

    def change_rubric(index):
        rubric, maximum = Rubric.objects.get(), Decimal(20 + index)
        old_maximum = format_points(rubric.maximum)
        if preview := set_maximum(rubric, maximum, instructor, old_maximum=old_maximum):
            set_maximum(rubric, maximum, instructor, old_maximum=old_maximum, token=preview.token)

    def finalize_or_reopen(index):
        if index % 2:
            reopen_quizzes(assignment.assignment_instances.all())
        elif assignment.is_quiz:
            finalize_quizzes([problem.assignment_instance_id], timezone.now())

    run_concurrently(save_text, upload_file, grade_work, change_rubric, finalize_or_reopen)
    current = problem.written_submissions.get(is_current=True)
    assert (current.text, current.files.count()) == (f"Text {ROUND_COUNT - 1}", ROUND_COUNT)
