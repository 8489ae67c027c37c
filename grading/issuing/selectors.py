"""Matches printed problems to an assignment's problems, and finds the print runs that publishing adopts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, QuerySet

from bayes_engine import Problem
from bayes_engine.parts import group_parts
from courses.models import Membership
from grading.models import Assignment, AssignmentProblem, AssignmentType, PrintedProblem, PrintRun, Regrade
from grading.models.printing import PrintedProblemQuerySet
from grading.problem_sets.selectors import get_available_problems
from grading.rules.formatting import format_datetime
from grading.rules.scoring import get_pool_points, group_into_pools
from practice.models import IssuedVariant, load_problem_version
from practice.selectors import rekey_issued_parts


class AssignmentProblemIndex:
    """An assignment's problems, by their number on a paper and by every slug that they have had."""

    def __init__(self, assignment: Assignment) -> None:
        assignment_problems = list(assignment.assignment_problems.select_related("version"))
        self.pools = group_into_pools(assignment_problems)
        self._pool_by_number = dict(enumerate((pool for pool in self.pools for _ in range(pool[0].pick)), 1))
        self._regrades: defaultdict[int, list[Regrade]] = defaultdict(list)
        applied = Regrade.objects.filter(
            assignment_problem__in=assignment_problems, action=Regrade.Action.REKEY, applied_at__isnull=False
        )
        for regrade in applied:
            self._regrades[regrade.assignment_problem_id].append(regrade)

    def get_parts(self, problem_number: int, version_id: str) -> list[AssignmentProblem]:
        """Return the assignment's rows for a printed problem: one for each part.

        Raises `KeyError` unless that is from a print run that `has_same_problems` accepts.
        """
        return self._index_by_slug(self._pool_by_number[problem_number])[
            load_problem_version(version_id).slug
        ]

    def has_same_problems(self, run: PrintRun) -> bool:
        """Return whether `run` has these pools and parts in this order. Points and versions may differ."""
        entries = run.get_entries()
        return len(entries) == len(self.pools) and all(
            entry.pick == pool[0].pick and self._is_same_pool(run.list_problems(entry), pool)
            for entry, pool in zip(entries, self.pools, strict=True)
        )

    def has_same_points(self, run: PrintRun) -> bool:
        """Return whether `run` was printed with the current points of every pool."""
        return [entry.points for entry in run.get_entries()] == list(map(get_pool_points, self.pools))

    def apply_regrades(
        self, variants: Sequence[IssuedVariant], parts: Sequence[AssignmentProblem], printed_at: datetime
    ) -> list[IssuedVariant]:
        """Return the `variants` of a problem's `parts`, or unsaved copies if a regrade has not updated them.

        A regrade updates only the variants of problem instances. Raises `ProblemError`.
        """
        version_id, first_part = variants[0].version_id, parts[0]
        is_outdated = version_id != first_part.version_id and any(
            regrade.old_version_id == version_id
            or (regrade.applied_at is not None and regrade.applied_at > printed_at)
            for regrade in self._regrades[first_part.pk]
        )
        return rekey_issued_parts(variants, first_part.version) if is_outdated else list(variants)

    def _is_same_pool(self, problems: Sequence[Problem], pool: Sequence[AssignmentProblem]) -> bool:
        by_slug, matched_rows = self._index_by_slug(pool), set[AssignmentProblem]()
        for problem in problems:
            rows = by_slug.get(problem.slug, [])
            if [row.part for row in rows] != [part.name for part in problem.parts]:
                return False
            matched_rows.update(rows)
        return matched_rows == set(pool)

    def _index_by_slug(self, pool: Sequence[AssignmentProblem]) -> dict[str, list[AssignmentProblem]]:
        problems = group_parts(pool)
        by_former_slug = {
            load_problem_version(regrade.old_version_id).slug: parts
            for parts in problems
            for regrade in self._regrades[parts[0].pk]
        }
        return {parts[0].version.slug: parts for parts in problems} | by_former_slug


def group_printed_parts(rows: PrintedProblemQuerySet) -> list[list[PrintedProblem]]:
    """Return the `rows` of whole papers by problem, with their `variant` and `problem_number`."""
    return group_parts(
        rows.annotate_problem_numbers().select_related("variant").order_by("paper_id", "number")
    )


def annotate_paper_counts(runs: QuerySet[PrintRun]) -> QuerySet[PrintRun, Any]:
    """Add `paper_count` and `named_count`, and order `runs` from the newest."""
    return runs.annotate(paper_count=Count("papers"), named_count=Count("papers__membership")).order_by(
        "-created_at"
    )


def find_default_runs(draft: Assignment) -> list[PrintRun]:
    """Return the runs that `draft` adopts when it is published, newest first; none if that is ambiguous.

    They are the runs that it had before it was unpublished, or else all pending runs of its set: one run of
    several versions, or named runs of the same entries that give no student two papers.
    """
    if not draft.is_paper:
        return []
    if former_runs := list(draft.print_runs.filter(problem_set=draft.problem_set_id)):
        return former_runs
    runs = list(annotate_paper_counts(PrintRun.objects.filter_pending(draft)))
    if not runs or not all(run.has_same_content(runs[0]) for run in runs):
        return []
    other_assignments = get_paper_assignments(draft.problem_set_id).exclude(pk=draft.pk)
    last_published_at = other_assignments.aggregate(last=Max("published_at"))["last"]
    # A run that predates another assignment of this set, which did not adopt it, was probably discarded.
    if last_published_at and runs[-1].created_at < last_published_at:
        return []
    if len(runs) == 1:
        return runs if runs[0].named_count or runs[0].paper_count > 1 else []
    student_count = Membership.objects.filter(printed_papers__print_run__in=runs).distinct().count()
    return runs if student_count == sum(run.paper_count for run in runs) else []


def has_set_changed(run: PrintRun) -> bool:
    """Return whether the run's set, or one of its problems, has been edited since it was printed."""
    if run.problem_set is None or run.problem_set.entries != run.get_entries():
        return True
    problems = get_available_problems(run.problem_set.course)
    return any(
        slug not in problems
        or problems[slug].content_signature != load_problem_version(digest).content_signature
        for slug, digest in run.versions.items()
    )


def get_paper_assignments(set_id: int | None) -> QuerySet[Assignment]:
    """Return the published paper work that was made from the set `set_id`."""
    return Assignment.objects.filter_visible().filter(kind=AssignmentType.PAPER, problem_set=set_id)


def describe_run_times(runs: Iterable[PrintRun], assignment: Assignment) -> str:
    """Return "printed on …" with the distinct times of `runs`, in the course's time zone."""
    times = dict.fromkeys(
        format_datetime(at, assignment.course) for at in sorted(run.created_at for run in runs)
    )
    return f"printed on {' and '.join(times)}"
