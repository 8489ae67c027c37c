"""Regrades, their effect on each student, and the verdicts and remedies that they store."""

from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from courses.models import Membership, User
from grading.models.assignments import AssignmentProblem
from grading.models.instances import ProblemInstance
from jobs.fields import VersionedJSONField
from jobs.models import Job
from practice.models import ProblemVersion, Submission


class Remedy(models.TextChoices):
    """What a student gets for a multiple-choice problem that did not show them the right option."""

    CREDIT = "credit", "Full points"
    VOID = "void", "Void"


class Regrade(models.Model):
    """A change to one problem for the whole class: first previewed, then confirmed, then applied."""

    class Action(models.TextChoices):
        # Recompute each variant's key with `version`, and mark its submissions again.
        REKEY = "mend", "Regraded"
        VOID = "void", "Voided"
        RESTORE = "restore", "Counted again"

    # For a problem with parts, the row of the first part.
    assignment_problem = models.ForeignKey(AssignmentProblem, models.CASCADE, related_name="regrades")
    # The name of the part that the instructor chose, or empty for the whole problem.
    part = models.CharField(max_length=40, blank=True, default="", db_default="")
    action = models.CharField(max_length=10, choices=Action)
    old_version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+")
    version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=500)
    remedy = models.CharField(max_length=10, choices=Remedy, default=Remedy.CREDIT)
    # False for a regrade that release 0.1.0 previewed, whose changes have no states and no course totals.
    has_totals = models.BooleanField(default=False)
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    previewed_at = models.DateTimeField(null=True, blank=True)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    # The instructor approved the score decreases that the preview listed, and no others.
    allows_decreases = models.BooleanField(default=False)
    applied_at = models.DateTimeField(null=True, blank=True)
    # Why the regrade cannot be applied.
    error = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return f"{self.get_action_display()}: {self.subject}"

    def get_absolute_url(self) -> str:
        assignment = self.assignment_problem.assignment
        return reverse("grading:regrade-changes", args=[assignment.course_id, assignment.pk, self.pk])

    @cached_property
    def parts(self) -> list[AssignmentProblem]:
        """The rows of every part of the problem."""
        return self.assignment_problem.load_parts()

    @property
    def has_parts(self) -> bool:
        return bool(self.assignment_problem.part)

    @property
    def chosen_part(self) -> AssignmentProblem | None:
        return next(row for row in self.parts if row.part == self.part) if self.part else None

    @property
    def affected_parts(self) -> list[AssignmentProblem]:
        """The rows that it can change. A new version covers every part, whichever one was chosen."""
        return [self.chosen_part] if self.chosen_part and self.action != self.Action.REKEY else self.parts

    @property
    def subject(self) -> str:
        """The problem's title, with the part if one was chosen."""
        return str(self.chosen_part or self.assignment_problem.problem.title)

    @property
    def is_pending(self) -> bool:
        """Whether a job still has to compute the preview, or to apply the confirmed regrade."""
        return not (self.error or self.applied_at) and (not self.previewed_at or bool(self.confirmed_at))


