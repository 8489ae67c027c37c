"""The compiled headings and columns of a `table` answer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.values import Scope, Vector, as_vector, require_equal_lengths
from bayes_engine.problem_format.figures import compile_optional
from bayes_engine.problem_format.spec import AnswerSpec

DEFAULT_HEADING = "Value"


@dataclass(frozen=True)
class Column:
    """A column that the student fills with the values of `step`, or one that prints the list `given`."""

    heading: Template
    step: str | None
    given: Formula | None


@dataclass(frozen=True)
class TableLayout:
    """Without `rows`, the rows are numbered. Without `columns`, the key is the only column."""

    location: SourceLocation
    row_heading: Template
    rows: Formula | None
    columns: tuple[Column, ...]

    @cached_property
    def step_names(self) -> tuple[str, ...]:
        """The steps that the student enters, from left to right. It is empty if no column is listed."""
        return tuple(column.step for column in self.columns if column.step)

    @property
    def headings(self) -> tuple[Template, ...]:
        return self.row_heading, *(column.heading for column in self.columns)

    @property
    def printed_lists(self) -> tuple[Formula, ...]:
        """The formulas of the row labels and of the given columns."""
        return tuple(filter(None, (self.rows, *(column.given for column in self.columns))))

    def iter_formulas(self) -> Iterator[Formula]:
        """Yield every formula and template that the blank table prints."""
        yield from (*self.headings, *self.printed_lists)

    def replace_inputs(self, step: str) -> TableLayout:
        """Return a layout with the same rows and given columns, in which the student enters only `step`."""
        column = Column(Template(DEFAULT_HEADING, self.location), step, None)
        return replace(self, columns=(*(given for given in self.columns if given.given), column))

    def collect_cells(self, scope: Scope) -> Vector:
        """Return the values of `step_names` row by row. Raise `ValueError` if their lengths differ."""
        columns = [as_vector(scope[name]) for name in self.step_names]
        require_equal_lengths(map(len, columns), "columns")
        return Vector(cell for row in zip(*columns, strict=True) for cell in row)


def compile_table(answer: AnswerSpec, location: SourceLocation) -> TableLayout:
    """Compile the layout in `answer`, the table at `location`. It is empty for other kinds of answer."""
    columns = tuple(
        Column(
            Template(column.heading, location / "columns" / index / "heading"),
            column.step,
            compile_optional(Formula, column.given, location / "columns" / index / "given"),
        )
        for index, column in enumerate(answer.columns)
    )
    rows = compile_optional(Formula, answer.rows, location / "rows")
    return TableLayout(location, Template(answer.row_heading, location / "row_heading"), rows, columns)
