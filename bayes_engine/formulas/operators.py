"""The binary operators of formulas, each with its version for arrays."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from bayes_engine.formulas import values
from bayes_engine.formulas.broadcasting import ArrayFunction, make_elementwise
from bayes_engine.formulas.values import CANCELLATION_THRESHOLD, Value


class Operator:
    """An operator. `apply` takes single values, and `broadcast` also takes lists, matrices and draws."""

    def __init__(self, apply: Callable[[Value, Value], Value], array_function: ArrayFunction) -> None:
        self.apply, self.broadcast = apply, make_elementwise(apply, 1, array_function)


def _add_arrays(left: Any, right: Any) -> Any:
    total = left + right
    return np.where(abs(total) < CANCELLATION_THRESHOLD * abs(left), 0.0, total)


def _subtract_arrays(left: Any, right: Any) -> Any:
    return _add_arrays(left, -right)


def _define_comparison(predicate: Callable[[Any, Any], Any]) -> Operator:
    return Operator(
        values.make_comparison(predicate), lambda left, right: predicate(_subtract_arrays(left, right), 0.0)
    )


OPERATORS: dict[type[ast.AST], Operator] = {
    ast.Add: Operator(values.add_numbers, _add_arrays),
    ast.Sub: Operator(values.subtract_numbers, _subtract_arrays),
    ast.Mult: Operator(operator.mul, np.multiply),
    ast.Div: Operator(operator.truediv, np.divide),
    ast.Pow: Operator(values.raise_to_power, np.power),
    ast.Eq: _define_comparison(operator.eq),
    ast.NotEq: _define_comparison(operator.ne),
    ast.Lt: _define_comparison(operator.lt),
    ast.LtE: _define_comparison(operator.le),
    ast.Gt: _define_comparison(operator.gt),
    ast.GtE: _define_comparison(operator.ge),
}
