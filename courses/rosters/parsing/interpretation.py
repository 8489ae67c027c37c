"""How an uploaded table is read, for rosters, marks and LMS gradebooks alike.

Each decision is a `Setting`: detected where only one reading is plausible, and otherwise a question.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from bayes_engine.tables import Table, TableError, encodings, read_tables
from bayes_engine.tables.readers import SEPARATORS, read_delimited
from bayes_engine.tables.table import Row
from courses.rosters.parsing import cells
from courses.rosters.parsing.column_detection import ColumnDetector, DetectedColumns
from courses.rosters.parsing.layout import (
    FIELD_LABELS,
    HEADER_SEARCH_ROWS,
    IDENTITY_FIELDS,
    NAME_FIELDS,
    Layout,
    find_header_index,
    format_samples,
    get_cell,
    get_column_letter,
    shorten_text,
)
from courses.rosters.parsing.row_selection import ExcludedRow, RowSelector, is_metadata_row
from courses.rosters.parsing.sections import resolve_sections
from courses.rosters.parsing.settings import NONE, Choices, Setting, SettingResolver
from courses.rules import normalize_text

SAMPLE_ROW_COUNT = 30
LAYOUT_NAMES = ("header_row", *(f"column_{field_name}" for field_name in FIELD_LABELS))

# Returns the name of the sheet to read, or None if that is ambiguous.
type SheetDetector = Callable[[Sequence[Table]], str | None]


@dataclass(frozen=True)
class Interpretation:
    """A file as it is read. While there are `questions`, everything but `settings` is provisional."""

    table: Table
    layout: Layout
    settings: Mapping[str, Setting]
    # The rows about students, by their number in a spreadsheet.
    rows: Mapping[int, Row] = field(default_factory=dict)
    excluded_rows: Sequence[ExcludedRow] = ()
    # For a roster: the section that a cell means, where the cells list several groups.
    sections: Mapping[str, str] = field(default_factory=dict)

    @property
    def questions(self) -> list[Setting]:
        return [setting for setting in self.settings.values() if setting.is_open]

    @cached_property
    def unused_columns(self) -> dict[int, str]:
        """The heading, which may be empty, of each column that has content but holds no field."""
        used = set(self.layout.columns.values())
        return {
            index: cells.clean_cell(heading)
            for index, heading in enumerate(self.layout.header)
            if index not in used
            and (heading.strip() or any(get_cell(row, index).strip() for row in self.rows.values()))
        }

    def describe_column(self, index: int) -> str:
        """Return the letter, heading and sample values of the column `index`."""
        return _describe_column(index, self.layout.header, list(self.rows.values())[:SAMPLE_ROW_COUNT])


def interpret_file(
    data: bytes,
    choices: Choices | None = None,
    *,
    is_roster: bool = False,
    detect_sheet: SheetDetector | None = None,
) -> Interpretation:
    """Read `data` as `choices` say, and detect the rest. Raise `TableError` if it is not a table.

    `is_roster` adds the questions that matter only when students are created from the rows.
    `detect_sheet` is tried where several sheets are plausible.
    """
    resolver = SettingResolver({name: value for name, value in (choices or {}).items() if value})
    tables = read_tables(data)
    if tables[0].is_workbook:
        table = _resolve_sheet(tables, resolver, detect_sheet)
    else:
        table = _resolve_text_format(data, tables[0], resolver)
    if table is None:
        return Interpretation(tables[0], Layout(-1, (), {}), resolver.settings)

    header_index = _resolve_header_index(table, resolver)
    layout = _resolve_columns(table, header_index, resolver, is_roster)
    if not table.is_workbook:
        _check_encoding(data, table, layout, resolver)
        has_layout_choice = not resolver.choices.keys().isdisjoint(LAYOUT_NAMES)
        if resolver.settings["encoding"].is_open and not has_layout_choice:
            # The headings may be unreadable too, so nothing else is asked yet.
            return Interpretation(table, layout, {"encoding": resolver.settings["encoding"]})
    if any(setting.is_open for setting in resolver.settings.values()):
        return Interpretation(table, layout, resolver.settings)
    rows, excluded_rows = RowSelector(table, layout, resolver, is_roster=is_roster).select_rows()
    sections = {}
    if is_roster and (index := layout.columns.get("section")) is not None:
        values = (cells.drop_placeholder(cells.clean_cell(get_cell(row, index))) for row in rows.values())
        sections = resolve_sections(values, layout.header[index], resolver)
    return Interpretation(table, layout, resolver.settings, rows, excluded_rows, sections)


def _resolve_sheet(
    tables: Sequence[Table], resolver: SettingResolver, detect_sheet: SheetDetector | None
) -> Table | None:
    lists = [
        table
        for table in tables
        if (header_index := find_header_index(table)) is not None and len(table.rows) > header_index + 1
    ] or tables
    detected = lists[0].sheet if all(table.rows == lists[0].rows for table in lists) else None
    if detected is None and detect_sheet:
        detected = detect_sheet(tables)
    options = {
        table.sheet: f"{table.sheet} ({format_samples(chain.from_iterable(table.rows[:5]), 4)})"
        for table in tables
    }
    question = "The workbook has several sheets that could be meant. Which one should be read?"
    sheet = resolver.resolve_setting("sheet", "Sheet", options, detected, question)
    return next((table for table in tables if table.sheet == sheet), None)


def _resolve_text_format(data: bytes, detected: Table, resolver: SettingResolver) -> Table | None:
    possible = encodings.find_possible_encodings(data)
    if possible == ["utf_8_sig"] and resolver.choices.get("encoding") == "utf_8":
        resolver.choices = {**resolver.choices, "encoding": "utf_8_sig"}
    encoding = resolver.resolve_setting(
        "encoding", "Encoding", _describe_encodings(data, possible), possible[0]
    )
    options = {name: name.capitalize() for name in SEPARATORS.values()}
    name = resolver.resolve_setting("separator", "Separator", options, SEPARATORS[detected.separator])
    if encoding is None or name is None:
        return None
    separator = next(character for character in SEPARATORS if SEPARATORS[character] == name)
    if (encoding, separator) == (detected.encoding, detected.separator):
        return detected
    try:
        return read_delimited(data, encoding, separator)
    except TableError as error:
        resolver.reopen_setting(
            "separator", f"The file cannot be read with the {name} as its separator. {error}"
        )
        return None


def _describe_encodings(data: bytes, possible: Sequence[str]) -> dict[str, str]:
    """Label each encoding with how it spells the first words that depend on it."""
    sample = data[:2000] if possible[0] == "utf_16" else _get_non_ascii_lines(data)
    options = {}
    for encoding in possible:
        words = format_samples(encodings.find_non_ascii_words([sample.decode(encoding, errors="ignore")]))
        options[encoding] = encodings.ENCODINGS[encoding] + (f": {words}" if words else "")
    return options


def _get_non_ascii_lines(data: bytes) -> bytes:
    return b"\n".join([line[:2000] for line in data.splitlines() if not line.isascii()][:200])


def _check_encoding(data: bytes, table: Table, layout: Layout, resolver: SettingResolver) -> None:
    """Make the encoding a question unless it is Unicode, or Windows-1252 spells every name plausibly."""
    setting = resolver.settings["encoding"]
    if setting.is_chosen or table.encoding in encodings.UNICODE_ENCODINGS:
        return
    body = table.rows[layout.header_index + 1 :]
    indexes = layout.columns.values() or range(len(layout.header))
    read_cells = chain(layout.header, (get_cell(row, index) for row in body for index in indexes))
    words = encodings.find_non_ascii_words(read_cells)
    is_western = table.encoding == encodings.DEFAULT_LEGACY_ENCODING
    if words and not (is_western and all(map(encodings.is_western_word, words))):
        ranked = encodings.sort_by_likelihood(_get_non_ascii_lines(data), list(setting.options))
        question = (
            "The file does not say which encoding it has. Which one spells the names correctly? "
            "If none does, save the file as “CSV UTF-8”."
        )
        options = {encoding: setting.options[encoding] for encoding in ranked}
        resolver.resolve_setting("encoding", setting.label, options, None, question)


def _resolve_header_index(table: Table, resolver: SettingResolver) -> int:
    """Return -1 if the table has no header row, or while that is a question."""
    options = {NONE: "None: the first row is a student"} | {
        str(number): f"Row {number}: {samples}"
        for number, row in enumerate(table.rows[:HEADER_SEARCH_ROWS], 1)
        if (samples := format_samples(row))
    }
    header_index = find_header_index(table)
    detected = None if header_index is None else str(header_index + 1)
    question = "No header row was recognised. Which row, if any, names the columns?"
    value = resolver.resolve_setting("header_row", "Header row", options, detected, question)
    return -1 if value in (None, NONE) else int(value or 0) - 1


def _resolve_columns(table: Table, header_index: int, resolver: SettingResolver, is_roster: bool) -> Layout:
    body = table.rows[header_index + 1 :]
    header = table.rows[header_index] if header_index >= 0 else ()
    if header_index < 0 or table.is_workbook:
        header += ("",) * (max(map(len, table.rows), default=0) - len(header))
    detected = ColumnDetector(header, body, is_roster=is_roster).detect_columns()
    sample_rows = [row for row in body[:SAMPLE_ROW_COUNT] if not is_metadata_row(row)]
    letters = [get_column_letter(index) for index in range(len(header))]
    options = {NONE: "Not in the file"} | {
        letter: _describe_column(index, header, sample_rows) for index, letter in enumerate(letters)
    }
    _translate_headings(header, resolver)
    _discard_superseded_columns(detected, letters, resolver.choices)
    columns: dict[str, int] = {}
    for field_name, label in FIELD_LABELS.items():
        question = detected.questions.get(field_name, "")
        letter = letters[detected.columns[field_name]] if field_name in detected.columns else NONE
        default = None if question else letter
        value = resolver.resolve_setting(f"column_{field_name}", label, options, default, question)
        if value and value != NONE:
            columns[field_name] = letters.index(value)
    is_resolved = not any(resolver.settings[f"column_{name}"].is_open for name in IDENTITY_FIELDS)
    if is_resolved and not columns.keys() & IDENTITY_FIELDS:
        question = "Choose at least one column that says who each row is: a name, ID, e-mail or username."
        resolver.reopen_setting("column_name", question)
    return Layout(header_index, header, columns)


def _discard_superseded_columns(detected: DetectedColumns, letters: Sequence[str], choices: Choices) -> None:
    """Remove from `detected` what would override or duplicate a column that the instructor chose."""
    chosen = {name: value for name in FIELD_LABELS if (value := choices.get(f"column_{name}", NONE)) != NONE}
    superseded = {name for name, index in detected.columns.items() if letters[index] in chosen.values()}
    if "name" in chosen:
        superseded |= set(NAME_FIELDS)
    elif chosen.keys() & NAME_FIELDS:
        detected.questions.pop("name", None)
    if chosen.keys() >= {"first", "last"}:
        superseded.add("name")
    for name in superseded:
        detected.columns.pop(name, None)
        detected.questions.pop(name, None)


def _translate_headings(header: Sequence[str], resolver: SettingResolver) -> None:
    """Replace a column choice that is a unique heading, and no column's letter, with that letter."""
    letters = [get_column_letter(index) for index in range(len(header))]
    choices = dict(resolver.choices)
    for name in (f"column_{field_name}" for field_name in FIELD_LABELS):
        if (value := choices.get(name)) and value not in (NONE, *letters):
            matching_letters = [
                letter
                for letter, cell in zip(letters, header, strict=True)
                if normalize_text(cell) == normalize_text(value)
            ]
            choices[name] = matching_letters[0] if len(matching_letters) == 1 else value
    resolver.choices = choices


def _describe_column(index: int, header: Sequence[str], sample_rows: Sequence[Row]) -> str:
    heading = shorten_text(cells.clean_cell(get_cell(header, index)), 60) or "No heading"
    samples = format_samples((get_cell(row, index) for row in sample_rows), 2, "; ")
    return f"{get_column_letter(index)}: {heading} ({samples or 'empty'})"
