"""Parses an entry such as `θ^8(1 - θ)^4` to a tree, with the grammar that evaluates numeric answers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from string import ascii_lowercase
from typing import Any

from bayes_engine.answers import numerals, separators
from bayes_engine.answers.arithmetic import to_fraction
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.evaluation import Evaluator
from bayes_engine.answers.functions import ARGUMENT_COMMA_MESSAGE
from bayes_engine.answers.normalization import normalize_entry
from bayes_engine.answers.parser import parse_terminals
from bayes_engine.answers.tokens import LITERAL_TERMINALS, Terminal, link_operands
from bayes_engine.expressions.comparison import Variable, find_undefined_point
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.notation import format_variable
from bayes_engine.expressions.tree import FUNCTION_ARITIES, GREEK_LETTERS, Node, normalize_names

_FUNCTIONS_BY_SPELLING = {
    **{name: name for name in (*FUNCTION_ARITIES, "log10", "log2")},
    **dict.fromkeys(("c", "comb", "ncr", "binom"), "choose"),
    "ln": "log",
    "b": "beta",
    "fact": "factorial",
}
_DEFAULT_NAMES = tuple(
    name for name in (*GREEK_LETTERS, *ascii_lowercase) if name not in ("e", "pi", *_FUNCTIONS_BY_SPELLING)
)
_LATEX_SPELLINGS = {"cdot": "*", "times": "*", "propto": "=", "left": "", "right": "", ",": " "}
_LATEX_COMMAND = re.compile(r"\\([a-z]+|,)|\$")
_LATEX_FRACTION = re.compile(r" frac\{((?:[^{}]|\{[^{}]*\})*)\}\{((?:[^{}]|\{[^{}]*\})*)\}")
# What introduces the formula, such as "p(θ | x) ∝".
_INTRODUCTION = re.compile(r"^.*(?:(?<![<>])=|[∝~]|proportional to)")
_LEXEME = re.compile(
    rf"(?P<mixed>[0-9]+⁄[0-9]+)|(?P<number>{numerals.DIGITS}(?:e[-+]?[0-9]+)?)"
    r"|(?P<word>[^\W\d_][^\W_]*)|\*\*|[^ ]"
)
_SYMBOLS = frozenset(["**", separators.ARGUMENT_COMMA, *"+-–*×·/^!√()[]{}"])
_POWER_SIGN = r" *(?:\^|\*\*) *"
_AMBIGUOUS_POWER = re.compile(
    # e^-2θ and e^-θ/2, then θ^-1/2
    rf"(?<![a-z])e{_POWER_SIGN}[-–]? *(?:[0-9.]++|[a-z]++[0-9]*+)(?: */|[a-z(]| +[a-z][a-z0-9]*+(?! *[(^]))"
    rf"|{_POWER_SIGN}[-–]?1/[0-9]"
)


class _TreeBuilder:
    """Lark's transformer, like `Evaluator`, but each rule gives a node."""

    reject_ambiguous_divisor = Evaluator.reject_ambiguous_divisor

    def get_items(self, parts: list[Node]) -> list[Node]:
        return parts

    def make_quantity(self, terminals: list[Terminal]) -> Node:
        node: Node = terminals[0].value
        return node

    make_variable = make_quantity

    def add_terms(self, parts: list[Node]) -> Node:
        return ("+", *parts)

    def subtract_terms(self, parts: list[Node]) -> Node:
        return ("-", *parts)

    def multiply_factors(self, parts: list[Node]) -> Node:
        return ("*", *parts)

    def divide_factors(self, parts: list[Node]) -> Node:
        return ("/", *parts)

    def negate_operand(self, parts: list[Node]) -> Node:
        return -parts[0] if isinstance(parts[0], float) else ("neg", *parts)

    def evaluate_power(self, parts: list[Node]) -> Node:
        return ("^", *parts)

    def evaluate_root(self, parts: list[Node]) -> Node:
        return ("sqrt", *parts)

    def evaluate_factorial(self, parts: list[Node]) -> Node:
        return ("factorial", *parts)

    def call_function(self, parts: list[Any]) -> Node:
        terminal, *arguments = parts
        name = terminal.value
        if name in ("log10", "log2"):
            name, arguments = "log", [*arguments, float(name.removeprefix("log"))]
        if name == "log" and len(arguments) == 2:
            return ("/", ("log", arguments[0]), ("log", arguments[1]))
        if len(arguments) != FUNCTION_ARITIES[name]:
            expected = "one argument" if FUNCTION_ARITIES[name] == 1 else "two arguments"
            raise Unreadable(f"{terminal.text} takes {expected}. {ARGUMENT_COMMA_MESSAGE}")
        return (name, *arguments)


