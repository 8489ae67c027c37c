"""Stores the problems of printed papers, and loads them for the students who took those papers."""

import secrets
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from django.db import transaction
from django.db.models import F

from bayes_engine import ProblemError
from bayes_engine.problem_sets import ProblemSet, pick_problems, split_points
from courses.models import Membership, Role
from grading.issuing.selectors import AssignmentProblemIndex, group_printed_parts
from grading.models import (
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    PrintedPaper,
    PrintedProblem,
    PrintRun,
    ProblemInstance,
    ProblemInstanceRemedy,
    Regrade,
    Remedy,
)
from practice.models import IssuedVariant, ProblemVersion
from practice.services import BATCH_SIZE, draw_issued_variants, save_issued_variants, save_rekeyed_variants

# The variant and points of each problem or part of one paper, in order.
type PaperContent = Sequence[tuple[IssuedVariant, Decimal]]

_COPIED_FIELDS = (
    *("version_id", "part", "part_index", "step_parts"),
    *("graded", "params", "scheme", "revision", "sampler_output"),
)


def store_missing_problems(
    print_run: PrintRun, papers: Iterable[PrintedPaper], get_content: Callable[[PrintedPaper], PaperContent]
) -> list[PrintedPaper]:
    """Store `get_content(paper)` for each of `papers` that has no problems, and return those papers.

    Idempotent and safe under concurrency.
    """
    empty_papers = PrintedPaper.objects.filter(pk__in=[paper.pk for paper in papers], problems=None)
    contents = {paper: get_content(paper) for paper in empty_papers.all()}
    if not contents:
        return []
    with transaction.atomic():
        PrintRun.objects.select_for_update(no_key=True).get(pk=print_run.pk)
        stored_papers = list(empty_papers.all())
        rows = [
            PrintedProblem(
                paper=paper,
                number=number,
                variant=issued_variant,
                version_id=issued_variant.version_id,
                scheme=issued_variant.scheme,
                points=points,
            )
            for paper in stored_papers
            for number, (issued_variant, points) in enumerate(contents[paper], 1)
        ]
        save_issued_variants(row.variant for row in rows if row.variant._state.adding)
        PrintedProblem.objects.bulk_create(rows, batch_size=BATCH_SIZE)
    return stored_papers


def draw_missing_problems(print_run: PrintRun, papers: Iterable[PrintedPaper]) -> None:
    """Draw and store problems for the `papers` that have none, from the run's snapshot of its set."""
    problem_set = ProblemSet(title=print_run.title, problems=print_run.entries)
    versions = ProblemVersion.objects.in_bulk(print_run.versions.values())

    def draw_content(paper: PrintedPaper) -> PaperContent:
        content: list[tuple[IssuedVariant, Decimal]] = []
        for pick in pick_problems(problem_set, secrets.randbits(128)):
            version = versions[print_run.versions[pick.name]]
            problem = problem_set.problems[pick.entry].apply_to(version.problem)
            variants = draw_issued_variants(version, graded=True, step_parts=problem.step_parts)
            content += zip(variants, split_points(problem, pick.points).values(), strict=True)
        return content

    store_missing_problems(print_run, papers, draw_content)


def prepare_default_papers(
    assignment: Assignment, membership_ids: Collection[int]
) -> dict[int, PrintedPaper]:
    """Return, by membership id, the paper with the student's name on it, or else the shared worksheet.

    A student whose named papers have different variants gets none, and online work has no papers.
    If a paper's print job has not yet run, its problems are drawn and stored first.
    """
    if not assignment.is_paper:
        return {}
    papers = PrintedPaper.objects.filter(print_run__assignment=assignment).order_by("pk")
    shared_papers = list(papers.filter(print_run__is_shared=True))
    named_papers = papers.filter(membership__in=membership_ids)
    _draw_if_queued([*named_papers, *shared_papers])
    first_problems = PrintedProblem.objects.filter(paper__in=named_papers, number=1).select_related("paper")
    # Reprints share their variants, so each variant keeps only the newest paper.
    by_variant: defaultdict[int | None, dict[uuid.UUID, PrintedPaper]] = defaultdict(dict)
    for row in first_problems.order_by("paper_id"):
        by_variant[row.paper.membership_id][row.variant_id] = row.paper
    defaults = {}
    students = Membership.objects.filter(pk__in=membership_ids, role=Role.STUDENT)
    for membership_id in students.values_list("pk", flat=True):
        candidates = list(by_variant[membership_id].values()) or shared_papers
        if len(candidates) == 1:
            defaults[membership_id] = candidates[0]
    return defaults


def _draw_if_queued(papers: Collection[PrintedPaper]) -> None:
    """Draw any problems that `papers` lack: a print run can be adopted before its job starts."""
    run_ids = {paper.print_run_id for paper in papers}
    for print_run in PrintRun.objects.filter(pk__in=run_ids, is_from_assignment=False):
        draw_missing_problems(print_run, [paper for paper in papers if paper.print_run_id == print_run.pk])


