"""The web heartbeat, and the outages that are detected from gaps in it."""

from datetime import timedelta

from django.db import models

from courses.models import Membership
from grading.models.assignments import Assignment


class WebHeartbeat(models.Model):
    """A single row: when any web process last wrote to the database."""

    last_seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.last_seen_at.isoformat()


class Outage(models.Model):
    """A period in which the site accepted no answers, and which cost students time on `assignment`."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="outages")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    # When an instructor gave the time back or dismissed the outage. Release is held while this is null.
    resolved_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.assignment}: {self.started_at.isoformat()}"

    @property
    def duration(self) -> timedelta:
        return self.ended_at - self.started_at


class TimeLoss(models.Model):
    """The time that one student lost in an outage."""

    outage = models.ForeignKey(Outage, models.CASCADE, related_name="losses", db_index=False)
    membership = models.ForeignKey(Membership, models.CASCADE, related_name="time_losses")
    duration = models.DurationField()
    had_started = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["outage", "membership"], name="unique_time_loss")]

    def __str__(self) -> str:
        return f"{self.membership}: {self.duration}"

    @classmethod
    def before_merging_membership(cls, source: Membership, target: Membership) -> None:
        """If both memberships lost time in one outage, keep the row of the one that had started."""
        target_losses = {loss.outage_id: loss for loss in target.time_losses.all()}
        for loss in source.time_losses.filter(outage_id__in=target_losses):
            min(loss, target_losses[loss.outage_id], key=lambda row: (row.had_started, row.duration)).delete()
