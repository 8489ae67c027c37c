"""Writes: issuing variants, storing submissions, and recording the use of hints and solutions."""

import secrets
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from django.db import IntegrityError, connection, transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from bayes_engine import Problem, ProblemError, Reading, Variant, VariantPartition, Verdict
from bayes_engine.guidance import Walkthrough, build_hints, has_walkthrough
from bayes_engine.samplers import chains
from courses.models import User
from courses.queries import insert_row
from courses.rate_limits import RateLimit, RateLimitError
from jobs.services import enqueue_job
from practice.models import IssuedVariant, ProblemVersion, Submission
from practice.rules import Policy, validate_rendering
from practice.selectors import (
    can_submit_answer,
    get_earlier_answers,
    get_parts,
    get_submissions,
    get_unattempted_variants,
    get_variant_partition,
    mark_answer,
)

BATCH_SIZE = 1000
MAX_DRAW_ATTEMPTS = 10

NEW_VARIANT_RATE_LIMIT = RateLimit("new variants", 600, timedelta(hours=1))

_HELP_FIELDS = ["hints_taken", "step_entries", "solution_shown", "first_helped_at"]

PRACTICE_VARIANT_JOB = "sampler-variant"


# Issuing variants


def build_issued_variants(
    version: ProblemVersion,
    variant: Variant,
    *,
    graded: bool,
    owner_id: int | None = None,
    id: uuid.UUID | None = None,
) -> list[IssuedVariant]:
    """Return an unsaved `IssuedVariant` for each part of `variant`. The first row has the `id`."""
    # Time-ordered ids keep the rows of one class adjacent in every index.
    first_id, issued_at, rows = id or uuid.uuid7(), timezone.now(), list[IssuedVariant]()
    sampler_output = chains.pack_chains(variant.data) if variant.data else None
    for part in variant.parts:
        row = IssuedVariant(
            id=uuid.uuid7() if rows else first_id,
            group_id=first_id if part.name else None,
            version_id=version.digest,
            owner_id=owner_id,
            graded=graded,
            params=variant.params,
            scheme=part.scheme.to_json(),
            sampler_output=sampler_output,
            issued_at=issued_at,
            **IssuedVariant.get_part_fields(part.problem),
        )
        row.engine_variant = part
        rows.append(row)
    return rows


def draw_issued_variants(
    version: ProblemVersion,
    *,
    graded: bool,
    step_parts: str = "",
    owner_id: int | None = None,
    id: uuid.UUID | None = None,
) -> list[IssuedVariant]:
    """Return an unsaved `IssuedVariant` for each part of one draw with a secret seed.

    Runs the problem's sampler, if it has one. Raises ProblemError if no valid variant can be drawn.
    """
    problem = version.problem.with_step_parts(step_parts)
    variant = _draw_renderable_variant(problem, get_variant_partition(graded=graded))
    return build_issued_variants(version, variant, graded=graded, owner_id=owner_id, id=id)


def _draw_renderable_variant(problem: Problem, partition: VariantPartition) -> Variant:
    for _ in range(MAX_DRAW_ATTEMPTS - 1):
        variant = problem.draw(secrets.randbits(128), partition)
        with suppress(ProblemError):
            return validate_rendering(variant)
    return validate_rendering(problem.draw(secrets.randbits(128), partition))


def save_issued_variants(issued_variants: Iterable[IssuedVariant]) -> None:
    """Insert the variants in batches."""
    IssuedVariant.objects.bulk_create(issued_variants, batch_size=BATCH_SIZE)


def save_rekeyed_variants(issued_variants: Iterable[IssuedVariant]) -> None:
    """Store the fields that `rekey_issued_parts` changed. An upsert is much faster than `bulk_update`."""
    IssuedVariant.objects.bulk_create(
        issued_variants,
        batch_size=BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["version", "scheme", "revision"],
    )


