"""A sequence of named formulas, which can be evaluated with rounding, fixed values or replaced steps."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from bayes_engine.composite import Composite
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.distribution_calls import list_implied_functions
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.operation_rounding import ROUNDING_KEY, has_inexact_working
from bayes_engine.formulas.values import MAX_ROUNDED_ITEMS, Scope, Value, Vector

Rounding = Callable[[float], float]

_STEP_COST = 3


def require_finite(value: Value) -> Value:
    """Return `value`. Raise `OverflowError` if it is, or contains, an infinity or NaN."""
    if type(value) is float:
        if not math.isfinite(value):
            raise OverflowError
    elif type(value) is Vector:
        charge_operations(len(value) / 4)
        for item in value:
            require_finite(item)
    return value


def make_step_rounder(rounding: Rounding) -> Callable[[Value], Value]:
    """Return a function that applies `rounding` to a number, or to each number in a list or `Composite`."""

    def round_value(value: Value) -> Value:
        if type(value) is float:
            return rounding(value)
        if type(value) is not Vector:
            return value.map_numbers(rounding) if isinstance(value, Composite) else value
        if len(value) > MAX_ROUNDED_ITEMS:
            return value
        charge_operations(4 * len(value))
        return Vector(map(round_value, value))

    return round_value


@dataclass(frozen=True)
class StepSequence:
    """The steps of a calculation, as (name, formula) pairs. The last step gives the result."""

    formulas: tuple[tuple[str, Formula], ...]

    @cached_property
    def cost(self) -> float:
        return sum(formula.cost + _STEP_COST for _, formula in self.formulas)

    @cached_property
    def functions(self) -> frozenset[str]:
        names = frozenset[str]().union(*(formula.functions for _, formula in self.formulas))
        return names | list_implied_functions(names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.formulas)

    def evaluate_steps(
        self,
        initial_scope: Scope,
        round_step: Callable[[Value], Value] = require_finite,
        fixed: Mapping[str, Value] | None = None,
    ) -> Scope:
        """Return `initial_scope` with the value of every step added.

        `round_step` applies to each step but the last. Steps in `fixed` take that value instead of being
        evaluated. Raise `EvaluationError` if a formula fails.
        """
        charge_operations(self.cost)
        scope, last_formula = dict(initial_scope), self.formulas[-1][1]
        for name, formula in self.formulas:
            if fixed and name in fixed:
                scope[name] = fixed[name]
            else:
                scope[name] = formula(scope, require_finite if formula is last_formula else round_step)
        return scope

    @cached_property
    def has_inexact_working(self) -> bool:
        """Whether a student could have to round an intermediate value."""
        last_formula = self.formulas[-1][1]
        return any(has_inexact_working(formula.text, formula is last_formula) for _, formula in self.formulas)

    @cached_property
    def has_inner_operations(self) -> bool:
        """Whether rounding every operation can differ from rounding every step."""
        return self._with_rounded_operations != self

    @cached_property
    def _with_rounded_operations(self) -> StepSequence:
        return StepSequence(tuple((name, formula.with_rounded_operations) for name, formula in self.formulas))

    def evaluate_rounded_operations(
        self, scope: Scope, round_value: Callable[[Value], Value], fixed: Mapping[str, Value] | None = None
    ) -> Scope:
        """Do the same as `evaluate_steps`, but apply `round_value` to every operation except the last."""
        return self._with_rounded_operations.evaluate_steps(
            scope | {ROUNDING_KEY: round_value}, round_value, fixed
        )

    def evaluate_result(
        self, initial_scope: Scope, round_step: Callable[[Value], Value] = require_finite
    ) -> Value:
        """Return the value of the last step. The arguments are those of `evaluate_steps`."""
        return self.evaluate_steps(initial_scope, round_step)[self.formulas[-1][0]]

    def replace_steps(
        self, replacements: Mapping[str, Formula], parameters: frozenset[str], result_names: Collection[str]
    ) -> StepSequence:
        """Return a sequence in which `replacements` recompute some steps or `parameters`.

        A new name is an extra step, evaluated just before the next replacement. A formula that uses the name
        that it replaces sees the original value. Steps that `result_names` do not need are removed.
        """
        pending: list[tuple[str, Formula]] = []
        formulas: list[tuple[str, Formula]] = []
        blocks: dict[str, list[tuple[str, Formula]]] = {}
        for name, formula in replacements.items():
            pending.append((name, formula))
            if name in parameters:
                formulas, pending = formulas + pending, []
            elif name in self.names:
                blocks[name], pending = pending, []
        for name, formula in self.formulas:
            formulas += [(name, formula), *blocks.get(name, ())]
        return StepSequence(tuple(formulas)).select_steps(result_names)

    def remove_steps(self, names: Collection[str], result_names: Collection[str]) -> StepSequence:
        """Return a sequence that reads `names` from its scope, with what `result_names` still need."""
        remaining = tuple((name, formula) for name, formula in self.formulas if name not in names)
        return StepSequence(remaining).select_steps(result_names)

    def select_steps(self, names: Collection[str]) -> StepSequence:
        """Return the steps `names`, with the steps that they depend on."""
        needed_names, used = set(names), []
        for name, formula in reversed(self.formulas):
            if name in needed_names:
                needed_names.remove(name)
                needed_names |= formula.names
                used.append((name, formula))
        return StepSequence(tuple(reversed(used)))
