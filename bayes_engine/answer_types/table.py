"""The `table` answer type."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from bayes_engine.answer_types.accepted_ranges import build_enclosing_range
from bayes_engine.answer_types.base import CORRECT_MESSAGE, LmsInput, VariantContext
from bayes_engine.answer_types.fields import AnswerGrid
from bayes_engine.answer_types.numeric import NumericAnswer, format_rounded
from bayes_engine.answer_types.rounding_errors import describe_rounding_error
from bayes_engine.answer_types.table_marking import CellOutcome, find_guessed_columns, mark_cells
from bayes_engine.answers import Reading
from bayes_engine.answers.cells import MAX_CELLS, format_cell, join_fields, read_table_answer, recover_cells
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector, remove_float_error
from bayes_engine.marking_scheme import AcceptedRange, Key, MarkingScheme, Verdict, get_key_numbers
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.spec import ProblemSpec
from bayes_engine.problem_format.table_layout import DEFAULT_HEADING

_SUMMARY_LABEL = "Cells that earn credit:"
# Each outcome's symbol in a marked table, and its entry in the legend.
_SYMBOLS = {
    CellOutcome.RIGHT: ("✓", "right"),
    CellOutcome.FOLLOWS: ("(✓)", "follows from your earlier cells, and earns its credit"),
    CellOutcome.WRONG: ("✗", "wrong"),
    CellOutcome.GUESSED: ("(✗)", "no credit, because its column only repeats or copies numbers"),
}


class TableAnswer(NumericAnswer):
    """Numbers in cells, which share the credit equally. The key lists the cells row by row."""

    kind = "table"
    has_columns = True
    instruction = "Fill in the table, each number to {precision}."
    web_input = "table"
    paper_input = ()
    lms_input = LmsInput.FIELDS
    lms_instruction = "Fill in the table with decimals, each to {precision}."
    lms_note = "Follow-through between columns is lost: each cell is marked against its true value."

    def validate_spec(self, spec: ProblemSpec, root: SourceLocation) -> None:
        super().validate_spec(spec, root)
        location, columns = root / "answer" / "columns", spec.answer.columns
        for index, column in enumerate(columns):
            if (column.step is None) == (column.given is None):
                cause = "give either step, for a column to fill in, or given, for a printed column"
                raise ProblemError(location / index, cause)
        for name, count in Counter(column.step for column in columns if column.step).items():
            if count > 1:
                raise ProblemError(location, f"the step {name} is in {count} columns")

    # The marking scheme

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        cells = as_vector(value)
        if not cells or not all(type(cell) is float for cell in cells):
            raise ValueError("each column of a table must be a list of numbers")
        if len(cells) > MAX_CELLS:
            raise ValueError(f"a table may have at most {MAX_CELLS} cells to fill in, not {len(cells)}")
        return tuple(map(remove_float_error, cells))

    def build_scheme(self, problem: ProblemDefinition, scope: Scope) -> MarkingScheme:
        scheme = super().build_scheme(problem, scope)
        cell_count = len(scheme.accepted_ranges)
        row_count = cell_count // len(problem.answer_step_names)
        for formula in problem.table.printed_lists:
            if (length := len(as_vector(formula(problem.build_text_scope(scope))))) != row_count:
                raise EvaluationError(
                    formula.location, f"has {length} items, but the table has {row_count} rows"
                )
        mistakes = {
            name: value
            for name, value in scheme.mistakes.items()
            if len(get_key_numbers(value)) == cell_count
        }
        return replace(scheme, mistakes=mistakes)

    def build_accepted_range(
        self, key: float, route_results: Sequence[float], precision: Precision
    ) -> AcceptedRange:
        # Zero has no last significant figure, and a range of 0.01 could hold every other cell of its column.
        if key == 0 and not precision.in_decimals:
            return build_enclosing_range(key, *route_results)
        return super().build_accepted_range(key, route_results, precision)

    # Marking

    def parse_text(self, text: str) -> Reading:
        return read_table_answer(text)

    def parse_answer(self, variant: VariantContext, text: str) -> Reading:
        return read_table_answer(text, len(variant.scheme.accepted_ranges))

    def recover_entry(self, variant: VariantContext, text: str, last_readable: str) -> str | None:
        """Keep the readable cells, so that a typing error in one cell does not lose the others."""
        return recover_cells(text, last_readable, len(variant.scheme.accepted_ranges))

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        cells = _get_cells(reading)
        outcomes = mark_cells(variant, cells)
        earned_count = sum(outcome.earns_credit for outcome in outcomes)
        if earned_count == len(cells):
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        numbers = tuple(map(float, reading.exact))
        mistake = None if None in cells else self._find_nearest_mistake(variant.scheme, numbers)
        feedback = self.render_feedback(variant, mistake) if mistake else ""
        # With several columns, follow-through already accepts working from the rounded cells.
        if not mistake and None not in cells and len(variant.problem.answer_step_names) == 1:
            feedback = describe_rounding_error(variant, numbers)
        message = "\n\n".join(filter(None, (feedback, *self._describe_outcomes(variant, cells, outcomes))))
        is_rounding_error = bool(feedback) and not mistake
        return Verdict(
            "wrong", message, mistake, reading, earned_count / len(cells), is_rounding_error=is_rounding_error
        )

    def extract_mistake_feedback(self, message: str) -> str:
        return message.partition(_SUMMARY_LABEL)[0].strip()

    def _describe_outcomes(
        self, variant: VariantContext, cells: Sequence[Fraction | None], outcomes: Sequence[CellOutcome]
    ) -> list[str]:
        """Return the paragraphs that show the student's table with a symbol in each cell."""
        texts = [
            f"{format_cell(cell)}\xa0{_SYMBOLS[outcome][0]}" if outcome in _SYMBOLS else format_cell(cell)
            for cell, outcome in zip(cells, outcomes, strict=True)
        ]
        texts = [
            text if outcome.earns_credit else f"**{text}**"
            for text, outcome in zip(texts, outcomes, strict=True)
        ]
        earned_count = sum(outcome.earns_credit for outcome in outcomes)
        legend = "; ".join(" ".join(entry) for outcome, entry in _SYMBOLS.items() if outcome in outcomes)
        grid = self.build_grid(variant).remove_given_columns()
        return [
            f"{_SUMMARY_LABEL} {earned_count} of {len(cells)}. {_locate_wrong_cells(grid, outcomes)}".strip(),
            grid.format_markdown(texts),
            f"{legend}.",
        ]

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        return self.to_column_values(variant, reading).get(variant.problem.key_step)

    def to_column_values(self, variant: VariantContext, reading: Reading) -> Scope:
        """Blank cells take their true values. A column that is all blank, or guessed, is omitted."""
        names, columns = variant.problem.answer_step_names, {}
        guessed_names = find_guessed_columns(variant, _get_cells(reading))
        for index, name in enumerate(names):
            rows = slice(index, None, len(names))
            cells, keys = _get_cells(reading)[rows], get_key_numbers(variant.scheme.key)[rows]
            if name not in guessed_names and any(cell is not None for cell in cells):
                column = Vector(
                    key if cell is None else float(cell) for cell, key in zip(cells, keys, strict=True)
                )
                columns[name] = column if type(variant.scope[name]) is Vector else column[0]
        return columns

    # Formatting

    def join_paper_fields(self, variant: VariantContext, texts: Sequence[str]) -> str:
        return join_fields(texts)

    def build_grid(self, variant: VariantContext) -> AnswerGrid:
        problem, table = variant.problem, variant.problem.table
        cell_count, names = len(variant.scheme.accepted_ranges), problem.answer_step_names
        row_count = cell_count // len(names)
        labels = variant.render_items(table.rows) if table.rows else map(str, range(1, row_count + 1))
        columns: list[Sequence[str | int]] = [
            variant.render_items(column.given)
            if column.given
            else range(names.index(column.step or ""), cell_count, len(names))
            for column in table.columns
        ]
        header = [variant.render_text(heading) for heading in table.headings]
        if not columns:
            columns.append(range(cell_count))
            header.append(variant.render_text(problem.label) or DEFAULT_HEADING)
        header[0] = header[0] or ("" if table.rows else "Row")
        return AnswerGrid(tuple(header), tuple(zip(labels, *columns, strict=True)))

    def describe_partial_credit(self, variant: VariantContext) -> str:
        rule = f"Each cell earns 1/{len(variant.scheme.accepted_ranges)} of the points"
        if len(variant.problem.answer_step_names) == 1:
            return f"{rule}."
        return f"{rule}, also if it follows from the student's own earlier columns."

    def format_numbers(self, numbers: tuple[float, ...], precision: Precision) -> str:
        return "; ".join(format_rounded(number, precision) if number else "0" for number in numbers)


def _locate_wrong_cells(grid: AnswerGrid, outcomes: Sequence[CellOutcome]) -> str:
    """Return a sentence for each column with a wrong cell, because a screen reader may skip the symbols."""
    sentences = []
    for heading, *indices in zip(grid.header, *grid.rows, strict=True):
        rows = [
            str(number)
            for number, index in enumerate(indices, 1)
            if isinstance(index, int) and outcomes[index] is CellOutcome.WRONG
        ]
        if rows:
            sentences.append(f"{heading} is wrong in row{'s' * (len(rows) > 1)} {', '.join(rows)}.")
    return " ".join(sentences)


def _get_cells(reading: Reading) -> list[Fraction | None]:
    assert isinstance(reading.value, tuple)
    return [
        None if value is None else exact for value, exact in zip(reading.value, reading.exact, strict=True)
    ]
