"""Gives an answer that is read after a regrade the credit that classmates retained in that regrade."""

from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Exists, OuterRef, Q

from bayes_engine import ProblemError, Variant, Verdict
from grading.models import AssignmentInstance, PrintedProblem, ProblemInstance, Regrade, RegradeChange
from grading.rules.scoring import Attempt
from grading.scores.regraded_attempts import RegradedVerdict
from practice.models import Submission
from practice.selectors import rekey_issued_parts


def find_retained_verdict(
    instance: AssignmentInstance, row: ProblemInstance, submission: Submission, verdict: Verdict
) -> RegradedVerdict | None:
    """Return `verdict` with the best credit of the earlier keys whose marks were kept, if that is more.

    A mark must not depend on whether its page was read before or after a regrade.
    """
    if not (row.variant.revision and submission.text) or submission.correct:
        return None
    text = row.variant.problem.answer_type.sanitize_entry(submission.text)
    verdicts = [
        part.mark(text, submission.earlier_answers) for part in _iter_retained_variants(instance, row)
    ]
    previous = Attempt(
        any(old.outcome == "right" for old in verdicts),
        submission.received_at,
        partial_credit=max((old.partial_credit for old in verdicts), default=0),
        is_rounding_error=any(old.is_rounding_error for old in verdicts),
    )
    current = RegradedVerdict.from_verdict(verdict)
    retained = current.retain_credit(previous)
    return retained if retained != current else None


def _iter_retained_variants(instance: AssignmentInstance, row: ProblemInstance) -> Iterator[Variant]:
    """Yield the variant of `row` as it was before each regrade of its paper in which marks were kept."""
    printed = PrintedProblem.objects.filter(paper=instance.paper_id, number=row.number).first()
    if printed is None:
        return
    retained_changes = RegradeChange.objects.filter(
        regrade=OuterRef("pk"), effect=RegradeChange.Effect.RETAINED
    )
    regrades = row.assignment_problem.load_parts()[0].regrades.filter(
        Q(applied_at__gt=printed.paper.print_run.created_at) | Q(old_version=printed.version_id),
        action=Regrade.Action.REKEY,
        applied_at__isnull=False,
    )
    for index, regrade in enumerate(
        regrades.annotate(is_kept=Exists(retained_changes)).order_by("applied_at")
    ):
        if regrade.is_kept and index == 0:
            yield printed.printed_variant
        elif regrade.is_kept:
            parts = instance.problem_instances.filter(problem_number=row.problem_number).order_by("number")
            variants = [part.variant for part in parts.select_related("variant")]
            # The version can fail for the numbers of a paper that was on no student's record at that time.
            with suppress(ProblemError):
                yield rekey_issued_parts(variants, regrade.old_version)[row.variant.part_index].engine_variant
