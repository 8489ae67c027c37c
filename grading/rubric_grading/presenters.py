"""What the grading page shows of one student's submission."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlencode

from django.urls import reverse
from django.utils import timezone

from courses.models import Membership
from grading.manual_grading.presenters import AttemptDetails, PartDetails, load_part_details
from grading.models import (
    Assignment,
    Grade,
    GradingClaim,
    ProblemInstance,
    Rubric,
    RubricItem,
    WrittenSubmission,
)
from grading.rubric_grading.queries import GradingRows
from grading.rubric_grading.queue import GradingQueue
from grading.rubric_grading.services import get_override_id
from grading.rubrics.presenters import RubricItemPresenter, present_rubric_items
from grading.rules.dates import EffectiveDates, calculate_effective_dates
from grading.rules.rubrics import calculate_rubric_points, is_part_credit
from grading.rules.scoring import ZERO, Score, calculate_points, calculate_problem_score, rescale_points
from grading.scanned_work.presenters import PaperPart, ScannedPaper
from practice.models import Submission
from practice.selectors import get_verdict


def get_submission_label(problem_instance: ProblemInstance) -> str:
    """Return the student's name or, if the assignment is graded anonymously, a code for the submission."""
    instance = problem_instance.assignment_instance
    if instance.assignment.is_graded_anonymously:
        return f"Submission {problem_instance.variant_id.hex[:6].upper()}"
    return instance.membership.name


class EarlierPart(NamedTuple):
    """The student's answer to an earlier part of the problem."""

    problem_instance: ProblemInstance
    written_submission: WrittenSubmission | None
    last_attempt: AttemptDetails | None
    paper_part: PaperPart


class GradeTotal(NamedTuple):
    rubric_points: Decimal
    problem_points: Decimal