def start_practice(
    user: User,
    problem: Problem,
    previous_variant: IssuedVariant | None,
    query_string: str,
    client_address: str,
) -> str:
    """Return the URL of a practice variant of `problem`, ending in `query_string` ("" or "?...").

    Reuses an unattempted variant that is newer than `previous_variant`, and otherwise issues one. For a
    problem that needs a sampler, returns the URL of the job that issues it. Raises RateLimitError if `user`
    has exceeded `NEW_VARIANT_RATE_LIMIT`.
    """
    version = ProblemVersion.from_problem(problem)
    reusable = get_unattempted_variants(user).filter(version=version).only("id").order_by("-issued_at")
    if previous_variant:
        reusable = reusable.filter(issued_at__gt=previous_variant.issued_at)
    if reused := reusable.first():
        return reused.get_absolute_url() + query_string
    if not NEW_VARIANT_RATE_LIMIT.consume(str(user.pk)):
        raise RateLimitError(
            f"You have started {NEW_VARIANT_RATE_LIMIT.max_count} problems this hour. "
            "Finish one, or come back later.",
            NEW_VARIANT_RATE_LIMIT.get_seconds_until_reset(),
        )
    if problem.needs_sampler:
        return _enqueue_practice_variant(user, version, query_string, client_address)
    issued_variants = draw_issued_variants(version, graded=False, owner_id=user.pk)
    save_issued_variants(issued_variants)
    return issued_variants[0].get_absolute_url() + query_string


def _enqueue_practice_variant(
    user: User, version: ProblemVersion, query_string: str, client_address: str
) -> str:
    """Queue the job that issues a variant, and return its progress page's URL, which then redirects."""
    variant_id = uuid.uuid4()
    job = enqueue_job(
        PRACTICE_VARIANT_JOB,
        {"version": version.digest, "id": str(variant_id)},
        owner=user,
        title=f"Preparing “{version.title}”",
        key=f"{PRACTICE_VARIANT_JOB}:{user.pk}:{version.digest}",
        next_url=reverse("practice:variant", args=[variant_id]) + query_string,
        address=client_address,
    )
    return job.get_absolute_url()


def copy_practice_variant(original: IssuedVariant, owner: User) -> IssuedVariant:
    """Issue `owner` a variant with the parameters, hints and walkthrough of `original`, and return it."""
    originals = get_parts(original)
    rows = build_issued_variants(
        original.version, original.engine_variant.build_whole(), graded=False, owner_id=owner.pk
    )
    for row, source in zip(rows, originals, strict=True):
        row.hints_taken, row.step_entries = source.hints_taken, source.step_entries
        row.first_helped_at = source.first_helped_at
    save_issued_variants(rows)
    return rows[original.part_index]


# Submitting answers


@dataclass(frozen=True)
class SubmissionResult:
    """The result of `submit_answer`. Only the status "marked" stores a submission and uses an attempt."""

    status: Literal["marked", "repeated", "unreadable", "closed"]
    submissions: tuple[Submission, ...]
    # The new submission, or for "repeated" the earlier one with the same value.
    submission: Submission | None = None
    message: str = ""


def submit_answer(
    issued_variant: IssuedVariant,
    text: str,
    policy: Policy,
    *,
    author_id: int | None = None,
    received_at: datetime | None = None,
    earlier_answers: Mapping[str, str] | None = None,
) -> SubmissionResult:
    """Mark the answer `text` and store it if `policy` allows, in two queries and without a lock.

    A unique constraint covers the attempt number. A request that loses a race reloads the submissions and
    checks again, so a double click is reported as "repeated" and the last attempt is granted only once.
    `earlier_answers` defaults to the stored answers to earlier parts, which take one more query.
    """
    received_at = received_at or timezone.now()
    if earlier_answers is None:
        earlier_answers = get_earlier_answers(issued_variant)
    verdict = mark_answer(issued_variant, text, earlier_answers)
    submissions = get_submissions(issued_variant)
    while not (rejection := _find_rejection(issued_variant, verdict, earlier_answers, submissions, policy)):
        submission = build_submission(
            issued_variant,
            text,
            verdict,
            received_at=received_at,
            number=len(submissions) + 1,
            author_id=author_id,
            verdict_shown=policy.shows_verdicts,
            earlier_answers=earlier_answers,
        )
        try:
            # Inside a transaction, PostgreSQL needs a savepoint to recover from the conflict.
            with transaction.atomic() if connection.in_atomic_block else nullcontext():
                insert_row(submission)
        except IntegrityError:
            submissions = get_submissions(issued_variant)
            if len(submissions) < submission.number:
                raise
        else:
            return SubmissionResult("marked", (*submissions, submission), submission)
    return rejection


