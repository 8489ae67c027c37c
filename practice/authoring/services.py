"""Creates, saves, publishes and copies a course's own problems."""

import re
from collections.abc import Mapping
from contextlib import suppress

from django.db import transaction
from django.utils.text import slugify

from bayes_engine import Problem, ProblemError, parse_problem
from bayes_engine.problem_format.spec import MAX_FILE_BYTES
from courses.models import Course, Membership
from courses.rate_limits import RateLimitError
from jobs.exceptions import TooManyJobsError
from jobs.models import sanitize_text
from jobs.services import enqueue_job
from practice.authoring.attachments import (
    FileChanges,
    attach_files,
    delete_unused_files,
    get_file_digests,
    store_file_changes,
)
from practice.authoring.checks import CHECK_SUMMARY_JSON, CheckSummary
from practice.models import CourseProblem, ProblemVersion, Revision

PUBLICATION_JOB = "publish-problem"

# Larger than a problem file's limit, so that an oversized draft can be saved and then shortened.
MAX_DRAFT_CHARACTERS = 4 * MAX_FILE_BYTES
_LINE_END_PATTERN = re.compile(r"\r\n?")


def normalize_source(text: str) -> str:
    """Convert line endings to LF and replace NUL characters, which PostgreSQL cannot store."""
    return _LINE_END_PATTERN.sub("\n", text).replace("\0", "\ufffd")


def parse_title(source: str, files: Mapping[str, bytes] | None = None) -> str | None:
    """Return the title in `source`, or None if `source` with `files` is not a valid problem."""
    with suppress(ProblemError):
        return parse_problem(source, "draft", files=files).title
    return None


@transaction.atomic
def create_problem(
    membership: Membership, title: str, source: str, note: str, files: FileChanges | None = None
) -> CourseProblem:
    """Create a draft problem in the course of `membership`, with `source` as its first revision."""
    problem = CourseProblem.objects.create(course=membership.course, title=title)
    slug_prefix = re.sub(r"[-_]+", "-", slugify(title.replace("–", "-")))[:45].strip("-") or "problem"
    problem.slug = f"{slug_prefix}-{problem.pk}"
    problem.save(update_fields=["slug"])
    save_revision(membership, problem, source, based_on=0, note=note, file_changes=files)
    return problem


def save_revision(
    membership: Membership,
    problem: CourseProblem,
    source: str,
    based_on: int | None = None,
    note: str = "",
    file_changes: FileChanges | None = None,
) -> Revision:
    """Return a new revision with `source`, or the latest revision if its source and files are identical.

    `based_on` is the number of the revision that was edited, by default the latest. Refreshes `problem` in
    place. The revision has the latest one's files with `file_changes`; past a limit, raises AttachmentError.
    """
    files = (problem.latest_revision.load_files() if problem.last_number else {}) | dict(file_changes or {})
    title = parse_title(source, {name: content for name, content in files.items() if content is not None})
    with transaction.atomic():
        problem.refresh_from_db(from_queryset=CourseProblem.objects.select_for_update())
        latest = problem.latest_revision if problem.last_number else None
        latest_digests = get_file_digests(latest) if latest else {}
        digests = store_file_changes(latest_digests, file_changes or {})
        if latest and latest.source == source and digests == latest_digests:
            return latest
        revision = problem.revisions.create(
            number=problem.last_number + 1,
            source=source,
            note=sanitize_text(note)[:200],
            based_on=problem.last_number if based_on is None else min(based_on, problem.last_number),
            author=membership.user,
        )
        attach_files(revision, digests)
        problem.last_number, problem.title = revision.number, title or problem.title
        problem.save(update_fields=["last_number", "title"])
    return revision


def save_with_files(
    membership: Membership, problem: CourseProblem, source: str, files: Mapping[str, bytes], note: str
) -> Revision:
    """Like `save_revision`, but `files` replace all of the problem's files."""
    removals: dict[str, bytes | None] = dict.fromkeys(get_file_digests(problem.latest_revision))
    return save_revision(membership, problem, source, note=note, file_changes={**removals, **files})


@transaction.atomic
def request_publication(membership: Membership, revision: Revision) -> None:
    """Queue a job that checks `revision` and publishes it if it passes.

    Raises RateLimitError if the user has too many queued jobs.
    """
    CourseProblem.objects.filter(pk=revision.problem_id).update(requested_number=revision.number)
    try:
        revision.job = enqueue_job(
            PUBLICATION_JOB,
            {"revision": revision.pk},
            owner=membership.user,
            title=f"Checking {revision.problem.title}",
            key=f"{PUBLICATION_JOB}:{revision.pk}",
        )
    except TooManyJobsError as error:
        raise RateLimitError(f"Your text is saved. {error}") from None
    revision.save(update_fields=["job"])


def publish_saved_revision(membership: Membership, revision: Revision, base: int) -> bool:
    """Request publication of `revision`, which was just saved from version `base`, and return True.

    Return False if `membership` is not an instructor's, or if the save caused an edit conflict, whose warning
    the author must see first. Raises RateLimitError.
    """
    if not membership.is_instructor or (revision.has_edit_conflict and base < revision.number):
        return False
    request_publication(membership, revision)
    return True


def record_check_results(revision: Revision, problem: Problem | None, summary: CheckSummary) -> None:
    """Store `summary`, and publish `problem` if it passed and `revision` is still the one requested."""
    findings = CHECK_SUMMARY_JSON.dump_python(summary, mode="json")
    Revision.objects.filter(pk=revision.pk).update(findings=findings)
    if problem and not summary.errors:
        CourseProblem.objects.filter(pk=revision.problem_id, requested_number=revision.number).update(
            published=ProblemVersion.from_problem(problem), published_number=revision.number
        )


def set_problem_released(problem: CourseProblem, is_released: bool) -> None:
    """Release `problem` for practice, or withdraw it. An unpublished problem stays unreleased."""
    problem.released = is_released and problem.published_id is not None
    problem.save(update_fields=["released"])


def delete_draft(problem: CourseProblem) -> bool:
    """Delete `problem` and return True, unless it has been published: problem sets may then refer to it."""
    deleted_count, _ = CourseProblem.objects.filter(pk=problem.pk, published=None).delete()
    delete_unused_files()
    return deleted_count > 0


@transaction.atomic
def copy_problems(source: Course, target: Course) -> None:
    """Copy the problems of course `source` to `target`, unreleased.

    Each keeps its revisions, its files and its slug, by which problem sets refer to it.
    """
    for problem in source.problems.all():
        revisions = list(problem.revisions.all())
        file_digests = [get_file_digests(revision) for revision in revisions]
        problem.pk, problem.course, problem.released, problem.requested_number = None, target, False, None
        problem.save(force_insert=True)
        for revision in revisions:
            revision.pk, revision.problem, revision.job = None, problem, None
        Revision.objects.bulk_create(revisions)
        for revision, digests in zip(revisions, file_digests, strict=True):
            attach_files(revision, digests)
