"""Pure rules for what a student may open, do and see in an assignment."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Protocol

from django.urls import reverse

from bayes_engine import Verdict
from courses.models import Membership
from grading.models import (
    Assignment,
    AssignmentInstance,
    Extension,
    ProblemInstance,
    ReleasePolicy,
    SectionSchedule,
)
from grading.rules.dates import EffectiveDates, calculate_effective_dates
from grading.rules.formatting import format_points
from grading.rules.scoring import ZERO, ProblemScore, calculate_max_attempts, calculate_points
from grading.written.presenters import WrittenWork
from practice.models import IssuedVariant
from practice.rules import Policy

MISSING_OPTION_MESSAGE = "A regrade found that the right answer was not among the options that you were shown"


@dataclass(frozen=True)
class StudentAssignmentContext:
    """The rows that decide one student's access to one assignment, at the time of one request.

    For a quiz, call `sync_quiz_state` before reading `can_answer` or `can_open_problems`.
    """

    membership: Membership
    assignment: Assignment
    assignment_instance: AssignmentInstance
    extension: Extension | None
    # When the request arrived, before any wait in a queue or for the database.
    now: datetime
    schedule: SectionSchedule | None = None

    @property
    def dates(self) -> EffectiveDates:
        return calculate_effective_dates(
            self.assignment,
            self.extension,
            self.membership.time_multiplier,
            self.assignment_instance.started_at,
            self.schedule,
        )

    @property
    def is_trial(self) -> bool:
        """Whether a member of staff is trying the assignment as a student."""
        return self.membership.is_staff

    @cached_property
    def url(self) -> str:
        return reverse("grading:assignment-instance", args=[self.membership.course_id, self.assignment.pk])

    @property
    def can_open_problems(self) -> bool:
        """Whether the student may see the problems, with their lab pages and data files.

        Homework stays visible once it has opened. A quiz is visible during the attempt, and a quiz or paper
        work once its results have been revealed to the student.
        """
        if self.assignment.is_homework:
            return self.now >= self.dates.opens_at
        return self.can_answer or self.assignment_instance.solutions_seen

    @property
    def can_answer(self) -> bool:
        """Whether an answer that arrives at `now` is in time."""
        if self.assignment.is_homework:
            return self.dates.is_open(self.now)
        instance = self.assignment_instance
        is_in_progress = instance.started_at is not None and instance.marked_at is None
        return self.assignment.is_quiz and is_in_progress and self.has_time_left

    @property
    def has_time_left(self) -> bool:
        """Whether the student is not excused, and the assignment has not closed for them."""
        dates = self.dates
        return not (dates.excused or dates.is_closed(self.now))

    @property
    def is_awaiting_start(self) -> bool:
        """Whether the student has not started the quiz, and can do so now or once it opens."""
        instance = self.assignment_instance
        return instance.started_at is None and not instance.solutions_seen and self.has_time_left

    @property
    def accepts_drafts(self) -> bool:
        """Whether the homework has opened or the quiz has been started. After the close, a draft is late."""
        if self.assignment.is_homework:
            return self.can_open_problems
        return self.assignment.is_quiz and self.assignment_instance.started_at is not None

    def has_draft(self, problem_instance: ProblemInstance) -> bool:
        """Return whether the answer is saved as it is typed: in a quiz, or as written work."""
        return self.assignment.is_quiz or problem_instance.assignment_problem.is_manually_graded

    def get_written_work(self, problem_instance: ProblemInstance) -> WrittenWork:
        """Return the state of the written work for `problem_instance`, which is loaded on first use."""
        return WrittenWork(problem_instance, self.assignment, self.dates, self.now)

    def get_problem_url(self, problem_instance: ProblemInstance) -> str:
        """Return the URL of the page that shows `problem_instance`, without a fragment."""
        first_number = problem_instance.number - problem_instance.part_index
        return f"{self.url}{first_number}/" if self.assignment.is_homework else self.url


def build_homework_policy(
    student_context: StudentAssignmentContext, issued_variant: IssuedVariant, *, are_solutions_released: bool
) -> Policy:
    """Return what the student may do on one homework problem.

    While attempts remain, the solution is shown only on request, because an extension may reopen the problem.
    The solution of a fixed question is every student's, so finishing the problem never shows it early.
    """
    assignment = student_context.assignment
    shows_solution = are_solutions_released or (
        assignment.release == ReleasePolicy.FINISHED and not issued_variant.problem.has_shared_key
    )
    # Help with written work would show its solution, at no cost.
    is_auto_graded = not issued_variant.problem.answer_type.is_manually_graded
    return Policy(
        max_attempts=calculate_max_attempts(assignment, issued_variant),
        is_open=student_context.can_answer,
        shows_verdicts=True,
        allows_hints=assignment.hints and is_auto_graded,
        allows_walkthrough=assignment.walk_through and is_auto_graded,
        solution="when_finished" if shows_solution else "withheld",
        hint_cost=_format_cost(assignment.hint_cost),
        walkthrough_cost=_format_cost(assignment.walk_through_cost),
        rounding_credit=assignment.rounding_credit,
    )


def apply_regrade_to_policy(policy: Policy, issued_variant: IssuedVariant, score: ProblemScore) -> Policy:
    """Return `policy`, closed to answers if a regrade retained the credit or left no correct option."""
    if score.is_credit_retained:
        index = next(index for index, attempt in enumerate(score.attempts) if attempt.is_credit_retained)
        return replace(policy, is_finalized=True, retained_attempt_index=index)
    return replace(policy, is_finalized=score.is_credited or not issued_variant.engine_variant.is_key_shown)


def _format_cost(percent: int) -> str:
    return f"costs {percent}%" if percent else "free"


def count_remaining_homework_attempts(
    assignment: Assignment, problem_instance: ProblemInstance, score: ProblemScore
) -> int:
    """Return the attempts left on a homework problem. It is negative if the limit was lowered afterwards."""
    variant = problem_instance.variant
    return 0 if variant.solution_shown else calculate_max_attempts(assignment, variant) - len(score.attempts)


class HomeworkRow(NamedTuple):
    """One part, or one problem without parts, in the homework's overview."""

    problem_instance: ProblemInstance
    score: ProblemScore
    remaining_count: int


