"""Written work and rubric grades, stored without regard to the assignment's dates."""

import io
import uuid
from decimal import Decimal

from django.utils import timezone
from PIL import Image

from grading.models import AnswerFile, WrittenSubmission
from grading.rubrics.services import GradeEdit, get_or_create_rubric, save_grade
from jobs.storage.services import store_object
from tests.grading.marks_helpers import make_closed_assignment

PAPER_TASK = "error-base-rate"


def make_written_homework(course, **fields):
    """Create closed homework with one paper task of 5 points, whose rubric is out of 10."""
    return make_closed_assignment(course, problems=[{"pool": [PAPER_TASK], "points": 5}], **fields)


def make_answer_file(problem_instance, name="page.jpg"):
    buffer = io.BytesIO()
    Image.new("RGB", (60, 80), "white").save(buffer, "JPEG")
    content = store_object(buffer.getvalue(), "image/jpeg")
    file = problem_instance.answer_files.create(
        name=name,
        kind=AnswerFile.Kind.IMAGE,
        content=content,
        upload_digest=uuid.uuid4().hex,
        received_at=timezone.now(),
    )
    file.pages.create(number=1, image=content, width=60, height=80)
    return file


def make_written_submission(problem_instance, text="By Bayes' rule, $p = 0.2$.", files=(), received_at=None):
    """By default it arrived when the assignment opened."""
    instance = problem_instance.assignment_instance
    instance.started_at = instance.started_at or instance.assignment.opens_at
    instance.save(update_fields=["started_at"])
    problem_instance.written_submissions.update(is_current=False)
    submission = WrittenSubmission.objects.create(
        problem_instance=problem_instance, text=text, received_at=received_at or instance.assignment.opens_at
    )
    submission.files.set(files)
    return submission


def make_grade(problem_instance, grader, item_indexes=(), *, adjustment=0, comment="", submission=None):
    """Apply the rubric's items at `item_indexes` to the current work, or to the attempt `submission`."""
    items = list(get_or_create_rubric(problem_instance.assignment_problem).items.all())
    stored = problem_instance.grades.filter(submission=submission).first()
    work = problem_instance.written_submissions.filter(is_current=True).first()
    edit = GradeEdit(
        item_ids=[items[index].pk for index in item_indexes],
        adjustment=Decimal(adjustment),
        comment=comment,
        base_revision=stored.revision if stored else 0,
        submission_id=submission and submission.pk,
        written_submission_id=work and work.pk,
    )
    return save_grade(problem_instance, edit, grader)
