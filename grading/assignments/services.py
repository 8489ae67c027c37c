"""Create, publish, release, withdraw and delete assignments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from functools import partial
from math import ceil

from django.db import transaction
from django.utils import timezone

from bayes_engine import ProblemError
from bayes_engine.parts import group_parts
from bayes_engine.problem_sets import SetEntry, find_size_error, split_points
from courses.models import Course, Membership, User
from grading.assignments.change_previews import apply_assignment_change, describe_past_dates
from grading.assignments.max_points import set_max_points
from grading.assignments.schedules import postpone_date_overrides
from grading.assignments.selectors import can_unpublish
from grading.issuing.selectors import describe_run_times, find_default_runs
from grading.issuing.services import discard_instances, get_or_issue_instance, issue_assignment_instances
from grading.locks import lock_course_grades
from grading.models import (
    Assignment,
    AssignmentProblem,
    AssignmentType,
    AuditEntry,
    Category,
    Extension,
    PrintRun,
    ReleasePolicy,
)
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview
from grading.problem_sets.selectors import get_available_problems
from grading.rubrics.transfers import move_rubrics
from grading.rules.scoring import count_max_parts, group_into_pools
from grading.scores.student_dates import get_enrolled_students
from jobs.services import enqueue_job
from practice.lab.services import pregenerate_variants
from practice.models import ProblemVersion
from practice.services import draw_issued_variants

_DEFAULT_CATEGORY_NAMES: dict[str, str] = {
    AssignmentType.HOMEWORK: "Homework",
    AssignmentType.QUIZ: "Quizzes",
    AssignmentType.PAPER: "Paper work",
}

ISSUE_JOB = "issue-assignment"
# Issuing this many takes well under a second. More are issued by a background job.
MAX_PROBLEMS_PER_REQUEST = 400


class PublicationError(Exception):
    """The assignment cannot be published. The message is for the instructor."""


class AssignmentInUseError(Exception):
    """Submissions or marks depend on the assignment's variants, so they cannot be discarded."""


@dataclass(frozen=True)
class AssignmentEdit:
    """How to save an assignment whose attributes have been changed in memory."""

    # Only these are saved, so that time added or results released concurrently are not undone.
    field_names: Sequence[str]
    # For the audit log.
    description: str
    # The arguments of `set_max_points`, which apply to a published assignment.
    total_points: Decimal | None
    points_by_position: Mapping[int, Decimal]
    scale_marks: bool


def get_or_create_default_category(course: Course, kind: str) -> Category:
    """Return the category of the latest assignment of type `kind`, even if renamed, or else create one."""
    latest = course.assignments.filter(kind=kind).select_related("category").order_by("pk").last()
    if latest:
        return latest.category
    return course.categories.get_or_create(name=_DEFAULT_CATEGORY_NAMES[kind])[0]


@transaction.atomic
def create_draft(assignment: Assignment) -> None:
    """Save a new `assignment`. A personal problem set is first copied to its course."""
    _copy_personal_set(assignment)
    assignment.save()


def _copy_personal_set(assignment: Assignment) -> None:
    if assignment.problem_set and assignment.problem_set.course_id is None:
        assignment.problem_set = assignment.problem_set.copy_to(assignment.course)


def update_assignment(
    assignment: Assignment, edit: AssignmentEdit, user: User | None, *, token: str = ""
) -> tuple[GradePreview | None, list[str]]:
    """Save the edited fields of `assignment`, unless the change needs a confirmation that `token` lacks.

    Return the preview if nothing was saved, and a message for each schedule or extension that moved with a
    postponement. Raises `MarkOverflowError`.
    """
    warnings: list[str] = []
    postponements: list[str] = []

    def save_edit() -> None:
        if assignment.published_at and edit.description:
            AuditEntry.objects.create(assignment=assignment, text=edit.description, created_by=user)
        with postpone_date_overrides(assignment, user) as notes:
            _copy_personal_set(assignment)
            if assignment.published_at:
                # Before the save, because it reads the old maximum from the database.
                excess_warnings = set_max_points(
                    assignment,
                    user,
                    total=edit.total_points,
                    points_by_position=edit.points_by_position,
                    scale_marks=edit.scale_marks,
                )
                warnings.extend(excess_warnings)
            assignment.save(update_fields=edit.field_names)
        postponements.extend(notes)

    preview = apply_assignment_change(assignment, save_edit, token=token, get_warnings=lambda: warnings)
    return preview, postponements


