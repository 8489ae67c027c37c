"""Read and describe late entries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment, AssignmentInstance, LateEntry, WrittenSubmission
from grading.rules.formatting import format_duration
from practice.models import Submission

_STATUS_MESSAGES: Mapping[str, str] = {
    LateEntry.Status.PENDING: "It is stored, but counts only if the staff accept it.",
    LateEntry.Status.ACCEPTED: "It was accepted.",
    LateEntry.Status.DECLINED: "The staff declined it, so it does not count.",
    LateEntry.Status.SUPERSEDED: "It no longer applies.",
}


def get_visible_late_entries(staff: Membership) -> QuerySet[LateEntry]:
    """Return the late entries of the enrolled students in the sections of `staff`."""
    return LateEntry.objects.filter(
        problem_instance__assignment_instance__membership__in=get_visible_students(staff).order_by()
    )


def get_late_entries_for_review(staff: Membership, assignment: Assignment) -> QuerySet[LateEntry]:
    """Return the entries, least late first, with `counted_text`: the last submission or written text."""
    submissions = Submission.objects.filter(variant=OuterRef("problem_instance__variant")).order_by("-number")
    versions = WrittenSubmission.objects.filter(
        problem_instance=OuterRef("problem_instance"), is_current=True
    )
    return (
        get_visible_late_entries(staff)
        .filter(problem_instance__assignment_instance__assignment=assignment)
        .select_related(
            "problem_instance__assignment_instance__membership",
            "problem_instance__assignment_problem",
            "decided_by",
            "file",
        )
        .annotate(
            counted_text=Coalesce(Subquery(submissions.values("text")[:1]), Subquery(versions.values("text")))
        )
        .order_by(F("received_at") - F("deadline_at"), "pk")
    )


def count_late_entries(staff: Membership, assignment: Assignment) -> dict[str, int]:
    """Return the number of entries by status. A status with none is absent."""
    entries = get_visible_late_entries(staff).filter(
        problem_instance__assignment_instance__assignment=assignment
    )
    return dict(entries.order_by().values_list("status").annotate(Count("pk")))


def count_pending_by_assignment(staff: Membership) -> list[dict[str, Any]]:
    """Return `assignment_id`, `title` and `entry_count` for each assignment that has pending entries."""
    pending = get_visible_late_entries(staff).filter(
        status=LateEntry.Status.PENDING, problem_instance__assignment_instance__assignment__withdrawn_at=None
    )
    rows = pending.values(
        assignment_id=F("problem_instance__assignment_instance__assignment_id"),
        title=F("problem_instance__assignment_instance__assignment__title"),
    )
    return [dict(row) for row in rows.annotate(entry_count=Count("pk")).order_by("assignment_id")]


def get_late_entries_by_problem(assignment_instance: AssignmentInstance) -> Mapping[int, Sequence[LateEntry]]:
    """Return the late entries by problem instance id, oldest first."""
    entries = defaultdict(list)
    rows = LateEntry.objects.select_related("file", "problem_instance__assignment_problem")
    for entry in rows.filter(problem_instance__assignment_instance=assignment_instance):
        entries[entry.problem_instance_id].append(entry)
    return entries


def get_answers_before_entry(entry: LateEntry) -> dict[str, str]:
    """Return the answers to earlier parts, by part name, from which a late homework answer was worked.

    Each is the last that the student sent before `entry`, or else the first that they sent after it. Late
    ones count whatever their status, so that the mark does not depend on the order of the staff's decisions.
    """
    variant = entry.problem_instance.variant
    if not variant.part_index:
        return {}
    earlier_entries = LateEntry.objects.filter(
        problem_instance__variant__group_id=variant.group_id,
        problem_instance__variant__part_index__lt=variant.part_index,
        problem_instance__assignment_problem__is_manually_graded=False,
    ).values_list("problem_instance__variant__part", "text")
    sent_before = dict(earlier_entries.filter(pk__lt=entry.pk).order_by("pk"))
    sent_after = list(earlier_entries.filter(pk__gt=entry.pk).order_by("-pk"))
    # An accepted entry that was sent later is a submission too, and must not displace the answer before it.
    submissions = Submission.objects.filter(
        variant__group_id=variant.group_id, variant__part_index__lt=variant.part_index
    ).order_by("number")
    stored = dict(pair for pair in submissions.values_list("variant__part", "text") if pair not in sent_after)
    return dict(sent_after) | stored | sent_before


def describe_late_entry(entry: LateEntry) -> str:
    """Return the message for the entry's student."""
    if entry.file:
        subject = f"Your file “{entry.file.name}”"
    elif not entry.text.strip():
        subject = "Your blank answer"
    else:
        subject = "Your text" if entry.is_written else f"Your answer “{entry.text}”"
    return f"{subject} arrived {format_duration(entry.lateness)} late. {_STATUS_MESSAGES[entry.status]}"
