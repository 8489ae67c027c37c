"""Rubrics, the grades that apply them, and graders' claims on ungraded work."""

from decimal import Decimal

from django.db import models
from django.utils import timezone

from courses.models import Membership, User
from grading.models.assignments import AssignmentProblem
from grading.models.instances import ProblemInstance
from grading.models.written import WrittenSubmission
from practice.models import ProblemVersion, Submission

MAX_COMMENT_LENGTH = 5_000


class Rubric(models.Model):
    """The items with which one problem or part of an assignment is graded."""

    assignment_problem = models.OneToOneField(AssignmentProblem, models.CASCADE, related_name="rubric")
    # The rubric points that earn full credit. The assignment's points for the problem can differ and change.
    maximum = models.DecimalField(max_digits=7, decimal_places=2)
    # Incremented when the maximum or an existing item changes, so that a stale grading page is detected.
    revision = models.PositiveIntegerField(default=1)
    # No grade is saved before this time, so that a change to the rubric can be confirmed as previewed.
    grading_paused_until = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Rubric of {self.assignment_problem}"


class RubricItem(models.Model):
    """One reason to add or deduct rubric points."""

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="items")
    points = models.DecimalField(max_digits=7, decimal_places=2)
    # If it is empty, each student gets the problem's own item `source_index` in their own numbers.
    text = models.TextField(blank=True)
    # The version that `source_index` refers to. A regrade to another version does not change its meaning.
    source_version = models.ForeignKey(
        ProblemVersion, models.PROTECT, null=True, blank=True, related_name="+"
    )
    source_index = models.PositiveSmallIntegerField(null=True, blank=True)
    # The name of the mistake for which a decision on a group of wrong answers created this item.
    mistake = models.CharField(max_length=60, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


class SavedComment(models.Model):
    """A comment that graders can insert into any grade of the rubric's problem."""

    rubric = models.ForeignKey(Rubric, models.CASCADE, related_name="saved_comments")
    text = models.TextField(max_length=MAX_COMMENT_LENGTH)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text


class Grade(models.Model):
    """The rubric items and the comment that a grader gave. Its credit is calculated, never stored.

    With `submission`, it is part credit for that attempt at an auto-graded problem. Otherwise it is the mark
    of the problem instance, and counts only while `written_submission` is the current one or both are absent.
    """

    problem_instance = models.ForeignKey(ProblemInstance, models.CASCADE, related_name="grades")
    submission = models.OneToOneField(Submission, models.CASCADE, null=True, blank=True, related_name="grade")
    written_submission = models.ForeignKey(
        WrittenSubmission, models.RESTRICT, null=True, blank=True, related_name="grades"
    )
    # The `ProblemInstance.scan_digest` that the grader saw. Null if the grade does not depend on a scan.
    scan_digest = models.BigIntegerField(null=True, blank=True)
    # Part credit whose reading was removed with its page. It counts again once there is a new `submission`.
    is_detached = models.BooleanField(default=False, db_default=False)
    items = models.ManyToManyField(RubricItem, related_name="grades")
    # Rubric points for this submission alone.
    adjustment = models.DecimalField(max_digits=7, decimal_places=2, default=Decimal(0))
    # Markdown, for the student.
    comment = models.TextField(blank=True, max_length=MAX_COMMENT_LENGTH)
    # Incremented by each save, so that a stale page cannot overwrite another grader's work.
    revision = models.PositiveIntegerField(default=1)
    graded_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    graded_at = models.DateTimeField(default=timezone.now)
    # When a change to the rubric last changed this grade's credit.
    rubric_changed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["problem_instance"], condition=models.Q(submission=None), name="unique_manual_grade"
            )
        ]

    def __str__(self) -> str:
        return f"Grade of {self.problem_instance}"

    def is_of_other_scan(self, problem_instance: ProblemInstance) -> bool:
        """Return whether a page of `problem_instance` has arrived or left since this grade was given."""
        return not self.is_detached and self.scan_digest not in (None, problem_instance.scan_digest)


class GradingClaim(models.Model):
    """Keeps a submission out of other graders' queues until `expires_at`."""

    excluded_from_backup = models.Q(pk__isnull=False)

    problem_instance = models.OneToOneField(
        ProblemInstance, models.CASCADE, primary_key=True, related_name="grading_claim"
    )
    grader = models.ForeignKey(Membership, models.CASCADE, related_name="grading_claims")
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.grader}: {self.problem_instance}"
