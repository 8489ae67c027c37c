"""Finds the print runs that paper work can adopt, and the students who have no recorded paper."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet

from courses.models import Membership, Role, User
from grading.issuing.selectors import AssignmentProblemIndex, annotate_paper_counts, get_paper_assignments
from grading.models import Assignment, PrintedPaper, PrintRun
from grading.scores.grades import get_marked_students

MAX_OTHER_RUNS = 20
MAX_LISTED_CODES = 4


def find_undecided_assignments(run: PrintRun) -> QuerySet[Assignment]:
    """Return the published paper work that an unused `run` of its set may have been printed for."""
    if run.assignment_id or run.problem_set_id is None:
        return Assignment.objects.none()
    return get_paper_assignments(run.problem_set_id).exclude(declined_print_runs=run)


def find_adopting_assignment(run: PrintRun) -> Assignment | None:
    """Return the published paper work that should adopt the new `run`, if exactly one qualifies."""
    candidates = [
        assignment
        for assignment in find_undecided_assignments(run)
        if _can_adopt_automatically(assignment, run)
    ]
    return candidates[0] if len(candidates) == 1 else None


def _can_adopt_automatically(assignment: Assignment, run: PrintRun) -> bool:
    index = AssignmentProblemIndex(assignment)
    if not (index.has_same_problems(run) and index.has_same_points(run)):
        return False
    other_pending_runs = PrintRun.objects.filter_pending(assignment).exclude(pk=run.pk)
    if other_pending_runs.filter(created_at__lte=run.created_at).exists():
        return False
    students = Membership.objects.filter(printed_papers__print_run=run)
    if not students.exists():
        return run.papers.count() > 1 and not assignment.print_runs.exists()
    return not (
        get_examined_students(assignment).filter(pk__in=students).exists()
        or assignment.assignment_instances.filter(membership__in=students, paper__isnull=False).exists()
        or students.filter(printed_papers__print_run__assignment=assignment).exists()
        or assignment.print_runs.filter(is_shared=True).exists()
    )


def get_examined_students(assignment: Assignment) -> QuerySet[Membership]:
    """Return the students whose marks show that they have already taken a paper."""
    return get_marked_students(assignment, Q(points__isnull=False, missing=False))


def get_selectable_runs(assignment: Assignment, user: User | None) -> tuple[list[PrintRun], list[PrintRun]]:
    """Return the related runs and the newest other unused runs, annotated with their paper counts.

    A related run is one that `assignment` uses or has declined, or an unused run of its set.
    """
    unused = PrintRun.objects.filter(assignment=None)
    is_related = Q(assignment=assignment) | Q(pk__in=assignment.declined_print_runs.filter(assignment=None))
    if assignment.problem_set_id:
        is_related |= Q(assignment=None, problem_set=assignment.problem_set_id)
    related = list(annotate_paper_counts(PrintRun.objects.filter(is_related).select_related("created_by")))
    other_runs = unused.filter(Q(course=assignment.course_id) | Q(course=None, created_by=user)).exclude(
        is_related
    )
    return related, list(annotate_paper_counts(other_runs.select_related("created_by"))[:MAX_OTHER_RUNS])


def describe_runs(runs: Sequence[Any]) -> dict[PrintRun, str]:
    """Return a summary of the papers in each of `runs`, which must come from `annotate_paper_counts`."""
    sections = defaultdict(list)
    named_papers = PrintedPaper.objects.filter(print_run__in=runs, membership__section__isnull=False)
    rows = named_papers.values_list("print_run", "membership__section__name").order_by(
        "membership__section__name"
    )
    for run_id, section_name in rows.distinct():
        sections[run_id].append(section_name)
    descriptions = {}
    for run in runs:
        papers = list(run.papers.order_by("pk")[:MAX_LISTED_CODES])
        if run.paper_count == 1 or not run.named_count:
            labels = ", ".join(" ".join(filter(None, (paper.name, paper.code))) for paper in papers)
            noun = "paper" if run.named_count else "worksheet" if run.paper_count == 1 else "versions"
            descriptions[run] = (
                f"{run.paper_count} {noun}: {labels}{'…' if run.paper_count > len(papers) else ''}"
            )
        else:
            names = sections[run.pk]
            scope = f", section{'s' if len(names) > 1 else ''} {', '.join(names)}" if names else ""
            descriptions[run] = (
                f"{run.paper_count} named papers{scope} ({papers[0].name} has {papers[0].code})"
            )
    return descriptions


def get_students_without_paper(
    assignment: Assignment, students: QuerySet[Membership]
) -> QuerySet[Membership]:
    """Return those of `students` who have no recorded paper, and will get none when their work is issued."""
    instances = assignment.assignment_instances.filter(membership__role=Role.STUDENT)
    has_no_paper = Q(pk__in=instances.filter(paper=None).values("membership"))
    if not assignment.print_runs.filter(is_shared=True).exists():
        named_papers = PrintedPaper.objects.filter(print_run__assignment=assignment, membership__isnull=False)
        has_no_paper |= ~Q(pk__in=instances.values("membership")) & ~Q(
            pk__in=named_papers.values("membership")
        )
    return students.filter(has_no_paper)