def publish_if_confirmed(assignment: Assignment, user: User | None, *, token: str) -> bool:
    """Publish `assignment`, and return whether it was published. Raises `PublicationError`.

    No score counts before the deadline, so only a draft with past dates needs the `token` of a preview.
    """
    publish = partial(publish_assignment, assignment, user)
    if not describe_past_dates(assignment, timezone.now()):
        publish()
        return True
    if not token:
        return False
    return apply_with_preview(assignment.course, publish, assignments=[assignment], token=token) is None


def publish_assignment(assignment: Assignment, user: User | None = None) -> None:
    """Pin the problems, and issue variants to the class. Do nothing if `assignment` is already published.

    Paper work adopts its default print runs. Raises `PublicationError`.
    """
    with transaction.atomic():
        runs = _lock_default_runs(assignment)
        if not pin_problems(assignment, runs):
            return
        assignment.published_at = timezone.now()
        assignment.save(update_fields=["published_at"])
        run_ids = [run.pk for run in runs]
        assignment.print_runs.exclude(pk__in=run_ids).update(assignment=None, is_shared=False)
        PrintRun.objects.filter(pk__in=run_ids).update(assignment=assignment)
        text = f"Published, with the papers {describe_run_times(runs, assignment)}." if runs else "Published."
        AuditEntry.objects.create(assignment=assignment, text=text, created_by=user)
        if enqueue_issuing_if_slow(assignment):
            return
    issue_assignment_instances(assignment, get_enrolled_students(assignment))


def _lock_default_runs(assignment: Assignment) -> list[PrintRun]:
    """The lock keeps two assignments that are published at once from adopting the same run."""
    if assignment.is_paper:
        lock_course_grades(assignment.course_id)
    return find_default_runs(assignment)


def enqueue_issuing_if_slow(assignment: Assignment) -> bool:
    """Enqueue a job to issue the variants if a request would take too long. Return whether it did."""
    pools = group_into_pools(assignment.assignment_problems.select_related("version"))
    student_count = get_enrolled_students(assignment).count()
    samplers = [(row, pool) for pool in pools for row, *_ in group_parts(pool) if row.problem.needs_sampler]
    for row, pool in samplers:
        pregenerate_variants(row.version, ceil(student_count * row.pick / len(group_parts(pool))))
    if not samplers and student_count * count_max_parts(pools) <= MAX_PROBLEMS_PER_REQUEST:
        return False
    enqueue_job(ISSUE_JOB, {"assignment": assignment.pk}, title=f"Preparing “{assignment}”")
    return True


@transaction.atomic
def pin_problems(assignment: Assignment, runs: Sequence[PrintRun] | None = None) -> bool:
    """Make a draft's problems match `runs`, or else its set. Return False, unchanged, if it is published.

    `runs` defaults to the print runs that publishing would adopt. Raises `PublicationError`.
    """
    stored = Assignment.objects.select_for_update().get(pk=assignment.pk)
    assignment.published_at = stored.published_at
    if stored.published_at:
        return False
    replace_problems(assignment, find_default_runs(assignment) if runs is None else runs)
    return True


def replace_problems(assignment: Assignment, runs: Sequence[PrintRun]) -> None:
    """Take the problems from `runs` (newest first), or else from the set. A change discards all instances.

    The oldest run's versions are pinned, so that a problem edited between two runs is offered for a regrade.
    """
    problems = build_problems_from_run(assignment, runs[-1]) if runs else _build_problems_from_set(assignment)
    if _get_comparison_keys(problems) != _get_comparison_keys(assignment.assignment_problems.all()):
        discard_instances(assignment.assignment_instances.all())
        old_rows = list(AssignmentProblem.objects.filter(assignment=assignment))
        move_rubrics(old_rows, AssignmentProblem.objects.bulk_create(problems))
        AssignmentProblem.objects.filter(pk__in=[row.pk for row in old_rows]).delete()


def build_problems_from_run(assignment: Assignment, run: PrintRun) -> list[AssignmentProblem]:
    """Return unsaved assignment problems with the versions and points that `run` was printed with."""
    versions = ProblemVersion.objects.in_bulk(run.versions.values())
    return _build_problems(assignment, run.get_entries(), lambda slug: versions[run.versions[slug]])


