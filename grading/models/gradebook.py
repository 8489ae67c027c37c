"""Manually entered marks, and the mapping of assignments to LMS gradebook columns."""

from django.db import models
from django.utils import timezone

from courses.models import Course, Membership, User
from grading.models.assignments import Assignment, AssignmentProblem


class ScoreOverride(models.Model):
    """A manually entered mark, for one problem or else the whole assignment. The latest row applies."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="overrides")
    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="overrides")
    assignment_problem = models.ForeignKey(
        AssignmentProblem, models.CASCADE, null=True, blank=True, related_name="overrides"
    )
    # Null cancels the previous override.
    points = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    # The maximum for a total, stored so that voiding a problem cannot turn 8 of 10 into 8 of 9. If null, as
    # for a problem's mark, the current maximum applies.
    possible = models.DecimalField(max_digits=9, decimal_places=2, null=True, blank=True)
    # Nothing was submitted. `points` is zero.
    missing = models.BooleanField(default=False)
    # Set on a mark that was scaled to a new maximum: what was typed, and out of what. Each later scaling
    # starts from these, so that rounding errors do not accumulate.
    original_points = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    original_possible = models.DecimalField(max_digits=9, decimal_places=2, null=True, blank=True)
    # Only staff see `reason`. The student sees `comment` with the mark.
    reason = models.CharField(max_length=500)
    comment = models.TextField(blank=True, default="", db_default="")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.membership}: {self.points}"


class LmsColumnMapping(models.Model):
    """A column of an LMS gradebook that a downloaded file filled or created.

    The row outlives its assignment, because the column and its grades remain in the LMS.
    """

    course = models.ForeignKey(Course, models.CASCADE, related_name="lms_column_mappings")
    system = models.CharField(max_length=20)
    # The id in a Canvas or Blackboard heading. If it is empty, `title` identifies the column.
    external_id = models.TextField(blank=True)
    title = models.TextField()
    maximum = models.DecimalField(max_digits=12, decimal_places=2)
    assignment = models.ForeignKey(Assignment, models.SET_NULL, null=True, blank=True, related_name="+")
    # The assignment's maximum points when the column was filled.
    points_possible = models.DecimalField(max_digits=12, decimal_places=2, default=0)
    is_course_total = models.BooleanField(default=False)
    # The last file created the column with marks in it, so an empty column of this title is another one.
    was_created_with_marks = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.title
