"""Load rubric grades for display, with how each one becomes the problem's points."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from grading.models import Assignment, AssignmentInstance, Grade, ProblemInstance, Rubric, WrittenSubmission
from grading.rubrics.presenters import RubricItemPresenter, format_signed_points, present_rubric_items
from grading.rules.rubrics import calculate_rubric_credit, calculate_rubric_points
from grading.rules.scoring import (
    Attempt,
    ManualWork,
    ProblemScore,
    Score,
    calculate_problem_score,
    rescale_points,
)
from grading.uploads.presenters import prefetch_files

# outdated: of an earlier version or quiz answer. surpassed: the problem earns at least as much without it.
type GradeStatus = Literal["counted", "outdated", "void", "overridden", "surpassed"]


@dataclass(frozen=True)
class GradePresenter:
    """One grade, as `grading/feedback/grade.html` shows it."""

    grade: Grade
    rubric: Rubric
    # Every item of the rubric, and whether the grade applies it.
    items: Sequence[tuple[RubricItemPresenter, bool]]
    assignment: Assignment
    score: Score
    problem_score: ProblemScore

    @cached_property
    def _item_points(self) -> list[Decimal]:
        return [presenter.item.points for presenter, is_applied in self.items if is_applied]

    @property
    def unclamped_points(self) -> Decimal:
        return sum(self._item_points, self.grade.adjustment)

    @property
    def rubric_points(self) -> Decimal:
        return calculate_rubric_points(self._item_points, self.grade.adjustment, self.rubric.maximum)

    @property
    def signed_adjustment(self) -> str:
        return format_signed_points(self.grade.adjustment)

    @property
    def possible(self) -> Decimal:
        return self.problem_score.assignment_problem.points

    @property
    def scaled_points(self) -> Decimal:
        """The problem's points before the costs of help and lateness."""
        return rescale_points(self.rubric_points, self.rubric.maximum, self.possible)

    @cached_property
    def own_score(self) -> ProblemScore:
        """The problem's score if this grade were all that it had."""
        credit = calculate_rubric_credit(self.rubric_points, self.rubric.maximum)
        arguments = self.assignment, self.problem_score.assignment_problem, self.score.dates
        if row := self.grade.submission:
            attempt = Attempt(
                False, row.received_at, row.hints_taken, row.used_walkthrough, granted_credit=credit
            )
            return calculate_problem_score(*arguments, [attempt])
        work = self.grade.written_submission
        return calculate_problem_score(
            *arguments, (), manual_work=ManualWork(work.received_at if work else None, credit)
        )

    @property
    def costs(self) -> list[str]:
        """What reduces `scaled_points` to the points of `own_score`."""
        assignment, submission, costs = self.assignment, self.grade.submission, []
        if submission and assignment.is_homework:
            if cost := submission.hints_taken * assignment.hint_cost:
                costs.append(f"{min(cost, 100)}% for hints")
            if submission.used_walkthrough and assignment.walk_through_cost:
                costs.append(f"{assignment.walk_through_cost}% for the walkthrough")
        if self.own_score.late and assignment.late_penalty:
            costs.append(f"{assignment.late_penalty}% for being late")
        return costs

    @cached_property
    def status(self) -> GradeStatus:
        """Whether the grade gives the student's mark, and otherwise why not."""
        problem, submission = self.problem_score, self.grade.submission
        if submission:
            is_outdated = self.assignment.is_quiz and submission.number < len(problem.attempts)
        else:
            is_outdated = problem.manual_work.credit is None
        if is_outdated:
            return "outdated"
        if problem.assignment_problem.void:
            return "void"
        if problem.overridden or self.score.overridden:
            return "overridden"
        if submission and problem.earned and not problem.has_granted_credit:
            return "surpassed"
        return "counted" if self.own_score.earned == problem.earned else "surpassed"


def load_grade_presenters(
    assignment: Assignment,
    instance: AssignmentInstance,
    problem_instances: Sequence[ProblemInstance],
    score: Score,
) -> dict[int, list[GradePresenter]]:
    """Return the grades of `problem_instances` by their id, in at most three queries.

    The rows belong to `instance`, and have their variants loaded. The caller decides who may see the grades.
    """
    rows = {row.pk: row for row in problem_instances}
    grades = (
        Grade.objects.filter(problem_instance__in=rows)
        .select_related("submission", "written_submission", "problem_instance__assignment_problem__rubric")
        .prefetch_related("items", "problem_instance__assignment_problem__rubric__items")
        .order_by("submission__number")
    )
    presenters = defaultdict(list)
    for grade in grades:
        row, problem = rows[grade.problem_instance_id], grade.problem_instance.assignment_problem
        applied_items = set(grade.items.all())
        part = row.variant if instance.has_known_variants else problem
        items = [
            (presenter, presenter.item in applied_items)
            for presenter in present_rubric_items(problem.rubric.items.all(), part)
        ]
        presenters[row.pk].append(
            GradePresenter(grade, problem.rubric, items, assignment, score, score.problems[row.number - 1])
        )
    return dict(presenters)


def load_written_work(problem_instances: Sequence[ProblemInstance]) -> dict[int, WrittenSubmission]:
    """Return the current version of each of `problem_instances` that has one, by their id, with its files."""
    current = WrittenSubmission.objects.filter(problem_instance__in=problem_instances, is_current=True)
    prefetch_files(submissions := list(current))
    return {row.problem_instance_id: row for row in submissions}
