"""Forms for extensions, section schedules and added time.

A closing time is entered and shown as the effective one. It is stored without the added minutes, which
`calculate_effective_dates` adds again.
"""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms

from grading.assignments.forms import LocalTimeField, LocalTimesForm, VersionedForm
from grading.models import Assignment, Extension, SectionSchedule
from grading.models.assignments import MAX_MINUTES
from grading.rules.dates import calculate_close_delay, calculate_effective_dates
from grading.rules.formatting import format_datetime, format_minutes
from grading.scores.student_dates import StudentDates

MAX_EXTRA_MINUTES = 7 * 24 * 60


class AddTimeForm(forms.Form):
    minutes = forms.IntegerField(min_value=1, max_value=600, initial=5)


class DateOverrideForm(VersionedForm, LocalTimesForm, forms.Form):
    """The fields that an extension and a section schedule have in common."""

    def __init__(self, assignment: Assignment, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.assignment, self.course, zone = assignment, assignment.course, assignment.course.zone
        self.fields["opens_at"] = LocalTimeField(zone, label="Opens for them on", required=False)
        self.fields["due_at"] = LocalTimeField(
            zone, label="Closes later, on" if assignment.is_quiz else "Due later, on", required=False
        )
        if assignment.is_quiz:
            self.fields["added_minutes"] = forms.IntegerField(
                label="Extra minutes",
                min_value=0,
                max_value=100 * MAX_MINUTES,
                required=False,
                help_text="For this quiz only. They also extend the closing time, "
                "unless you enter a new one. "
                "Extra time for all quizzes is set under People.",
            )
        self.fields["excused"] = forms.BooleanField(
            label="Excused", required=False, help_text="It is left out of their total."
        )
        self.fields["reason"] = forms.CharField(
            label="Reason (optional)", max_length=500, required=False, help_text="Only staff see it."
        )

    @property
    def has_new_closing_time(self) -> bool:
        due_at = self.cleaned_data.get("due_at")
        return due_at is not None and due_at != self.initial.get("due_at")

    def _set_times(
        self,
        override: Extension | SectionSchedule,
        subject: str,
        extension: Extension | None = None,
        multiplier: Decimal = Decimal(1),
        schedule: SectionSchedule | None = None,
    ) -> None:
        """Validate and store the entered close in `override`, which is either `extension` or `schedule`."""
        assignment = self.assignment

        def get_close() -> datetime:
            return calculate_effective_dates(assignment, extension, multiplier, schedule=schedule).due_at

        if self.has_new_closing_time:
            entered_close, override.due_at = self.cleaned_data["due_at"], None
            if entered_close < get_close().replace(second=0, microsecond=0):
                close = format_datetime(get_close(), assignment.course)
                message = f"{subject} already has until {close}, and an extension never takes time away."
                raise forms.ValidationError({"due_at": message})
            override.due_at = entered_close - calculate_close_delay(
                assignment, extension, multiplier, schedule
            )
        if self.cleaned_data["opens_at"] and self.cleaned_data["opens_at"] >= get_close():
            raise forms.ValidationError(
                {"opens_at": "It would be over by then. Enter a later deadline as well."}
            )


class ExtensionForm(DateOverrideForm):
    """With several students, a blank field leaves each student's existing value unchanged."""

    def __init__(self, assignment: Assignment, students: Sequence[StudentDates], data: Any) -> None:
        initial: dict[str, Any] = {}
        if len(students) == 1 and (extension := students[0].extension).pk:
            initial = {
                name: getattr(extension, name) for name in ("opens_at", "added_minutes", "excused", "reason")
            }
            initial["due_at"] = extension.due_at and students[0].dates.due_at
        super().__init__(assignment, data, initial=initial)
        self.students = students
        # Unsaved, one for each student. `clean` fills it.
        self.extensions: list[Extension] = []
        # Windows that are shorter than the time allowed. `clean` fills it.
        self.warnings: list[str] = []

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if self.errors:
            return data
        values = {**data, "added_minutes": data.get("added_minutes") or 0}
        if values["due_at"]:
            del values["due_at"]
        for row in self.students:
            extension, multiplier = copy(row.extension), row.student.time_multiplier
            extension.assignment, extension.membership = self.assignment, row.student
            for name, value in values.items():
                if value or len(self.students) == 1:
                    setattr(extension, name, value)
            self._set_times(extension, str(row.student), extension, multiplier, row.schedule)
            self.extensions.append(extension)
            dates = calculate_effective_dates(self.assignment, extension, multiplier, schedule=row.schedule)
            window = dates.due_at - dates.opens_at
            if self.has_new_closing_time and dates.time_allowed and window < dates.time_allowed:
                self.warnings.append(
                    f"{row.student} is allowed {format_minutes(dates.time_allowed)}, "
                    f"but this window lasts only {format_minutes(window)}."
                )
        return data


class SectionScheduleForm(DateOverrideForm):
    """Edits a section's dates, and can excuse its current students."""

    def __init__(self, assignment: Assignment, schedule: SectionSchedule, data: Any) -> None:
        initial = {
            "opens_at": schedule.opens_at,
            "due_at": schedule.due_at and calculate_effective_dates(assignment, schedule=schedule).due_at,
            "added_minutes": schedule.added_minutes or None,
        }
        super().__init__(assignment, data, initial=initial)
        self.fields["excused"].label = "Excuse the students who are in this section now"
        # `clean` writes the new values into it.
        self.schedule = schedule

    def clean(self) -> dict[str, Any]:
        data, schedule = super().clean(), self.schedule
        if not self.errors:
            schedule.opens_at, schedule.added_minutes = data["opens_at"], data.get("added_minutes") or 0
            schedule.due_at = data["due_at"] and schedule.due_at
            self._set_times(schedule, f"Section {schedule.section}", schedule=schedule)
        return data


class RestoreTimeForm(forms.Form):
    extra_minutes = forms.IntegerField(min_value=0, max_value=MAX_EXTRA_MINUTES, required=False)
