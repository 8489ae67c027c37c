"""Format points, times and lists for pages, messages and the audit log."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from math import ceil

from django.template.defaultfilters import pluralize
from django.utils.dateformat import format as format_date
from django.utils.text import capfirst

from courses.models import Course

_SECONDS_PER_UNIT = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}

MAX_LISTED_COUNT = 20


def format_datetime(moment: datetime | None, course: Course) -> str:
    """Format `moment` in the course's time zone, with the zone's abbreviation. Return "" for None."""
    return format_date(moment.astimezone(course.zone), "D j M Y, H:i T") if moment else ""


def format_points(value: Decimal | None) -> str:
    """Format `value` without trailing zeros. Return "" for None."""
    return "" if value is None or value == "" else f"{Decimal(value).normalize():f}"


def format_minutes(duration: timedelta) -> str:
    """Format a time limit in minutes and seconds, rounded down: "90 minutes"."""
    parts = zip(divmod(int(duration.total_seconds()), 60), ("minute", "second"), strict=True)
    return " ".join(f"{count} {unit}{pluralize(count)}" for count, unit in parts if count) or "no time"


def format_time_of_day(moment: datetime, course: Course) -> str:
    """Format `moment` as HH:MM in the course's time zone."""
    return format_date(moment.astimezone(course.zone), "H:i")


def format_duration(duration: timedelta) -> str:
    """Round up to a second, and name the two largest units: "1 minute 5 seconds"."""
    remainder = max(ceil(duration.total_seconds()), 1)
    parts: list[tuple[int, str]] = []
    for unit, seconds in _SECONDS_PER_UNIT.items():
        count, remainder = divmod(remainder, seconds)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count} {unit}{pluralize(count)}" for count, unit in parts[:2] if count)


def format_part_name(name: str) -> str:
    """Format a part's name for staff: "Predictive variance" for "predictive_variance"."""
    return capfirst(name.replace("_", " "))


def join_truncated(values: Sequence[object], separator: str = ", ") -> str:
    """Join the first `MAX_LISTED_COUNT` of `values`, and append the number of those omitted."""
    listed = separator.join(map(str, values[:MAX_LISTED_COUNT]))
    omitted_count = len(values) - MAX_LISTED_COUNT
    return f"{listed} (and {omitted_count} more)" if omitted_count > 0 else listed
