"""Students' requests to look at a grade again, and the staff's replies."""

from django.db import models
from django.utils import timezone

from courses.models import User
from grading.models.instances import AssignmentInstance, ProblemInstance
from grading.models.rubrics import MAX_COMMENT_LENGTH


class RegradeRequest(models.Model):
    """A request about one problem or part, or about a total. It is open until `replied_at` is set."""

    assignment_instance = models.ForeignKey(
        AssignmentInstance, models.CASCADE, related_name="regrade_requests"
    )
    # Null if the request is about a total that staff entered.
    problem_instance = models.ForeignKey(
        ProblemInstance, models.CASCADE, null=True, blank=True, related_name="regrade_requests"
    )
    text = models.TextField(max_length=MAX_COMMENT_LENGTH)
    created_at = models.DateTimeField(default=timezone.now)
    # The student's points for the problem or total when they asked, and when the staff replied.
    points_before = models.DecimalField(max_digits=8, decimal_places=2)
    points_after = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    # The same for the whole problem, if this is a part on paper: a new reading can change the later parts.
    problem_points_before = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    problem_points_after = models.DecimalField(max_digits=8, decimal_places=2, null=True, blank=True)
    reply = models.TextField(blank=True, max_length=MAX_COMMENT_LENGTH)
    replied_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    replied_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["problem_instance"],
                condition=models.Q(replied_at=None),
                name="unique_open_regrade_request",
            ),
            models.UniqueConstraint(
                fields=["assignment_instance"],
                condition=models.Q(replied_at=None, problem_instance=None),
                name="unique_open_total_regrade_request",
            ),
        ]

    def __str__(self) -> str:
        return self.text

    @property
    def subject(self) -> str:
        return f"problem {self.problem_instance.label}" if self.problem_instance else "the total"

    @property
    def has_changed_other_parts(self) -> bool:
        """Whether the points of the problem's other parts changed between the request and the reply."""
        before, after = self.problem_points_before, self.problem_points_after
        if before is None or after is None or self.points_after is None:
            return False
        return after - before != self.points_after - self.points_before
