"""Calculates the accepted range around a numeric key, from every valid way to compute and round it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.functions.distributions import TABLE_LOOKUPS
from bayes_engine.formulas.functions.registry import FormulaFunction
from bayes_engine.formulas.values import Scope, Value, add_numbers, remove_float_error
from bayes_engine.marking_scheme import AcceptedRange
from bayes_engine.precision import Precision, round_to_four_decimals, round_to_four_figures
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.step_sequence import make_step_rounder, require_finite

# The ways in which a student may round intermediate steps, by their names in error messages.
STEP_ROUNDINGS = {
    "exact": require_finite,
    "four figures": make_step_rounder(round_to_four_figures),
    "four decimals": make_step_rounder(round_to_four_decimals),
}
# A relative offset that moves an exact tie to each side, so that both of its roundings are accepted.
TIE_OFFSET = 1e-11


def lookup_in_table(function: FormulaFunction, *arguments: float) -> Value:
    """Call `function` with the precision of a printed table. This is a value for `LOOKUP_KEY` in a scope."""
    lookup: Callable[..., Value] = TABLE_LOOKUPS.get(function.name, function.call)
    return lookup(*arguments)


def evaluate_valid_routes(problem: ProblemDefinition, scope: Scope) -> Iterator[tuple[str, Value]]:
    """Yield a description and the result of each valid calculation of the key, except the exact solution.

    These are the solution and each applicable `[[route]]`, under each of `STEP_ROUNDINGS`, with and without
    printed tables. `scope` holds the parameters and every step.
    """
    solution = problem.step_sequence
    round_as_printed = make_step_rounder(problem.precision.round_step)
    printed_scope = scope | {name: round_as_printed(scope[name]) for name in solution.names}
    key_name, key_formula = solution.formulas[-1]
    printed_scope[key_name] = key_formula(printed_scope, require_finite)
    yield "the numbers shown in the solution", problem.extract_result(printed_scope)
    routes = [(route.name, route.step_sequence) for route in problem.routes if route.is_applicable(scope)]
    for name, sequence in (("the solution", solution), *routes):
        uses_table = not sequence.functions.isdisjoint(TABLE_LOOKUPS)
        for rounding, round_step in STEP_ROUNDINGS.items():
            if round_step is not require_finite or sequence is not solution:
                yield (
                    f"{name}, {rounding}",
                    problem.extract_result(sequence.evaluate_steps(scope, round_step)),
                )
            if uses_table:
                table_scope = sequence.evaluate_steps(scope | {LOOKUP_KEY: lookup_in_table}, round_step)
                yield f"{name}, {rounding}, with a table", problem.extract_result(table_scope)


def evaluate_rounded_operations(problem: ProblemDefinition, scope: Scope) -> Iterator[Value]:
    """Yield the result of the solution and of each route, with every operation rounded to four figures.

    A calculation that needs software is left out, and so is one that this rounding makes undefined.
    """
    if problem.sampler or problem.numerical_methods:
        return
    routes = [route.step_sequence for route in problem.routes if route.is_applicable(scope)]
    for sequence in (problem.step_sequence, *routes):
        uses_table = not sequence.functions.isdisjoint(TABLE_LOOKUPS)
        scopes = [scope, scope | {LOOKUP_KEY: lookup_in_table}] if uses_table else [scope]
        for initial_scope in scopes if sequence.has_inner_operations else ():
            with suppress(EvaluationError):
                rounded = sequence.evaluate_rounded_operations(initial_scope, STEP_ROUNDINGS["four figures"])
                yield problem.extract_result(rounded)


def _list_intermediate_roundings(result: float, precision: Precision) -> list[float]:
    """Return `result`, and its roundings that can precede the final one: 0.046147, 0.04615, then 0.0462."""
    max_error = precision.calculate_unit(result) / 10
    values = (result, round_to_four_figures(result), round_to_four_decimals(result))
    return [value for value in values if abs(value - result) < max_error]


def find_rounded_bounds(low: float, high: float, precision: Precision) -> tuple[float, float]:
    """Return the smallest and the largest valid rounding to `precision` of a number from `low` to `high`."""
    low = min(_list_intermediate_roundings(low, precision))
    high = max(_list_intermediate_roundings(high, precision))
    return (
        precision.round_answer(low - abs(low) * TIE_OFFSET),
        precision.round_answer(high + abs(high) * TIE_OFFSET),
    )


def build_rounding_range(key: float, route_results: Sequence[float], precision: Precision) -> AcceptedRange:
    """Return `key` plus or minus one unit, widened to contain `route_results` before and after rounding."""
    unit = precision.calculate_unit(key)
    low, high = min(key, *route_results), max(key, *route_results)
    values = (add_numbers(key, -unit), add_numbers(key, unit), low, high)
    return build_enclosing_range(*values, *find_rounded_bounds(low, high, precision))


def build_tolerance_range(key: float, tolerance: float, precision: Precision) -> AcceptedRange:
    """Return `key` plus or minus the problem's own `tolerance`, and half a unit for rounding the answer."""
    half_width = tolerance + precision.calculate_unit(key) / 2
    return AcceptedRange(remove_float_error(key - half_width), remove_float_error(key + half_width))


def build_enclosing_range(*values: float) -> AcceptedRange:
    """Return the range from the smallest to the largest of `values`, without floating-point error."""
    return AcceptedRange(remove_float_error(min(values)), remove_float_error(max(values)))