def build_submission(
    issued_variant: IssuedVariant,
    text: str,
    verdict: Verdict,
    *,
    received_at: datetime,
    number: int = 1,
    author_id: int | None = None,
    verdict_shown: bool = False,
    earlier_answers: Mapping[str, str] | None = None,
) -> Submission:
    """Return an unsaved submission of `text`. `verdict` must not be "unreadable"."""
    assert verdict.reading is not None
    return Submission(
        variant_id=issued_variant.id,
        number=number,
        author_id=author_id,
        text=text.replace("\0", ""),
        reading=verdict.reading.text,
        received_at=received_at,
        revision=issued_variant.revision,
        correct=verdict.outcome == "right",
        partial_credit=verdict.partial_credit,
        is_follow_through=verdict.is_follow_through,
        is_rounding_error=verdict.is_rounding_error,
        earlier_answers=earlier_answers or None,
        mistake=verdict.mistake or "",
        feedback=verdict.message,
        verdict_shown=verdict_shown,
        hints_taken=issued_variant.hints_taken,
        used_walkthrough=issued_variant.used_walkthrough,
    )


def _find_rejection(
    issued_variant: IssuedVariant,
    verdict: Verdict,
    earlier_answers: Mapping[str, str],
    submissions: tuple[Submission, ...],
    policy: Policy,
) -> SubmissionResult | None:
    """Return the result for an answer that must not be stored, or None if it may be."""
    # With hidden verdicts the latest submission counts, so returning to an older value is a new answer.
    comparable = submissions if policy.shows_verdicts else submissions[-1:]
    for previous in comparable:
        # A wrong answer may become right by follow-through once an earlier answer has changed.
        is_settled = previous.correct or all(
            (previous.earlier_answers or {}).get(part.name) == earlier_answers.get(part.name)
            for part in issued_variant.problem.earlier_parts
        )
        if is_settled and verdict.reading and _has_same_value(issued_variant, previous, verdict.reading):
            return SubmissionResult("repeated", submissions, previous)
    if not can_submit_answer(issued_variant, submissions, policy):
        return SubmissionResult(
            "closed", submissions, message="This problem takes no more answers, so that one was not marked."
        )
    if verdict.reading is None:
        return SubmissionResult("unreadable", submissions, message=verdict.message)
    return None


def _has_same_value(issued_variant: IssuedVariant, submission: Submission, reading: Reading) -> bool:
    """Compare the stored, rounded reading first, then confirm a match with the exact values."""
    return (
        submission.reading == reading.text
        and issued_variant.engine_variant.parse_answer(submission.text).exact == reading.exact
    )


# Hints, walkthroughs and solutions


def reveal_hint(issued_variant: IssuedVariant, number: int) -> None:
    """Record the use of hint `number` (1-based). Do nothing unless it is the next hint."""
    if 0 < number <= len(build_hints(issued_variant.engine_variant)):
        _record_help(issued_variant, {"hints_taken": number - 1}, hints_taken=number)


def start_walkthrough(issued_variant: IssuedVariant, closed_parts: Collection[str] = ()) -> None:
    """Start the walkthrough, unless it has been started, or `has_walkthrough` is false for `closed_parts`."""
    if has_walkthrough(issued_variant.engine_variant, closed_parts):
        _record_help(issued_variant, {"step_entries__isnull": True}, step_entries=[])


def submit_walkthrough_step(issued_variant: IssuedVariant, number: int, entry: str | None) -> None:
    """Store `entry` for step `number` (1-based). Do nothing unless it is the next step.

    An `entry` of None reveals the step. Raises Unreadable if `entry` cannot be parsed.
    """
    with transaction.atomic():
        rows = IssuedVariant.objects.select_for_update().filter(pk=issued_variant.pk)
        issued_variant.step_entries = entries = rows.values_list("step_entries", flat=True).get()
        if entries is None or number != len(entries) + 1:
            return
        entries = [*entries, entry and entry.replace("\0", "")]
        if len(Walkthrough(issued_variant.engine_variant, entries).steps) == number:
            _record_help(issued_variant, {}, step_entries=entries)


def reveal_solution(issued_variant: IssuedVariant) -> None:
    """Record that the solution was shown, which closes the variant."""
    _record_help(issued_variant, {}, solution_shown=True)


def _record_help(issued_variant: IssuedVariant, conditions: dict[str, Any], **changes: Any) -> None:
    """Apply `changes` if the row matches `conditions`, so that a repeated request has no further effect."""
    first_helped_at = Coalesce(F("first_helped_at"), Value(timezone.now()))
    IssuedVariant.objects.filter(pk=issued_variant.pk, **conditions).update(
        first_helped_at=first_helped_at, **changes
    )
    issued_variant.refresh_from_db(fields=_HELP_FIELDS)
