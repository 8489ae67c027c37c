"""Parses an entry with grammar.lark, and explains syntax errors to the student."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

lazy from lark import Lark, UnexpectedToken
lazy from lark.lexer import Lexer

from bayes_engine.answers import separators
from bayes_engine.answers.ambiguity import BRACKETED_COMMENT_MESSAGE, reject_ambiguous
from bayes_engine.answers.arithmetic import OUT_OF_RANGE_MESSAGE
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.evaluation import NOT_ODDS_MESSAGE, Evaluator, Quantity
from bayes_engine.answers.functions import FloatFunctions
from bayes_engine.answers.normalization import expand_ellipses, unwrap_output
from bayes_engine.answers.tokens import Terminal, tokenize

StartRule = Literal["single", "odds", "interval", "list"]

# What people put before a value: a spreadsheet's "=", R's "[1]" and "c", and a few words.
_PREFIX = r"(?:\[1\] +|(?:[=~]|about|approx(?:imately|\.)?|roughly|{}) *)+"
_PREFIXES = {
    "single": re.compile(_PREFIX.format("around")),
    "odds": re.compile(_PREFIX.format("(?:the )?odds(?: of| are|:)?")),
    "interval": re.compile(_PREFIX.format(r"between|from|c(?=\()")),
    "list": re.compile(_PREFIX.format(r"c(?=\()")),
}
# ISO 80000-2 writes an open end as ]a, b[.
_OUTWARD_BRACKETS = re.compile(r"^[\[\]]([^\[\]]*)[\[\]]$")
# A last group in brackets, directly after an operand.
_TRAILING_GROUP = re.compile(r"(.*[0-9)])\(([^()]+)\)")
_RESTATEMENT_TOLERANCE = 0.01
_TWO_ENDS_MESSAGE = "An interval needs two ends, the lower first, as in (0.25, 0.75)."
_ONE_VALUE_MESSAGE = "This box takes one value. Type a single number, with a point for its decimals."
_UNEXPECTED_TOKEN_MESSAGES = {
    ("single", "_COLON"): "This box takes a number, not odds. For a division use /, as in 1/4.",
    ("single", "_PLUS_MINUS"): "This box takes one value, without a margin. Leave out the ± part.",
    ("single", "_NEXT_ITEM"): _ONE_VALUE_MESSAGE,
    ("single", "_TO"): _ONE_VALUE_MESSAGE,
    ("odds", "_NEXT_ITEM"): "Write odds as in 1:4 or 0.25, with a point for decimals.",
    ("odds", "_IN"): NOT_ODDS_MESSAGE,
    ("interval", "_NEXT_ITEM"): f"{_TWO_ENDS_MESSAGE} With decimal commas, put a semicolon between the ends.",
    ("interval", "_COLON"): _TWO_ENDS_MESSAGE,
}


@cache
def _load_parser(transformer_class: type) -> Lark:
    class PassThroughLexer(Lexer):
        def __init__(self, configuration: object) -> None:
            pass

        def lex(self, terminals: Any, parser_state: Any = None) -> Iterator[Any]:
            yield from terminals

    return Lark.open(
        "grammar.lark",
        rel_to=__file__,
        parser="lalr",
        lexer=PassThroughLexer,
        start=list(_PREFIXES),
        transformer=transformer_class(),
    )


def parse_entry(
    text: str,
    start_rule: StartRule,
    *,
    is_integer: bool = False,
    extra_functions: FloatFunctions | None = None,
) -> list[Quantity]:
    """Return the values in the normalized `text`, or raise `Unreadable`.

    With `is_integer`, a comma in a numeral groups thousands. `extra_functions` is the calculator's table.
    """
    text = expand_ellipses(unwrap_output(text))
    if prefix := _PREFIXES[start_rule].match(text):
        text = text[prefix.end() :]
    if start_rule == "interval":
        text = _OUTWARD_BRACKETS.sub(r"[\1]", text)
    text = separators.mark_arguments(text, allows_names=extra_functions is not None)
    if start_rule in ("interval", "list"):
        text = separators.mark_items(text, as_range=start_rule == "interval")
    elif "," in text:
        text = separators.ungroup_counts(text, is_integer=is_integer)
    reject_ambiguous(text)
    _reject_restatement(text, start_rule)
    return _evaluate_text(text, start_rule, extra_functions)


def _reject_restatement(text: str, start_rule: StartRule) -> None:
    """Raise `Unreadable` for an entry such as 0.643(9/14), whose last factor restates the value before it."""
    if not text.endswith(")") or not (match := _TRAILING_GROUP.fullmatch(text)):
        return
    if match[1].strip("()") == match[2]:
        return
    try:
        first, second = (float(_evaluate_text(part, start_rule, None)[0].number) for part in match.groups())
    except Unreadable, OverflowError:
        return
    if math.isclose(first, second, rel_tol=_RESTATEMENT_TOLERANCE):
        raise Unreadable(BRACKETED_COMMENT_MESSAGE)


def _evaluate_text(
    text: str, start_rule: StartRule, extra_functions: FloatFunctions | None
) -> list[Quantity]:
    return parse_terminals(tokenize(text, extra_functions), start_rule, Evaluator)


def parse_terminals(terminals: list[Terminal], start_rule: StartRule, transformer_class: type) -> list[Any]:
    """Return the values that `transformer_class` gives `terminals`. Raise `Unreadable` for a syntax error."""
    parser = _load_parser(transformer_class)
    remaining = iter(terminals)
    try:
        values: list[Any] = parser.parse(remaining, start=start_rule)  # type: ignore[assignment]
    except UnexpectedToken as error:
        is_at_end = error.token.type == "$END"
        consumed = terminals[: len(terminals) - len(list(remaining))]
        raise Unreadable(
            _describe_unexpected_end(consumed, start_rule)
            if is_at_end
            else _describe_unexpected_token(consumed, start_rule)
        ) from None
    except ArithmeticError:
        raise Unreadable(OUT_OF_RANGE_MESSAGE) from None
    return values


def _describe_missing_brackets(function: Terminal) -> str:
    return f"{function.text} needs brackets after it, as in {function.text}(2)."


def _describe_unexpected_end(consumed: list[Terminal], start_rule: StartRule) -> str:
    if not consumed:
        return "There is no number here. Type a value."
    if consumed[-1].type == "FUNCTION":
        return _describe_missing_brackets(consumed[-1])
    if start_rule == "interval":
        return _TWO_ENDS_MESSAGE
    return f"The entry stops short: a number should follow “{consumed[-1].text}”."


def _describe_unexpected_token(consumed: list[Terminal], start_rule: StartRule) -> str:
    *before, last = consumed
    if before and before[-1].type == "FUNCTION":
        return _describe_missing_brackets(before[-1])
    if message := _UNEXPECTED_TOKEN_MESSAGES.get((start_rule, last.type)):
        return message
    if not before:
        return f"An entry cannot begin with “{last.text}”. Start with a number."
    if last.type == "_BESIDE":
        return f"Something follows “{before[-1].text}” that does not belong. Remove it, or add a sign."
    token_text, previous_text = (
        terminal.text.replace(separators.ARGUMENT_COMMA, ",") for terminal in (last, before[-1])
    )
    return f"“{token_text}” cannot follow “{previous_text}” here. Look for a missing number or an extra sign."
