"""Compiles `expression(theta^p * (1 - theta)^q, theta)`, in which the named variables stay symbolic."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bayes_engine.expressions.comparison import MAX_VARIABLES, Variable
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.tree import FUNCTION_ARITIES, MAX_NODES, Node, normalize_names
from bayes_engine.formulas import values
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.formulas.values import Evaluator, Scope, Value, to_bool

_OPERATIONS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "^",
}
_NUMERIC_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": values.add_numbers,
    "-": values.subtract_numbers,
    "*": operator.mul,
    "/": operator.truediv,
    "^": values.raise_to_power,
    "neg": lambda number: 0.0 - number,
    **{name: FUNCTIONS[name].call for name in FUNCTION_ARITIES},
}


class _Term(NamedTuple):
    """A subtree, and those of its numbers that come from parameters and steps."""

    node: Node
    numbers: tuple[float, ...] = ()


def _simplify_node(node: Node) -> Node:
    """Remove what a drawn 0, 1 or negative number would leave behind, as in θ^1, 1 × θ or θ + −3."""
    match node:
        case (
            ("^" | "*" | "/", operand, 1.0)
            | ("*", 1.0, operand)
            | ("+" | "-", operand, 0.0)
            | ("+", 0.0, operand)
        ):
            return operand
        case ("^", _, 0.0):
            return 1.0
        case ("*", 0.0, _) | ("*", _, 0.0):
            return 0.0
        case ("*", -1.0, operand) | ("-", 0.0, operand):
            return ("neg", operand)
        case (("+" | "-") as sign, left, float() as number) if number < 0:
            return ("-" if sign == "+" else "+", left, -number)
    return node


def _apply_operation(operation: str, operands: Sequence[_Term]) -> _Term:
    nodes = [operand.node for operand in operands]
    numbers = tuple(number for operand in operands for number in operand.numbers)
    if len(numbers) > MAX_NODES:
        raise ValueError(f"an expression may have at most {MAX_NODES} numbers")
    if not all(type(node) is float for node in nodes):
        return _Term(_simplify_node((operation, *nodes)), numbers)
    number = _NUMERIC_OPERATIONS[operation](*nodes)
    if not math.isfinite(number):
        raise OverflowError
    return _Term(number, (number,) if numbers else ())


def compile_expression(
    arguments: Sequence[ast.expr], compile_child: Callable[[ast.expr], Evaluator]
) -> Evaluator:
    """Return an evaluator of the call `expression(*arguments)`. Raise `ValueError` if it is invalid.

    `compile_child` compiles the parts without a variable. Each must give a number or an earlier expression.
    """
    symbols = {node.id for node in arguments[1:] if isinstance(node, ast.Name)}
    if not 1 <= len(symbols) == len(arguments) - 1 <= MAX_VARIABLES:
        raise ValueError(
            f"expression takes a formula, then the names of 1 to {MAX_VARIABLES} variables, "
            "as in expression(theta^x, theta)"
        )
    variables = tuple(Variable(normalize_names(ast.unparse(node))) for node in arguments[1:])
    names = {variable.name for variable in variables}

    def is_variable(node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and normalize_names(node.id) in names

    def compile_operation(operation: str, *nodes: ast.expr) -> Callable[[Scope], _Term]:
        operands = [compile_term(node) for node in nodes]
        return lambda scope: _apply_operation(operation, [operand(scope) for operand in operands])

    def compile_constant_part(node: ast.expr) -> Evaluator:
        if any(map(is_variable, ast.walk(node))):
            raise ValueError(
                f"{ast.unparse(node)[:60]!r} cannot hold a variable: an expression has + - * / ^ and "
                f"{', '.join(FUNCTION_ARITIES)}"
            )
        return compile_child(node)

    def to_term(value: Value, is_literal: bool) -> _Term:
        if isinstance(value, Expression):
            if missing := value.used_names - names:
                raise ValueError(f"name the variable {min(missing)} after the formula of the expression")
            charge_operations(MAX_NODES)
            return _Term(value.tree, value.numbers)
        if not math.isfinite(value):
            raise OverflowError
        return _Term(value, () if is_literal else (value,))

    def compile_term(node: ast.expr) -> Callable[[Scope], _Term]:
        match node:
            case ast.Name(id=name) if is_variable(node):
                return lambda scope: _Term(normalize_names(name))
            case ast.BinOp(left, op, right) if type(op) in _OPERATIONS:
                return compile_operation(_OPERATIONS[type(op)], left, right)
            case ast.UnaryOp(ast.USub(), operand):
                return compile_operation("neg", operand)
            case ast.Call(ast.Name(id=name), operands, []) if len(operands) == FUNCTION_ARITIES.get(name):
                return compile_operation(name, *operands)
            case ast.IfExp(test, body, orelse):
                condition, yes, no = compile_constant_part(test), compile_term(body), compile_term(orelse)
                return lambda scope: yes(scope) if to_bool(condition(scope)) else no(scope)
        evaluate, is_literal = compile_constant_part(node), isinstance(node, ast.Constant)
        return lambda scope: to_term(evaluate(scope), is_literal)

    node_count = sum(isinstance(node, ast.expr) for node in ast.walk(arguments[0]))
    if node_count > MAX_NODES:
        raise ValueError(f"an expression may have at most {MAX_NODES} numbers, names and signs")
    root = compile_term(arguments[0])

    def evaluate_expression(scope: Scope) -> Expression:
        charge_operations(8 * node_count)
        term = root(scope)
        return Expression(term.node, variables, term.numbers)

    return evaluate_expression
