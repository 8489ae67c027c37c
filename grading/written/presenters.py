"""What a student's page shows of their written work for one problem instance."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from grading.models import AnswerFile, Assignment, ProblemInstance, WrittenSubmission
from grading.rules.dates import EffectiveDates
from grading.rules.formatting import format_datetime
from grading.written.rules import find_on_time_version
from grading.written.selectors import get_current_files, get_versions


@dataclass(frozen=True)
class WrittenWork:
    """The stored work at the time `now`. Each query is made on first use, and never repeated."""

    problem_instance: ProblemInstance
    assignment: Assignment
    dates: EffectiveDates
    now: datetime

    @property
    def due_at(self) -> datetime | None:
        """When a change starts to make the work late. A quiz has no late window."""
        return self.dates.due_at if self.assignment.is_homework else None

    @cached_property
    def _versions(self) -> list[WrittenSubmission]:
        return list(get_versions(self.problem_instance))

    @property
    def current(self) -> WrittenSubmission | None:
        return next((version for version in self._versions if version.is_current), None)

    @cached_property
    def files(self) -> list[AnswerFile]:
        return list(get_current_files(self.problem_instance)) if self.current else []

    @property
    def is_late(self) -> bool:
        return bool(self.current and self.due_at and self.dates.is_late(self.current.received_at))

    @property
    def is_solution_shown(self) -> bool:
        """Whether the student had seen this homework part's solution by `now`, which closes the part."""
        variant = self.problem_instance.variant
        is_seen = variant.solution_shown and (variant.first_helped_at or self.now) <= self.now
        return self.assignment.is_homework and is_seen

    @property
    def is_past_due(self) -> bool:
        """Whether the homework has a late window, and that began before `now`."""
        has_late_window = self.assignment.is_homework and self.dates.due_at < self.dates.closes_at
        return has_late_window and self.dates.is_late(self.now)

    @property
    def needs_consent(self) -> bool:
        """Whether a change at `now` would make on-time work late, so that the student must agree to it."""
        return self.is_past_due and self.current is not None and not self.is_late

    @property
    def restorable_version(self) -> WrittenSubmission | None:
        """The last on-time version, if late changes have replaced it."""
        is_replaced = self.is_past_due and not self.needs_consent
        return find_on_time_version(self._versions, self.due_at) if is_replaced else None

    @property
    def receipt(self) -> str:
        """When the current version was received, and whether that was late."""
        if self.current is None:
            return "Not handed in"
        time = format_datetime(self.current.received_at, self.assignment.course)
        return f"Handed in {'late, ' * self.is_late}{time}"
