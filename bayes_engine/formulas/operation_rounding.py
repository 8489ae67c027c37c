"""Compiles a formula as a student evaluates it on paper, rounding the result of each operation."""

import ast
from collections.abc import Iterator

from bayes_engine.families import FAMILIES
from bayes_engine.formulas.compiler import Compiler, parse_formula
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.formulas.values import Evaluator

# The scope key of the function that rounds each result.
ROUNDING_KEY = "@rounding"

# These return their arguments, or some of them.
_SELECTORS = frozenset({*FAMILIES, "min", "max", "ifelse", "concat"})
_SUMMARIES = frozenset({"sum", "prod", "mean", "var", "sd", "cumsum", "cumprod"})
_EXACT_FUNCTIONS = _SELECTORS | {"sum", "length"}


def _iter_inner_operations(node: ast.expr, is_result: bool) -> Iterator[ast.expr]:
    """Yield the operations in `node` whose result another operation uses.

    Conditions, indices and the arguments of other functions, such as `seq` and `integrate`, stay exact.
    """
    operands: list[ast.expr] = []
    is_operation = False
    match node:
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow(), right):
            operands, is_operation = [left, right], True
        case ast.UnaryOp(ast.USub(), operand) | ast.Subscript(operand):
            operands = [operand]
        case ast.IfExp(_, body, orelse):
            operands = [body, orelse]
        case ast.List(elements):
            operands = elements
        case ast.Call(ast.Name(id=name), arguments) if name in _SELECTORS:
            operands = arguments
        case ast.Call(ast.Name(id=name), arguments) if name in _SUMMARIES or FUNCTIONS[name].is_elementwise:
            operands, is_operation = arguments, True
    if is_operation and not is_result:
        yield node
    for operand in operands:
        yield from _iter_inner_operations(operand, is_result and not is_operation)


class _RoundingCompiler(Compiler):
    def __init__(self, operations: set[ast.expr]) -> None:
        super().__init__()
        self._operations = operations

    def compile_node(self, node: ast.expr, depth: int = 0) -> Evaluator:
        evaluate = super().compile_node(node, depth)
        return (lambda scope: scope[ROUNDING_KEY](evaluate(scope))) if node in self._operations else evaluate


def has_inexact_working(text: str, is_result: bool) -> bool:
    """Return whether the formula `text` calculates an intermediate value other than by adding or subtracting.

    Unless `is_result`, the formula's own value is an intermediate one.
    """
    tree = parse_formula(text)
    for node in _iter_inner_operations(tree, is_result=True) if is_result else ast.walk(tree):
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                pass
            case ast.Call(ast.Name(id=name)) if name in _EXACT_FUNCTIONS:
                pass
            case ast.BinOp() | ast.Call():
                return True
    return False


def compile_with_rounding(text: str) -> Evaluator | None:
    """Return an evaluator of the valid formula `text` that rounds every operation but the last.

    Return None if there is no such operation.
    """
    tree = parse_formula(text)
    operations = set(_iter_inner_operations(tree, is_result=True))
    return _RoundingCompiler(operations).compile_node(tree) if operations else None
