"""Marks the cells of a table, with follow-through from the student's own earlier columns.

docs/instructor/marking.md states the rules. A column here is the list of one step's values.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from fractions import Fraction

from bayes_engine.answer_types.accepted_ranges import STEP_ROUNDINGS, build_enclosing_range
from bayes_engine.answer_types.base import VariantContext
from bayes_engine.answer_types.numeric import TRIVIAL_GUESSES
from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget, OperationLimitError
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector
from bayes_engine.marking_scheme import AcceptedRange, get_key_numbers
from bayes_engine.problem_format.step_sequence import StepSequence

type Entries = Sequence[float | None]

# How far the rounding of a wrong cell may move a later cell: the larger of this many units of the last digit
# asked for, and this fraction of the cell. At fixed decimals, a small cell has few significant figures.
MAX_PROPAGATED_UNITS = 5
MAX_PROPAGATED_FRACTION = 0.2
# At fixed decimals, a slip can round a cell to 0 or 1 if its key is within this many units of that.
MAX_ROUNDED_OFF_UNITS = 20


class CellOutcome(Enum):
    RIGHT = auto()
    # Right for the student's own earlier columns.
    FOLLOWS = auto()
    WRONG = auto()
    BLANK = auto()
    # In its accepted range, but in a column that was filled without a calculation.
    GUESSED = auto()

    @property
    def earns_credit(self) -> bool:
        return self in (CellOutcome.RIGHT, CellOutcome.FOLLOWS)


def mark_cells(variant: VariantContext, cells: Sequence[Fraction | None]) -> list[CellOutcome]:
    """Return the outcome of each of `cells`, which are in the order of the key. None is a blank cell."""
    outcomes = _compare_cells(variant, cells)
    if CellOutcome.WRONG in outcomes:
        _TableMarker(variant, cells, outcomes).revise_outcomes()
    return outcomes


def find_guessed_columns(variant: VariantContext, cells: Sequence[Fraction | None]) -> set[str]:
    """Return the steps whose column in `cells` is wrong, and only repeats or copies numbers."""
    return _TableMarker(variant, cells, _compare_cells(variant, cells)).find_guessed_columns()


def _compare_cells(variant: VariantContext, cells: Sequence[Fraction | None]) -> list[CellOutcome]:
    return list(map(_compare_cell, cells, variant.scheme.accepted_ranges, strict=True))


def _compare_cell(cell: Fraction | None, accepted: AcceptedRange) -> CellOutcome:
    if cell is None:
        return CellOutcome.BLANK
    return CellOutcome.RIGHT if accepted.contains(cell) else CellOutcome.WRONG


def _is_carried(entry: float, key_column: Sequence[float]) -> bool:
    """Return whether a wrong `entry` in the column `key_column` is neither trivial nor impossible."""
    if abs(entry) in TRIVIAL_GUESSES:
        return False
    return min(key_column) < 0 or (entry > 0 and (entry < 1 or max(key_column) > 1))


class _TableMarker:
    """Revises `outcomes` in place, column by column in the order of the steps."""

    def __init__(
        self, variant: VariantContext, cells: Sequence[Fraction | None], outcomes: list[CellOutcome]
    ) -> None:
        self._variant, self._outcomes, self._precision = variant, outcomes, variant.scheme.precision
        self._entries = [None if cell is None else float(cell) for cell in cells]
        self._keys = get_key_numbers(variant.scheme.key)
        names = variant.problem.answer_step_names
        self._slices = {name: slice(index, None, len(names)) for index, name in enumerate(names)}
        self._names = [name for name in variant.problem.step_sequence.names if name in names]
        # The earlier columns as a student may use them: as entered, or unrounded except for wrong cells.
        self._entered: Scope = {}
        self._unrounded: Scope = {}
        # The cells of `_unrounded` that are not calculated from earlier columns, by step and row.
        self._stated_cells: dict[str, dict[int, float]] = {}
        self._slips: list[tuple[str, int]] = []
        # Accepted cells that are not the rounded key, so the student's unrounded value is unknown.
        self._imprecise_cells: list[tuple[str, int]] = []

    def find_guessed_columns(self) -> set[str]:
        return {
            name
            for index, name in enumerate(self._names)
            if CellOutcome.WRONG in self._outcomes[self._slices[name]]
            and self._is_guess(name, self._names[:index])
        }

    def revise_outcomes(self) -> None:
        """Withhold the credit of guessed columns, and award follow-through credit."""
        problem, names, guessed = self._variant.problem, self._names, self.find_guessed_columns()
        for name in guessed:
            column = self._outcomes[self._slices[name]]
            if CellOutcome.BLANK not in column:
                self._outcomes[self._slices[name]] = [
                    CellOutcome.GUESSED if outcome is CellOutcome.RIGHT else outcome for outcome in column
                ]
        budget = OperationBudget(problem.file, problem.operation_limit)
        with suppress(EvaluationError, OperationLimitError), budget:
            for name in names:
                if self._entered and name not in guessed:
                    self._award_follow_through(name)
                if name != names[-1]:
                    self._carry_column(name)

    def _is_guess(self, name: str, earlier_names: Sequence[str]) -> bool:
        """Return whether column `name` repeats a trivial number, or copies a list or an earlier column."""
        entries, keys = self._entries[self._slices[name]], self._keys[self._slices[name]]
        if sum(entry is not None for entry in entries) < min(2, len(entries)):
            return False
        candidates: list[Sequence[Value]] = [
            *([number] * len(entries) for number in (*TRIVIAL_GUESSES, 1 / len(entries))),
            *self._iter_printed_lists(),
            *(
                self._entries[self._slices[other]]
                for other in earlier_names
                if self._keys[self._slices[other]] != keys
            ),
        ]
        return any(self._is_copy(entries, candidate) for candidate in candidates)

    def _iter_printed_lists(self) -> Iterator[Sequence[Value]]:
        problem = self._variant.problem
        yield from (value for value in self._variant.params.values() if isinstance(value, list))
        for formula in problem.table.printed_lists:
            with suppress(EvaluationError), OperationBudget(problem.file):
                yield as_vector(formula(problem.build_text_scope(self._variant.scope)))

    def _is_copy(self, entries: Entries, source: Sequence[Value]) -> bool:
        round_answer = self._precision.round_answer
        return len(source) == len(entries) and all(
            isinstance(number, int | float) and round_answer(entry) == round_answer(number)
            for entry, number in zip(entries, source, strict=True)
            if entry is not None
        )

    def _evaluate_column(self, name: str, fixed: Scope, rounding: str = "exact") -> Vector:
        """Return step `name` as it follows from the columns in `fixed`."""
        sequence, scope = self._variant.problem.step_sequence, self._variant.scope
        steps = StepSequence(sequence.formulas[: sequence.names.index(name) + 1])
        values = {
            step: column if type(scope[step]) is Vector else column[0] for step, column in fixed.items()
        }
        column = as_vector(steps.evaluate_steps(scope, STEP_ROUNDINGS[rounding], values)[name])
        if len(column) != len(self._keys[self._slices[name]]):
            raise EvaluationError(steps.formulas[-1][1].location, "the column has another length")
        return column

    def _is_rounded_off(self, entry: float, key: float) -> bool:
        """Return whether `entry` is a 0 or a 1 that can be a small slip in `key`, at fixed decimals."""
        max_distance = MAX_ROUNDED_OFF_UNITS * self._precision.calculate_unit(key)
        return self._precision.in_decimals and entry in (0, 1) and abs(entry - key) <= max_distance

    def _award_follow_through(self, name: str) -> None:
        indices = range(len(self._keys))[self._slices[name]]
        if CellOutcome.WRONG not in self._outcomes[self._slices[name]]:
            return
        for index, accepted in zip(indices, self._build_follow_through_ranges(name), strict=True):
            entry, key = self._entries[index], self._keys[index]
            if (
                self._outcomes[index] is CellOutcome.WRONG
                and entry is not None
                # An extreme wrong cell would make 0 or 1 follow with no calculation.
                and (not (self._slips and abs(entry) in (0, 1)) or self._is_rounded_off(entry, key))
                and not accepted.measure_distance(entry)
            ):
                self._outcomes[index] = CellOutcome.FOLLOWS

    def _build_follow_through_ranges(self, name: str) -> Iterator[AcceptedRange]:
        """Yield, for each row of column `name`, the range that follows from the earlier columns."""
        results = [
            self._evaluate_column(name, fixed, rounding)
            for fixed in (self._unrounded, self._entered)
            for rounding in STEP_ROUNDINGS
        ]
        uncertain_cells = (*self._slips, *self._imprecise_cells)
        shifted = [self._evaluate_column(name, self._shift_slip(*cell)) for cell in uncertain_cells]
        for row, values in enumerate(zip(*results, strict=True)):
            has_unit = values[0] or self._precision.in_decimals
            unit = self._precision.calculate_unit(values[0]) if has_unit else 0.0
            propagated = sum(abs(column[row] - values[0]) for column in shifted)
            max_fraction = MAX_PROPAGATED_FRACTION * self._precision.in_decimals
            margin = unit + min(propagated, max(MAX_PROPAGATED_UNITS * unit, max_fraction * abs(values[0])))
            yield build_enclosing_range(min(values) - margin, max(values) + margin)

    def _shift_slip(self, name: str, row: int) -> Scope:
        """Return the earlier columns with one wrong cell moved by its largest possible rounding error."""
        shifted: Scope = {}
        for step, stated_cells in self._stated_cells.items():
            column = [
                stated_cells.get(index, cell)
                for index, cell in enumerate(self._evaluate_column(step, shifted))
            ]
            if step == name:
                column[row] += self._precision.calculate_unit(column[row]) / 2
            shifted[step] = Vector(column)
        return shifted

    def _carry_column(self, name: str) -> None:
        """Fix step `name` to the student's cells. A cell that is not carried takes its calculated value."""
        cells = self._slices[name]
        entries, keys, outcomes = self._entries[cells], self._keys[cells], self._outcomes[cells]
        entered = list(self._evaluate_column(name, self._entered))
        calculated = self._evaluate_column(name, self._unrounded)
        stated = self._stated_cells[name] = {}
        round_answer = self._precision.round_answer
        filled = [entry for entry in entries if entry is not None]
        is_constant = len(filled) > 1 and len(set(filled)) == 1 and len(set(keys)) > 1
        for row, (entry, outcome) in enumerate(zip(entries, outcomes, strict=True)):
            if entry is None:
                continue
            is_calculated = outcome.earns_credit and round_answer(entry) == round_answer(calculated[row])
            if outcome is CellOutcome.FOLLOWS or is_calculated:
                entered[row] = entry
            elif outcome is not CellOutcome.WRONG:
                entered[row], stated[row] = entry, keys[row]
                if round_answer(entry) != round_answer(keys[row]):
                    self._imprecise_cells.append((name, row))
            elif (_is_carried(entry, keys) or self._is_rounded_off(entry, keys[row])) and not is_constant:
                entered[row] = stated[row] = entry
                self._slips.append((name, row))
        self._unrounded[name] = Vector(stated.get(row, cell) for row, cell in enumerate(calculated))
        self._entered[name] = Vector(entered)