def find_next_problem_number(rows: Iterable[HomeworkRow]) -> int | None:
    """Return the row number at which the first problem that still needs an online answer begins."""
    for problem_instance, score, remaining_count in rows:
        assignment_problem = problem_instance.assignment_problem
        is_handed_in = assignment_problem.is_manually_graded and (score.has_answer or score.overridden)
        if remaining_count > 0 and not (score.solved or is_handed_in or problem_instance.is_void):
            return problem_instance.number - assignment_problem.part_index
    return None


class ProblemLink(NamedTuple):
    """A problem in the homework's navigation. `number` is the row number of its first part."""

    number: int
    is_solved: bool


def list_problem_links(scores: Iterable[ProblemScore]) -> list[ProblemLink]:
    """Return a link for each problem, given the `scores` of all rows in order."""
    links: list[ProblemLink] = []
    for number, score in enumerate(scores, 1):
        if not score.assignment_problem.part_index:
            links.append(ProblemLink(number, score.solved))
        elif not (score.solved or score.assignment_problem.void):
            links[-1] = links[-1]._replace(is_solved=False)
    return links


class _Row(Protocol):
    @property
    def problem_instance(self) -> ProblemInstance: ...


@dataclass(frozen=True)
class ProblemRows[T: _Row]:
    """The rows that a page shows for one problem: one for each part."""

    rows: Sequence[T]

    @property
    def first(self) -> ProblemInstance:
        return self.rows[0].problem_instance

    @property
    def has_parts(self) -> bool:
        return bool(self.first.variant.part)

    @property
    def possible(self) -> Decimal:
        """The points of the parts that count."""
        instances = (row.problem_instance for row in self.rows)
        return sum((row.assignment_problem.points for row in instances if not row.is_void), ZERO)


