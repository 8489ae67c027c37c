"""Convert one column of a file to marks, on a given scale. Nothing here reads the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from courses.models import Membership
from courses.rosters.parsing.cells import clean_cell
from courses.rosters.parsing.interpretation import Interpretation
from courses.rosters.parsing.layout import get_cell, shorten_text
from grading.assignments.manual_marks import MAX_EXTRA_CREDIT_MARK, MarkEdit, MarkSnapshot
from grading.grade_files.headings import parse_maximum
from grading.grade_files.spreadsheet import scale_to_column
from grading.grade_files.student_matching import StudentMatch
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import EXCUSED, MISSING, NumericMark, is_blank, parse_numeric_mark
from grading.rules.scoring import CENT


@dataclass(frozen=True)
class Scale:
    """What a column's numbers are out of. By default that is each student's own maximum."""

    maximum: Decimal | None = None
    # The index of a column that gives the maximum row by row.
    maximum_column: int | None = None


@dataclass(frozen=True)
class ImportedMark:
    """The mark that one row of the file gives a student."""

    row_number: int
    student: Membership
    snapshot: MarkSnapshot
    cell: str
    # In the form that `parse_mark` returns.
    mark: str

    @property
    def is_changed(self) -> bool:
        """Whether `mark` differs from the effective mark. An equal one must not become an override."""
        return self.mark != self.snapshot.effective

    @property
    def edit(self) -> MarkEdit:
        return MarkEdit(self.student.pk, self.snapshot.mark, self.mark)

    @property
    def replaces_online_score(self) -> bool:
        snapshot = self.snapshot
        assignment_problem, problems = snapshot.target.assignment_problem, snapshot.score.problems
        has_answers = any(
            problem.has_answer or problem.manual_work.credit is not None
            for problem in problems
            if assignment_problem in (None, problem.assignment_problem)
        )
        return has_answers and not snapshot.mark and self.mark != EXCUSED


@dataclass(frozen=True)
class MarkRowError:
    """Why one row cannot be imported. `label` names its student."""

    row_number: int
    label: str
    message: str
    is_above_maximum: bool = False


@dataclass(frozen=True)
class ColumnReading:
    """The result of converting one column on one scale."""

    marks: Sequence[ImportedMark] = ()
    errors: Sequence[MarkRowError] = ()
    blank_count: int = 0

    @property
    def outcome(self) -> dict[int, str]:
        """The mark by row number. Two readings with equal outcomes give the same grades."""
        return {imported.row_number: imported.mark for imported in self.marks}


class AboveMaximumError(ValueError):
    """A mark would be new extra credit."""


@dataclass(frozen=True)
class MarkReader:
    """Convert the columns of `interpretation` to marks.

    `matches` has one entry for each row, with a student only if `snapshots` has that id.
    """

    interpretation: Interpretation
    matches: Sequence[StudentMatch]
    snapshots: Mapping[int, MarkSnapshot]
    marker: Membership
    # What the assignment or problem is out of. After a void, a student's own maximum can differ.
    maximum: Decimal

    def read_column(self, index: int, scale: Scale, *, allow_extra_credit: bool = False) -> ColumnReading:
        """Convert column `index` to marks on `scale`. A row that cannot be converted becomes a `RowError`."""
        marks, errors, blank_count = [], [], 0
        for match in self.matches:
            row = self.interpretation.rows[match.row_number]
            cell = clean_cell(get_cell(row, index))
            try:
                self._check_width(row, index)
                if is_blank(cell):
                    blank_count += 1
                elif match.student is None:
                    raise ValueError(match.error)
                else:
                    snapshot = self.snapshots[match.student.pk]
                    mark = self._read_cell(cell, row, scale, snapshot, allow_extra_credit)
                    marks.append(ImportedMark(match.row_number, match.student, snapshot, cell, mark))
            except ValueError as error:
                label = match.student.name if match.student else match.label
                errors.append(
                    MarkRowError(match.row_number, label, str(error), isinstance(error, AboveMaximumError))
                )
        return ColumnReading(marks, errors, blank_count)

    def list_numbers(self, index: int) -> list[tuple[int, NumericMark, MarkSnapshot]]:
        """Return the row number, number and snapshot of each matched row with a number in the column."""
        numbers = []
        for match in self.matches:
            try:
                number = parse_numeric_mark(
                    get_cell(self.interpretation.rows[match.row_number], index), self.maximum
                )
            except ValueError:
                continue  # `read_column` reports it.
            if number and match.student:
                numbers.append((match.row_number, number, self.snapshots[match.student.pk]))
        return numbers

    def _read_cell(
        self, cell: str, row: Sequence[str], scale: Scale, snapshot: MarkSnapshot, allow_extra_credit: bool
    ) -> str:
        maximum = scale.maximum
        if scale.maximum_column is not None:
            maximum = parse_maximum(get_cell(row, scale.maximum_column))
        text = cell
        if number := parse_numeric_mark(cell, maximum or snapshot.out_of):
            if (
                scale == Scale()
                and not number.is_percent
                and number.denominator not in (None, snapshot.out_of)
            ):
                raise ValueError(
                    f"“{cell}” is not out of {format_points(snapshot.out_of)}, the maximum here."
                )
            denominator = maximum if number.denominator is None else number.denominator
            if denominator == 0 or (denominator is None and scale.maximum_column is not None):
                raise ValueError("its maximum is not a number above 0.")
            mark = self._convert_number(number.value, denominator, snapshot)
            if (text := format_points(mark)) == snapshot.effective:
                return text
            if mark > snapshot.out_of and not allow_extra_credit:
                subject = text if text == cell else f"“{shorten_text(cell)}” gives {text}, which"
                raise AboveMaximumError(
                    f"{subject} is more than the {format_points(snapshot.out_of)} that this work is out of."
                )
        return snapshot.target.parse_entry(self.marker, text, snapshot, MAX_EXTRA_CREDIT_MARK)

    def _convert_number(self, value: Decimal, denominator: Decimal | None, snapshot: MarkSnapshot) -> Decimal:
        if denominator == self.maximum and snapshot.effective not in ("", EXCUSED, MISSING):
            # Scaling to the export's column rounds, so scaling back need not give the same score.
            current = Decimal(snapshot.effective)
            if value == scale_to_column(current, snapshot.out_of, self.maximum):
                return current
        if denominator is not None and snapshot.out_of:
            value = value * snapshot.out_of / denominator
        if value > MAX_EXTRA_CREDIT_MARK:
            raise ValueError(f"a mark cannot be more than {MAX_EXTRA_CREDIT_MARK:,}.")
        return value.quantize(CENT, ROUND_HALF_UP)

    def _check_width(self, row: Sequence[str], index: int) -> None:
        """Raise `ValueError` if an unquoted decimal comma may have split a cell."""
        table, layout = self.interpretation.table, self.interpretation.layout
        extra_cells = row[len(layout.header) :]
        is_split = table.separator == "," and all(get_cell(row, index + i).strip().isdigit() for i in (0, 1))
        lacks_heading = layout.header_index >= 0 and not get_cell(layout.header, index + 1).strip()
        if (is_split and (extra_cells or lacks_heading)) or any(map(str.strip, extra_cells)):
            raise ValueError(
                'the row has more cells than the header. Write 7.5, or "7,5" in quotation marks.'
            )
