"""Finds the problems whose key an assignment still keeps secret."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from grading.models import Assignment, AssignmentProblem, PrintRun
from grading.scores.release import get_closed_assignment_ids, is_awaiting_manual_release
from practice.models import CourseProblem

# A print run has no exam date, so its keys stay secret for about a term.
UNASSIGNED_PRINT_RUN_LIFETIME = timedelta(days=120)


def find_assigned_slugs(slugs: Collection[str], now: datetime) -> set[str]:
    """Return those of the course problem `slugs` that are in a draft, or in an unreleased assignment.

    A print run of a set counts for `UNASSIGNED_PRINT_RUN_LIFETIME`, or until an assignment adopts it.
    A copy of a course has the same slugs and keys, so every course that is not archived counts.
    """
    course_ids = CourseProblem.objects.filter(slug__in=slugs, course__archived_at=None).values("course_id")
    drafts = Assignment.objects.filter(course__in=course_ids, published_at=None, problem_set__isnull=False)
    assigned_slugs = {
        slug
        for entries in drafts.values_list("problem_set__stored_entries", flat=True)
        for entry in entries
        for slug in entry["pool"]
    }
    print_runs = PrintRun.objects.filter(
        course__in=course_ids,
        assignment__published_at=None,
        created_at__gt=now - UNASSIGNED_PRINT_RUN_LIFETIME,
    )
    assigned_slugs.update(*print_runs.values_list("versions", flat=True))
    slugs_by_assignment: dict[int, set[str]] = defaultdict(set)
    rows = AssignmentProblem.objects.filter(assignment__course__in=course_ids, version__slug__in=slugs)
    for assignment_id, slug in rows.values_list("assignment_id", "version__slug"):
        slugs_by_assignment[assignment_id].add(slug)
    assignments = Assignment.objects.filter(pk__in=slugs_by_assignment)
    releasable = [assignment for assignment in assignments if not is_awaiting_manual_release(assignment)]
    for assignment_id in slugs_by_assignment.keys() - get_closed_assignment_ids(releasable, now):
        assigned_slugs |= slugs_by_assignment[assignment_id]
    return assigned_slugs.intersection(slugs)