def parse_expression(text: str, variables: tuple[Variable, ...] | None) -> Expression:
    """Return the expression in `text`.

    Raise `Unreadable` if it is not a formula in `variables` that has a value throughout their domains. If
    `variables` is None, every letter and Greek name is a variable, and no value is calculated.
    """
    text = _LATEX_COMMAND.sub(_translate_latex, normalize_names(normalize_entry(text)))
    text = _INTRODUCTION.sub("", _LATEX_FRACTION.sub(r"((\1)/(\2))", text)).strip()
    if _AMBIGUOUS_POWER.search(text):
        raise Unreadable(
            "It is unclear where the power ends. Put the whole power in brackets, or use * after it."
        )
    names = _DEFAULT_NAMES if variables is None else tuple(variable.name for variable in variables)
    terminals = link_operands(_iter_terminals(separators.mark_arguments(text), names))
    [tree] = parse_terminals(terminals, "single", _TreeBuilder)
    try:
        expression = Expression(tree, variables or ())
    except ValueError as error:
        raise Unreadable(f"That is too long: {error}.") from None
    if isinstance(tree, tuple) and tree[0] == "beta" and not expression.used_names:
        raise Unreadable("This box takes a formula, not the name of a distribution. Write out its density.")
    if variables is None:
        return replace(expression, variables=tuple(map(Variable, sorted(expression.used_names))))
    if point := find_undefined_point(tree, variables):
        values = [
            f"{format_variable(name)} = {point[name]:.4g}" for name in names if name in expression.used_names
        ]
        location = f" at {', '.join(values)}" if values else ""
        raise Unreadable(f"That has no value{location}. Check its divisions, roots and logarithms.")
    return expression


def _translate_latex(match: re.Match[str]) -> str:
    return _LATEX_SPELLINGS.get(match[1], f" {match[1] or ''}")


def _iter_terminals(text: str, names: tuple[str, ...]) -> Iterator[Terminal]:
    position = 0
    while match := _LEXEME.search(text, position):
        lexeme, position = match[0], match.end()
        if match["word"]:
            terminal = _match_name(text, match.start(), lexeme, names)
            position = match.start() + len(terminal.text)
            yield terminal
        elif match.lastgroup:
            number = (numerals.parse_numeral if match["number"] else numerals.parse_mixed_number)(lexeme)
            yield Terminal("NUMBER", lexeme, float(to_fraction(number)))
        elif lexeme in _SYMBOLS:
            yield LITERAL_TERMINALS[lexeme]
        elif lexeme in "<>,;":
            raise Unreadable("Type one formula alone, without the range of its variable.")
        else:
            raise Unreadable(f"“{lexeme}” is not understood here. Type the formula without it.")


@lru_cache(maxsize=64)
def _compile_name_pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    """Return a pattern for the first of several known names without spaces, as in θexp(θ)."""

    def join_alternatives(alternatives: list[str]) -> str:
        return "|".join(sorted(alternatives, key=len, reverse=True))

    values = join_alternatives([*(name.lower() for name in names), "pi", "e"])
    functions = join_alternatives(
        [name for name in _FUNCTIONS_BY_SPELLING if name not in map(str.lower, names)]
    )
    # The group is atomic, so that a long word cannot be split in exponentially many ways.
    known = rf"(?>(?:{functions})(?= *[(\[{{])|{values})"
    return re.compile(rf"({known})(?={known}*+(?![^\W_]))")


def _match_name(text: str, start: int, word: str, names: tuple[str, ...]) -> Terminal:
    """Return the terminal for the first name in `word`, which begins at index `start` of `text`."""
    if not (match := _compile_name_pattern(names).match(text, start)):
        if word in _FUNCTIONS_BY_SPELLING and len(word) > 1 and word not in ("beta", "gamma"):
            raise Unreadable(f"{word} needs brackets after it, as in {word}(2).")
        if names is _DEFAULT_NAMES:
            raise Unreadable(f"“{word}” is not known here.")
        shown = " and ".join(
            name if (symbol := format_variable(name)) == name else f"{name} ({symbol})" for name in names
        )
        raise Unreadable(f"“{word}” is not known here. Use {shown}, and put in numbers for everything else.")
    lexeme = match[1]
    for name in names:
        if name.lower() == lexeme:
            return Terminal("VARIABLE", lexeme, name)
    if lexeme in ("pi", "e"):
        return Terminal("VARIABLE", lexeme, (lexeme,))
    return Terminal("FUNCTION", lexeme, _FUNCTIONS_BY_SPELLING[lexeme])