@dataclass(frozen=True)
class SubmissionPresenter:
    """One submission in a grader's queue. Templates read it and apply no rule of their own."""

    queue: GradingQueue
    rows: GradingRows
    rubric: Rubric
    rubric_items: list[RubricItem]
    # The student's score. It is loaded only for an auto-graded part.
    score: Score | None = None
    # The attempt that the grader selected, or 0.
    attempt_id: int = 0

    @property
    def problem_instance(self) -> ProblemInstance:
        return self.rows.problem_instance

    @property
    def assignment(self) -> Assignment:
        return self.problem_instance.assignment_instance.assignment

    @property
    def student(self) -> Membership:
        return self.problem_instance.assignment_instance.membership

    @property
    def name(self) -> str:
        return get_submission_label(self.problem_instance)

    @property
    def is_part_credit(self) -> bool:
        return is_part_credit(self.problem_instance.assignment_problem) or self.rows.is_marked_by_reading

    @cached_property
    def paper_part(self) -> PaperPart:
        instance = self.problem_instance
        return PaperPart(ScannedPaper(self.assignment, instance.assignment_instance), instance)

    @property
    def has_known_variants(self) -> bool:
        return self.problem_instance.assignment_instance.has_known_variants

    @cached_property
    def path(self) -> str:
        return self._build_url("grading:grade-submission", {})

    def build_form_url(self, return_url: str) -> str:
        """Return the page's URL, with the queue's options, the selected attempt and `return_url`."""
        options = {**self.queue.query_parameters, "attempt": self.attempt_id, "next": return_url}
        query = urlencode({name: value for name, value in options.items() if value})
        return f"{self.path}?{query}" if query else self.path

    @property
    def claims_url(self) -> str:
        return self._build_url("grading:grading-claims", self.queue.query_parameters)

    def _build_url(self, name: str, query: Mapping[str, int]) -> str:
        ids = [self.assignment.course_id, self.assignment.pk, self.problem_instance.pk]
        return reverse(name, args=ids, query=query)

    @cached_property
    def dates(self) -> EffectiveDates:
        started_at = self.problem_instance.assignment_instance.started_at
        return calculate_effective_dates(
            self.assignment, self.rows.extension, self.student.time_multiplier, started_at, self.rows.schedule
        )

    @property
    def can_still_change(self) -> bool:
        """Whether the student can still hand in or change the work."""
        is_finalized = self.problem_instance.assignment_instance.marked_at is not None
        return not (self.assignment.is_paper or is_finalized or self.dates.is_closed(timezone.now()))

    @cached_property
    def other_grader(self) -> Membership | None:
        """Another grader who has claimed this submission."""
        claim = _find_other_claim(self.rows, self.queue.grader)
        return claim.grader if claim else None

    @cached_property
    def earlier_parts(self) -> list[EarlierPart]:
        current = self.problem_instance
        if not current.part_index:
            return []
        instances = current.assignment_instance.problem_instances.select_related("variant").filter(
            problem_number=current.problem_number, number__lt=current.number
        )
        return [
            _load_earlier_part(instance, self.paper_part.paper) for instance in instances.order_by("number")
        ]

    @cached_property
    def part(self) -> PartDetails | None:
        """The attempts at an auto-graded part."""
        if self.score is None:
            return None
        parts = load_part_details(self.assignment, self.problem_instance.assignment_instance, self.score, ())
        return next(part for part in parts if part.problem_instance == self.problem_instance)

    @cached_property
    def gradable_attempts(self) -> list[Submission]:
        """The wrong attempts whose part credit would count, and any that already has some."""
        attempts = list(self.part.attempts) if self.part and self.is_part_credit else []
        if not self.assignment.is_homework:
            attempts = attempts[-1:]
        else:
            attempts = [
                attempt
                for attempt in attempts[: self.assignment.attempts]
                if not self.dates.is_closed(attempt.submission.received_at)
            ]
        return [
            attempt.submission
            for attempt in attempts
            if (attempt.submission.text or self.assignment.is_paper)
            and (attempt.verdict.outcome != "right" or attempt.submission.pk in self._attempt_grades)
        ]

    @cached_property
    def _attempt_grades(self) -> dict[int | None, Grade]:
        return {grade.submission_id: grade for grade in self.problem_instance.grades.all()}

    @cached_property
    def attempt(self) -> Submission | None:
        """The selected attempt, or else the last that has part credit, or else the last wrong one."""
        return max(
            self.gradable_attempts,
            key=lambda row: (row.pk == self.attempt_id, row.pk in self._attempt_grades, row.number),
            default=None,
        )

    @property
    def automatic_points(self) -> Decimal:
        """What an auto-graded part earns without any grader's part credit."""
        assert self.part is not None
        score = self.part.score
        attempts = [attempt._replace(granted_credit=0) for attempt in score.attempts]
        return calculate_problem_score(
            self.assignment, score.assignment_problem, self.dates, attempts, is_credited=score.is_credited
        ).earned

    @property
    def can_grade(self) -> bool:
        return self.attempt is not None or not self.is_part_credit

    @property
    def grade(self) -> Grade | None:
        if self.is_part_credit:
            return self._attempt_grades.get(self.attempt.pk) if self.attempt else None
        return self.rows.grade

    @cached_property
    def grade_item_ids(self) -> list[int]:
        return list(self.grade.items.values_list("pk", flat=True)) if self.grade else []

    @property
    def grade_total(self) -> GradeTotal:
        """The total of the stored grade."""
        return self.calculate_total(self.grade_item_ids, self.grade.adjustment if self.grade else ZERO)

    @property
    def written_submission_id(self) -> int | None:
        return self.rows.written_submission.pk if self.rows.written_submission else None

    @property
    def is_grade_outdated(self) -> bool:
        """Whether the student has changed their work since it was graded."""
        return self.grade is not None and self.grade.written_submission_id != self.written_submission_id

    @property
    def is_scan_changed(self) -> bool:
        return self.grade is not None and self.grade.is_of_other_scan(self.problem_instance)

    @property
    def is_graded(self) -> bool:
        grade = self.grade
        return grade is not None and not (grade.is_detached or self.is_grade_outdated or self.is_scan_changed)

    @cached_property
    def items(self) -> list[RubricItemPresenter]:
        instance = self.problem_instance
        part = instance.variant if self.has_known_variants else instance.assignment_problem
        return present_rubric_items(self.rubric_items, part)

    @cached_property
    def is_late(self) -> bool:
        work = self.attempt or self.rows.written_submission
        return self.assignment.is_homework and work is not None and self.dates.is_late(work.received_at)

    @cached_property
    def full_points(self) -> Decimal:
        """The problem points that the rubric's maximum earns, after the costs of help and lateness."""
        attempt = self.attempt if self.assignment.is_homework else None
        hint_count, used_walkthrough = (
            (attempt.hints_taken, attempt.used_walkthrough) if attempt else (0, False)
        )
        problem = self.problem_instance.assignment_problem
        return calculate_points(self.assignment, problem, hint_count, used_walkthrough, self.is_late)

    def calculate_total(self, item_ids: list[int], adjustment: Decimal) -> GradeTotal:
        """Return what the items `item_ids` and `adjustment` would earn."""
        item_points = (item.points for item in self.rubric_items if item.pk in item_ids)
        points = calculate_rubric_points(item_points, adjustment, self.rubric.maximum)
        return GradeTotal(points, rescale_points(points, self.rubric.maximum, self.full_points))

    @property
    def rubric_version(self) -> str:
        return get_rubric_version(self.rubric, self.rubric_items)

    @property
    def work_version(self) -> str:
        return get_work_version(self.rows, self.queue.grader)


def get_rubric_version(rubric: Rubric, items: Iterable[RubricItem]) -> str:
    """Return a text that changes when `rubric` is edited or gets an item."""
    return "-".join(map(str, (rubric.revision, *(item.pk for item in items))))


def get_work_version(rows: GradingRows, grader: Membership) -> str:
    """Return a text that changes with the work, its grade, its typed marks and another grader's claim."""
    claim = _find_other_claim(rows, grader)
    values = (
        rows.written_submission and rows.written_submission.pk,
        rows.grade and rows.grade.revision,
        get_override_id(rows),
        claim and claim.grader_id,
        rows.problem_instance.scan_digest,
        rows.paper_answer and rows.paper_answer.revision.hex,
    )
    return "-".join(str(value or 0) for value in values)


def _find_other_claim(rows: GradingRows, grader: Membership) -> GradingClaim | None:
    """Return the claim in `rows`, unless it has expired or belongs to `grader`."""
    claim = rows.claim
    return claim if claim and claim.grader_id != grader.pk and claim.expires_at > timezone.now() else None


def _load_earlier_part(instance: ProblemInstance, paper: ScannedPaper) -> EarlierPart:
    variant, written_submission, attempt = instance.variant, None, None
    if variant.problem.answer_type.is_manually_graded:
        written_submission = instance.written_submissions.filter(is_current=True).first()
    elif (last := variant.submissions.order_by("number").last()) and last.text:
        attempt = AttemptDetails(variant.engine_variant, last, get_verdict(variant, last))
    return EarlierPart(instance, written_submission, attempt, PaperPart(paper, instance))
