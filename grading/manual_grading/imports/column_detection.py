"""Find the columns of a file that could hold the marks of one assignment or problem."""

import re
from collections.abc import Collection

from courses.rosters.parsing.cells import clean_cell
from courses.rosters.parsing.layout import get_cell
from grading.grade_files.headings import find_maximum_subject, is_mark_label, is_maximum_label, parse_heading
from grading.grade_files.problem_labels import ProblemLabel, parse_problem_label
from grading.grade_files.spreadsheet import format_heading
from grading.manual_grading.imports.column_reader import MarkReader
from grading.manual_grading.imports.scale_detection import detect_scale
from grading.manual_grading.imports.subjects import MarkSubject
from grading.rules.mark_parsing import is_mark


def detect_mark_column(reader: MarkReader, subject: MarkSubject) -> int | None:
    """Return the index of the column for `subject`, or None unless every candidate gives the same grades."""
    candidates = _list_candidates(reader, subject)
    if len(candidates) == 1:
        return candidates[0]
    first_outcome = None
    for index in candidates:
        if (scale := detect_scale(reader, index, subject.title).scale) is None:
            return None
        outcome = reader.read_column(index, scale, allow_extra_credit=True).outcome
        if first_outcome not in (None, outcome):
            return None
        first_outcome = outcome
    return candidates[0] if first_outcome else None


def is_whole_problem_column(heading: str, subject: MarkSubject) -> bool:
    """Return whether `subject` is a part, and `heading` names the whole of its problem."""
    if not subject.problem_title:
        return False
    return parse_problem_label(heading) == ProblemLabel(subject.problem_number) or _is_named(
        heading, subject.problem_title
    )


def _list_candidates(reader: MarkReader, subject: MarkSubject) -> list[int]:
    title = subject.title
    columns, rows = reader.interpretation.unused_columns, reader.interpretation.rows.values()
    exported_heading = clean_cell(format_heading(title, reader.maximum))
    if exported := [index for index, text in columns.items() if text == exported_heading]:
        return exported
    named = [index for index, text in columns.items() if _is_identified(text, [title], subject.labels)]
    others = {
        index
        for index, text in columns.items()
        if _is_identified(text, subject.other_titles, subject.other_labels)
    }
    # "Midterm - Max Points" holds maxima only if there is a column "Midterm" too.
    subjects = {title.casefold() if named else "", *(text.casefold() for text in columns.values())}
    remaining = [
        index
        for index, text in columns.items()
        if not (index in named or index in others or _is_maximum_column(text, subjects))
    ]
    with_marks = [index for index in remaining if any(is_mark(get_cell(row, index)) for row in rows)]
    if not named:
        # In a file about other work, the remaining columns are more likely to be its totals.
        if others:
            return []
        # Row numbers, years and seats are numeric too.
        has_mark_heading = any(_is_mark_heading(columns[index], title) for index in with_marks)
        return with_marks if has_mark_heading or len(remaining) == 1 else []
    # "Midterm, curved" is as likely to be meant as "Midterm" is.
    title_pattern = re.compile(rf"(?<!\w){re.escape(clean_cell(title))}(?!\w)", re.IGNORECASE)
    return named + [index for index in with_marks if title_pattern.search(columns[index])]


def _is_maximum_column(heading: str, subjects: Collection[str]) -> bool:
    subject = find_maximum_subject(heading)
    return is_maximum_label(heading) or (subject is not None and subject.casefold() in subjects)


def _is_mark_heading(text: str, title: str) -> bool:
    """Return whether `text` states a maximum, or is only `title` and a word such as "Score"."""
    heading = parse_heading(text, title)
    label = re.sub(r"[(\[].*", "", heading.title.casefold().replace(clean_cell(title).casefold(), "", 1))
    label = label.strip(" :-–")
    return heading.is_maximum_certain or is_mark_label(label) or (bool(text) and not label)


def _is_identified(heading: str, titles: Collection[str], labels: Collection[ProblemLabel]) -> bool:
    return parse_problem_label(heading) in labels or any(_is_named(heading, title) for title in titles)


def _is_named(heading: str, title: str) -> bool:
    """Moodle puts the type of activity before the title, as in "Assignment: Midterm (Real)"."""
    expected = clean_cell(title).casefold()
    return expected in heading.casefold() and any(
        parse_heading(text, title).title.casefold() == expected
        for text in (heading, heading.partition(": ")[2])
    )
