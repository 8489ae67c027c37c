"""Plan, preview and apply an import of marks from a file and the marker's choices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from django.db.models import QuerySet

from bayes_engine.tables import Table
from courses.models import Membership, Role
from courses.rosters.parsing.interpretation import Interpretation
from courses.rosters.parsing.layout import get_column_letter
from courses.rosters.parsing.settings import Choices, Setting, SettingResolver
from courses.rules import calculate_digest
from courses.selectors import get_visible_students
from grading.assignments.manual_marks import MarkTarget, save_marks, withdraw_totals
from grading.grade_files.headings import parse_maximum
from grading.grade_files.spreadsheet import SHEET_NAMES
from grading.grade_files.student_matching import NO_MATCH_MESSAGE, StudentMatch, StudentMatcher
from grading.manual_grading.imports.column_detection import detect_mark_column, is_whole_problem_column
from grading.manual_grading.imports.column_reader import ColumnReading, ImportedMark, MarkReader, Scale
from grading.manual_grading.imports.scale_detection import AS_WRITTEN, PERCENT, Evidence, detect_scale
from grading.manual_grading.imports.subjects import MarkSubject, describe_subject
from grading.manual_grading.services import prepare_markable_students
from grading.previews.rules import GradePreview
from grading.previews.services import apply_with_preview, simulate_change
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import EXCUSED
from grading.rules.scoring import calculate_possible_points

# The value of the scale setting whose maximum the marker types.
CUSTOM_SCALE = "custom"

IMPORT_REASON = "Imported from a file"


class MarksChangedError(Exception):
    """A mark was changed after the plan was made. Nothing is saved."""


@dataclass(frozen=True)
class MarksImportPlan:
    """The marks that an import would save, and the questions that must be answered first.

    `column` is None while `interpretation` has questions, and `scale` is None until there is a column.
    """

    marker: Membership
    target: MarkTarget
    interpretation: Interpretation
    choices: Choices
    column: Setting | None = None
    scale: Setting | None = None
    evidence: Sequence[Evidence] = ()
    reading: ColumnReading = field(default_factory=ColumnReading)

    @property
    def questions(self) -> list[Setting]:
        return [
            *self.interpretation.questions,
            *(setting for setting in (self.column, self.scale) if setting and setting.is_open),
        ]

    @property
    def custom_maximum(self) -> str:
        return self.choices.get(f"{self.scale.name}_maximum", "") if self.scale else ""

    @cached_property
    def changes(self) -> list[ImportedMark]:
        return [mark for mark in self.reading.marks if mark.is_changed]

    @property
    def unchanged_count(self) -> int:
        return len(self.reading.marks) - len(self.changes)

    @property
    def offers_extra_credit(self) -> bool:
        has_excess = any(error.is_above_maximum for error in self.reading.errors)
        return has_excess or bool(self.choices.get("allow_extra_credit"))

    @cached_property
    def errors_digest(self) -> str:
        """The value of the choice `skip_errors` that leaves out these rows, and no others."""
        return calculate_digest([(error.row_number, error.message) for error in self.reading.errors])

    @property
    def has_blocking_errors(self) -> bool:
        return bool(self.reading.errors) and self.choices.get("skip_errors") != self.errors_digest

    @cached_property
    def superseded_marks(self) -> list[ImportedMark]:
        """The problem marks that do not count because a total, M or EX has been entered."""
        return [mark for mark in self.reading.marks if mark.snapshot.is_superseded]

    @property
    def withdrawable_totals(self) -> dict[int, str]:
        """The totals that supersede imported marks, by student id. An excusal is never withdrawn."""
        totals = {mark.student.pk: mark.snapshot.total for mark in self.superseded_marks}
        return {student_id: total for student_id, total in totals.items() if total != EXCUSED}

    @cached_property
    def withdrawn_totals(self) -> dict[int, str]:
        return self.withdrawable_totals if self.choices.get("withdraw_totals") else {}

    @property
    def uncounted_marks(self) -> list[ImportedMark]:
        return [mark for mark in self.superseded_marks if mark.student.pk not in self.withdrawn_totals]

    @property
    def replaced_problem_marks(self) -> list[ImportedMark]:
        return [mark for mark in self.changes if mark.snapshot.replaces_problem_marks]

    @property
    def replaced_online_scores(self) -> list[ImportedMark]:
        return [mark for mark in self.changes if mark.replaces_online_score]

    @property
    def is_ready(self) -> bool:
        """Whether there is something to save, and nothing is left to decide."""
        return not (self.questions or self.has_blocking_errors) and bool(
            self.changes or self.withdrawn_totals
        )

    @cached_property
    def digest(self) -> str:
        """Identifies what would be saved, which includes marks that change no grade yet."""
        return calculate_digest([[tuple(mark.edit) for mark in self.changes], self.withdrawn_totals])


def plan_marks_import(
    marker: Membership, target: MarkTarget, interpretation: Interpretation, choices: Choices
) -> MarksImportPlan:
    """Return the plan for `interpretation`. What `choices` leave open is detected, or becomes a question.

    The choices are `mark_column` (a letter), `scale_<letter>` ("points", "percent", "custom" or another of
    the setting's options), `scale_<letter>_maximum`, `allow_extra_credit`, `skip_errors`, `withdraw_totals`.
    """
    plan = MarksImportPlan(marker, target, interpretation, choices)
    if interpretation.questions:
        return plan
    reader, resolver = _build_reader(marker, target, interpretation), SettingResolver(choices)
    subject = describe_subject(target)
    index = _resolve_column(reader, resolver, subject)
    plan = replace(plan, column=resolver.settings["mark_column"])
    if index is None:
        return plan
    # The name includes the column, so that a scale chosen for one column is never applied to another.
    name = f"scale_{get_column_letter(index)}"
    detection = detect_scale(reader, index, subject.title)
    scales = {_get_scale_key(scale): scale for scale in (AS_WRITTEN, *detection.candidates, PERCENT)}
    scale = _resolve_scale(reader, resolver, index, name, scales, detection.scale)
    plan = replace(plan, scale=resolver.settings[name], evidence=detection.evidence)
    if scale is None:
        return plan
    allow_extra_credit = bool(choices.get("allow_extra_credit"))
    return replace(plan, reading=reader.read_column(index, scale, allow_extra_credit=allow_extra_credit))


def _build_reader(marker: Membership, target: MarkTarget, interpretation: Interpretation) -> MarkReader:
    snapshots = target.finalize_and_get_snapshots(prepare_markable_students(marker, target))
    visible_ids = set(get_visible_students(marker, include_dropped=True).values_list("pk", flat=True))

    def restrict_match(match: StudentMatch) -> StudentMatch:
        if match.student is None or match.student.pk in snapshots:
            return match
        is_visible = match.student.pk in visible_ids
        message = (
            "this student was not given this problem, or it is void." if is_visible else NO_MATCH_MESSAGE
        )
        return replace(match, student=None, error=message)

    # Match against the whole class, so that a student of the same name in another section is detected.
    matches = StudentMatcher(marker.course.memberships.filter(role=Role.STUDENT)).match_rows(interpretation)
    assignment, assignment_problem = target.assignment, target.assignment_problem
    maximum = (
        assignment_problem.points
        if assignment_problem
        else calculate_possible_points(assignment, list(assignment.assignment_problems.all()))
    )
    return MarkReader(interpretation, list(map(restrict_match, matches)), snapshots, marker, maximum)


def _resolve_column(reader: MarkReader, resolver: SettingResolver, subject: MarkSubject) -> int | None:
    interpretation = reader.interpretation
    indexes = {get_column_letter(index): index for index in interpretation.unused_columns}
    options = {letter: interpretation.describe_column(index) for letter, index in indexes.items()}
    index = detect_mark_column(reader, subject)
    detected = None if index is None else get_column_letter(index)
    question = f"Which column has the marks for “{subject.title}”?"
    whole_problem_letters = [
        letter
        for letter, index in indexes.items()
        if is_whole_problem_column(interpretation.unused_columns[index], subject)
    ]
    if whole_problem_letters:
        question += (
            f" Column {whole_problem_letters[0]} is for the whole problem, which is marked part by part. "
            f"Give each part a column with a heading such as “{subject.example_heading}”, "
            "or import one total for the assignment."
        )
    letter = resolver.resolve_setting("mark_column", "Column with the marks", options, detected, question)
    if letter in whole_problem_letters:
        resolver.reopen_setting("mark_column", question)
        return None
    return None if letter is None else indexes[letter]


def _resolve_scale(
    reader: MarkReader,
    resolver: SettingResolver,
    index: int,
    name: str,
    scales: Mapping[str, Scale],
    detected: Scale | None,
) -> Scale | None:
    options = {key: _describe_scale(reader, index, scale) for key, scale in scales.items()}
    options[CUSTOM_SCALE] = "Points out of another maximum"
    question = "These numbers can be read in more than one way. What are they out of?"
    key = resolver.resolve_setting(
        name, "Scale", options, _get_scale_key(detected) if detected else None, question
    )
    typed_maximum = resolver.choices.get(f"{name}_maximum", "").strip()
    try:
        maximum = parse_maximum(typed_maximum)
    except ValueError as error:
        resolver.reopen_setting(name, str(error))
        return None
    if key == CUSTOM_SCALE:
        if maximum:
            return Scale(maximum)
        resolver.reopen_setting(name, "Give the maximum of the marks in the file as a number above 0.")
    elif key and typed_maximum and maximum != (scales[key].maximum or reader.maximum):
        resolver.reopen_setting(
            name, f"Choose “{options[CUSTOM_SCALE]}”, or clear the maximum that you typed."
        )
    elif key:
        return scales[key]
    return None


def _get_scale_key(scale: Scale) -> str:
    if scale.maximum_column is not None:
        return f"column:{get_column_letter(scale.maximum_column)}"
    return {AS_WRITTEN: "points", PERCENT: "percent"}.get(scale, f"maximum:{format_points(scale.maximum)}")


def _describe_scale(reader: MarkReader, index: int, scale: Scale) -> str:
    """Name `scale`, with what it does to one of the file's numbers."""
    if scale.maximum_column is not None:
        label = f"Points out of the maximum in column {get_column_letter(scale.maximum_column)}"
    elif scale == PERCENT:
        label = "Percentages, or points out of 100"
    else:
        label = (
            f"Points out of {format_points(scale.maximum)}" if scale.maximum else "Points as they are written"
        )
    sample_reader = replace(reader, matches=[match for match in reader.matches if match.student][:100])
    marks = sample_reader.read_column(index, scale, allow_extra_credit=True).marks
    numeric = [imported for imported in marks if imported.mark[0].isdigit() and imported.mark != "0"]
    # A student with another maximum shows the difference between scales that are otherwise equal.
    example = max(numeric, key=lambda imported: imported.snapshot.out_of != reader.maximum, default=None)
    if example is None:
        return label
    return f"{label} ({example.cell} gives {example.mark} of {format_points(example.snapshot.out_of)})"


def detect_exported_sheet(tables: Sequence[Table]) -> str | None:
    """Return the name of the sheet with the marks if `tables` are this site's own xlsx export."""
    return SHEET_NAMES[0] if tuple(table.sheet for table in tables) == SHEET_NAMES else None


def preview_marks_import(plan: MarksImportPlan) -> GradePreview:
    """Return the effect of `plan` on grades. Raise as `apply_marks_import` does."""
    return simulate_change(
        plan.marker.course,
        partial(_save_plan, plan),
        assignments=[plan.target.assignment],
        students=_get_affected_students(plan),
    )


def apply_marks_import(plan: MarksImportPlan, token: str) -> GradePreview | None:
    """Save `plan` and return None if `token` approves its effect on grades. Otherwise return the preview.

    Raise `ValueError` if `plan` has questions or blocking errors, and `MarksChangedError` if it is stale.
    """
    return apply_with_preview(
        plan.marker.course,
        partial(_save_plan, plan),
        assignments=[plan.target.assignment],
        students=_get_affected_students(plan),
        token=token,
    )


def _get_affected_students(plan: MarksImportPlan) -> QuerySet[Membership]:
    return Membership.objects.filter(
        pk__in={*(change.student.pk for change in plan.changes), *plan.withdrawn_totals}
    )


def _save_plan(plan: MarksImportPlan) -> None:
    if plan.questions or plan.has_blocking_errors:
        raise ValueError("`plan` has open questions, or rows with errors that are not left out.")
    edits = [change.edit for change in plan.changes]
    conflicts = save_marks(plan.target, edits, plan.marker, IMPORT_REASON, all_or_nothing=True)
    if plan.withdrawn_totals:
        conflicts |= withdraw_totals(plan.target.assignment, plan.withdrawn_totals, plan.marker)
    if conflicts:
        raise MarksChangedError