class RegradeChange(models.Model):
    """What a regrade does to one student's score and course total, and the key that it replaces.

    There is a row for each affected part. A student's rows hold the same scores and totals.
    """

    class Effect(models.TextChoices):
        DECREASE = "falls", "Falls"
        # The grade would have decreased, and the instructor did not approve that.
        RETAINED = "kept", "Kept"
        INCREASE = "rises", "Rises"
        OVERRIDDEN = "overridden", "Override stays"
        NONE = "none", "No change"

    class ManualMark(models.TextChoices):
        PROBLEM = "problem", "For the problem"
        TOTAL = "total", "For the whole assignment"

    regrade = models.ForeignKey(Regrade, models.CASCADE, related_name="changes", db_index=False)
    problem_instance = models.ForeignKey(ProblemInstance, models.CASCADE, related_name="regrade_changes")
    effect = models.CharField(max_length=10, choices=Effect)
    points_before = models.DecimalField(max_digits=8, decimal_places=2)
    possible_before = models.DecimalField(max_digits=8, decimal_places=2)
    # For a retained mark, the lower value that it would have had.
    points_after = models.DecimalField(max_digits=8, decimal_places=2)
    possible_after = models.DecimalField(max_digits=8, decimal_places=2)
    # `Mark.state` in the gradebook.
    state_before = models.CharField(max_length=20, blank=True)
    state_after = models.CharField(max_length=20, blank=True)
    # Percentages. Null if the score does not change, or if nothing counts towards the total.
    total_before = models.DecimalField(max_digits=14, decimal_places=2, null=True, blank=True)
    total_after = models.DecimalField(max_digits=14, decimal_places=2, null=True, blank=True)
    # The grade decreases only once open or unmarked work counts. The projected totals are those of that time.
    is_deferred_decrease = models.BooleanField(default=False)
    projected_total_before = models.DecimalField(max_digits=14, decimal_places=2, null=True, blank=True)
    projected_total_after = models.DecimalField(max_digits=14, decimal_places=2, null=True, blank=True)
    # The outcome without the decrease, if it differs from the present score because another part gains.
    retained_points = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    retained_possible = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    retained_total = models.DecimalField(max_digits=14, decimal_places=2, null=True, blank=True)
    is_key_changed = models.BooleanField(default=False)
    # False for a part that only moves to the new version, with the same key and points.
    is_part_changed = models.BooleanField(default=True, db_default=True)
    # The mark that staff had entered, which no regrade alters.
    manual_mark = models.CharField(max_length=10, choices=ManualMark, blank=True)
    # Set if this regrade found that the student was not shown the right option.
    remedy = models.CharField(max_length=10, choices=Remedy, blank=True)
    note = models.CharField(max_length=200, blank=True)
    old_version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+", db_index=False)
    old_scheme = VersionedJSONField()
    new_scheme = VersionedJSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["regrade", "problem_instance"], name="unique_regrade_change")
        ]

    def __str__(self) -> str:
        return f"{self.points_before} to {self.points_after}"

    @property
    def student(self) -> Membership:
        """The owner of the problem instance, who can also be a staff member with a trial."""
        return self.problem_instance.assignment_instance.membership


class ProblemInstanceRemedy(models.Model):
    """The remedy for one student's problem. It persists through later regrades, voids and restores."""

    problem_instance = models.OneToOneField(
        ProblemInstance, models.CASCADE, primary_key=True, related_name="remedy"
    )
    # `Remedy.VOID` is accompanied by `ProblemInstance.void`, which is what scoring reads.
    kind = models.CharField(max_length=10, choices=Remedy)

    def __str__(self) -> str:
        return self.get_kind_display()


class RegradedSubmission(models.Model):
    """A submission's verdict under the key of the latest regrade."""

    submission = models.OneToOneField(
        Submission, models.CASCADE, primary_key=True, related_name="regraded_submission"
    )
    revision = models.PositiveSmallIntegerField()
    correct = models.BooleanField()
    mistake = models.CharField(max_length=60, blank=True)
    # It is wrong now, but keeps the credit that an earlier key gave it.
    retains_credit = models.BooleanField(default=False)
    # These three are as in `Verdict`.
    partial_credit = models.FloatField(default=0.0, db_default=0.0)
    is_follow_through = models.BooleanField(default=False, db_default=False)
    is_rounding_error = models.BooleanField(default=False, db_default=False)
    # The partial credit that an earlier key gave it, if that was higher and is kept. Otherwise 0.
    retained_partial_credit = models.FloatField(default=0.0, db_default=0.0)
    # It is no longer a rounding error, but keeps the credit for one.
    retains_rounding_credit = models.BooleanField(default=False, db_default=False)

    def __str__(self) -> str:
        return "right" if self.correct else "wrong"
