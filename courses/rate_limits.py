"""Rate limits, counted in the database so that all web servers share the counters."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import ceil

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from courses.models import RateLimitCounter


class RateLimitError(Exception):
    """A rate limit is exceeded. The message is shown to the user, and `retry_after` is in seconds."""

    def __init__(self, message: str, retry_after: int = 60) -> None:
        super().__init__(message)
        self.retry_after = retry_after


@dataclass(frozen=True)
class RateLimit:
    """Allows `max_count` events per subject in each fixed `window`. `name` is part of the stored key."""

    name: str
    max_count: int
    window: timedelta

    def get_count(self, subject: str) -> int:
        """Return the number of events of `subject` in the current window."""
        key, _ = self._get_window(subject)
        return RateLimitCounter.objects.filter(key=key).values_list("count", flat=True).first() or 0

    def consume(self, subject: str, max_count: int | None = None) -> bool:
        """Count one event of `subject` atomically. Return False, without counting, if the limit is reached.

        `max_count` overrides the limit for this call.
        """
        key, window_end = self._get_window(subject)
        with transaction.atomic():
            RateLimitCounter.objects.bulk_create(
                [RateLimitCounter(key=key, expires_at=window_end)], ignore_conflicts=True
            )
            return bool(
                RateLimitCounter.objects.filter(key=key, count__lt=max_count or self.max_count).update(
                    count=F("count") + 1
                )
            )

    def refund(self, subject: str) -> None:
        """Undo one `consume` of `subject` in the current window."""
        key, _ = self._get_window(subject)
        RateLimitCounter.objects.filter(key=key, count__gt=0).update(count=F("count") - 1)

    def get_seconds_until_reset(self) -> int:
        """Return the number of seconds until the current window ends."""
        return ceil((self._get_window("")[1] - timezone.now()).total_seconds())

    def _get_window(self, subject: str) -> tuple[str, datetime]:
        """Return the counter key of `subject` and the end of the current window."""
        seconds = self.window.total_seconds()
        window_end = (timezone.now().timestamp() // seconds + 1) * seconds
        key = salted_hmac(self.name, f"{window_end} {subject}", algorithm="sha256").hexdigest()
        return key, datetime.fromtimestamp(window_end, UTC)
