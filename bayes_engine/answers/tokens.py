"""Splits normalized text into the terminals of grammar.lark."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from bayes_engine.answers import numerals
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.functions import CONSTANTS, FloatFunctions, find_function
from bayes_engine.answers.separators import ARGUMENT_COMMA

MAX_DEPTH = 20


@dataclass(slots=True)
class Terminal:
    """Replaces lark's `Token`, which takes several times as long to construct."""

    type: str
    text: str
    value: Any = None
    start_pos = line = column = end_line = end_column = end_pos = None


_SPELLINGS = {
    "_PLUS": ["+"],
    "_MINUS": ["-", "–"],
    "_TIMES": ["*", "×", "·", "x"],
    "_OVER": ["/", "⁄", "over"],
    "_POWER": ["^", "**"],
    "_PERCENT": ["%", "percent", "per cent"],
    "_FACTORIAL": ["!"],
    "_ROOT": ["√"],
    "_OPEN": ["(", "[", "{"],
    "_CLOSE": [")", "]", "}"],
    "_NEXT_ARGUMENT": [ARGUMENT_COMMA],
    "_NEXT_ITEM": [",", ";", "and", ", and"],
    "_TO": ["to", "-to-", "..", "..."],
    "_PLUS_MINUS": ["±", "+-", "+/-", "+ / -", "plus or minus"],
    "_COLON": [":"],
    "_IN": ["in", "in every", "out of", "out of every", "chance in", "chances in"],
    "_FOR": ["on", "for", "in favour", "in favor"],
    "_AGAINST": ["against"],
    "_EVENS": ["evens", "even"],
}
LITERAL_TERMINALS = {text: Terminal(name, text) for name, texts in _SPELLINGS.items() for text in texts}
_LITERAL_PATTERN = "|".join(
    re.escape(text) + ("(?![a-z])" if text[-1].isalpha() else "")
    for text in sorted(LITERAL_TERMINALS, key=len)[::-1]
)
_TERMINAL = re.compile(
    r" *(?:"
    r"(?P<mixed>(?:[0-9]+ +)?[0-9]+⁄[0-9]+(?![0-9.,])|[0-9]+ [1-9][0-9]?/[0-9]+(?![0-9]|[.,][0-9]))"
    rf"|(?P<number>{numerals.DIGITS}(?:{numerals.EXPONENT})?)"
    rf"|(?P<fixed>{_LITERAL_PATTERN})"
    r"|(?P<between><=? *[^\W\d]\w* *<=?)"
    r"|(?P<choose>(?:choose|ncr|c)(?= *[0-9]))"
    r"|(?P<name>log_?(?:10|2)|[a-z]+(?:[_.][a-z]+)*)"
    r"|(?P<other>[^ ]))"
)
# The calculator also reads R's named arguments, whose value can be TRUE, FALSE, T or F.
_CALCULATOR_TERMINAL = re.compile(
    rf"(?<=[({ARGUMENT_COMMA}]) *(?P<argument>[a-z][a-z0-9_.]*) *="
    rf"|(?<==) *(?P<logical>true|false|t|f)(?= *[){ARGUMENT_COMMA}])|{_TERMINAL.pattern}"
)
_ENDS_OPERAND = {"NUMBER", "VARIABLE", "_CLOSE", "_FACTORIAL"}
_BEGINS_OPERAND = {"NUMBER", "VARIABLE", "_OPEN", "FUNCTION", "_ROOT"}
_BESIDE = Terminal("_BESIDE", "")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_INVALID_CHARACTER_MESSAGES = {
    "<>": "That gives a bound. Type the value itself.",
    "=": "Type the value alone, without a name or working before an = sign.",
    "∞": "Infinity is not a number that can be marked. Type a finite value.",
    "\\": "LaTeX is not understood here. Type plain arithmetic, such as 3/8 or sqrt(2).",
    ".": "A decimal point is out of place. A number has one at most, next to its digits.",
    "_": "“_” is not understood here. Type the digits with nothing between them.",
}