def load_printed_problems(
    assignment: Assignment, papers: Mapping[int, PrintedPaper]
) -> dict[int, list[tuple[AssignmentProblem, IssuedVariant]]]:
    """Return, by membership id, the assignment problems and regraded variants of the paper in `papers`.

    The student who is named on a paper gets its stored variants. Anyone else gets unsaved copies.
    """
    if not papers:
        return {}
    index = AssignmentProblemIndex(assignment)
    rows = PrintedProblem.objects.filter(paper__in={paper.pk for paper in papers.values()})
    printed_at = dict(assignment.print_runs.values_list("pk", "created_at"))
    # A variant that another assignment or a merged duplicate uses must be neither rekeyed nor shared.
    foreign_rows = rows.filter(variant__problem_instance__isnull=False).exclude(
        variant__problem_instance__assignment_instance__assignment=assignment,
        variant__problem_instance__assignment_instance__membership=F("paper__membership"),
    )
    foreign_ids = set(foreign_rows.values_list("variant", flat=True))
    by_paper, rekeyed_variants = defaultdict(list), []
    for printed_parts in group_printed_parts(rows.select_related("paper")):
        first_row, variants = printed_parts[0], [row.variant for row in printed_parts]
        parts = index.get_parts(first_row.problem_number, first_row.version_id)
        # The marker's key reports a variant for which the corrected version fails.
        with suppress(ProblemError):
            variants = index.apply_regrades(variants, parts, printed_at[first_row.paper.print_run_id])
        is_shareable = bool(first_row.paper.membership_id) and first_row.variant_id not in foreign_ids
        if is_shareable and variants[0] is not first_row.variant:
            rekeyed_variants += variants
        by_paper[first_row.paper_id].append((parts, variants, is_shareable))
    save_rekeyed_variants(rekeyed_variants)
    problems: dict[int, list[tuple[AssignmentProblem, IssuedVariant]]] = {pk: [] for pk in papers}
    for membership_id, paper in papers.items():
        for parts, variants, is_shareable in by_paper[paper.pk]:
            is_own = is_shareable and paper.membership_id == membership_id
            problems[membership_id] += zip(
                parts, variants if is_own else _copy_variants(variants), strict=True
            )
    return problems


def apply_remedies(problem_instances: Iterable[ProblemInstance]) -> None:
    """Credit or void each of the new `problem_instances` whose printed options lack the corrected key."""
    for problem_instance in problem_instances:
        if problem_instance.variant.revision:
            apply_latest_remedy(problem_instance)


def apply_latest_remedy(problem_instance: ProblemInstance) -> None:
    """If the variant's options lack the key, apply the remedy that its problem's latest regrade chose."""
    if (
        problem_instance.variant.engine_variant.is_key_shown
        or ProblemInstanceRemedy.objects.filter(problem_instance=problem_instance).exists()
    ):
        return
    # A regrade belongs to the row of the problem's first part.
    first_part = problem_instance.assignment_problem.load_parts()[0]
    applied = first_part.regrades.filter(action=Regrade.Action.REKEY, applied_at__isnull=False)
    latest = applied.order_by("applied_at").last()
    save_remedies({problem_instance.pk: latest.remedy if latest else Remedy.CREDIT})


def save_remedies(remedies: Mapping[int, str]) -> None:
    """Store `remedies`, which maps problem instance ids to `Remedy` values."""
    ProblemInstanceRemedy.objects.bulk_create(
        ProblemInstanceRemedy(problem_instance_id=pk, kind=kind) for pk, kind in remedies.items()
    )
    voided_ids = [pk for pk, kind in remedies.items() if kind == Remedy.VOID]
    ProblemInstance.objects.filter(pk__in=voided_ids).update(void=True)


def anonymize_shared_papers(student: Membership) -> None:
    """Detach from `student`, who is being erased, each of their named papers that another student took."""
    other_instances = AssignmentInstance.objects.exclude(membership=student)
    papers = student.printed_papers.filter(pk__in=other_instances.values("paper"))
    rows = []
    # The stored variants are erased with the student's work.
    for parts in group_printed_parts(PrintedProblem.objects.filter(paper__in=papers)):
        for row, variant in zip(parts, _copy_variants([row.variant for row in parts]), strict=True):
            row.variant = variant
            rows.append(row)
    save_issued_variants(row.variant for row in rows)
    PrintedProblem.objects.bulk_update(rows, ["variant"])
    papers.update(membership=None, name="", student_id="")


def _copy_variants(parts: Sequence[IssuedVariant]) -> list[IssuedVariant]:
    """Return unsaved copies of the variants of one problem's `parts`, as a group of their own."""
    ids = [uuid.uuid7() for _ in parts]
    return [
        IssuedVariant(
            id=copy_id,
            group_id=ids[0] if part.group_id else None,
            **{name: getattr(part, name) for name in _COPIED_FIELDS},
        )
        for copy_id, part in zip(ids, parts, strict=True)
    ]
