"""Read-only queries for the staff's assignment pages."""

from collections.abc import Iterable

from django.db.models import F, Q, QuerySet

from courses.models import Course, Membership, Role, Section
from grading.issuing.selectors import describe_run_times, has_set_changed
from grading.models import Assignment, AssignmentProblem, AuditEntry, PrintRun, ProblemInstance, SavedSet
from grading.problem_sets.selectors import get_available_problems
from grading.rules.dates import EffectiveDates, calculate_effective_dates
from grading.scores.grades import get_marked_students

MAX_AUDIT_ENTRIES = 100


def get_assignable_sets(instructor: Membership) -> QuerySet[SavedSet]:
    """Return the problem sets of the course and the instructor's personal ones, last edited first."""
    sets = SavedSet.objects.filter(Q(course=instructor.course) | Q(owner=instructor.user))
    return sets.order_by("-updated_at")


def get_audit_entries(assignment: Assignment, students: QuerySet[Membership]) -> QuerySet[AuditEntry]:
    """Return the latest `MAX_AUDIT_ENTRIES` that concern the class or one of `students`, newest first."""
    entries = assignment.audit_entries.filter(Q(membership=None) | Q(membership__in=students))
    return entries.select_related("membership", "created_by").order_by("-pk")[:MAX_AUDIT_ENTRIES]


def get_students_who_saw_solutions(
    assignment: Assignment, students: QuerySet[Membership]
) -> QuerySet[Membership]:
    """Return those of `students` who have seen a solution in `assignment`."""
    revealed = ProblemInstance.objects.filter(
        Q(variant__solution_shown=True) | Q(assignment_instance__solutions_seen=True),
        assignment_instance__assignment=assignment,
    )
    return students.filter(pk__in=revealed.values("assignment_instance__membership_id"))


def describe_publication(assignment: Assignment) -> str:
    """Return the message for the instructor who has just published `assignment`."""
    if assignment.is_paper and (runs := list(assignment.print_runs.all())):
        message = (
            f"Published, with the problems and numbers of the papers {describe_run_times(runs, assignment)}."
        )
        return f"{message} Later edits to the set are left out." if has_set_changed(runs[-1]) else message
    if PrintRun.objects.filter_pending(assignment).exists() or not assignment.assignment_problems.exists():
        return "Published."
    return "Published. Each student has their own numbers."


def find_outdated_problems(
    assignment_problems: Iterable[AssignmentProblem], course: Course
) -> list[AssignmentProblem]:
    """Return the first part of each problem whose source has changed since its version was pinned."""
    problems = get_available_problems(course)
    return [
        assignment_problem
        for assignment_problem in assignment_problems
        if assignment_problem.part_index == 0
        and problems.get(assignment_problem.problem.slug, assignment_problem.problem).content_signature
        != assignment_problem.problem.content_signature
    ]


def can_unpublish(assignment: Assignment) -> bool:
    """Return whether the variants can be discarded, because no submission, mark, paper or scan needs them."""
    started = assignment.assignment_instances.filter(membership__role=Role.STUDENT, started_at__isnull=False)
    printed = assignment.print_runs.filter(is_from_assignment=True)
    has_scans = assignment.scan_batches.filter(Q(pages__isnull=False) | Q(chunks__isnull=False)).exists()
    if started.exists() or get_marked_students(assignment).exists() or printed.exists() or has_scans:
        return False
    # Unpublishing keeps an adopted run, but would lose a regrade, a recorded code or another set's run.
    regraded = assignment.assignment_problems.filter(regrades__applied_at__isnull=False)
    recorded = assignment.assignment_instances.filter(paper__print_run__is_shared=False).exclude(
        paper__membership=F("membership")
    )
    other_set_runs = assignment.print_runs.exclude(problem_set=assignment.problem_set_id)
    return not (
        assignment.print_runs.exists() and (regraded.exists() or recorded.exists() or other_set_runs.exists())
    )


def get_section_dates(
    assignment: Assignment, sections: Iterable[Section]
) -> list[tuple[Section, EffectiveDates | None]]:
    """Pair each of `sections` with its dates, or with None if it has no schedule."""
    dates = {
        schedule.section_id: calculate_effective_dates(assignment, schedule=schedule)
        for schedule in assignment.section_schedules.all()
    }
    return [(section, dates.get(section.pk)) for section in sections]
