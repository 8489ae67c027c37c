"""Copies, archives and deletes courses.

`courses` enforces the read-only state of an archived course. Deletion closes the course immediately, and a
background job then deletes its rows.
"""

from contextlib import suppress
from datetime import timedelta
from itertools import batched
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import ProtectedError
from django.utils import timezone

from courses import services as course_services
from courses.models import Course, Membership
from courses.relations import BATCH_SIZE, delete_in_batches
from courses.rules import ActionRejectedError
from courses.selectors import get_sample_accounts
from grading.assignments.schedules import save_schedule
from grading.course.selectors import count_running_quizzes, get_unfinalized_quizzes
from grading.models import Assignment, Regrade, SavedSet, SectionSchedule
from grading.rubrics.transfers import collect_student_words, copy_rubrics
from grading.rules.dates import shift_local_time
from grading.rules.scoring import build_pool_entry, group_into_pools
from grading.scores.services import finalize_expired_quizzes
from jobs.models import Job
from jobs.services import enqueue_job
from jobs.storage.pruning import prune_objects
from practice.authoring.attachments import delete_unused_files
from practice.authoring.services import copy_problems
from practice.lab.services import delete_pregenerated_variants
from practice.models import CourseProblem, LabRun, PregeneratedVariant, ProblemVersion, Revision

PURGE_JOB = "purge-course"


@transaction.atomic
def copy_course_with_contents(instructor: Membership, title: str, term: str, days: int) -> Course:
    """Return a copy of the course with its problems, sets, categories, assignments and rubrics.

    The assignments become drafts, with their dates moved by `days`.
    """
    source = instructor.course
    course = course_services.copy_course(instructor, title, term).course
    copy_problems(source, course)
    sets = {original.pk: original.copy_to(course) for original in source.sets.order_by("pk")}
    categories = {
        original.pk: course.categories.create(
            name=original.name,
            weight=original.weight,
            drop_lowest=original.drop_lowest,
            is_ungraded=original.is_ungraded,
        )
        for original in source.categories.all()
    }
    sections = {section.name: section for section in course.sections.all()}
    delta, student_words = timedelta(days=days), collect_student_words(source)
    for assignment in source.assignments.filter(withdrawn_at=None).prefetch_related("assignment_problems"):
        schedules = list(assignment.section_schedules.select_related("section"))
        problem_set = sets.get(assignment.problem_set_id or 0)
        if assignment.published_at:
            problem_set = _get_or_create_published_set(assignment, problem_set, course)
        assignment.problem_set, assignment.category = problem_set, categories[assignment.category_id]
        for schedule in schedules:
            _shift_times(schedule, assignment, delta, source.zone)
        _shift_times(assignment, assignment, delta, source.zone)
        assignment.course, assignment.access_code = course, ""
        source_id, assignment.last_held_at = assignment.pk, None
        assignment.pk = assignment.published_at = assignment.released_at = assignment.reopened_until = None
        assignment.save(force_insert=True)
        copy_rubrics(source_id, assignment, student_words)
        for schedule in schedules:
            schedule.pk, schedule.assignment = None, assignment
            schedule.section = sections[schedule.section.name]
            save_schedule(schedule)
    return course


def _shift_times(
    row: Assignment | SectionSchedule, assignment: Assignment, delta: timedelta, zone: ZoneInfo
) -> None:
    """Move the dates of `row` by `delta`, and clear its added minutes.

    `row` is `assignment` or one of its section schedules.
    """
    if row.due_at:
        # A section's closing time is entered including its added minutes, and stored without them.
        if row is not assignment:
            row.due_at += timedelta(minutes=row.added_minutes)
        # The same holds for a closing time entered after minutes were added for all students. Other added
        # minutes were unplanned, and are not copied.
        if row.opens_at and row.due_at - row.opens_at < timedelta(minutes=assignment.minutes):
            row.due_at += timedelta(minutes=assignment.added_minutes)
        row.due_at = shift_local_time(row.due_at, delta, zone)
    if row.opens_at:
        row.opens_at = shift_local_time(row.opens_at, delta, zone)
    row.added_minutes = 0


def _get_or_create_published_set(
    assignment: Assignment, copied_set: SavedSet | None, course: Course
) -> SavedSet | None:
    """Return `copied_set` if it matches the published problems and points, or else a new set that does."""
    entries = [build_pool_entry(pool) for pool in group_into_pools(assignment.assignment_problems.all())]
    if not entries or (copied_set and copied_set.entries == entries):
        return copied_set
    new_set = SavedSet(course=course, title=assignment.title, instructions=assignment.instructions)
    new_set.paper = copied_set.paper if copied_set else {}
    new_set.set_entries(entries)
    new_set.save()
    return new_set


