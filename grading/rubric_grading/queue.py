"""The order in which one grader gets the ungraded submissions of one problem."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple
from uuid import MAX, NIL

from django.core.exceptions import EmptyResultSet
from django.db.models import QuerySet

from courses.models import Membership
from courses.selectors import get_allowed_section_ids, get_visible_students
from grading.models import AssignmentProblem, ProblemInstance
from grading.rubric_grading.queries import CompiledQuery, GradingRows, fetch_unclaimed_id
from grading.rubric_grading.selectors import (
    HAS_ONLINE_WORK,
    filter_ready,
    filter_ungraded,
    get_gradable_instances,
)


class QueueRemainder(NamedTuple):
    """The ungraded submissions that are left when a queue has no next one."""

    not_ready_count: int
    claimed_count: int
    is_cursor_skipped: bool


@dataclass(frozen=True)
class GradingQueue:
    """The ungraded submissions of `assignment_problem` that `grader` can see.

    Online work comes before work on paper. Within each, the order is that of the random variant ids.
    """

    assignment_problem: AssignmentProblem
    grader: Membership
    # 0 for every section of the grader.
    section_id: int = 0
    # Whether it includes work that the student can still change, or of which a scanned page is missing.
    is_early: bool = False
    # Whether it holds the wrong readings of an auto-graded part on paper, instead of the unread answers.
    is_for_readings: bool = False

    @cached_property
    def students(self) -> QuerySet[Membership]:
        students = get_visible_students(self.grader).order_by()
        return students.filter(section=self.section_id) if self.section_id else students

    @property
    def query_parameters(self) -> dict[str, int]:
        """The query string that keeps this queue's options from one page to the next."""
        options = {
            "section": self.section_id,
            "early": int(self.is_early),
            "readings": int(self.is_for_readings),
        }
        return {name: value for name, value in options.items() if value}

    def get_instances(self, now: datetime) -> QuerySet[ProblemInstance]:
        """Return the queue's problem instances, including those that other graders have claimed."""
        problem = self.assignment_problem
        gradable = get_gradable_instances(problem, self.students, for_readings=self.is_for_readings)
        instances = filter_ungraded(gradable, problem)
        return instances if self.is_early else filter_ready(instances, problem.assignment, now)

    def find_next_id(self, cursor: GradingRows | None, now: datetime) -> int | None:
        """Return the first unclaimed problem instance after `cursor`, wrapping around to just before it.

        Starting at `cursor` means that one pass through the class reads each row once.
        """
        problem = self.assignment_problem
        has_two_groups = problem.is_manually_graded and not problem.expects_online_work
        groups: list[bool | None] = [True, False] if has_two_groups else [None]
        if has_two_groups and cursor and not cursor.written_submission:
            groups.reverse()
        position = cursor.problem_instance.variant_id if cursor else NIL
        segments = [(groups[0], (position, MAX)), *((group, (NIL, MAX)) for group in groups[1:])]
        if cursor:
            segments.append((groups[0], (NIL, position)))
        minute = now.replace(second=0, microsecond=0)
        for has_online_work, bounds in segments:
            candidates = _compile_candidates(self, has_online_work, minute, self._cache_key)
            if candidates and (instance_id := fetch_unclaimed_id(candidates, bounds, self.grader, now)):
                return instance_id
        return None

    def count_remainder(self, cursor: GradingRows | None, now: datetime) -> QueueRemainder:
        """Return what is left, given that `find_next_id` has found nothing after `cursor`."""
        ready_ids = set(self.get_instances(now).values_list("pk", flat=True))
        ungraded_count = replace(self, is_early=True).get_instances(now).count()
        is_skipped = cursor is not None and cursor.problem_instance.pk in ready_ids
        return QueueRemainder(ungraded_count - len(ready_ids), len(ready_ids) - is_skipped, is_skipped)

    @cached_property
    def _cache_key(self) -> Hashable:
        """Every value that `get_instances` reads from a model. Models themselves compare by primary key."""
        problem, assignment = self.assignment_problem, self.assignment_problem.assignment
        return (
            (problem.void, problem.is_manually_graded, problem.expects_online_work),
            (assignment.pk, assignment.kind, assignment.due_at),
            (self.grader.course_id, *get_allowed_section_ids(self.grader)),
        )


@lru_cache(maxsize=256)
def _compile_candidates(
    queue: GradingQueue, has_online_work: bool | None, minute: datetime, cache_key: Hashable
) -> CompiledQuery | None:
    """Return the queue's SQL, or None if nothing can match. Building it takes far longer than running it."""
    instances = queue.get_instances(minute)
    if has_online_work is not None:
        instances = instances.filter(HAS_ONLINE_WORK if has_online_work else ~HAS_ONLINE_WORK)
    try:
        # Private API: `Query.sql_with_params`. Every test of the queue fails if an upgrade changes it.
        return instances.values("id", "variant_id").query.sql_with_params()
    except EmptyResultSet:
        return None
