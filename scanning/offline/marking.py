"""Marks each part of a copy. Only an accepted or confirmed answer has points, or is carried forward."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from enum import StrEnum

from bayes_engine import Variant
from bayes_engine.marking_scheme import Verdict
from bayes_engine.parts import format_part_label
from exports.pdf.papers import Question
from scanning.offline.placement import Page, PageStatus, PaperCopy, TypingError
from scanning.offline.store import get_image_path
from scanning.offline.worksheets import OK, Worksheet
from scanning.proposals import propose_answer

# In `confirmed`, these give no points: to an empty answer, and to one that cannot be marked.
BLANK, WRONG = "blank", "wrong"

_CENT = Decimal("0.01")
_POINTS = re.compile(r"\d{1,4}([.,]\d{1,2}0*)?|[.,]\d{1,2}")
# What a spreadsheet makes of a fraction such as 1/3, and of odds such as 1:3.25. Each would parse.
_DATE_OR_TIME = re.compile(r"\d+([/.-])\d+\1\d+|0\d:\d\d[.,]\d|\d+:\d\d(:\d\d| [AP]M).*")
_MINUTES_PER_DAY = 24 * 60


class AnswerStatus(StrEnum):
    ACCEPTED = "accepted"
    REVIEW = "review"
    CONFIRMED = "confirmed"
    # Its page has not been scanned.
    MISSING = "missing"
    # A person types its points.
    MANUAL = "manual"


@dataclass
class Answer:
    """One part of one copy."""

    id: str
    copy: PaperCopy
    label: str
    question: Question
    page_number: int | None
    # The relative paths of its crops, each with the page that it is from.
    images: list[tuple[str, Page]]
    status: AnswerStatus = AnswerStatus.REVIEW
    # The software's reading, or None if it has none. `text` is what was marked.
    reading: str | None = None
    probability: float | None = None
    text: str | None = None
    verdict: Verdict | None = None
    points: Decimal | None = None
    note: str = ""
    typing_error: str = ""
    # What a person typed over `reading`. It stays in that column until they move it to `confirmed`.
    edited_reading: str = ""

    @property
    def is_counted(self) -> bool:
        return self.status in (AnswerStatus.ACCEPTED, AnswerStatus.CONFIRMED)

    @property
    def max_points(self) -> Decimal:
        return self.question.variant.points if self.question.points is None else self.question.points

    def describe_verdict(self) -> str:
        if not self.verdict:
            return ""
        if self.text == "":
            return BLANK
        outcome = "partly right" if 0 < self.verdict.score < 1 else self.verdict.outcome
        return f"{outcome} (follow-through)" if self.verdict.is_follow_through else outcome


def mark_copy(copy: PaperCopy, worksheet: Worksheet) -> Iterator[Answer]:
    """Yield the answer to each part of `copy`, with what a person confirmed in `worksheet`."""
    part_number = 0
    for problem_number, questions in enumerate(copy.paper.paper.problems, 1):
        earlier_answers: list[Answer] = []
        for question in questions:
            part_number += 1
            label = format_part_label(problem_number, question.variant.letter)
            answer = _read_answer(copy, part_number, label, question, worksheet)
            try:
                _check_other_cells(answer, worksheet)
                _apply_typed_text(answer, worksheet.get_cell(answer.id))
            except TypingError as error:
                answer.typing_error = str(error)
                if answer.status == AnswerStatus.ACCEPTED:
                    answer.status = AnswerStatus.REVIEW
            if not question.variant.answer_type.is_manually_graded:
                _mark_answer(answer, earlier_answers)
                earlier_answers.append(answer)
            yield answer


def _read_answer(
    copy: PaperCopy, number: int, label: str, question: Question, worksheet: Worksheet
) -> Answer:
    is_manual = question.variant.answer_type.is_manually_graded
    page_numbers = [
        page_number
        for page_number, layout in enumerate(copy.paper.layout.pages, 1)
        if number in [item.number for item in (layout.work_regions if is_manual else layout.answers)]
    ]
    scans = [scan for page_number in page_numbers for scan in copy.scans.get(page_number, ())]
    region = f"{'work' if is_manual else 'answer'}{number}"
    images = [(get_image_path(scan.stored.id, region if scan.is_aligned else ""), scan) for scan in scans]
    answer = Answer(f"{copy.id}-{number}", copy, label, question, next(iter(page_numbers), None), images)
    if not all(page_number in copy.scans for page_number in page_numbers):
        answer.status = AnswerStatus.MISSING
        return answer
    # What was typed while the page was missing still counts. An "ok" needs the scan that was seen.
    if scans and worksheet.get_cell(answer.id).lower() in ("", OK):
        answer.id = f"{scans[0].stored.id}-{number}"
    if is_manual:
        answer.status = AnswerStatus.MANUAL
        return answer
    is_conflict = any(scan.status == PageStatus.CONFLICT for scan in scans)
    if is_conflict:
        answer.note = "Two scans of this page differ. Discard one in pages.csv, or confirm this answer."
    if scans and (fields := scans[0].reading.answers.get(number)):
        proposal = propose_answer(question.variant, fields)
        answer.text = answer.reading = proposal.text
        answer.probability = proposal.probability
        if proposal.is_accepted and not is_conflict:
            answer.status = AnswerStatus.ACCEPTED
    return answer


def _check_other_cells(answer: Answer, worksheet: Worksheet) -> None:
    """Raise `TypingError` if a person typed in `reading` or `points`, where it would have no effect."""
    typed, cell, points, status = (
        worksheet.get_cell(answer.id, column) for column in ("confirmed", "reading", "points", "status")
    )
    part, reading = answer.question.variant, answer.reading or ""
    # Where the decimal mark is a comma, a spreadsheet reads 0.352 as 352.
    is_unchanged = cell in ("", reading, reading.replace(".", "").lstrip("0")) or _is_converted(cell, reading)
    if typed.lower() in ("", OK) and not is_unchanged:
        edited, proposed = (_mark_text(part, text).reading for text in (cell, reading))
        if edited and (not proposed or edited.value != proposed.value):
            answer.edited_reading = cell
            raise TypingError(f"“reading” was changed to “{cell}”. Type the answer in “confirmed”.")
    if points and not typed and status in (AnswerStatus.REVIEW, AnswerStatus.MISSING, AnswerStatus.MANUAL):
        raise TypingError(f"“{points}” was typed in “points”, which is not read. Type in “confirmed”.")


def _apply_typed_text(answer: Answer, typed: str) -> None:
    """Confirm `answer` if something was `typed`. Raises `TypingError`, so that a slip never costs a mark."""
    if not typed:
        return
    part, keyword = answer.question.variant, typed.lower()
    if keyword in (BLANK, WRONG):
        answer.text, answer.points = None, Decimal(0)
        answer.verdict = Verdict("wrong", "")
        if keyword == BLANK:
            answer.text = ""
    elif part.answer_type.is_manually_graded:
        if not _POINTS.fullmatch(typed) or (points := Decimal(typed.replace(",", "."))) > answer.max_points:
            raise TypingError(f"Type the points, from 0 to {answer.max_points}, with at most two decimals.")
        answer.points = points
    else:
        if keyword != OK and _is_converted(typed, answer.reading or ""):
            raise TypingError(
                "A spreadsheet seems to have made this a date or a time. Type a fraction after an "
                "apostrophe, and odds with “to”, as in “1 to 3.25” or “0.125 to 1”."
            )
        text = answer.reading if keyword == OK else typed
        if text is None:
            raise TypingError(f"No reading is proposed. Type the student's answer, or “{BLANK}”.")
        if text and (verdict := _mark_text(part, text)).outcome == "unreadable":
            raise TypingError(f"“{text}” cannot be marked: {verdict.message} To give 0, type “{WRONG}”.")
        answer.text = text
    answer.status, answer.note = AnswerStatus.CONFIRMED, ""


def _is_converted(typed: str, reading: str) -> bool:
    """Return whether a spreadsheet has converted `typed`. It saves the odds 1:75 as 0.09375 of a day."""
    if ":" in reading and re.fullmatch(r"\d+[.,]\d{3,}", typed):
        minutes = float(typed.replace(",", ".")) * _MINUTES_PER_DAY
        return minutes >= 120 and abs(minutes - round(minutes)) < 1e-4
    return bool(_DATE_OR_TIME.fullmatch(typed))


def _mark_answer(answer: Answer, earlier_answers: Sequence[Answer]) -> None:
    if answer.text is None:
        return
    carried = {
        earlier.question.variant.name: earlier.text
        for earlier in earlier_answers
        if earlier.text and (earlier.is_counted or not answer.is_counted)
    }
    answer.verdict = verdict = _mark_text(answer.question.variant, answer.text, carried)
    if not answer.is_counted:
        return
    open_labels = [earlier.label for earlier in earlier_answers if not earlier.is_counted]
    if answer.text and verdict.score < 1 and open_labels:
        answer.note = f"It may follow from {', '.join(open_labels)}, so its points wait for that."
    else:
        answer.points = (answer.max_points * Decimal(f"{verdict.score:.12g}")).quantize(_CENT, ROUND_HALF_UP)


def _mark_text(part: Variant, text: str, earlier_answers: dict[str, str] | None = None) -> Verdict:
    return part.mark(part.answer_type.sanitize_entry(text), earlier_answers)