def _get_comparison_keys(problems: Iterable[AssignmentProblem]) -> list[tuple[object, ...]]:
    return [
        (row.position, row.pick, row.version_id, row.step_parts, row.points, row.void) for row in problems
    ]


def _build_problems_from_set(assignment: Assignment) -> list[AssignmentProblem]:
    entries = assignment.problem_set.entries if assignment.problem_set else []
    if not entries and not (assignment.is_paper and assignment.points):
        raise PublicationError("It has no problems yet. Choose a problem set that has some.")
    problems = get_available_problems(assignment.course)
    if cause := find_size_error(entries, problems):
        raise PublicationError(cause)

    def pin_version(slug: str) -> ProblemVersion:
        if slug not in problems:
            raise PublicationError(f"Its set names the problem “{slug}”, which this course does not have.")
        version = ProblemVersion.from_problem(problems[slug])
        _check_drawable(version)
        return version

    return _build_problems(assignment, entries, pin_version)


def _build_problems(
    assignment: Assignment, entries: Iterable[SetEntry], get_version: Callable[[str], ProblemVersion]
) -> list[AssignmentProblem]:
    return [
        AssignmentProblem(
            assignment=assignment,
            position=position,
            pick=entry.pick,
            version=version,
            points=points,
            is_manually_graded=part.answer_type.is_manually_graded,
            expects_online_work=part.answer_type.expects_online_work,
            **AssignmentProblem.get_part_fields(part),
        )
        for position, entry in enumerate(entries)
        for version in map(get_version, entry.pool)
        for part, points in split_points(entry.apply_to(version.problem), entry.points).items()
    ]


def _check_drawable(version: ProblemVersion) -> None:
    try:
        if not version.problem.needs_sampler:
            draw_issued_variants(version, graded=True)
    except ProblemError as error:
        raise PublicationError(f"“{version.title}” cannot be drawn: {error}") from None


@transaction.atomic
def start_trial(assignment: Assignment, staff: Membership) -> None:
    """Give `staff` a new instance with new variants, and an extension that opens it whatever its dates.

    Raises `PublicationError` if the problems of a draft cannot be pinned.
    """
    pin_problems(assignment)
    discard_instances(assignment.assignment_instances.filter(membership=staff))
    now = timezone.now()
    due_at = max(now, assignment.opens_at) + timedelta(days=8)
    Extension.objects.update_or_create(
        assignment=assignment, membership=staff, defaults={"opens_at": now, "due_at": due_at}
    )
    get_or_issue_instance(assignment, staff)


@transaction.atomic
def unpublish_assignment(assignment: Assignment, *, delete: bool = False) -> None:
    """Discard the variants, and make `assignment` a draft or delete it. Raises `AssignmentInUseError`."""
    stored = Assignment.objects.filter(pk=assignment.pk)
    list(stored.select_for_update().values_list("pk"))
    list(assignment.assignment_instances.select_for_update().values_list("pk"))
    if not can_unpublish(assignment):
        raise AssignmentInUseError
    discard_instances(assignment.assignment_instances.all())
    if delete:
        stored.delete()
    else:
        stored.update(published_at=None, released_at=None, withdrawn_at=None, reopened_until=None)
        assignment.outages.all().delete()


@transaction.atomic
def set_withdrawn(assignment: Assignment, user: User | None, *, withdrawn: bool) -> None:
    """Withdraw or restore a published `assignment`. Do nothing if it is already in that state."""
    stored = Assignment.objects.filter(pk=assignment.pk, withdrawn_at__isnull=withdrawn)
    if stored.exclude(published_at=None).update(withdrawn_at=timezone.now() if withdrawn else None):
        AuditEntry.objects.create(
            assignment=assignment, text="Withdrawn." if withdrawn else "Restored.", created_by=user
        )


@transaction.atomic
def set_results_released(assignment: Assignment, user: User | None, *, released: bool) -> None:
    """Release or hold the results, and switch `assignment` to manual release."""
    assignment.released_at = timezone.now() if released else None
    assignment.release = ReleasePolicy.MANUAL
    assignment.save(update_fields=["released_at", "release"])
    text = "Released the results." if released else "Held the results back."
    AuditEntry.objects.create(assignment=assignment, text=text, created_by=user)
