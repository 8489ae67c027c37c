"""What the review page shows of one answer. It has no key, and no verdict before a confirmation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from grading.models import AssignmentInstance, PaperAnswer, ProblemInstance, ScanPage
from grading.scanned_work.selectors import ScanImage, build_page_image, get_student_pages, list_work_images
from grading.scans.review.forms import AnswerEntry
from grading.scans.review.queue import ReviewQueue
from grading.scans.review.selectors import are_results_released, find_answer
from grading.scores.services import finalize_and_get_score
from practice.marked_answers import MarkedAnswer
from practice.selectors import get_submissions, get_verdict

MAX_QUOTED_LENGTH = 60
# In pixels. A taller crop is shown beside its input.
MAX_STACKED_CROP_HEIGHT = 320


def describe_verdict(row: ProblemInstance, reading: str) -> SafeString:
    """Return a badge with the verdict on `reading`, which is the stored and counted reading of `row`."""
    submissions = get_submissions(row.variant)
    tone, title = "", "Cannot be marked" if reading else "Not answered"
    if submissions and submissions[-1].text:
        marked = MarkedAnswer(row.variant, submissions[-1], get_verdict(row.variant, submissions[-1]))
        tone, title = marked.tone, marked.title
    return format_html('<span class="badge {}">{}</span>', tone, title)


def describe_confirmation(row: ProblemInstance, reading: str) -> SafeString:
    """Return the message that follows the confirmation of `reading`."""
    text = Truncator(reading or "blank").chars(MAX_QUOTED_LENGTH)
    verdict = describe_verdict(row, reading)
    return format_html("Saved problem {} as <strong>{}</strong> {}", row.label, text, verdict)


def list_mark_notices(instance: AssignmentInstance, rows: Sequence[ProblemInstance]) -> list[str]:
    """Return a sentence for each reason why a reading of `rows` does not simply set the student's mark."""
    assignment, student = instance.assignment, instance.membership
    score = finalize_and_get_score(assignment, student)
    conditions = {
        "The results are released, so you will be shown any change to the mark before it is saved.": (
            are_results_released(assignment)
        ),
        "This student has dropped the course.": student.dropped,
        "This student is excused, so these answers do not count.": score.dates.excused,
        "A total was typed for this student, and counts instead of these answers.": score.overridden,
    }
    notices = [notice for notice, applies in conditions.items() if applies]
    scores = {problem.assignment_problem.pk: problem for problem in score.problems}
    for row in rows:
        if row.is_void:
            reminder = " Any later part can still follow through from its answer." if row.part_letter else ""
            notices.append(f"Problem {row.label} is void, so it earns no points.{reminder}")
        elif scores[row.assignment_problem_id].is_marked_by_staff:
            notices.append(f"Problem {row.label} has a mark from staff, which counts instead of its answer.")
    return notices


@dataclass(frozen=True)
class AnswerCard:
    """One answer with its images. `queue` is None on the page of a single answer."""

    entry: AnswerEntry
    queue: ReviewQueue | None = None

    @property
    def row(self) -> ProblemInstance:
        return self.entry.row

    @property
    def answer(self) -> PaperAnswer | None:
        return find_answer(self.row)

    @property
    def page(self) -> ScanPage | None:
        return self.answer.page if self.answer else None

    @cached_property
    def crop(self) -> ScanImage | None:
        return build_page_image(self.page, answer=self.row.number) if self.page else None

    @cached_property
    def page_image(self) -> ScanImage | None:
        return build_page_image(self.page) if self.page else None

    @property
    def is_cropped(self) -> bool:
        """False if the answer's position on its page is unknown, so that `crop` is the whole page."""
        return bool(self.crop and self.page_image and self.crop.height < self.page_image.height)

    @property
    def is_tall(self) -> bool:
        return self.is_cropped and self.crop is not None and self.crop.height > MAX_STACKED_CROP_HEIGHT

    @cached_property
    def student_pages(self) -> list[ScanPage]:
        return get_student_pages(self.row.assignment_instance_id)

    @property
    def work_images(self) -> list[ScanImage]:
        return list_work_images(self.row, self.student_pages)

    @property
    def is_corrected(self) -> bool:
        """Whether software read any of it from a correction row."""
        fields = self.page.reading.answers.get(self.row.number, ()) if self.page else ()
        return any(field.is_corrected for field in fields)

    @property
    def urls(self) -> dict[str, str]:
        """The URLs that confirm the answer, skip it and go back, if it is in a queue."""
        if self.queue is None:
            return {}
        return {
            "confirm": self.queue.build_url("review-answer", self.row.pk),
            "skip": self.queue.build_url("review-answers", after=self.row.pk),
            "previous": self.queue.build_url("review-answers", before=self.row.pk),
        }
