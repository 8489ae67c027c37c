"""The input in which staff transcribe one answer. The review page has one, and the typing page several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self
from uuid import UUID

from django.http import QueryDict

from bayes_engine import Variant
from bayes_engine.answers import MAX_LENGTH
from bayes_engine.answers.cells import MAX_CELL_LENGTH, MAX_TABLE_LENGTH, join_fields, split_table_text
from courses.rules import parse_uuid
from grading.models import PaperAnswer, ProblemInstance
from grading.scans.review.selectors import find_answer
from practice.selectors import find_unreadable_reason
from scanning.readings import UNKNOWN

# Staff type this to state that an answer or a cell is blank.
BLANK_MARK = "-"
UNKNOWN_CHARACTER_MESSAGE = (
    f"Replace each {UNKNOWN} with what the student wrote. If it is crossed out, "
    f"type {BLANK_MARK} for a blank. If nobody could read it, type “illegible”."
)


@dataclass(frozen=True)
class AnswerEntry:
    """The text in the input of `row`, and what the page knew when it was rendered."""

    row: ProblemInstance
    text: str
    # The input's text when the page was rendered.
    initial_text: str
    # The revision of the answer and the id of the variant that the page showed.
    revision: UUID | None
    variant_id: UUID | None
    # An empty input or cell is an error, because no proposal says that it is blank.
    requires_blank_mark: bool
    # The person has said that `text`, which cannot be marked, is what the student wrote.
    is_counted_as_written: bool = False
    # Why the entry was not saved, if the cause is not its text.
    save_error: str = ""

    max_length: ClassVar[int] = MAX_LENGTH
    max_cell_length: ClassVar[int] = MAX_CELL_LENGTH

    @classmethod
    def from_scan(cls, row: ProblemInstance) -> Self:
        """Return the entry that shows the stored reading or proposal of `row`."""
        answer = find_answer(row)
        if answer is None:
            return cls(row, "", "", None, row.variant_id, requires_blank_mark=True)
        is_unread = answer.state == PaperAnswer.State.PENDING and not (
            answer.page and answer.page.reading.answers.get(row.number)
        )
        return cls(row, answer.text, answer.text, answer.revision, row.variant_id, is_unread)

    @classmethod
    def from_typed(cls, row: ProblemInstance) -> Self:
        """Return the entry for a typist, who has the paper itself and so gets no proposal."""
        entry, answer, text = cls.from_scan(row), find_answer(row), ""
        if answer and answer.state != PaperAnswer.State.PENDING:
            text = join_fields([field or BLANK_MARK for field in entry.fields])
        return replace(entry, text=text, initial_text=text, requires_blank_mark=True)

    def bind_data(self, data: QueryDict) -> Self:
        """Return this entry as it was posted in `data`."""
        pk, text = self.row.pk, _clean_text(data.getlist(self.name))
        return replace(
            self,
            text=text,
            initial_text=_clean_text([data.get(f"was-{pk}", "")]),
            revision=parse_uuid(data.get(f"revision-{pk}", "")),
            variant_id=parse_uuid(data.get(f"variant-{pk}", "")),
            is_counted_as_written=data.get(f"as-written-{pk}") == text,
        )

    def report_conflict(self, current: Self) -> Self:
        """Return the stored entry `current` with this text and an error. A second save replaces it."""
        answer = find_answer(current.row)
        if current.variant_id != self.variant_id:
            cause = "The student's paper has just changed."
        elif answer is None:
            cause = "This answer has just been removed."
        elif answer.needs_review or answer.state == PaperAnswer.State.ACCEPTED:
            cause = "This answer has just been scanned or regraded."
        else:
            cause = f"It has just been confirmed as “{answer.text or 'blank'}” on another page."
        error = f"{cause} Check your entry, and save it again."
        return replace(
            current, text=self.text, is_counted_as_written=self.is_counted_as_written, save_error=error
        )

    @property
    def name(self) -> str:
        return f"answer-{self.row.pk}"

    @property
    def variant(self) -> Variant:
        return self.row.variant.engine_variant

    @property
    def option_range(self) -> str:
        return f"A to {self.variant.options[-1].letter}"

    @property
    def is_changed(self) -> bool:
        return self.text != self.initial_text

    @cached_property
    def fields(self) -> list[str]:
        """The text of each cell of a table, or else of the one input."""
        if self.variant.grid is None:
            return [self.text]
        return split_table_text(self.text, len(self.variant.scheme.accepted_ranges))

    @cached_property
    def reading(self) -> str:
        """The text to store, in which a blank is empty."""
        text = join_fields(["" if field == BLANK_MARK else field for field in self.fields])
        return text.upper() if self.variant.options else text

    @cached_property
    def incomplete_reason(self) -> str:
        """Why the text is not yet a transcription, or ""."""
        if UNKNOWN in self.text:
            return UNKNOWN_CHARACTER_MESSAGE
        if not self.requires_blank_mark or all(self.fields) or (self.text and not self.reading):
            return ""
        if self.text:
            return f"Type {BLANK_MARK} in each cell that the student left blank."
        return f"Type the answer, or {BLANK_MARK} if the student left it blank."

    @cached_property
    def unmarkable_reason(self) -> str:
        """Why the complete transcription cannot be marked, or ""."""
        if self.incomplete_reason or not self.reading:
            return ""
        reason = find_unreadable_reason(self.row.variant, self.reading)
        if reason and self.variant.options:
            return f"{self.variant.answer_type.instruction} The options are {self.option_range}."
        return reason

    @property
    def preview_text(self) -> str:
        """The text whose parse the page shows. Text that has a reason against it shows that instead."""
        return "" if self.incomplete_reason or self.unmarkable_reason else self.reading

    @property
    def is_valid(self) -> bool:
        return not self.incomplete_reason and (self.is_counted_as_written or not self.unmarkable_reason)


def _clean_text(values: Sequence[str]) -> str:
    """Join the posted `values`, and truncate them to a length that the parsers still reject."""
    return join_fields([" ".join(value.replace("\0", "").split()) for value in values])[
        : MAX_TABLE_LENGTH + 1
    ]
