"""Detect each field's column from the headings, the values below them and the system that wrote the file."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from courses.rosters.parsing import cells
from courses.rosters.parsing.headings import classify_heading, find_columns
from courses.rosters.parsing.layout import FIELD_LABELS, NAME_FIELDS, get_cell, is_points_row
from courses.rosters.parsing.row_selection import is_metadata_row
from courses.rosters.parsing.statuses import classify_value
from courses.rules import IDENTIFIER_FIELDS, get_match_key, normalize_text

CANVAS_HEADINGS = {"sisuserid", "sisloginid"}
# A grade item or a year of study may have one of these headings too.
AMBIGUOUS_SECTION_HEADINGS = {"lab", "tutorial", "recitation", "class"}
CLASS_YEAR = re.compile(
    r"fresh(man|men)|sophomore|junior|senior|(under|post)?graduate|(first|second|third|fourth)[ -]year"
    r"|fr|so|jr|sr|20\d\d",
    re.IGNORECASE,
)
# Under an ambiguous heading, only these values are read as sections without a question.
SECTION_NAME = re.compile(
    r"^[^\W\d_]$|\d|\b(lab|tut|rec|sec|class|group|mon|tue|wed|thu|fri|sat|sun|morning|afternoon|evening)",
    re.IGNORECASE,
)
YEAR_OR_RESULT = re.compile(
    r"year|\b(yr|level|grade|semest\w+|jahr|año|année|anno|ano|class of|pts|points|satisf\w+|received)\b"
    r"|^(\d(st|nd|rd|th)|y\d)$",
    re.IGNORECASE,
)
NAME_PART = re.compile(r"[^\W\d_]'?[^\W\d_][^\d@:/]*|[^\x00-\x7f]")
NUMBER = re.compile(r"\d+([.,]\d+)?( ?%| ?/ ?\d+)?")
OTHER_PERSON = re.compile(r"parent|guardian|advis|teacher|instructor|tutor|supervis|grader|marker|contact")
WORKSHEET_IDENTIFIER = re.compile(r"^([A-Z][a-zäöé]{6}\D*|[^\x00-\x7f]{2,} ?)\d+$")
MOODLE_GRADEBOOK_COLUMNS = {"first": 0, "last": 1, "student_id": 2, "email": 5}


@dataclass
class DetectedColumns:
    """`columns` has an index for each field that is certain, and `questions` a text for each that is not."""

    columns: dict[str, int] = field(default_factory=dict)
    questions: dict[str, str] = field(default_factory=dict)


class ColumnDetector:
    """`is_roster` adds the questions that matter only when students are created from the rows."""

    def __init__(self, header: Sequence[str], body: Sequence[Sequence[str]], *, is_roster: bool) -> None:
        self.header, self.is_roster = header, is_roster
        self.headings = [normalize_text(cell) for cell in header]
        self.metadata_rows = [row for row in body[:3] if is_metadata_row(row)]
        self.rows = [row for row in body if row not in self.metadata_rows and row != header and any(row)]

    def detect_columns(self) -> DetectedColumns:
        """Return the column of each field that is certain, and a question for each that is ambiguous."""
        detected = DetectedColumns()
        for field_name, indexes in self._find_candidates().items():
            if question := self._find_question(field_name, indexes):
                detected.questions[field_name] = question
            else:
                detected.columns[field_name] = indexes[0]
        self._separate_name_parts(detected.columns)
        if self.is_roster:
            self._ask_for_missing_names(detected)
        return detected

    def _get_values(self, index: int, max_count: int | None = None) -> list[str]:
        filled = (row[index] for row in self.rows if index < len(row) and row[index])
        values = map(cells.drop_placeholder, map(cells.clean_cell, filled))
        return list(islice(filter(None, values), max_count))

    def _find_candidates(self) -> dict[str, list[int]]:
        """Return the columns that may hold each field, best first."""
        meanings = [
            (meaning, index) for index, cell in enumerate(self.header) if (meaning := classify_heading(cell))
        ]
        candidates = defaultdict(list)
        for (field_name, _), index in sorted(meanings):
            if self._is_plausible(field_name, index):
                candidates[field_name].append(index)
        used = {index for _, index in meanings}
        if self._is_moodle_gradebook():
            for field_name, index in MOODLE_GRADEBOOK_COLUMNS.items():
                if index not in used and field_name not in candidates:
                    candidates[field_name] = [index]
        if "email" not in candidates:
            unused = (index for index in range(len(self.header)) if index not in used)
            candidates["email"] = [index for index in unused if self._has_student_addresses(index)]
        return {
            field_name: [index for index in indexes if self._get_values(index, 1)] or indexes[:1]
            for field_name, indexes in candidates.items()
            if indexes
        }

    def _is_plausible(self, field_name: str, index: int) -> bool:
        if any(get_cell(row, index).strip() for row in self.metadata_rows) and field_name not in NAME_FIELDS:
            # Only a grade item has a maximum or a date. Canvas writes its label in the first column.
            return index == 0
        # Canvas's and Moodle's own number for the account is not the university's.
        if index == 0 and field_name in IDENTIFIER_FIELDS and self._is_moodle_worksheet():
            return False
        if self.headings[index] == "id":
            return not self._is_canvas_gradebook()
        if field_name == "status" and index in self._get_submission_status_indexes():
            return False
        if field_name == "section" and self.headings[index] in AMBIGUOUS_SECTION_HEADINGS:
            values = self._get_values(index)
            if self.headings[index] == "class" and any(map(CLASS_YEAR.fullmatch, values)):
                return False
            numbers = list(filter(NUMBER.fullmatch, values))
            return all(map(str.isdecimal, numbers)) and self.is_roster
        return True

    def _is_canvas_gradebook(self) -> bool:
        return bool(CANVAS_HEADINGS & set(self.headings)) or any(map(is_points_row, self.metadata_rows))

    def _is_moodle_gradebook(self) -> bool:
        """In every language, the address is sixth and each row ends with the time of the download."""
        times = set(self._get_values(len(self.header) - 1, 5))
        has_time = len(times) == 1 and re.fullmatch(r"\d{10}", times.pop())
        return bool(has_time) and self._has_student_addresses(MOODLE_GRADEBOOK_COLUMNS["email"])

    def _is_moodle_worksheet(self) -> bool:
        """An assignment's grading worksheet starts each row with a translation of "Participant 5501"."""
        if len(self.header) < 5 or find_columns(self.header[:1]).keys() - {"student_id", "username"}:
            return False
        labels = {WORKSHEET_IDENTIFIER.sub(r"\1#", value) for value in self._get_values(0, 5)}
        return len(labels) == 1 and labels.pop().endswith("#")

    def _get_submission_status_indexes(self) -> list[int]:
        """In a report on one piece of work, a plain "Status" is that of the submission."""
        is_report = (
            self._is_moodle_worksheet()
            or any(re.search(r"/\d+[.,]\d+$", cell.strip()) for cell in self.header)  # A Moodle quiz
            or "submissionid" in self.headings  # Gradescope
        )
        plain_headings = ("status", "statut", "estado", "stato")
        return [
            index for index, heading in enumerate(self.headings) if is_report and heading in plain_headings
        ]

    def _has_student_addresses(self, index: int) -> bool:
        if OTHER_PERSON.search(get_cell(self.headings, index)) or "@" not in "".join(
            self._get_values(index, 3)
        ):
            return False
        values = self._get_values(index)
        return len(set(values)) > len(self.rows) / 2 and all(map(cells.EMAIL_ADDRESS.fullmatch, values))

    def _find_question(self, field_name: str, indexes: Sequence[int]) -> str:
        best = indexes[0]
        for other in indexes[1:]:
            if self._is_alternative(field_name, best, other) and self._has_other_values(
                field_name, best, other
            ):
                return (
                    f"The columns “{self.header[best].strip()[:60]}” and “{self.header[other].strip()[:60]}” "
                    f"differ, and either could be the column for “{FIELD_LABELS[field_name]}”."
                )
        if field_name == "section" and self.headings[best] in AMBIGUOUS_SECTION_HEADINGS:
            numbers = [value for value in self._get_values(best) if value.isdecimal()]
            if numbers and not any(re.match(r"0\d", number) for number in numbers):
                return f"The numbers under “{self.header[best].strip()}” could be sections or marks."
            if value := self._find_ambiguous_section(best):
                return (
                    f"“{value[:60]}” under “{self.header[best].strip()}” could be a section, "
                    "a mark or a year of study."
                )
        return ""

    def _find_ambiguous_section(self, index: int) -> str:
        """Return a value in column `index` that does not look like a section's name, or else ""."""
        values = dict.fromkeys(self._get_values(index))
        # Sections are lettered consecutively, whereas letter grades skip E.
        if "F" in values and "E" not in values:
            return "F"
        return next(
            (value for value in values if YEAR_OR_RESULT.search(value) or not SECTION_NAME.search(value)), ""
        )

    def _is_alternative(self, field_name: str, best: int, other: int) -> bool:
        """Return whether the heading of `other` is as good as that of `best`."""
        if field_name in IDENTIFIER_FIELDS:
            return True
        if not self.is_roster and field_name not in NAME_FIELDS:
            return False
        if field_name == "section":
            return "sec" in self.headings[other] or "sec" not in self.headings[best]
        return field_name not in NAME_FIELDS or self.headings[best] == self.headings[other]

    def _has_other_values(self, field_name: str, best: int, other: int) -> bool:
        pairs = ([cells.clean_cell(get_cell(row, index)) for index in (best, other)] for row in self.rows)
        return any(
            cells.drop_placeholder(other_value)
            and get_match_key(field_name, best_value) != get_match_key(field_name, other_value)
            for best_value, other_value in pairs
        )

    def _separate_name_parts(self, columns: dict[str, int]) -> None:
        """Beside "Vorname", "Name" is the last name; beside "Apellidos", "Nombre" is the first name."""
        parts = columns.keys() & {"first", "last"}
        if "name" not in columns or len(parts) != 1:
            return
        part = parts.pop()
        pairs = [
            [cells.clean_cell(get_cell(row, columns[name])).replace(",", " ") for name in (part, "name")]
            for row in self.rows[:50]
        ]
        contained = [f" {text} " in f" {name} " and text != name for text, name in pairs if text]
        if "preferred" in self.headings[columns[part]] or sum(contained) * 2 >= len(contained):
            del columns[part]
            columns.pop("second_last", None)
        else:
            columns["last" if part == "first" else "first"] = columns.pop("name")

    def _ask_for_missing_names(self, detected: DetectedColumns) -> None:
        """Ask if the name or a part of it has no column, while an unrecognised column has words."""
        present = {*detected.columns, *detected.questions}
        if "name" in detected.questions or {"first", "last"} <= present:
            return
        if "name" in present and not self._has_partial_names(detected.columns["name"]):
            return
        word_column_count = sum(map(self._has_unrecognised_words, range(len(self.header))))
        if not word_column_count:
            return
        missing = "first" if "last" in present else "last" if present & {"first", "name"} else "name"
        question = f"Which column has the {FIELD_LABELS[missing].lower()}? No heading says so."
        if missing == "name":
            question += " You can instead choose separate columns for the first and last names."
        detected.questions[missing] = question
        if missing == "last" and word_column_count > 1 and "second_last" not in present:
            detected.questions["second_last"] = "Which column, if any, has a second last name?"

    def _has_partial_names(self, index: int) -> bool:
        """Return whether many names are one word. Scripts without case may write a full name as one."""
        names = self._get_values(index, 50)
        partial_count = sum(name.lower() != name.upper() and not re.search("[ ,]", name) for name in names)
        # "Nombres" usually means given names, of which two are common.
        return self.headings[index] == "nombres" or partial_count * 3 > len(names)

    def _has_unrecognised_words(self, index: int) -> bool:
        heading = self.header[index]
        values = [] if classify_heading(heading) else self._get_values(index, 20)
        names = [
            value
            for value in values
            if NAME_PART.fullmatch(value)
            and not any(classify_value(field_name, heading, value) for field_name in ("role", "status"))
        ]
        return len(set(names)) > len(values) / 2 and len(names) >= 0.8 * len(values)
