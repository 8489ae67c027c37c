"""The queue names and priorities of jobs, which are stored.

This module can be imported before Django is set up.
"""

from django.db import models


class QueueName(models.TextChoices):
    """Each queue has its own workers, so that short jobs never wait behind long ones."""

    INTERACTIVE = "interactive"
    BULK = "bulk"


class Priority(models.IntegerChoices):
    """Within a queue, a job with a lower value runs first."""

    GRADED = 0
    # Instructors, members of a course, and jobs without an owner.
    COURSE = 1
    ACCOUNT = 2
    GUEST = 3

    @property
    def is_public(self) -> bool:
        """Whether anyone can queue such jobs, so that they count against the budget."""
        return self >= Priority.ACCOUNT
