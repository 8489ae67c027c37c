"""Writes an expression as plain text that a student can enter, and as LaTeX."""

import re
from enum import IntEnum

from bayes_engine.composite import DualText
from bayes_engine.expressions.tree import GREEK_LETTERS, Node

type Parts = list[str | float]


class _Precedence(IntEnum):
    SUM = 1
    SIGNED = 2
    PRODUCT = 3
    POWER = 4
    ATOM = 5


_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_INDEXED_NAME = re.compile(r"(.*?)([0-9]*)")
_TALL_COMMANDS = (r"\frac", r"\binom")
_TIMES = DualText(" × ", r" \times ")
_CONSTANTS = {"e": DualText("e", "e"), "pi": DualText("π", r"\pi ")}
# The functions that LaTeX writes as a name before brackets.
_FUNCTION_NAMES = {
    "exp": DualText("exp", r"\exp"),
    "log": DualText("ln", r"\ln"),
    "gamma": DualText("Γ", r"\Gamma"),
    "beta": DualText("B", "B"),
}
# For the others, the text before, between and after the arguments.
_FUNCTION_DELIMITERS = {
    "sqrt": (DualText("sqrt(", r"\sqrt{"), DualText(")", "}")),
    "abs": (DualText("abs(", r"\left|"), DualText(")", r"\right|")),
    "choose": (DualText("choose(", r"\binom{"), DualText(", ", "}{"), DualText(")", "}")),
}


def format_variable(name: str) -> DualText:
    """Return the variable `name` as it is shown: theta1 is θ₁."""
    match = _INDEXED_NAME.fullmatch(name)
    assert match is not None
    stem, index = match.groups()
    latex = f"\\{stem}" if stem in GREEK_LETTERS else stem if len(stem) == 1 else rf"\mathit{{{stem}}}"
    plain = GREEK_LETTERS.get(stem, stem) + index.translate(_SUBSCRIPTS)
    return DualText(plain, f"{latex}_{{{index}}}" if index else f"{latex} ")


def _get_precedence(node: Node) -> _Precedence:
    match node:
        case float() if node < 0:
            return _Precedence.SIGNED
        case float() if node and not 1e-4 <= node < 1e8:  # it may be written with a power of ten
            return _Precedence.PRODUCT
        case ("+" | "-", *_):
            return _Precedence.SUM
        case ("neg", _):
            return _Precedence.SIGNED
        case ("*" | "/", left, _):
            return _Precedence.SIGNED if _get_precedence(left) is _Precedence.SIGNED else _Precedence.PRODUCT
        case ("^" | "factorial", *_):
            return _Precedence.POWER
    return _Precedence.ATOM


def _add_brackets(parts: Parts) -> Parts:
    if any(isinstance(part, DualText) and part.latex.startswith(_TALL_COMMANDS) for part in parts):
        return [DualText("(", r"\left("), *parts, DualText(")", r"\right)")]
    return ["(", *parts, ")"]


def _write_operand(node: Node, min_precedence: _Precedence, is_grouped_in_latex: bool = False) -> Parts:
    """Write `node`, in brackets if it binds less tightly than `min_precedence`."""
    if _get_precedence(node) >= min_precedence:
        return write_parts(node)
    if is_grouped_in_latex:
        return [DualText("(", ""), *write_parts(node), DualText(")", "")]
    return _add_brackets(write_parts(node))


def _write_product(left: Node, right: Node) -> Parts:
    left_parts = _write_operand(left, _Precedence.SIGNED)
    right_parts = _write_operand(right, _Precedence.PRODUCT)
    is_sign_needed = any(isinstance(part, float) or part in ("", "e") for part in right_parts[:1]) or any(
        isinstance(node, tuple) and node[0] == "/" for node in (left, _strip_sign(left))
    )
    # Without a sign, a power that is not a superscript would seem to extend over the next factor.
    if is_sign_needed or "^" in left_parts:
        return [*left_parts, _TIMES, *right_parts]
    return [*left_parts, "" if right_parts[0] == "(" else DualText(" ", r"\,"), *right_parts]


def _strip_sign(node: Node) -> Node:
    return node[-1] if isinstance(node, tuple) and node[0] == "neg" else node


def _write_power(base: Node, exponent: Node) -> Parts:
    base_parts = _write_operand(base, _Precedence.ATOM)
    if isinstance(exponent, float) and exponent.is_integer() and abs(exponent) < 1e8:
        digits = str(int(exponent))
        return [*base_parts, DualText(digits.translate(_SUPERSCRIPTS), f"^{{{digits}}}")]
    exponent_parts = _write_operand(exponent, _Precedence.ATOM, is_grouped_in_latex=True)
    return [*base_parts, DualText("^", "^{"), *exponent_parts, DualText("", "}")]


def write_parts(node: Node) -> Parts:
    """Return `node` as texts, most of them `DualText`, and unformatted numbers."""
    if not isinstance(node, tuple):
        return [format_variable(node) if isinstance(node, str) else node]
    operation, *operands = node
    match operation, operands:
        case "+" | "-", [left, right]:
            sign = " + " if operation == "+" else DualText(" − ", " - ")
            return [*write_parts(left), sign, *_write_operand(right, _Precedence.PRODUCT)]
        case "neg", [operand]:
            return [DualText("−", "-"), *_write_operand(operand, _Precedence.PRODUCT)]
        case "*", [left, right]:
            return _write_product(left, right)
        case "/", [left, right]:
            return [
                DualText("", r"\frac{"),
                *_write_operand(left, _Precedence.SIGNED, is_grouped_in_latex=True),
                DualText("/", "}{"),
                *_write_operand(right, _Precedence.POWER, is_grouped_in_latex=True),
                DualText("", "}"),
            ]
        case "^", [base, exponent]:
            return _write_power(base, exponent)
        case "factorial", [operand]:
            return [*_write_operand(operand, _Precedence.ATOM), "!"]
        case _, []:
            return [_CONSTANTS[operation]]
    if operation in _FUNCTION_NAMES:
        arguments = [part for operand in operands for part in (", ", *write_parts(operand))]
        return [_FUNCTION_NAMES[operation], *_add_brackets(arguments[1:])]
    first, *others = _FUNCTION_DELIMITERS[operation]
    pairs = zip(operands, others, strict=True)
    return [first, *(part for operand, text in pairs for part in (*write_parts(operand), text))]
