"""Describes an answer as separate boxes and menus, which is how paper and an LMS ask for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bayes_engine.marking_scheme import AcceptedRange


@dataclass(frozen=True)
class NumberField:
    """A box for one number. `mistakes` maps a named mistake to its value here. `label` is Markdown."""

    key: float
    accepted_range: AcceptedRange
    mistakes: Mapping[str, float] = field(default_factory=dict)
    label: str = ""


@dataclass(frozen=True)
class MenuField:
    """A menu of plain-text `options`, of which the one at `key_index` is right."""

    options: tuple[str, ...]
    key_index: int
    label: str = ""


@dataclass(frozen=True)
class UnusedField:
    """A box that earns nothing. It keeps the number of boxes from revealing the answer."""

    label: str = ""


type AnswerField = NumberField | MenuField | UnusedField


@dataclass(frozen=True)
class PaperField:
    """A row of cells on a paper that is scanned: one for each character, or one for each option.

    Its text is its characters, or the letters of the options that are filled in.
    """

    cell_count: int
    # Plain text to print before and after the cells.
    label: str = ""
    suffix: str = ""
    has_options: bool = False
    # The text of each option, unless the question lists the options.
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class AnswerGrid:
    """A table to fill in. A string is given, as Markdown. An integer is a blank: the index of its field."""

    header: tuple[str, ...]
    rows: tuple[tuple[str | int, ...], ...]

    def remove_given_columns(self) -> AnswerGrid:
        """Return the grid with only its row labels and the columns to fill in."""
        indices = [index for index, cell in enumerate(self.rows[0]) if index == 0 or isinstance(cell, int)]
        return AnswerGrid(
            tuple(self.header[index] for index in indices),
            tuple(tuple(row[index] for index in indices) for row in self.rows),
        )

    def format_markdown(self, entries: Sequence[str] = ()) -> str:
        """Return the grid as a Markdown table, with `entries` in its blanks if there are any."""

        def format_row(row: Sequence[str | int]) -> str:
            cells = (cell if isinstance(cell, str) else entries[cell] if entries else "" for cell in row)
            return f"| {' | '.join(' '.join(cell.splitlines()) for cell in cells)} |"

        rule = (":--", *["--:"] * (len(self.header) - 1))
        return "\n".join(map(format_row, (self.header, rule, *self.rows)))