@transaction.atomic
def archive_course(course: Course) -> None:
    """Finalize the expired quizzes of `course`, and make it read-only.

    Raises `ActionRejectedError` while a student is taking a quiz, whose answers could no longer be saved.
    """
    now = timezone.now()
    finalize_expired_quizzes(get_unfinalized_quizzes(course), now)
    if student_count := count_running_quizzes(course, now):
        subject = "A student is" if student_count == 1 else f"{student_count} students are"
        raise ActionRejectedError(
            f"{subject} taking a timed quiz. Archive the course when they have finished."
        )
    Course.objects.filter(pk=course.pk, archived_at=None).update(archived_at=now)


def unarchive_course(course: Course) -> None:
    """Make `course` writable again, unless it has been deleted."""
    Course.objects.filter(pk=course.pk, deleted_at=None).update(archived_at=None)


@transaction.atomic
def close_course(course: Course) -> None:
    """Mark `course` as deleted, and drop every membership, which makes access checks and links fail."""
    course.lock()
    now = timezone.now()
    Course.objects.filter(pk=course.pk).update(archived_at=now, deleted_at=now)
    course.memberships.update(dropped=True)


@transaction.atomic
def delete_course(course: Course) -> None:
    """Close `course`, and queue the job that deletes its rows."""
    close_course(course)
    enqueue_purge(course)


def enqueue_purge(course: Course) -> None:
    """Queue the job that deletes the rows of the closed `course`, unless it is already queued."""
    enqueue_job(
        PURGE_JOB, {"deleted_course": course.pk}, title="Deleting a course", key=f"{PURGE_JOB}:{course.pk}"
    )


def purge_course(course: Course) -> None:
    """Delete every row and upload of a closed course, and for the sample course its accounts. Idempotent."""
    for job_ids in batched(_find_job_ids(course), BATCH_SIZE, strict=False):
        delete_in_batches(Job.objects.filter(pk__in=job_ids))
    # These reference versions of the course's problems, so they are deleted first.
    for rows in (course.assignments.all(), course.print_runs.all()):
        delete_in_batches(rows)
    for problem in course.problems.all():
        _delete_problem(problem)
    delete_unused_files()
    if course.is_sample:
        delete_in_batches(course.memberships.all())
        delete_in_batches(get_sample_accounts().filter(memberships=None))
    delete_in_batches(Course.objects.filter(pk=course.pk))
    prune_objects()


def _find_job_ids(course: Course) -> list[UUID]:
    """Return the ids of the jobs whose payload references the course or one of its rows."""
    membership_ids = set(course.memberships.values_list("pk", flat=True))
    lab_runs = LabRun.objects.filter(
        variant__problem_instance__assignment_instance__assignment__course=course
    )
    ids_by_key: dict[str, set[object]] = {
        "course": {course.pk},
        "issuer": {*membership_ids},
        "member": {*membership_ids},
        "assignment": set(course.assignments.values_list("pk", flat=True)),
        "printing": {pk.hex for pk in course.print_runs.values_list("pk", flat=True)},
        "regrade": set(
            Regrade.objects.filter(assignment_problem__assignment__course=course).values_list("pk", flat=True)
        ),
        "revision": set(Revision.objects.filter(problem__course=course).values_list("pk", flat=True)),
        "run": {str(pk) for pk in lab_runs.values_list("pk", flat=True)},
    }
    jobs = Job.objects.filter(payload__has_any_keys=list(ids_by_key)).values_list("pk", "payload")
    return [pk for pk, payload in jobs if any(payload.get(key) in ids for key, ids in ids_by_key.items())]


def _delete_problem(problem: CourseProblem) -> None:
    """Delete `problem` and its stored texts, except those that a course copy or practice history uses."""
    is_shared = CourseProblem.objects.filter(slug=problem.slug).exclude(pk=problem.pk).exists()
    if is_shared:
        problem.delete()
        return
    delete_pregenerated_variants(PregeneratedVariant.objects.filter(version__slug=problem.slug))
    with transaction.atomic():
        problem.delete()
        for version in ProblemVersion.objects.filter(slug=problem.slug):
            with suppress(ProtectedError):
                version.delete()


def replace_student_in_jobs(source: Membership, target: Membership) -> None:
    """Replace `source` with `target` in the `student_ids` of job results, when they are merged.

    Otherwise the job's files would become inaccessible, as they do when a student is erased.
    """
    for job in Job.objects.filter(payload__course=source.course_id, result__has_key="student_ids"):
        result = job.result or {}
        if source.pk in result["student_ids"]:
            result["student_ids"] = [target.pk if pk == source.pk else pk for pk in result["student_ids"]]
            job.save(update_fields=["result"])
