"""Recovers a step that an answer restates, such as `p` from `100 * p` or `sd` from `Normal(m, sd^2)`."""

import math
from contextlib import suppress

from bayes_engine.errors import EvaluationError
from bayes_engine.formulas.budget import OperationBudget, charge_operations
from bayes_engine.formulas.calculus.roots import find_root
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.values import Scope, get_components, remove_float_error
from bayes_engine.problem_format.definition import ProblemDefinition

# Narrowest first, because a transform such as `p / (1 - p)` or `sd^2` is monotonic only on a subinterval.
_DOMAINS = ((0.0, 1.0), (0.0, math.inf), (-math.inf, math.inf))


def infer_restated_values(part: ProblemDefinition, scope: Scope, values: Scope) -> Scope:
    """Return `values`, which an answer to `part` states, with each of its `restated_steps` that they imply.

    `scope` has the true values.
    """
    inferred, budget = dict(values), OperationBudget(part.file)
    for source, (target, index, formula) in part.restated_steps.items():
        if target in inferred and type(scope[source]) is float:
            typed, exact = get_components(inferred[target]), get_components(scope[target])
            if len(typed) == len(exact) > index and type(typed[index]) is float:
                with budget:
                    root = _invert_formula(formula, source, scope[source], exact[index], typed[index])
                if root is not None:
                    inferred[source] = root
    return inferred


def _invert_formula(
    formula: Formula, name: str, true_input: float, true_output: float, output: float
) -> float | None:
    """Return the `name` at which `formula` is `output`, in a domain where `true_output` inverts correctly."""

    def find_input(target: float, lower: float, upper: float) -> float:
        def calculate_residual(number: float) -> float:
            charge_operations(formula.cost)
            try:
                return float(formula({name: number}) - target)
            except EvaluationError:  # `find_root` then avoids this point
                return math.nan

        return find_root(calculate_residual, lower, upper)

    for domain in _DOMAINS:
        with suppress(ArithmeticError, TypeError, ValueError):
            if math.isclose(find_input(true_output, *domain), true_input):
                return remove_float_error(find_input(output, *domain))
    return None
