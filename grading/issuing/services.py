"""Creates and deletes students' assignment instances, with their problem instances and variants."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from bayes_engine.parts import group_parts
from courses.models import Membership
from grading.issuing.printed_papers import apply_remedies, load_printed_problems, prepare_default_papers
from grading.models import (
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    PrintedPaper,
    ProblemInstance,
    ScanPage,
)
from grading.rules.scoring import count_max_parts, group_into_pools
from practice.lab.services import claim_pregenerated_variant
from practice.models import IssuedVariant
from practice.services import BATCH_SIZE, draw_issued_variants, save_issued_variants

# Keeps each write lock short, because another class may be taking a quiz.
PROBLEMS_PER_TRANSACTION = 1000

_DrawnProblems = list[tuple[AssignmentProblem, IssuedVariant]]


def issue_assignment_instances(assignment: Assignment, students: QuerySet[Membership]) -> None:
    """Create an assignment instance for each of `students` who has none.

    For paper work, a student who has a printed paper gets the problems of that paper. The function is
    idempotent and safe under concurrency.
    """
    unissued_ids = list(
        students.exclude(assignment_instances__assignment=assignment)
        .order_by("pk")
        .values_list("pk", flat=True)
    )
    if not unissued_ids:
        return
    pools = group_into_pools(assignment.assignment_problems.select_related("version"))
    batch_size = max(PROBLEMS_PER_TRANSACTION // max(count_max_parts(pools), 1), 1)
    for start in range(0, len(unissued_ids), batch_size):
        batch = unissued_ids[start : start + batch_size]
        papers = prepare_default_papers(assignment, batch)
        printed_problems = load_printed_problems(assignment, papers)
        _save_instances(
            assignment, {pk: printed_problems.get(pk) or _draw_from_pools(pools) for pk in batch}, papers
        )


def get_or_issue_instance(assignment: Assignment, student: Membership) -> AssignmentInstance:
    """Return the student's assignment instance, and issue it if it is missing, as after a late enrolment."""
    assignment_instances = AssignmentInstance.objects.filter(assignment=assignment, membership=student)
    if assignment_instance := assignment_instances.first():
        return assignment_instance
    issue_assignment_instances(assignment, Membership.objects.filter(pk=student.pk))
    return assignment_instances.get()


def draw_problems(assignment_problems: Iterable[AssignmentProblem]) -> _DrawnProblems:
    """Return the assignment problems and unsaved variants of one new copy of an assignment."""
    return _draw_from_pools(group_into_pools(assignment_problems))


def _draw_from_pools(pools: Sequence[Sequence[AssignmentProblem]]) -> _DrawnProblems:
    drawn = []
    for pool in pools:
        problems = group_parts(pool)
        # A problem with void parts is drawn only if the pool has too few others.
        order = [(sum(part.void for part in parts), secrets.randbits(32)) for parts in problems]
        for index in sorted(sorted(range(len(problems)), key=order.__getitem__)[: pool[0].pick]):
            drawn += draw_parts(problems[index])
    return drawn


def draw_parts(parts: Sequence[AssignmentProblem]) -> _DrawnProblems:
    """Return each of `parts`, the rows of one problem, with its variant from one new draw."""
    version, step_parts = parts[0].version, parts[0].step_parts
    pregenerated = claim_pregenerated_variant(version) if parts[0].problem.needs_sampler else []
    variants = pregenerated or draw_issued_variants(version, graded=True, step_parts=step_parts)
    return list(zip(parts, variants, strict=True))


def iter_numbered_rows(
    drawn: Iterable[tuple[AssignmentProblem, IssuedVariant]],
) -> Iterator[tuple[AssignmentProblem, IssuedVariant, dict[str, Any]]]:
    """Yield each of `drawn` with the `number`, `problem_number` and `part_letter` of its problem instance."""
    problem_number = 0
    for number, (part, variant) in enumerate(drawn, 1):
        problem_number += not part.part_index
        fields = {"number": number, "problem_number": problem_number, "part_letter": part.part_letter}
        yield part, variant, fields


@transaction.atomic
def _save_instances(
    assignment: Assignment, drawn: dict[int, _DrawnProblems], papers: Mapping[int, PrintedPaper]
) -> None:
    # A concurrent request or job waits for these row locks, and then finds that the instances exist.
    memberships = Membership.objects.select_for_update(no_key=True).filter(pk__in=drawn).order_by("pk")
    existing_ids = set(memberships.values_list("pk", flat=True))
    issued_ids = AssignmentInstance.objects.filter(
        assignment=assignment, membership_id__in=drawn
    ).values_list("membership_id", flat=True)
    instances = AssignmentInstance.objects.bulk_create(
        AssignmentInstance(
            assignment=assignment, membership_id=membership_id, paper=papers.get(membership_id)
        )
        for membership_id in sorted(existing_ids - set(issued_ids))
    )
    save_issued_variants(
        variant
        for instance in instances
        for _, variant in drawn[instance.membership_id]
        if variant._state.adding
    )
    problem_instances = ProblemInstance.objects.bulk_create(
        (
            ProblemInstance(
                assignment_instance_id=instance.pk,
                assignment_problem_id=assignment_problem.pk,
                variant=variant,
                **fields,
            )
            for instance in instances
            for assignment_problem, variant, fields in iter_numbered_rows(drawn[instance.membership_id])
        ),
        batch_size=BATCH_SIZE,
    )
    apply_remedies(problem_instances)


def discard_instances(assignment_instances: QuerySet[AssignmentInstance]) -> None:
    """Delete the assignment instances and their variants, which no cascade reaches.

    Printed variants are kept. So are discarded and duplicate scans, which lose their student.
    """
    pages = ScanPage.objects.filter(assignment_instance__in=assignment_instances)
    pages.filter(status=ScanPage.Status.DISCARDED).update(assignment_instance=None)
    pages.filter(status=ScanPage.Status.DUPLICATE).update(
        assignment_instance=None, status=ScanPage.Status.UNIDENTIFIED
    )
    IssuedVariant.objects.filter(
        problem_instance__assignment_instance__in=assignment_instances, printed_problems=None
    ).only("pk").delete()
    assignment_instances.delete()
