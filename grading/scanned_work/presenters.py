"""What pages show of one student's scanned paper. The caller decides who may see it."""

from dataclasses import dataclass
from functools import cached_property

from grading.models import Assignment, AssignmentInstance, PaperAnswer, ProblemInstance, ScanPage
from grading.scanned_work.selectors import (
    ScanImage,
    build_page_image,
    get_scanned_pages,
    get_student_pages,
    list_missing_page_numbers,
    list_spare_pages,
    list_work_images,
)


@dataclass(frozen=True)
class ScannedPaper:
    """The pages and readings of `instance`. Each query is made on first use, and only for paper work."""

    assignment: Assignment
    instance: AssignmentInstance

    @cached_property
    def pages(self) -> list[ScanPage]:
        return get_student_pages(self.instance) if self.assignment.is_paper else []

    @cached_property
    def answers(self) -> dict[int, PaperAnswer]:
        """The readings, by problem instance id."""
        rows = PaperAnswer.objects.filter(problem_instance__assignment_instance=self.instance)
        return rows.select_related("read_by").in_bulk() if self.assignment.is_paper else {}

    @cached_property
    def is_expected(self) -> bool:
        """Whether the assignment's papers are being scanned, so that a page that is absent is missing."""
        assignment = self.assignment
        return assignment.is_paper and (bool(self.pages) or get_scanned_pages(assignment).exists())

    @cached_property
    def placed_images(self) -> list[ScanImage]:
        return [build_page_image(page) for page in self.pages if page.status == ScanPage.Status.PLACED]

    @cached_property
    def spare_images(self) -> list[ScanImage]:
        return [build_page_image(page) for page in list_spare_pages(self.pages)]

    @property
    def missing_page_numbers(self) -> list[int]:
        return list_missing_page_numbers(self.pages)


@dataclass(frozen=True)
class PaperPart:
    """The share of `paper` that belongs to `problem_instance`."""

    paper: ScannedPaper
    problem_instance: ProblemInstance

    @property
    def answer(self) -> PaperAnswer | None:
        """The reading, which can be a proposal that only staff may see."""
        return self.paper.answers.get(self.problem_instance.pk)

    @property
    def counted_answer(self) -> PaperAnswer | None:
        """The reading, unless it is only a proposal."""
        answer = self.answer
        return answer if answer and answer.state != PaperAnswer.State.PENDING else None

    @cached_property
    def answer_image(self) -> ScanImage | None:
        page_id = self.answer.page_id if self.answer else None
        page = next((page for page in self.paper.pages if page.pk == page_id), None)
        return build_page_image(page, answer=self.problem_instance.number) if page else None

    @cached_property
    def work_images(self) -> list[ScanImage]:
        return list_work_images(self.problem_instance, self.paper.pages)

    @property
    def missing_page_numbers(self) -> list[int]:
        """It is empty if no page is placed, because the layout is then unknown."""
        return list_missing_page_numbers(self.paper.pages, self.problem_instance.number)

    @property
    def is_page_missing(self) -> bool:
        return not self.problem_instance.is_scanned and self.paper.is_expected
