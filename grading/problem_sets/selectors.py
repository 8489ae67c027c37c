"""Resolves the slugs of a set to problems, and draws variants for previews."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import QuerySet

from bayes_engine import Problem, ProblemError, Variant
from bayes_engine.problem_sets import SetEntry, split_points
from courses.models import Course
from exports.pdf.papers import find_unprintable_reason
from grading.models import Assignment, AssignmentProblem, SavedSet
from practice.models import CourseProblem
from practice.selectors import get_assignable_problems, get_practice_problems, get_variant_partition


def get_available_problems(course: Course | None) -> Mapping[str, Problem]:
    """Return the problems that a set of `course`, or of no course, can use: by slug, in teaching order."""
    return get_assignable_problems(course) if course else get_practice_problems(None)


def get_outdated_assignments(problem: CourseProblem) -> QuerySet[Assignment]:
    """Return the published assignments that use an earlier version of the course problem `problem`."""
    outdated = AssignmentProblem.objects.filter(version__slug=problem.slug).exclude(
        version=problem.published_id
    )
    return (
        Assignment.objects.filter_visible()
        .filter(course=problem.course_id, assignment_problems__in=outdated)
        .distinct()
    )


@dataclass(frozen=True)
class ListedProblem:
    """A slug in a set. `problem` is None if it has been deleted."""

    slug: str
    problem: Problem | None

    @property
    def unprintable_reason(self) -> str:
        return find_unprintable_reason(self.problem) if self.problem else ""


@dataclass(frozen=True)
class EntryRow:
    """An entry of a set, with the problems of its pool."""

    entry: SetEntry
    problems: list[ListedProblem]

    @property
    def is_pool(self) -> bool:
        return len(self.problems) > 1

    @property
    def can_grade_working(self) -> bool:
        return any(listed.problem and listed.problem.gradable_steps for listed in self.problems)

    @property
    def part_points(self) -> dict[Problem, Decimal]:
        """The points of each part, or {} for a pool or a problem of one part."""
        problem = self.problems[0].problem
        if self.is_pool or problem is None or not (assigned := self.entry.apply_to(problem)).has_parts:
            return {}
        return split_points(assigned, self.entry.points)


def get_entry_rows(problem_set: SavedSet) -> list[EntryRow]:
    """Return the entries of `problem_set`, with their slugs resolved to problems."""
    problems = get_available_problems(problem_set.course)
    return [
        EntryRow(entry, [ListedProblem(slug, problems.get(slug)) for slug in entry.pool])
        for entry in problem_set.entries
    ]


@dataclass(frozen=True)
class PartPreview:
    """One part of a previewed variant."""

    variant: Variant
    points: Decimal

    @property
    def accepted_answers(self) -> str:
        return self.variant.describe_accepted_answers()

    @property
    def mistakes(self) -> list[tuple[str, str]]:
        variant = self.variant
        if variant.answer_type.has_options:
            return []
        return [(name, variant.format_answer(value)) for name, value in variant.mistakes.items()]


@dataclass(frozen=True)
class VariantPreview:
    """An unsaved variant for staff to inspect, or the reason why none could be drawn."""

    slug: str
    variant: Variant | None = None
    error: str = ""
    points: Decimal | None = None

    @property
    def parts(self) -> list[PartPreview]:
        if self.variant is None:
            return []
        problem = self.variant.problem
        points = split_points(problem, problem.points if self.points is None else self.points)
        return [PartPreview(part, points[part.problem]) for part in self.variant.parts]


def draw_preview(
    slug: str, problem: Problem | None, seed: int, points: Decimal | None = None, grade_working: bool = False
) -> VariantPreview:
    """Draw `problem` from the graded partition.

    A missing problem or a `ProblemError` is reported in the result.
    """
    if problem is None:
        return VariantPreview(slug, error="There is no such problem any more.")
    try:
        problem = problem.grade_working() if grade_working else problem
        return VariantPreview(slug, problem.draw(seed, get_variant_partition(graded=True)), points=points)
    except ProblemError as error:
        return VariantPreview(slug, error=str(error))
