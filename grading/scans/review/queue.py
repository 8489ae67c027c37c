"""The order in which one member of staff gets the answers that need a person."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment, GradingClaim, PaperAnswer, ProblemInstance
from grading.scanned_work.selectors import get_review_queue
from grading.scans.review.selectors import find_answer, get_answer_rows


class ReviewProgress(NamedTuple):
    confirmed_count: int
    remaining_count: int
    # Those of the remaining answers that other staff have claimed.
    claimed_count: int

    @property
    def total_count(self) -> int:
        return self.confirmed_count + self.remaining_count


@dataclass(frozen=True)
class ReviewQueue:
    """The answers to review that `grader` can see: part by part, in the order of the variant ids."""

    assignment: Assignment
    grader: Membership
    # 0 for every problem.
    assignment_problem_id: int = 0

    @cached_property
    def students(self) -> QuerySet[Membership]:
        return get_visible_students(self.grader)

    @cached_property
    def rows(self) -> QuerySet[ProblemInstance]:
        """Every part of the grader's students that passes the filter, whether or not it needs review."""
        rows = get_answer_rows(self.assignment, self.students)
        problem_id = self.assignment_problem_id
        return rows.filter(assignment_problem=problem_id) if problem_id else rows

    def get_unclaimed_rows(self) -> QuerySet[ProblemInstance]:
        """Return the rows to review that no other member of staff has claimed, in order."""
        answers = get_review_queue(self.assignment, self.students).exclude(self._is_claimed())
        rows = self.rows.filter(pk__in=answers.values("pk"))
        return rows.order_by("assignment_problem_id", "variant_id")

    def get_rows_after(self, cursor_id: int) -> QuerySet[ProblemInstance]:
        """Return the unclaimed rows that follow the problem instance `cursor_id`, or all if it is unknown."""
        rows = self.get_unclaimed_rows()
        cursor = self.rows.filter(pk=cursor_id).values_list("assignment_problem", "variant").first()
        if cursor is None:
            return rows
        problem_id, variant_id = cursor
        return rows.filter(
            Q(assignment_problem__gt=problem_id) | Q(assignment_problem=problem_id, variant__gt=variant_id)
        )

    def get_accepted_rows(self) -> QuerySet[ProblemInstance]:
        """Return the rows whose answers no person has seen, the least certain first."""
        rows = self.rows.filter(paper_answer__state=PaperAnswer.State.ACCEPTED)
        return rows.order_by("paper_answer__probability", "pk")

    def find_previous_row(self, cursor_id: int) -> ProblemInstance | None:
        """Return the row that the grader confirmed before `cursor_id`, or else their latest."""
        rows = self.rows.filter(
            paper_answer__state=PaperAnswer.State.CONFIRMED, paper_answer__read_by=self.grader.user_id
        )
        if (cursor := rows.filter(pk=cursor_id).first()) and (answer := find_answer(cursor)):
            rows = rows.filter(paper_answer__read_at__lt=answer.read_at)
        return rows.order_by("paper_answer__read_at").last()

    def count_progress(self) -> ReviewProgress:
        """Count the answers that pass the filter, in two queries."""
        remaining = get_review_queue(self.assignment, self.students)
        if self.assignment_problem_id:
            remaining = remaining.filter(problem_instance__assignment_problem=self.assignment_problem_id)
        return ReviewProgress(
            self.rows.filter(paper_answer__state=PaperAnswer.State.CONFIRMED).count(),
            **remaining.aggregate(
                remaining_count=Count("pk"), claimed_count=Count("pk", filter=self._is_claimed())
            ),
        )

    def build_url(self, name: str, *args: int, **query: int) -> str:
        """Return the URL `grading:NAME` of the assignment, with the filter added to `query`."""
        if self.assignment_problem_id:
            query["problem"] = self.assignment_problem_id
        return self.assignment.build_url(name, *args, **query)

    @property
    def urls(self) -> dict[str, str]:
        """The URLs of the queue's start, of the answer that was confirmed last, and of the claims."""
        return {
            "start": self.build_url("review-answers"),
            "previous": self.build_url("review-answers", before=0),
            "claims": self.build_url("review-claims"),
        }

    def _is_claimed(self) -> Q:
        claims = GradingClaim.objects.filter(expires_at__gt=timezone.now()).exclude(grader=self.grader)
        return Q(pk__in=claims.values("pk"))
