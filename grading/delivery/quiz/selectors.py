"""The state of a quiz attempt or of written homework, for its page and the responses to saves and polls."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal, NotRequired, TypedDict

from django.utils import timezone

from bayes_engine import Unreadable
from grading.delivery.late_entries.selectors import describe_late_entry, get_late_entries_by_problem
from grading.delivery.rules import StudentAssignmentContext
from grading.models import LateEntry, ProblemInstance
from grading.queries import fetch_problem_instances
from grading.scores.drafts import find_format_error
from grading.written.presenters import WrittenWork

type EntryStatus = Literal["blank", "saved", "unreadable", "late"]


class WrittenState(TypedDict):
    is_handed_in: bool
    needs_consent: bool
    is_closed: bool
    # Changes whenever the page must reload the list of files.
    files_key: str


class EntryState(TypedDict):
    text: str
    sequence: int
    status: EntryStatus
    message: str
    written: NotRequired[WrittenState]


class QuizState(TypedDict):
    """`now`, `due` and `ends` are Unix times in milliseconds. `entries` is keyed by row number."""

    open: bool
    now: int
    # When changes to homework start to be late. Otherwise it equals `ends`.
    due: int
    ends: int
    entries: dict[int, EntryState]


@dataclass(frozen=True)
class QuizEntry:
    """An answer field that has a draft. `text` differs from the draft only while it is unsaved."""

    problem_instance: ProblemInstance
    text: str
    late_entries: Sequence[LateEntry]
    # None if the part is auto-graded.
    written: WrittenWork | None = None

    @property
    def field_name(self) -> str:
        return f"answer-{self.problem_instance.number}"

    @property
    def is_label_needed(self) -> bool:
        """Whether the problem's label differs from the row number in `field_name`."""
        return self.problem_instance.label != str(self.problem_instance.number)

    @property
    def is_blank(self) -> bool:
        """Whether the row needs an online answer and has none."""
        row = self.problem_instance
        return not (row.is_void or (self.written.current if self.written else row.draft.strip()))

    @property
    def blank_cell_count(self) -> int:
        """The number of empty cells, if the saved entry is a readable table."""
        row = self.problem_instance
        if not row.variant.problem.answer_type.has_columns:
            return 0
        with suppress(Unreadable):
            cells = row.variant.engine_variant.parse_answer(row.draft).value
            return sum(cell is None for cell in cells) if isinstance(cells, tuple) else 0
        return 0

    @cached_property
    def format_error(self) -> str:
        """Why the saved entry cannot be marked, if it cannot. This never depends on the key."""
        problem_instance = self.problem_instance
        # A regrade can change the form of the answer, and so make a readable entry unreadable.
        if problem_instance.draft == problem_instance.last_readable and not problem_instance.variant.revision:
            return ""
        error, fallback = (
            find_format_error(problem_instance, problem_instance.draft),
            problem_instance.last_readable,
        )
        if error and fallback.strip() and not find_format_error(problem_instance, fallback):
            if problem_instance.variant.problem.answer_type.has_columns:
                return f"{error} Until you correct it, “{fallback}” counts instead."
            return f"{error} Your earlier entry, “{fallback}”, counts instead."
        return error

    @cached_property
    def state(self) -> EntryState:
        status, message = self._get_status()
        state = EntryState(
            text=self.problem_instance.draft,
            sequence=self.problem_instance.draft_sequence,
            status=status,
            message=message,
        )
        if work := self.written:
            listed = [*work.files, work.restorable_version]
            state["written"] = WrittenState(
                is_handed_in=work.current is not None,
                needs_consent=work.needs_consent,
                is_closed=work.is_solution_shown,
                files_key=" ".join(
                    [str(row.pk) for row in listed if row]
                    + [f"{entry.pk}:{entry.status}" for entry in self.late_entries]
                ),
            )
        return state

    def _get_status(self) -> tuple[EntryStatus, str]:
        if self.written:
            # Its late entries are listed with its files.
            return "saved" if self.written.current else "blank", self.written.receipt
        if self.late_entries and self.late_entries[-1].is_acceptable:
            return "late", describe_late_entry(self.late_entries[-1])
        if self.format_error:
            return "unreadable", f"Saved, but it cannot be marked. {self.format_error}"
        return ("saved", "Saved") if self.problem_instance.draft.strip() else ("blank", "No answer yet")


def get_quiz_entries(
    student_context: StudentAssignmentContext,
    problem_instances: Iterable[ProblemInstance] | None = None,
    unsaved_texts: Mapping[str, str] | None = None,
) -> list[QuizEntry]:
    """Return an entry for each of `problem_instances`, by default for all the student's problems.

    On homework only written parts have one.
    `unsaved_texts` maps row numbers to text that is shown in place of the draft.
    """
    instance, unsaved_texts = student_context.assignment_instance, unsaved_texts or {}
    if problem_instances is None:
        problem_instances = fetch_problem_instances(instance)
    is_homework = student_context.assignment.is_homework
    rows = [row for row in problem_instances if not is_homework or student_context.has_draft(row)]
    may_be_late = instance.marked_at or (is_homework and rows)
    late_entries = get_late_entries_by_problem(instance) if may_be_late else {}
    return [
        QuizEntry(
            row,
            unsaved_texts.get(str(row.number), row.draft),
            late_entries.get(row.pk, ()),
            student_context.get_written_work(row) if row.assignment_problem.is_manually_graded else None,
        )
        for row in rows
    ]


def build_quiz_state(student_context: StudentAssignmentContext, entries: Iterable[QuizEntry]) -> QuizState:
    """Return the state at the current time, which is later than the request's arrival if it was queued."""
    now, dates = timezone.now(), student_context.dates
    return QuizState(
        open=replace(student_context, now=now).can_answer,
        now=_to_milliseconds(now),
        due=_to_milliseconds(min(dates.due_at, dates.closes_at)),
        ends=_to_milliseconds(dates.closes_at),
        entries={entry.problem_instance.number: entry.state for entry in entries},
    )


def _to_milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)
