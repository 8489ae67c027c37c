"""How much time an outage costs a student."""

from datetime import datetime, timedelta

from grading.rules.dates import EffectiveDates

NO_TIME = timedelta()
# A shorter loss by a student with no quiz in progress, as in a routine restart, does not record an outage.
MIN_QUIZ_WINDOW_LOSS = timedelta(minutes=5)
MIN_HOMEWORK_LOSS = timedelta(minutes=1)


def calculate_lost_time(
    dates: EffectiveDates, started_at: datetime | None, start: datetime, end: datetime
) -> timedelta:
    """Return the time that an outage from `start` to `end` took from a student with `dates`."""
    start = max(start, dates.opens_at)
    if dates.time_allowed is None:
        # Homework: the time before a deadline that fell inside the outage.
        deadline = dates.due_at if start < dates.due_at else dates.closes_at
        return deadline - start if start < deadline <= end else NO_TIME
    attempt_start = min(max(start, started_at or end), end)
    # Before the student starts, the loss is the reduction of their longest possible attempt.
    longest_before, longest_after = (
        max(min(dates.time_allowed, dates.due_at - time), NO_TIME) for time in (start, attempt_start)
    )
    return max(longest_before - longest_after, NO_TIME) + max(
        min(end, dates.closes_at) - attempt_start, NO_TIME
    )


def is_significant_loss(dates: EffectiveDates, has_started: bool, lost_time: timedelta) -> bool:
    """Return whether `lost_time` is long enough to hold the release and notify the instructor."""
    if dates.time_allowed is None:
        return lost_time >= MIN_HOMEWORK_LOSS
    attempt_duration = min(dates.time_allowed, dates.closes_at - dates.opens_at)
    return has_started or lost_time >= min(MIN_QUIZ_WINDOW_LOSS, attempt_duration / 2)
