"""The assignment form, and base forms for local times and for detecting concurrent edits."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from bayes_engine.parts import group_parts
from bayes_engine.problem_sets import MAX_POINTS
from courses.models import Course, Membership
from courses.rules import calculate_digest
from grading.assignments.selectors import get_assignable_sets
from grading.assignments.services import AssignmentEdit
from grading.models import Assignment, AssignmentType, ReleasePolicy
from grading.problem_sets.forms import INSTRUCTIONS_HELP, validate_instructions
from grading.rules.dates import calculate_close_delay, calculate_effective_dates, resolve_local_time
from grading.rules.formatting import format_datetime, format_points
from grading.rules.scoring import get_pool_points, group_into_pools

VALID_YEARS = range(2000, 2200)

# This field selects how a change is applied, and is not a stored value.
SCALING_FIELD = "existing_marks"

_FIELDS_BY_TYPE = {
    AssignmentType.HOMEWORK: [
        "attempts",
        "late_hours",
        "late_penalty",
        "hints",
        "hint_cost",
        "walk_through",
        "walk_through_cost",
    ],
    AssignmentType.QUIZ: ["minutes", "access_code"],
    AssignmentType.PAPER: ["points"],
}
_RELEASE_CHOICES = {
    ReleasePolicy.MANUAL: "When I release them",
    ReleasePolicy.CLOSED: "Automatically, once it has closed",
}
_RELEASE_HELP: dict[str, str] = {
    AssignmentType.HOMEWORK: "The solution of a question whose key is shared between students "
    "stays hidden until the homework has closed for all of them. Rubric grades and comments appear with the "
    "solutions, and never before the homework has closed for that student.",
    AssignmentType.QUIZ: "In both cases they stay hidden while any student can still take the quiz.",
    AssignmentType.PAPER: "Releasing it yourself shows the marks at once. "
    "Solutions stay hidden until every student has taken it.",
}
_SCALING_CHOICES = {
    "scale": "Scale them, so that each percentage stays the same",
    "keep": "Keep the numbers as they were typed",
}


class LocalTimeField(forms.Field):
    """Cleans to a naive time, which `LocalTimesForm` then converts from `zone`."""

    def __init__(self, zone: ZoneInfo, **options: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
        super().__init__(widget=widget, **options)
        self.zone = zone

    def prepare_value(self, value: Any) -> Any:
        return timezone.make_naive(value, self.zone) if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> datetime | None:
        if not value:
            return None
        try:
            local = parse_datetime(value.strip())
        except ValueError:
            local = None
        if local is None or local.tzinfo or local.year not in VALID_YEARS or ":" not in value:
            raise forms.ValidationError("Give a date and a time, such as 2027-03-15 23:59.")
        return local


class LocalTimesForm(forms.BaseForm):
    """Rejects a local time in a DST gap, and asks the user to disambiguate one that occurs twice."""

    def clean(self) -> dict[str, Any]:
        super().clean()
        for name, field in list(self.fields.items()):
            if isinstance(field, LocalTimeField) and self.cleaned_data.get(name):
                self._localize_field(name, field)
        return self.cleaned_data

    def _localize_field(self, name: str, field: LocalTimeField) -> None:
        local, zone = self.cleaned_data[name], field.zone
        # `get_initial_for_field` would drop the microseconds, and so move an unchanged deadline earlier.
        stored = self.initial.get(name)
        instants = resolve_local_time(local, zone)
        if (
            stored
            and stored.replace(second=0, microsecond=0) in instants
            and f"{name}_which" not in self.data
        ):
            self.cleaned_data[name] = stored
        elif len(instants) == 1:
            self.cleaned_data[name] = instants[0]
        elif not instants:
            self.add_error(
                name, f"There is no {local:%H:%M} on that day in {zone}: the clocks go forward over it."
            )
        else:
            self._resolve_ambiguous_time(name, instants, zone)

    def _resolve_ambiguous_time(self, name: str, instants: list[datetime], zone: ZoneInfo) -> None:
        choices = {
            word: f"The {word}, {moment.astimezone(zone):%H:%M %Z}"
            for word, moment in zip(("first", "second"), instants, strict=True)
        }
        self.fields[f"{name}_which"] = forms.ChoiceField(
            label="Which do you mean?", choices=choices, widget=forms.RadioSelect, required=False
        )
        if (choice := self.data.get(f"{name}_which")) in choices:
            self.cleaned_data[name] = instants[choice == "second"]
        else:
            self.add_error(name, f"That time happens twice in {zone}, because the clocks go back.")


class VersionedForm(forms.BaseForm):
    """Rejects a POST from a page that was rendered before someone else changed the same record.

    The template posts `version` in a hidden input. Subclasses set `course`.
    """

    course: Course

    @property
    def version(self) -> str:
        """A digest of the stored values."""
        stored = (field for field in self if field.initial is not None and field.name != SCALING_FIELD)
        values = sorted((field.name, str(field.initial)) for field in stored)
        return calculate_digest(values)[:16]

    def clean(self) -> dict[str, Any]:
        super().clean()
        is_stale = self.data.get("version", self.version) != self.version
        if is_stale and (differences := describe_form_changes(self, self.course)):
            self.add_error(
                None,
                "Nothing is saved, because this was changed elsewhere after you opened the page. "
                f"Check these changes from what is stored now, and save again. {differences}",
            )
        return self.cleaned_data


def describe_form_changes(form: forms.BaseForm, course: Course) -> str:
    """Describe the changes in a valid `form`, for the audit log."""
    return " ".join(_iter_field_changes(form, course))


def _iter_field_changes(form: forms.BaseForm, course: Course) -> Iterator[str]:
    for name, value in form.cleaned_data.items():
        if name == SCALING_FIELD:
            continue
        field = form[name]
        label = str(field.label).removesuffix(" (optional)")
        if isinstance(value, datetime) or isinstance(field.initial, datetime):
            old, new = format_datetime(field.initial, course), format_datetime(value, course)
        elif name in form.changed_data:
            old, new = _format_field_value(field, field.initial), _format_field_value(field, value)
        else:
            continue
        if name in ("instructions", "category", "access_code"):
            yield f"{label} changed."
        elif old != new:
            yield f"{label}: {old or 'none'} → {new or 'none'}."


def _format_field_value(field: forms.BoundField, value: Any) -> str:
    if isinstance(field.field, forms.BooleanField):
        return "yes" if value else "no"
    if field.name == "release":
        return str(dict(getattr(field.field, "choices", ())).get(value, value))
    return format_points(value) if isinstance(value, Decimal) else "" if value is None else str(value)


class AssignmentForm(VersionedForm, LocalTimesForm, forms.ModelForm[Assignment]):
    """The fields depend on the assignment's type. The problems cannot change once it is published."""

    class Meta:
        model = Assignment
        fields = [
            *("title", "problem_set", "instructions", "category", "opens_at", "due_at", "release"),
            "rounding_credit",
            "is_graded_anonymously",
            "regrade_request_days",
            *(name for names in _FIELDS_BY_TYPE.values() for name in names),
        ]
        labels = {
            "instructions": "Instructions (optional)",
            "attempts": "Attempts for each problem or part",
            "late_hours": "Late window, in hours",
            "late_penalty": "Late penalty, %",
            "hints": "Allow hints",
            "hint_cost": "Cost of each hint, %",
            "walk_through": "Allow the walkthrough",
            "walk_through_cost": "Cost of the walkthrough, %",
            "minutes": "Time allowed, in minutes",
            "access_code": "Access code (optional)",
            "points": "Marked out of",
            "is_graded_anonymously": "Hide students' names while grading",
            "regrade_request_days": "Days for regrade requests",
            "rounding_credit": "Credit for working at three figures, %",
        }
        help_texts = {
            "instructions": INSTRUCTIONS_HELP,
            "attempts": "A multiple-choice problem allows at most half as many attempts as it has options.",
            "late_hours": "Enter 0 to accept no late answers.",
            "late_penalty": "Deducted only from problems that are solved late.",
            "minutes": "The timer runs from when a student starts, and always stops when the quiz closes.",
            "access_code": "Students must type it to start. Announce it in the room.",
            "rounding_credit": "For an answer that is wrong only because steps were rounded to three "
            "figures. The student is told where that happened.",
            "is_graded_anonymously": "Applies to grading by rubric. The gradebook still shows names.",
            "regrade_request_days": "Counted from the release, or from a later change to the mark. "
            "Enter 0 to allow none.",
            "points": "Needed only without a problem set.",
        }
        widgets = {"instructions": forms.Textarea({"rows": 3}), "release": forms.RadioSelect}

    def __init__(self, membership: Membership, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        assignment, course = self.instance, membership.course
        self.course = course
        for kind, names in _FIELDS_BY_TYPE.items():
            if kind != assignment.kind:
                for name in names:
                    del self.fields[name]
        self.fields["rounding_credit"].required = False
        self.fields["regrade_request_days"].required = False
        self.fields["opens_at"] = LocalTimeField(course.zone, label="Opens")
        self.fields["due_at"] = LocalTimeField(course.zone, label="Closes" if assignment.is_quiz else "Due")
        self.stored_due_at = assignment.due_at
        if assignment.is_quiz and assignment.pk:
            self.initial["due_at"] = calculate_effective_dates(assignment).due_at
            if assignment.added_minutes:
                added_note = f" This does not include the {assignment.added_minutes} added minutes."
                self.fields["minutes"].help_text += added_note
                self.fields["due_at"].help_text = "This includes the added minutes."
        self.fields["instructions"].validators.append(validate_instructions)
        self.fields["category"] = forms.ModelChoiceField(course.categories.all(), empty_label=None)
        self.fields["release"] = forms.ChoiceField(
            label="Solutions appear" if assignment.is_homework else "Marks and solutions appear",
            choices=ReleasePolicy.choices if assignment.is_homework else _RELEASE_CHOICES,
            widget=forms.RadioSelect,
            help_text=_RELEASE_HELP.get(assignment.kind, ""),
        )
        self.pools = group_into_pools(assignment.assignment_problems.all()) if assignment.published_at else []
        if assignment.published_at:
            del self.fields["problem_set"]
            self._add_points_fields()
        else:
            self.fields["problem_set"] = forms.ModelChoiceField(
                get_assignable_sets(membership),
                required=not assignment.is_paper,
                empty_label="None" if assignment.is_paper else "Choose…",
            )

    @property
    def version(self) -> str:
        """Empty for a new assignment, whose initial values are suggestions that depend on the clock."""
        return super().version if self.instance.pk else ""

    def _add_points_fields(self) -> None:
        if self.pools:
            self.fields.pop("points", None)
        for pool in self.pools:
            problems = [parts[0].problem for parts in group_parts(pool)]
            titles = " or ".join(f"“{problem.title}”" for problem in problems[:3])
            self.fields[f"points_{pool[0].position}"] = forms.DecimalField(
                label=f"Points for {titles}{'…' if problems[3:] else ''}",
                initial=f"{get_pool_points(pool).normalize():f}",
                help_text="Its parts share these points." if any(row.part for row in pool) else "",
                min_value=0,
                max_value=MAX_POINTS,
                decimal_places=2,
            )
        if "points" in self.fields:
            self.fields["points"].help_text = ""
            self.fields["points"].required = True
        if self.instance.overrides.exists():
            self.fields[SCALING_FIELD] = forms.ChoiceField(
                label="If you change the points, what should happen to marks that staff have entered?",
                choices=_SCALING_CHOICES,
                initial="scale",
                required=False,
                widget=forms.RadioSelect,
                help_text="Going from 20 points to 10, scaling turns 8 of 20 into 4 of 10. Keeping turns it "
                "into 8 of 10, which is right if the work was marked out of 10 all along.",
            )

    @property
    def points_fields(self) -> list[forms.BoundField]:
        """The fields that set the maxima of a published assignment."""
        names = ["points", *(f"points_{pool[0].position}" for pool in self.pools), SCALING_FIELD]
        return [self[name] for name in names if name in self.fields and self.instance.published_at]

    def clean_regrade_request_days(self) -> int:
        """A blank field keeps the stored value."""
        day_count: int | None = self.cleaned_data["regrade_request_days"]
        return self.instance.regrade_request_days if day_count is None else day_count

    def clean_rounding_credit(self) -> int:
        return self.cleaned_data["rounding_credit"] or 0

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        if data.get("opens_at") and data.get("due_at") and data["due_at"] <= data["opens_at"]:
            self.add_error("due_at", "This must be after it opens.")
        if "points" in data and not (data["points"] or data.get("problem_set")):
            self.add_error("points", "Say what it is marked out of, or choose a problem set.")
        return data

    def build_edit(self) -> AssignmentEdit:
        """Return the `AssignmentEdit` for `update_assignment`. Requires a valid form and a saved instance."""
        field_names = [name for name in self.Meta.fields if name in self.fields]
        if self.instance.is_quiz:
            field_names += self._set_close(self.instance)
        return AssignmentEdit(
            field_names=field_names,
            description=describe_form_changes(self, self.course),
            total_points=self.cleaned_data.get("points"),
            points_by_position={
                pool[0].position: self.cleaned_data[f"points_{pool[0].position}"] for pool in self.pools
            },
            scale_marks=self.cleaned_data.get(SCALING_FIELD) != "keep",
        )

    def _set_close(self, quiz: Assignment) -> list[str]:
        """Make the entered close the effective one. Return the names of other fields that this changes."""
        entered_close = self.cleaned_data["due_at"]
        if entered_close == self.initial["due_at"]:
            quiz.due_at = self.stored_due_at
            return []
        quiz.due_at = entered_close - calculate_close_delay(quiz)
        if quiz.reopened_until is None or quiz.reopened_until <= entered_close:
            return []
        quiz.reopened_until = entered_close
        return ["reopened_until"]


def suggest_dates(membership: Membership, kind: str) -> dict[str, datetime]:
    """Return initial dates. Homework runs for a week. A quiz opens tomorrow, not at publication."""
    now = timezone.localtime(timezone.now(), membership.course.zone).replace(second=0, microsecond=0)
    if kind == AssignmentType.QUIZ:
        opens_at = datetime.combine(now.date() + timedelta(days=1), time(10), now.tzinfo)
        return {"opens_at": opens_at, "due_at": opens_at + timedelta(hours=1)}
    return {
        "opens_at": now,
        "due_at": datetime.combine(now.date() + timedelta(days=7), time(23, 59), now.tzinfo),
    }
