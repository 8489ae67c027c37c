"""One student's copy of an assignment: its problems, late entries and extension."""

from datetime import timedelta
from functools import cached_property
from itertools import permutations
from string import ascii_lowercase

from django.db import models
from django.utils import timezone

from bayes_engine.parts import format_part_label
from courses.models import Membership, User
from grading.models.assignments import Assignment, AssignmentProblem
from grading.models.printing import PrintedPaper, PrintRun
from practice.models import IssuedVariant


class AssignmentInstance(models.Model):
    """One student's copy of an assignment, created when its problems are issued. Staff trials use it too."""

    membership = models.ForeignKey(
        Membership, models.CASCADE, related_name="assignment_instances", db_index=False
    )
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="assignment_instances")
    # When the student first saw a question online. A quiz's clock runs from here.
    started_at = models.DateTimeField(null=True, blank=True)
    submitted_at = models.DateTimeField(null=True, blank=True)
    # When the quiz was finalized, which turns its drafts into submissions.
    marked_at = models.DateTimeField(null=True, blank=True)
    # After this, more time cannot reopen a quiz.
    solutions_seen = models.BooleanField(default=False)
    # Space-separated keys of the grades, comments and replies that the student has been shown.
    seen_feedback_keys = models.TextField(blank=True, default="", db_default="")
    # Paper work: the printed paper that the student received. The problem instances share its variants.
    paper = models.ForeignKey(
        PrintedPaper, models.SET_NULL, null=True, blank=True, related_name="assignment_instances"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["membership", "assignment"], name="unique_assignment_instance")
        ]

    def __str__(self) -> str:
        return f"{self.membership}: {self.assignment}"

    @classmethod
    def before_merging_membership(cls, source: Membership, target: Membership) -> None:
        """If both memberships have an instance of one assignment, delete one that holds no student data."""
        target_instances = {row.assignment_id: row for row in target.assignment_instances.all()}
        for source_instance in source.assignment_instances.filter(assignment_id__in=target_instances):
            pairs = permutations((source_instance, target_instances[source_instance.assignment_id]))
            unused = next((instance for instance, other in pairs if instance.is_replaceable_by(other)), None)
            if unused:
                IssuedVariant.objects.filter(
                    problem_instance__assignment_instance=unused, printed_problems=None
                ).delete()
                unused.delete()

    def is_replaceable_by(self, other: AssignmentInstance) -> bool:
        """Return whether keeping only `other` loses no attempt, mark or printed paper."""
        overrides = self.membership.overrides.filter(
            assignment_id=self.assignment_id, assignment_problem__isnull=False
        )
        graded = self.problem_instances.filter(grades__isnull=False)
        if self.started_at or self.solutions_seen or overrides.exists() or graded.exists():
            return False
        has_readings = self.problem_instances.filter(paper_answer__isnull=False).exists()
        if has_readings or self.scan_pages.exists() or self.regrade_requests.exists():
            return False
        if self.paper:
            is_default = self.paper.print_run.is_shared and other.paper_id is not None
            return is_default or self.paper_id == other.paper_id
        return not self.membership.printed_papers.filter(print_run__assignment_id=self.assignment_id).exists()

    @cached_property
    def has_known_variants(self) -> bool:
        """False if papers were printed for this paper work, and none is on record for the student.

        The student then did not receive these variants, and no page may show them.
        """
        if self.paper_id or not self.assignment.is_paper or not self.membership.is_student:
            return True
        pending_runs = PrintRun.objects.filter_pending(self.assignment)
        return not (self.assignment.print_runs.exists() or pending_runs.exists())


class ProblemInstance(models.Model):
    """One problem of an assignment instance, or one part of it. `variant` includes any regrade."""

    erased_with = ("variant",)

    assignment_instance = models.ForeignKey(
        AssignmentInstance, models.CASCADE, related_name="problem_instances", db_index=False
    )
    assignment_problem = models.ForeignKey(
        AssignmentProblem, models.CASCADE, related_name="problem_instances"
    )
    # Counts rows from 1, and identifies this one in URLs and forms. People see `label`.
    number = models.PositiveSmallIntegerField()
    # The problem's number on this student's page and paper, from 1, and the part's letter if it has parts.
    problem_number = models.PositiveSmallIntegerField()
    part_letter = models.CharField(max_length=1, blank=True, default="", db_default="")
    variant = models.OneToOneField(IssuedVariant, models.CASCADE, related_name="problem_instance")
    # Overrides `AssignmentProblem.void` for a student whose mark a change to it would have lowered.
    void = models.BooleanField(null=True, blank=True)

    # Paper work: every page on which the part is printed is placed. `update_scan_digests` sets both columns.
    is_scanned = models.BooleanField(default=False, db_default=False)
    # Identifies those of its pages that are placed, and the student's spare sheets. 0 if there are none.
    scan_digest = models.BigIntegerField(default=0, db_default=0)

    # The last saved quiz entry or written text. Finalization retains it, so an unreadable one can be shown.
    draft = models.TextField(blank=True, default="")
    # A logical clock, which increases with every write. `draft_writer` identifies the page that wrote last.
    draft_sequence = models.BigIntegerField(default=0)
    draft_writer = models.CharField(max_length=32, blank=True, default="", db_default="")
    draft_at = models.DateTimeField(null=True, blank=True)
    # Marked instead of a draft that cannot be read, as when time runs out in the middle of an edit.
    last_readable = models.TextField(blank=True, default="")
    last_readable_at = models.DateTimeField(null=True, blank=True)
    # Stored on the draft's row, so that no save can occur between finalization and its read of the draft.
    is_draft_locked = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment_instance", "number"], name="unique_problem_instance_number"
            )
        ]
        # The order of the grading queue. Variant ids are random, so it does not identify students.
        indexes = [models.Index(fields=["assignment_problem", "variant"], name="problem_instance_queue_idx")]

    def __str__(self) -> str:
        return f"Problem {self.label}"

    @property
    def label(self) -> str:
        return format_part_label(self.problem_number, self.part_letter)

    @property
    def part_index(self) -> int:
        return ascii_lowercase.index(self.part_letter) if self.part_letter else 0

    @property
    def is_void(self) -> bool:
        return self.assignment_problem.void if self.void is None else self.void