def tokenize(text: str, extra_functions: FloatFunctions | None) -> list[Terminal]:
    """Return the terminals of `text`, after `link_operands`. Raise `Unreadable` for an unknown token."""
    return link_operands(_iter_terminals(text, extra_functions))


def link_operands(source: Iterable[Terminal]) -> list[Terminal]:
    """Return the terminals of `source`, with `_BESIDE` at each implicit multiplication, as in 0.2(0.7).

    Raise `Unreadable` for adjacent numerals or unbalanced brackets.
    """
    terminals: list[Terminal] = []
    previous = _BESIDE
    for terminal in source:
        if terminal.type in _BEGINS_OPERAND and previous.type in _ENDS_OPERAND:
            if terminal.type == previous.type == "NUMBER" and terminal.text not in CONSTANTS:
                raise Unreadable(_describe_adjacent_numerals(previous.text, terminal.text))
            terminals.append(_BESIDE)
        terminals.append(terminal)
        previous = terminal
    _check_brackets(terminals)
    return terminals


def _iter_terminals(text: str, extra_functions: FloatFunctions | None) -> Iterator[Terminal]:
    for match in (_TERMINAL if extra_functions is None else _CALCULATOR_TERMINAL).finditer(text):
        lexeme = match[0].strip(" ")
        match match.lastgroup:
            case "fixed":
                yield LITERAL_TERMINALS[lexeme]
            case "number":
                yield Terminal("NUMBER", lexeme, numerals.parse_numeral(lexeme))
            case "mixed":
                yield Terminal("NUMBER", lexeme, numerals.parse_mixed_number(lexeme))
            case "between":
                yield Terminal("_TO", lexeme)
            case "argument":
                yield Terminal("ARGUMENT_NAME", lexeme, match["argument"])
            case "logical":
                yield Terminal("NUMBER", lexeme, Fraction(lexeme.startswith("t")))
            case "choose":
                yield Terminal("_CHOOSE", lexeme)
            case "name" if lexeme in CONSTANTS:
                yield Terminal("NUMBER", lexeme, CONSTANTS[lexeme])
            case "name":
                yield Terminal("FUNCTION", lexeme, find_function(lexeme, extra_functions))
            case _:
                messages = (
                    message
                    for characters, message in _INVALID_CHARACTER_MESSAGES.items()
                    if lexeme in characters
                )
                raise Unreadable(
                    next(messages, f"“{lexeme}” is not understood here. Type the value without it.")
                )


def _describe_adjacent_numerals(first: str, second: str) -> str:
    if second.startswith("."):
        return f"“{first}{second}” has two decimal points. A number has one at most."
    return (
        f"“{first}” and “{second}” stand side by side. Remove the gap, or put a sign such as * between them."
    )


def _check_brackets(terminals: list[Terminal]) -> None:
    open_brackets: list[str] = []
    has_items = False
    for terminal in terminals:
        terminal_type, text = terminal.type, terminal.text
        if terminal_type == "_OPEN":
            open_brackets.append(text)
            if len(open_brackets) > MAX_DEPTH:
                raise Unreadable(f"The brackets are nested too deeply: {MAX_DEPTH} levels is the limit.")
        elif terminal_type == "_NEXT_ITEM":
            has_items = True
        elif terminal_type == "_CLOSE":
            if not open_brackets:
                raise Unreadable(f"The bracket “{text}” was never opened.")
            opener = open_brackets.pop()
            # A half-open interval, such as (0, 1], may mix its outermost brackets.
            if _CLOSERS[opener] != text and (open_brackets or not has_items):
                raise Unreadable(f"The bracket “{opener}” is closed by “{text}”. Use a matching pair.")
    if open_brackets:
        raise Unreadable(f"The bracket “{open_brackets[-1]}” is never closed.")
