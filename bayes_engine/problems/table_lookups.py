"""Finds the values that a student on paper reads from printed tables."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.functions.registry import FormulaFunction
from bayes_engine.formulas.values import Value, remove_float_error
from bayes_engine.problems.variant import Variant


@dataclass(frozen=True)
class TableLookup:
    """A function value that a student reads from a printed table.

    `for_key` is false if only a mistake needs it.
    """

    function: str
    arguments: tuple[float, ...]
    for_key: bool


def list_table_lookups(variant: Variant) -> list[TableLookup]:
    """Return the table lookups that the key needs, then those that the named mistakes need."""
    if variant.problem.options:
        return []
    lookups: dict[tuple[str, tuple[float, ...]], TableLookup] = {}

    def record_lookup(function: FormulaFunction, *arguments: float, for_key: bool) -> Value:
        rounded = tuple(map(remove_float_error, arguments))
        lookups.setdefault((function.name, rounded), TableLookup(function.name, rounded, for_key))
        return function.call(*arguments)

    mistakes = [
        route.step_sequence for route in variant.problem.mistakes if route.name in variant.scheme.mistakes
    ]
    for index, sequence in enumerate([variant.problem.step_sequence, *mistakes]):
        with OperationBudget(variant.problem.file), suppress(EvaluationError):
            sequence.evaluate_steps(variant.scope | {LOOKUP_KEY: partial(record_lookup, for_key=index == 0)})
    return list(lookups.values())