def build_not_void_condition(prefix: str = "") -> models.Q:
    """Return the condition that the problem instance at the lookup `prefix` is not `is_void`."""
    inherits_void = {f"{prefix}void": None, f"{prefix}assignment_problem__void": False}
    return models.Q(**{f"{prefix}void": False}) | models.Q(**inherits_void)


class LateEntry(models.Model):
    """An answer that arrived after its deadline. It counts only once it is accepted."""

    class Status(models.TextChoices):
        PENDING = "pending", "Waiting"
        ACCEPTED = "accepted", "Accepted"
        DECLINED = "declined", "Declined"
        # A newer answer counts, or the homework problem has no attempt left.
        SUPERSEDED = "superseded", "No longer applies"

    problem_instance = models.ForeignKey(ProblemInstance, models.CASCADE, related_name="late_entries")
    text = models.TextField(blank=True)
    # An upload for written work. Accepting it adds the file, and `text` is unused.
    file = models.ForeignKey("AnswerFile", models.CASCADE, null=True, blank=True, related_name="late_entries")
    # On the scale of `ProblemInstance.draft_sequence`; 0 for a file or an auto-graded homework answer.
    sequence = models.BigIntegerField(default=0)
    received_at = models.DateTimeField()
    # The student's closing time when the entry arrived, or their submission time if that was earlier.
    deadline_at = models.DateTimeField()
    # Both describe the moment of arrival.
    solutions_released = models.BooleanField()
    solutions_seen = models.BooleanField()
    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["sequence", "pk"]

    def __str__(self) -> str:
        return self.text

    @property
    def lateness(self) -> timedelta:
        return self.received_at - self.deadline_at

    @property
    def is_written(self) -> bool:
        """Whether it is the text or a file of written work."""
        return self.problem_instance.assignment_problem.is_manually_graded

    @property
    def is_acceptable(self) -> bool:
        return self.status in ACCEPTABLE_STATUSES


# Per problem. At the limit a quiz entry replaces the newest, so the earliest are never displaced.
MAX_LATE_ENTRIES = 5
# Declining is reversible.
ACCEPTABLE_STATUSES = (LateEntry.Status.PENDING, LateEntry.Status.DECLINED)


class Extension(models.Model):
    """How one student's dates and time limit for an assignment differ from the class's."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="extensions", db_index=False)
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="extensions")
    opens_at = models.DateTimeField(null=True, blank=True)
    due_at = models.DateTimeField(null=True, blank=True)
    # Homework: the late window lasts at least until this time. `due_at`, and so each late penalty, stays.
    late_until = models.DateTimeField(null=True, blank=True)
    added_minutes = models.PositiveIntegerField(default=0)
    excused = models.BooleanField(default=False)
    reason = models.CharField(max_length=500, blank=True)
    granted_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    granted_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["membership", "assignment"], name="unique_extension")]

    def __str__(self) -> str:
        return f"{self.membership}: {self.assignment}"

    @classmethod
    def before_merging_membership(cls, source: Membership, target: Membership) -> None:
        """If both memberships have an extension, keep the more generous value of each field."""
        target_extensions = {row.assignment_id: row for row in target.extensions.all()}
        for duplicate in source.extensions.filter(assignment_id__in=target_extensions):
            merged = target_extensions[duplicate.assignment_id]
            later = max(merged, duplicate, key=lambda row: row.due_at or duplicate.assignment.due_at)
            merged.opens_at = later.opens_at or merged.opens_at or duplicate.opens_at
            merged.due_at = later.due_at
            merged.late_until = max(filter(None, (merged.late_until, duplicate.late_until)), default=None)
            merged.added_minutes = max(merged.added_minutes, duplicate.added_minutes)
            merged.excused = merged.excused or duplicate.excused
            merged.reason = merged.reason or duplicate.reason
            merged.save()
            duplicate.delete()
