"""Changes which print runs published paper work uses, and which paper each student took."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import batched, chain

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.template.defaultfilters import pluralize

from bayes_engine.parts import group_parts
from bayes_engine.problem_sets import MAX_PROBLEMS
from bayes_engine.problems.step_parts import MAX_PART_COUNT
from courses.models import Membership, Role, User
from grading.assignments.services import (
    PublicationError,
    build_problems_from_run,
    enqueue_issuing_if_slow,
    replace_problems,
)
from grading.issuing.printed_papers import apply_remedies, load_printed_problems, prepare_default_papers
from grading.issuing.selectors import AssignmentProblemIndex, describe_run_times
from grading.issuing.services import (
    discard_instances,
    draw_parts,
    issue_assignment_instances,
    iter_numbered_rows,
)
from grading.locks import lock_course_grades
from grading.models import (
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    AuditEntry,
    Grade,
    PaperAnswer,
    PrintedPaper,
    PrintRun,
    ProblemInstance,
    ProblemInstanceRemedy,
    RegradeRequest,
    Remedy,
    ScanPage,
)
from grading.models.scans import NUMBERED_PAGE_STATUSES
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.printing.adoption.selectors import find_adopting_assignment
from grading.printing.signals import print_runs_changed
from grading.rules.formatting import format_points
from grading.rules.scoring import calculate_possible_points
from grading.scores.grades import get_marked_students
from grading.scores.student_dates import get_enrolled_students
from practice.models import IssuedVariant
from practice.services import BATCH_SIZE, save_issued_variants

INSTANCE_BATCH_SIZE = 100

_IS_PROBLEM_MARK = Q(assignment_problem__isnull=False)


class AdoptionError(Exception):
    """The change cannot be applied. The message is written for staff."""


def _lock_assignment(assignment: Assignment) -> None:
    """Lock `assignment` and its course, so that two assignments cannot adopt the same run.

    Raises `AdoptionError`.
    """
    lock_course_grades(assignment.course_id)
    locked = Assignment.objects.select_for_update(no_key=True).filter(pk=assignment.pk)
    if not locked.exclude(published_at=None).first():
        raise AdoptionError("This assignment is no longer published.")


@transaction.atomic
def adopt_new_run(run: PrintRun) -> None:
    """Add `run` to the published paper work of its set, if exactly one assignment qualifies."""
    if run.course_id is None:
        return
    lock_course_grades(run.course_id)
    run.refresh_from_db(fields=["assignment"])
    if assignment := find_adopting_assignment(run):
        set_print_runs(assignment, [run, *assignment.print_runs.all()], run.created_by)


@transaction.atomic
def set_print_runs(
    assignment: Assignment, runs: Collection[PrintRun], user: User | None, declined: Collection[PrintRun] = ()
) -> None:
    """Make `assignment` use exactly `runs`, and stop proposing those in `declined`.

    Raises `AdoptionError` if the runs conflict with each other, with marks or with another assignment.
    """
    _lock_assignment(assignment)
    current = list(assignment.print_runs.all())
    added = list(PrintRun.objects.filter(pk__in=[run.pk for run in runs if run not in current]))
    removed = [run for run in current if run not in runs]
    if any(run.assignment_id for run in added):
        raise AdoptionError("Another assignment now uses one of these print runs.")
    assignment.declined_print_runs.add(*declined, *removed)
    assignment.declined_print_runs.remove(*runs)
    if not (added or removed):
        return
    old_total = _calculate_maximum(assignment)
    _match_assignment_problems(
        assignment, added, has_other_runs=len(runs) > len(added), had_runs=bool(current)
    )
    if (new_total := _calculate_maximum(assignment)) != old_total:
        text = (
            f"Marked out of: {format_points(old_total)} → {format_points(new_total)}, "
            "with the change of papers."
        )
        AuditEntry.objects.create(assignment=assignment, text=text, created_by=user)

    is_shared = len(runs) == 1 and any(map(_is_worksheet, added))
    PrintRun.objects.filter(pk__in=[run.pk for run in removed]).update(assignment=None, is_shared=False)
    PrintRun.objects.filter(pk__in=[run.pk for run in added]).update(
        assignment=assignment, course=assignment.course_id, is_shared=is_shared
    )
    affected = assignment.assignment_instances.filter(membership__role=Role.STUDENT)
    if not is_shared:
        named = Membership.objects.filter(printed_papers__print_run__in=added)
        affected = affected.filter(Q(paper__print_run__in=removed) | Q(membership__in=named))
    _apply_default_papers(assignment, affected)

    for verb, changed_runs in (("Now uses", added), ("No longer uses", removed)):
        if changed_runs:
            text = f"{verb} the papers {describe_run_times(changed_runs, assignment)}."
            AuditEntry.objects.create(assignment=assignment, text=text, created_by=user)
    if not enqueue_issuing_if_slow(assignment):
        issue_assignment_instances(assignment, get_enrolled_students(assignment))
    print_runs_changed.send(None, assignment=assignment)


def apply_paper_change(
    assignment: Assignment,
    change: Callable[[], Sequence[str] | None],
    token: str,
    students: QuerySet[Membership] | None = None,
) -> GradePreview | None:
    """Call `apply_with_preview`, and also require confirmation if `change` deletes grades or requests.

    They are deleted with the problem instances that a student's new paper does not have. `change` can
    return warnings of its own.
    """
    querysets = {
        "rubric grade": Grade.objects.filter(problem_instance__assignment_instance__assignment=assignment),
        "regrade request": RegradeRequest.objects.filter(assignment_instance__assignment=assignment),
    }
    warnings: list[str] = []

    def run_change() -> None:
        old_counts = {noun: rows.count() for noun, rows in querysets.items()}
        warnings.extend(change() or ())
        warnings.extend(
            f"This deletes {count} {noun}{pluralize(count)}, with no undo, because the paper changes."
            for noun, rows in querysets.items()
            if (count := old_counts[noun] - rows.count()) > 0
        )

    return apply_with_preview(
        assignment.course,
        run_change,
        assignments=[assignment],
        students=students,
        token=token,
        describe_warnings=lambda before, after: warnings,
    )


def _is_worksheet(run: PrintRun) -> bool:
    """Return whether `run` consists of one unnamed paper."""
    return [paper.membership_id for paper in run.papers.all()[:2]] == [None]


def _apply_default_papers(assignment: Assignment, instances: QuerySet[AssignmentInstance]) -> None:
    """Give each of `instances` its default paper.

    Instances on which no mark or regrade depends are deleted instead, so that a worker can reissue them.
    """
    if not assignment.assignment_problems.filter(regrades__isnull=False).exists():
        marked = get_marked_students(assignment, _IS_PROBLEM_MARK)
        discard_instances(
            instances.filter(solutions_seen=False, regrade_requests=None).exclude(membership__in=marked)
        )
    for batch in batched(instances.order_by("pk"), INSTANCE_BATCH_SIZE, strict=False):
        membership_ids = [instance.membership_id for instance in batch]
        _replace_papers(assignment, batch, prepare_default_papers(assignment, membership_ids))


def _calculate_maximum(assignment: Assignment) -> Decimal:
    return calculate_possible_points(assignment, list(assignment.assignment_problems.all()))


def _match_assignment_problems(
    assignment: Assignment, added: Sequence[PrintRun], *, has_other_runs: bool, had_runs: bool
) -> None:
    """Replace the assignment's problems with those of the runs in `added`.

    If marks, regrades or other runs depend on the current problems, raise `AdoptionError` unless they match.
    """
    if not all(run.has_same_content(added[0]) for run in added):
        raise AdoptionError(
            "These print runs have different problems or points, so they cannot be one assignment. "
            "Make separate paper work for each."
        )
    # Points that were edited after an earlier run was adopted must stay.
    if had_runs and added and AssignmentProblemIndex(assignment).has_same_problems(added[0]):
        return
    is_regraded = assignment.assignment_problems.filter(regrades__applied_at__isnull=False).exists()
    is_fixed = has_other_runs or is_regraded or get_marked_students(assignment, _IS_PROBLEM_MARK).exists()
    if not (is_fixed or assignment.overrides.exists()):
        # With no run left, keep the current problems if the set is empty or deleted.
        if added or assignment.problem_set_id:
            with suppress(PublicationError):
                replace_problems(assignment, added)
        return
    if not added or AssignmentProblemIndex(assignment).has_same_problems(added[0]):
        return
    if is_fixed:
        cause = "other print runs" if has_other_runs else "marks or regrades"
        raise AdoptionError(
            f"This assignment already has {cause}, and these papers have different problems. "
            "Make separate paper work for them."
        )
    current_total = _calculate_maximum(assignment)
    printed_total = calculate_possible_points(assignment, build_problems_from_run(assignment, added[0]))
    if current_total != printed_total:
        raise AdoptionError(
            f"These papers are out of {float(printed_total):g} points, but marks were entered out of "
            f"{float(current_total):g}. Edit the assignment's points first."
        )
    replace_problems(assignment, added)


@transaction.atomic
def record_student_papers(
    assignment: Assignment,
    papers: Mapping[int, PrintedPaper | None],
    expected_codes: Mapping[int, str],
    user: User | None,
) -> None:
    """Record the paper that each student took, by membership id. None removes the record.

    Raises `AdoptionError` if a student's code is no longer the one in `expected_codes`.
    """
    _lock_assignment(assignment)
    recorded_papers = {membership_id: paper for membership_id, paper in papers.items() if paper}
    run_ids = set(assignment.print_runs.values_list("pk", flat=True))
    if any(paper.print_run_id not in run_ids for paper in recorded_papers.values()):
        raise AdoptionError("The assignment's print runs have just changed. Check the codes and save again.")
    issue_assignment_instances(assignment, Membership.objects.filter(pk__in=papers))
    instances = list(assignment.assignment_instances.filter(membership__in=papers).select_related("paper"))
    audit_entries = []
    for instance in instances:
        old_code = instance.paper.code if instance.paper else ""
        paper = papers[instance.membership_id]
        if old_code != expected_codes[instance.membership_id]:
            raise AdoptionError("Someone else has just recorded a version. Check the codes and save again.")
        text = f"Paper version: {old_code or 'none'} → {paper.code if paper else 'none'}."
        audit_entries.append(
            AuditEntry(
                assignment=assignment, membership_id=instance.membership_id, text=text, created_by=user
            )
        )
    _replace_papers(assignment, instances, recorded_papers)
    AuditEntry.objects.bulk_create(audit_entries)


def _replace_papers(
    assignment: Assignment, instances: Sequence[AssignmentInstance], papers: Mapping[int, PrintedPaper]
) -> None:
    """Give each assignment instance the problems of its student's paper in `papers`.

    An instance that loses its paper gets new variants, so that a later print run does not repeat that paper.
    """
    instances = [
        instance
        for instance in instances
        if instance.paper_id != getattr(papers.get(instance.membership_id), "pk", None)
    ]
    _check_no_readings(instances)
    membership_ids = {instance.membership_id for instance in instances}
    problems = load_printed_problems(assignment, {pk: papers[pk] for pk in membership_ids & papers.keys()})
    unprinted = ProblemInstance.objects.filter(
        assignment_instance__in=[instance for instance in instances if instance.membership_id not in papers]
    )
    assignment_problems = assignment.assignment_problems.select_related("version").in_bulk()
    unprinted_parts = defaultdict(list)
    for membership_id, assignment_problem_id in unprinted.order_by("number").values_list(
        "assignment_instance__membership", "assignment_problem"
    ):
        unprinted_parts[membership_id].append(assignment_problems[assignment_problem_id])
    for membership_id, parts in unprinted_parts.items():
        problems[membership_id] = list(chain.from_iterable(map(draw_parts, group_parts(parts))))
    _replace_problem_instances({instance: problems.get(instance.membership_id, []) for instance in instances})
    for instance in instances:
        instance.paper = papers.get(instance.membership_id)
    AssignmentInstance.objects.bulk_update(instances, ["paper"])


def _check_no_readings(instances: Sequence[AssignmentInstance]) -> None:
    """Raise `AdoptionError` if a page or an answer would be marked against the numbers of another paper."""
    pages = ScanPage.objects.filter(assignment_instance__in=instances, status__in=NUMBERED_PAGE_STATUSES)
    answers = PaperAnswer.objects.filter(problem_instance__assignment_instance__in=instances)
    students = Membership.objects.filter(
        Q(pk__in=pages.values("assignment_instance__membership"))
        | Q(pk__in=answers.values("problem_instance__assignment_instance__membership"))
    )
    if student := students.first():
        raise AdoptionError(
            f"{student.name} has scanned pages or typed answers of the paper on record. "
            "Remove those first, under Scans."
        )


def _replace_problem_instances(
    problems: Mapping[AssignmentInstance, Sequence[tuple[AssignmentProblem, IssuedVariant]]],
) -> None:
    """Rewrite the problem instances of each assignment instance in `problems`.

    A row whose assignment problem is still present is updated, so that it keeps its regrade history.
    """
    stored = ProblemInstance.objects.filter(assignment_instance__in=problems)
    unmatched = {(row.assignment_instance_id, row.assignment_problem_id): row for row in stored}
    old_variant_ids = [row.variant_id for row in unmatched.values()]
    rows = []
    for instance, content in problems.items():
        for assignment_problem, variant, fields in iter_numbered_rows(content):
            row = unmatched.pop((instance.pk, assignment_problem.pk), None) or ProblemInstance(
                assignment_instance=instance, assignment_problem=assignment_problem, **fields
            )
            row.number, row.problem_number, row.variant = fields["number"], fields["problem_number"], variant
            rows.append(row)
    save_issued_variants(row.variant for row in rows if row.variant._state.adding)
    stored.filter(pk__in=[row.pk for row in unmatched.values()]).delete()
    # Numbers are unique within an assignment instance, so move them out of range before reassigning them.
    stored.update(number=F("number") + MAX_PROBLEMS * MAX_PART_COUNT)
    # A remedy belongs to the options that the replaced variant showed.
    stored.filter(remedy__kind=Remedy.VOID).update(void=None)
    ProblemInstanceRemedy.objects.filter(problem_instance__in=stored).delete()
    ProblemInstance.objects.bulk_create(
        rows,
        batch_size=BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["number", "problem_number", "variant"],
    )
    apply_remedies(rows)
    unused_variants = IssuedVariant.objects.filter(problem_instance=None, printed_problems=None)
    unused_variants.filter(pk__in=old_variant_ids).only("pk").delete()
