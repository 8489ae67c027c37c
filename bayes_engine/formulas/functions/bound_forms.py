"""Formula functions whose first argument is an expression in the variable that the second argument names."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bayes_engine.errors import ProblemError
from bayes_engine.formulas.broadcasting import make_elementwise, to_array
from bayes_engine.formulas.budget import OperationBudget, charge_operations, get_current_budget
from bayes_engine.formulas.calculus.quadrature import integrate_function
from bayes_engine.formulas.calculus.roots import find_root
from bayes_engine.formulas.values import Evaluator, Scope, Value, Vector

MAX_CONSTANTS = 40
_MAX_ITEMIZED_LENGTH = 8
_EVALUATION_COST = 5


@dataclass(frozen=True)
class BoundExpression:
    """An expression as a function of `variable`. `scope` holds its other names, and only this call uses it.

    `constants` evaluate its largest subexpressions without `variable`. `cost` is that of the remainder.
    """

    source: str
    variable: str
    evaluate: Evaluator
    constants: Sequence[Evaluator]
    cost: float
    scope: Scope

    def __call__(self, x: float) -> float:
        charge_operations(self.cost + _EVALUATION_COST)
        self.scope[self.variable] = x
        if type(value := self.evaluate(self.scope)) is not float:
            raise ValueError(f"the expression must give one number for each {self.variable}; use sum or prod")
        return value

    def iter_constant_numbers(self) -> Iterator[float]:
        """Yield the values of `constants`: for a list its mean, and its items if it is short."""
        for constant in self.constants:
            try:
                value = constant(self.scope)
                if type(value) is Vector and value:
                    yield sum(to_array(value).tolist()) / len(value)
                    yield from value if len(value) <= _MAX_ITEMIZED_LENGTH else ()
                elif type(value) is float:
                    yield value
            except ProblemError:
                raise
            except ArithmeticError, ValueError, TypeError:
                continue  # it may be in a branch that is never taken


def _apply_method(
    method: Callable[[BoundExpression, float, float], float],
    expression: BoundExpression,
    lower: Value,
    upper: Value,
) -> Value:
    """Apply `method` for each pair of limits, within an operation budget.

    A draw evaluates its steps once for each rounding and mistake, mostly with equal inputs, so the budget
    keeps the results.
    """
    budget = get_current_budget()
    if budget is None:
        with OperationBudget("formula"):
            return _apply_method(method, expression, lower, upper)
    inputs = tuple(expression.scope.values())
    charge_operations(sum(len(value) for value in inputs if type(value) is Vector) / 8)
    is_cacheable = all(type(value) in (float, str, Vector) for value in inputs)
    results = budget.cache.setdefault((method, expression.source, inputs), {}) if is_cacheable else {}

    def apply_to_limits(*limits: float) -> float:
        if limits not in results:
            charge_operations(300)
            if any(math.isnan(limit) for limit in limits):
                raise OverflowError
            results[limits] = method(expression, *limits)
        return float(results[limits])

    return make_elementwise(apply_to_limits, 5)(lower, upper)


def _integrate_with_constants(expression: BoundExpression, lower: float, upper: float) -> float:
    constants = list(dict.fromkeys(expression.iter_constant_numbers()))[:MAX_CONSTANTS]
    return integrate_function(expression, lower, upper, constants)


def integrate_expression(expression: BoundExpression, variable: str, lower: Value, upper: Value) -> Value:
    """The integral of the expression over the variable. The limits may be -Inf and Inf."""
    return _apply_method(_integrate_with_constants, expression, lower, upper)


def find_expression_root(expression: BoundExpression, variable: str, lower: Value, upper: Value) -> Value:
    """The value of the variable at which the expression is 0. Its sign must differ at the two limits."""
    return _apply_method(find_root, expression, lower, upper)
