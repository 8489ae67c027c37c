"""Formula functions of an `Expression`. `formulas.symbolic` compiles the call that makes one."""

import numpy as np

from bayes_engine.expressions.evaluation import evaluate_tree
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.tree import iter_leaves
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.values import Value, Vector, make_vector

_LEAF_COST = 40


def make_expression(formula: Value, *variables: Value) -> Value:
    """A formula whose named variables stay symbolic: expression(theta^x, theta)."""
    raise NotImplementedError("the compiler translates this call, so only its signature is used")


def evaluate_expression(expression: Value, *values: Value) -> Value:
    """The value of an expression, given a number or a list for each variable."""
    if not isinstance(expression, Expression) or len(values) != len(expression.variables):
        raise ValueError("value_at takes an expression, then a value for each of its variables")
    arrays = [np.asarray(value) + 0.0 for value in values]
    leaf_count = len(list(iter_leaves(expression.tree)))
    charge_operations(leaf_count * (_LEAF_COST + max(array.size for array in arrays) / 4))
    points = {variable.name: array for variable, array in zip(expression.variables, arrays, strict=True)}
    with np.errstate(over="ignore", invalid="ignore"):
        numbers = evaluate_tree(expression.tree, points).to_snapped_numbers()
    if not np.isfinite(numbers).all():
        raise ValueError("the expression has no finite value there")
    return make_vector(numbers.tolist()) if Vector in map(type, values) else float(numbers)
