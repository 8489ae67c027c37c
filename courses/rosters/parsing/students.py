"""Converts the rows of an interpreted table to students, validates them and merges duplicates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bayes_engine.tables import MAX_BYTES, TableError
from courses.rosters.parsing import cells
from courses.rosters.parsing.cli_options import check_choices, describe_settings
from courses.rosters.parsing.interpretation import Interpretation, interpret_file
from courses.rosters.parsing.layout import NAME_FIELDS, get_cell
from courses.rosters.parsing.records import (
    MAX_LENGTHS,
    STUDENT_FIELD_LABELS,
    Roster,
    RosterError,
    RowError,
    StudentRecord,
)
from courses.rosters.parsing.settings import Choices
from courses.rules import IDENTIFIER_FIELDS, get_match_key, normalize_text


def read_roster(data: bytes, choices: Choices | None = None) -> Roster:
    """Parse the class list `data` for a command. The roster's notes describe how it was read.

    Raise `RosterError` for invalid rows. Raise `TableError` for an unreadable file or an open question,
    naming the options that answer it.
    """
    interpretation = interpret_file(data, choices, is_roster=True)
    check_choices(interpretation, choices or {})
    roster = build_roster(interpretation)
    excluded = (str(row) for row in interpretation.excluded_rows if not row.is_restored)
    return replace(roster, notes=(*describe_settings(interpretation), *excluded, *roster.notes))


def read_roster_file(path: Path, choices: Choices | None = None) -> Roster:
    """Like `read_roster`, for the file at `path`. Raise `TableError` if it cannot be opened."""
    try:
        with path.open("rb") as file:
            return read_roster(file.read(MAX_BYTES + 1), choices)
    except OSError as error:
        raise TableError(f"The file cannot be opened: {error.strerror}.") from error


def build_roster(interpretation: Interpretation) -> Roster:
    """Return the students of `interpretation`, which must have no open question.

    Raise `RosterError` for invalid rows, and `TableError` if there are no rows.
    """
    if not interpretation.rows:
        reasons = map(str, interpretation.excluded_rows[:3])
        raise TableError(" ".join(["The file has no students.", *reasons]))
    students: dict[int, StudentRecord] = {}
    errors: list[RowError] = []
    for number, row in interpretation.rows.items():
        try:
            _check_row_shape(row, interpretation)
            students[number] = _build_student(interpretation.layout.get_details(row), interpretation.sections)
        except ValueError as error:
            errors.append(RowError(number, str(error)))
    students, duplicate_notes, conflicts = _merge_duplicates(students)
    if errors or conflicts:
        raise RosterError(errors + conflicts)
    return Roster(students, (*_find_warnings(interpretation, students), *duplicate_notes))


def _find_warnings(interpretation: Interpretation, students: Mapping[int, StudentRecord]) -> list[str]:
    warnings = []
    layout = interpretation.layout
    if [normalize_text(cell) for cell in layout.header[-2:]] == ["emailaddress", "groups"] and not (
        layout.columns.keys() & {"role", "status"}
    ):
        warnings.append(
            "Moodle's list of participants does not say who is a teacher or is suspended. "
            "Leave out their rows, or export the gradebook instead."
        )
    names_without_details = {
        number: student.name
        for number, student in students.items()
        if student == StudentRecord(name=student.name)
    }
    if len(names_without_details) < len(students) / 2:
        warnings += [
            f"Row {number} has only “{name}”. Check that it is a student."
            for number, name in names_without_details.items()
        ]
    return warnings


def _check_row_shape(row: Sequence[str], interpretation: Interpretation) -> None:
    table, layout = interpretation.table, interpretation.layout
    if table.is_workbook:
        return
    if any(cell.strip() for cell in row[len(layout.header) :]):
        raise ValueError(
            f"it has more cells than the header. "
            f"Put quotation marks around a value that has “{table.separator}”."
        )
    if any(
        "\n" in get_cell(row, index) and table.separator in row[index] for index in layout.columns.values()
    ):
        raise ValueError('a stray quotation mark (") joins it to the rows below.')


def _build_student(details: Mapping[str, str], sections: Mapping[str, str]) -> StudentRecord:
    for text in details.values():
        cells.check_text(text)
    section = cells.drop_placeholder(details.get("section", ""))
    student = StudentRecord(
        name=cells.parse_full_name(details),
        email=cells.parse_email(details.get("email", "")),
        student_id=cells.parse_student_id(details.get("student_id", "")),
        username=cells.drop_placeholder(details.get("username", "")),
        section=sections.get(section, section),
    )
    if not student.label or (not student.name and details.keys() & NAME_FIELDS):
        raise ValueError("the name is missing.")
    for field, max_length in MAX_LENGTHS.items():
        if len(getattr(student, field)) > max_length:
            raise ValueError(f"the {STUDENT_FIELD_LABELS[field]} is longer than {max_length} characters.")
    return student


def _merge_duplicates(
    rows: dict[int, StudentRecord],
) -> tuple[dict[int, StudentRecord], list[str], list[RowError]]:
    """Return the distinct students by row, a note for each duplicate, and an error for each conflict."""
    distinct: dict[int, StudentRecord] = {}
    first_row: dict[tuple[str, str], int] = {}
    notes: list[str] = []
    errors: list[RowError] = []
    for number, student in rows.items():
        keys = _get_match_keys(student)
        earlier = [(key[0], first_row[key]) for key in keys if key in first_row]
        if conflict := next(
            filter(None, (_describe_conflict(student, field, row, distinct[row]) for field, row in earlier)),
            "",
        ):
            errors.append(RowError(number, conflict))
            continue
        if len({row for _, row in earlier}) > 1:
            errors.append(
                RowError(number, f"it mixes the details of rows {earlier[0][1]} and {earlier[-1][1]}.")
            )
            continue
        row = earlier[0][1] if earlier else number
        if earlier:
            notes.append(f"Row {number} repeats row {row}.")
            student = replace(
                student, **{field: value for field, value in vars(distinct[row]).items() if value}
            )
        distinct[row] = student
        first_row.update(dict.fromkeys(keys, row))
    return distinct, notes, errors


def _get_match_keys(student: StudentRecord) -> list[tuple[str, str]]:
    fields = [field for field in IDENTIFIER_FIELDS if getattr(student, field)] or ["name"]
    return [(field, get_match_key(field, getattr(student, field))) for field in fields]


def _describe_conflict(student: StudentRecord, shared_field: str, row: int, earlier: StudentRecord) -> str:
    """Describe how `student` contradicts `earlier`, the student in `row`, or return an empty string."""
    description = (
        f"the {STUDENT_FIELD_LABELS[shared_field]} “{getattr(student, shared_field)}” is also in row {row}"
    )
    if shared_field == "name":
        return f"{description}. Delete one, or tell the two apart by e-mail or student ID."
    for field, label in STUDENT_FIELD_LABELS.items():
        value, earlier_value = getattr(student, field), getattr(earlier, field)
        if value and earlier_value and get_match_key(field, value) != get_match_key(field, earlier_value):
            return f"{description}, but there the {label} is “{earlier_value}” and here “{value}”."
    return ""
