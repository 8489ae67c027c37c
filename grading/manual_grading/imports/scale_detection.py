"""Collect what a file says about the scale of a column, and detect the scale if its readings agree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from statistics import median_low

from courses.rosters.parsing.cells import clean_cell
from courses.rosters.parsing.layout import IDENTITY_FIELDS, get_cell, get_column_letter, shorten_text
from grading.grade_files.headings import (
    MAX_BARE_MAXIMUM,
    find_maximum_subject,
    is_maximum_label,
    list_maximum_readings,
    parse_heading,
)
from grading.manual_grading.imports.column_reader import MarkReader, Scale
from grading.rules.formatting import format_points

AS_WRITTEN, PERCENT = Scale(), Scale(Decimal(100))
_TOTAL_HEADING = re.compile(r"total(?:[ _](?:points|pts|marks))?", re.IGNORECASE)


@dataclass(frozen=True)
class Evidence:
    """A sentence for the user, and the scale that it suggests, if any."""

    text: str
    scale: Scale | None = None
    is_certain: bool = True


@dataclass(frozen=True)
class ScaleDetection:
    evidence: Sequence[Evidence]
    candidates: Sequence[Scale]
    # None if two of `candidates` would give different grades.
    scale: Scale | None


def detect_scale(reader: MarkReader, index: int, title: str) -> ScaleDetection:
    """Detect the scale of column `index`. `title` is that of the assignment or problem."""
    numbers = reader.list_numbers(index)
    bare = [(row, number.value, snapshot) for row, number, snapshot in numbers if number.denominator is None]
    typical_value = median_low([value for _, value, _ in bare] or [Decimal(0)])
    stated = [
        *_find_heading_maximum(reader, index, title, typical_value),
        *_find_maximum_rows(reader, index, typical_value),
        *_find_maximum_columns(reader, index, title, typical_value),
        *_find_constant_neighbours(reader, index),
        *_find_denominator(reader, index),
    ]
    stated = [finding for finding in stated if finding.is_certain] or stated
    evidence = [*stated, *_find_percent_marker(reader, index, title)]
    candidates = [finding.scale for finding in evidence if finding.scale]
    excess = [
        f"Row {row} has {format_points(value)}, which is more than {format_points(snapshot.out_of)}."
        for row, value, snapshot in bare
        if value > snapshot.out_of and format_points(value) != snapshot.effective
    ]
    own_scale = Scale(reader.maximum) if reader.maximum else AS_WRITTEN
    if not candidates:
        candidates = [AS_WRITTEN]
        if any(snapshot.out_of != reader.maximum for *_, snapshot in bare):
            evidence.append(
                Evidence(f"For some students this work is not out of {format_points(reader.maximum)}.")
            )
            candidates.append(own_scale)
        if excess and max(value for _, value, _ in bare) <= 100:
            evidence.append(Evidence(excess[0]))
            candidates.append(PERCENT)
    elif own_scale not in candidates and (stated or not excess):
        # Another maximum may be out of date, so the numbers may still be meant as they are written.
        candidates.append(AS_WRITTEN)
    candidates = list(dict.fromkeys(candidates))
    outcomes = [reader.read_column(index, scale, allow_extra_credit=True).outcome for scale in candidates]
    is_unanimous = all(outcome == outcomes[0] for outcome in outcomes)
    return ScaleDetection(evidence, candidates, candidates[0] if is_unanimous else None)


def _find_heading_maximum(
    reader: MarkReader, index: int, title: str, typical_value: Decimal
) -> Iterator[Evidence]:
    interpretation = reader.interpretation
    text = get_cell(interpretation.layout.header, index)
    heading = parse_heading(text, title)
    if heading.is_maximum_certain:
        maxima = _filter_readings(heading.maxima, typical_value)
    else:
        maxima = [maximum for maximum in heading.maxima if typical_value <= maximum]
    for maximum in maxima:
        verb = "says" if heading.is_maximum_certain and len(maxima) == 1 else "may mean"
        yield Evidence(
            f"The heading {_quote_text(text)} {verb} that the marks are out of {format_points(maximum)}.",
            Scale(maximum or None),
            heading.is_maximum_certain,
        )
    title_rows = interpretation.table.rows[: max(interpretation.layout.header_index, 0)]
    for text in (interpretation.table.sheet, *(" ".join(row) for row in title_rows)):
        if (heading := parse_heading(text, title)).maximum and heading.is_maximum_certain:
            for maximum in _filter_readings(heading.maxima, typical_value):
                sentence = f"The title {_quote_text(text)} mentions a maximum of {format_points(maximum)}."
                yield Evidence(sentence, Scale(maximum), is_certain=False)


def _filter_readings(readings: Sequence[Decimal], typical_value: Decimal) -> list[Decimal]:
    """Return the `readings` that are at least half of `typical_value`, and always the largest.

    For example, this discards 1 as a reading of "1,000" if the marks are in the hundreds.
    """
    return [reading for reading in readings if typical_value <= 2 * reading or reading == readings[-1]]


def _find_percent_marker(reader: MarkReader, index: int, title: str) -> Iterator[Evidence]:
    text = get_cell(reader.interpretation.layout.header, index)
    heading = parse_heading(text, title)
    if heading.is_percent:
        yield Evidence(f"The heading {_quote_text(text)} suggests percentages.", PERCENT)
    elif heading.weight == 100 and heading.maximum is None:
        yield Evidence("The 100% in the heading may be a weight, or may mean percentages.", PERCENT)
    elif heading.weight is not None:
        yield Evidence(
            f"The {format_points(heading.weight)}% in the heading is a weight, and changes no mark."
        )


def _find_maximum_rows(reader: MarkReader, index: int, typical_value: Decimal) -> Iterator[Evidence]:
    interpretation = reader.interpretation
    header_number = interpretation.layout.header_index + 1
    skipped = {header_number, *(match.row_number for match in reader.matches if match.student)}
    for number, row in enumerate(interpretation.table.rows, 1):
        if number in skipped or not any(readings := list_maximum_readings(get_cell(row, index))):
            continue
        details = interpretation.layout.get_details(row)
        # Google Classroom labels this row "Points".
        has_label = any(
            is_maximum_label(cell) or clean_cell(cell).lower() == "points" for cell in row[:index]
        )
        is_unlabelled = abs(number - header_number) == 1 and not any(map(details.get, IDENTITY_FIELDS))
        if has_label or is_unlabelled:
            maxima = _filter_readings(readings, typical_value)
            verb = "gives" if has_label and len(maxima) == 1 else "may give"
            for maximum in maxima:
                sentence = f"Row {number} {verb} a maximum of {format_points(maximum)}."
                yield Evidence(sentence, Scale(maximum), has_label)


def _find_maximum_columns(
    reader: MarkReader, mark_index: int, title: str, typical_value: Decimal
) -> Iterator[Evidence]:
    """Gradescope names each column of maxima after its work, as in "Midterm - Max Points"."""
    columns = reader.interpretation.unused_columns
    subjects = {"", clean_cell(title).casefold(), columns.get(mark_index, "").casefold()}
    for index, heading in columns.items():
        subject = find_maximum_subject(heading)
        if index == mark_index or subject is None or subject.casefold() not in subjects:
            continue
        distinct_readings = _collect_maximum_readings(reader, index)
        label = f"Column {get_column_letter(index)}, {_quote_text(heading)},"
        if len(distinct_readings) > 1:
            yield Evidence(f"{label} gives each row its own maximum.", Scale(maximum_column=index))
        elif distinct_readings:
            maxima = _filter_readings(distinct_readings.pop(), typical_value)
            verb = "gives" if len(maxima) == 1 else "may give"
            for maximum in maxima:
                yield Evidence(f"{label} {verb} a maximum of {format_points(maximum)}.", Scale(maximum))


def _collect_maximum_readings(reader: MarkReader, index: int) -> set[tuple[Decimal, ...]]:
    cells = {get_cell(row, index) for row in reader.interpretation.rows.values()}
    return set(filter(any, map(list_maximum_readings, cells)))


def _find_constant_neighbours(reader: MarkReader, mark_index: int) -> Iterator[Evidence]:
    """An adjacent column with one value, which no mark exceeds, may be the maximum whatever its heading."""
    interpretation = reader.interpretation
    marks = {row: number.value for row, number, _ in reader.list_numbers(mark_index)}
    for index in (mark_index + 1, mark_index - 1):
        heading = interpretation.unused_columns.get(index)
        # A column of maxima before the marks is evidence already, or belongs to the previous work.
        if not marks or heading is None or (index < mark_index and find_maximum_subject(heading) is not None):
            continue
        cells = [get_cell(interpretation.rows[row], index) for row in marks]
        distinct_readings = set(map(list_maximum_readings, set(cells)))
        if len(distinct_readings) > 1:
            continue
        is_labelled = _TOTAL_HEADING.fullmatch(heading) or find_maximum_subject(heading) is not None
        for maximum in distinct_readings.pop():
            # One row is always constant, and a copy of the marks is no evidence.
            is_informative = is_labelled or (len(marks) > 1 and min(marks.values()) < maximum)
            is_in_range = maximum > 0 and max(marks.values()) <= maximum <= MAX_BARE_MAXIMUM
            if is_informative and is_in_range and maximum != reader.maximum:
                yield Evidence(
                    f"Column {get_column_letter(index)}, {_quote_text(heading)}, "
                    f"has {format_points(maximum)} beside every mark, which may be the maximum.",
                    Scale(maximum),
                    is_certain=False,
                )


def _find_denominator(reader: MarkReader, index: int) -> Iterator[Evidence]:
    for row, number, snapshot in reader.list_numbers(index):
        if number.denominator and not number.is_percent and number.denominator != snapshot.out_of:
            sentence = f"The mark in row {row} is written as out of {format_points(number.denominator)}."
            yield Evidence(sentence, Scale(number.denominator))
            return


def _quote_text(text: str) -> str:
    return f"“{shorten_text(clean_cell(text), 80)}”"