def group_rows[T: _Row](rows: Iterable[T]) -> list[ProblemRows[T]]:
    """Group a student's `rows`, which are in order, by problem."""
    groups = groupby(rows, lambda row: row.problem_instance.problem_number)
    return [ProblemRows(list(group)) for _, group in groups]


class AdjustedVerdict(NamedTuple):
    """What a student is told when a problem's mark does not follow from the key alone."""

    title: str
    explanation: str


def get_adjusted_verdict(
    problem_instance: ProblemInstance, score: ProblemScore, verdict: Verdict | None
) -> AdjustedVerdict | None:
    """Return what to show in place of `verdict`, or None if `verdict` agrees with `score`."""
    is_key_shown = problem_instance.variant.engine_variant.is_key_shown
    noun = "part" if problem_instance.variant.part else "problem"
    if score.assignment_problem.void:
        explanation = f"{MISSING_OPTION_MESSAGE}, so this {noun} counts neither for nor against you."
        return None if is_key_shown else AdjustedVerdict("Does not count.", explanation)
    if score.overridden:
        return _describe_override(score, verdict, is_key_shown=is_key_shown)
    if score.is_credited:
        return AdjustedVerdict(
            "Full points.", f"{MISSING_OPTION_MESSAGE}, so you get full points for this {noun}."
        )
    if verdict and score.has_rubric_grade:
        explanation = "The staff graded your paper with the rubric, and that grade is the one that counts."
        return AdjustedVerdict("Marked by staff.", explanation)
    if score.is_credit_retained and not (verdict and verdict.outcome == "right"):
        explanation = (
            "The key was corrected after you answered. Your answer does not match it, but you keep your mark."
        )
        return AdjustedVerdict("Mark kept.", explanation)
    if verdict and verdict.outcome != "right" and score.has_granted_credit:
        explanation = "It does not match the key, but the staff gave you credit for your attempt."
        return AdjustedVerdict("Credit from staff.", explanation)
    if verdict and score.is_partial_credit_retained and score.attempts[-1].is_partial_credit_retained:
        explanation = "The key was corrected after you answered. You keep the part credit that you had."
        return AdjustedVerdict("Mark kept.", explanation)
    return None


def _describe_override(
    score: ProblemScore, verdict: Verdict | None, *, is_key_shown: bool
) -> AdjustedVerdict | None:
    if not is_key_shown:
        explanation = f"{MISSING_OPTION_MESSAGE}. The mark that the staff gave is the one that counts."
    elif verdict and verdict.outcome == "right" and score.points < score.earned:
        explanation = "It matches the key, but the mark that the staff gave is the one that counts."
    elif verdict and verdict.outcome != "right" and score.points:
        explanation = "It does not match the key, but the mark that the staff gave is the one that counts."
    else:
        return None
    return AdjustedVerdict("Marked by staff.", explanation)


class PartGrade(NamedTuple):
    """What a homework page says about the points of one part, or of a problem without parts."""

    problem_instance: ProblemInstance
    score: ProblemScore
    adjusted_verdict: AdjustedVerdict | None
    # What a right answer would earn now.
    available_points: Decimal

    @property
    def points_label(self) -> str:
        points = self.problem_instance.assignment_problem.points
        if self.problem_instance.is_void:
            return "Does not count"
        return f"{format_points(points)} point{'s' * (points != 1)}"


def build_part_grade(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    score: ProblemScore,
    verdict: Verdict | None,
) -> PartGrade:
    """Return the grade of a homework row whose page shows `verdict`."""
    variant = problem_instance.variant
    available_points = calculate_points(
        student_context.assignment,
        problem_instance.assignment_problem,
        variant.hints_taken,
        variant.used_walkthrough,
        student_context.dates.is_late(student_context.now),
    )
    return PartGrade(
        problem_instance, score, get_adjusted_verdict(problem_instance, score, verdict), available_points
    )
