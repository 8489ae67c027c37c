"""Rejects LaTeX on which the converter would crash or hang. It is native code, so it cannot be interrupted.

It overflows the stack on deep braces, expands macros without limit, and takes twice as long for each unclosed
bracket.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from bayes_engine.documents.errors import DocumentError

MAX_DEPTH = 40
MAX_UNCLOSED_BRACKETS = 6

Converter = Callable[[str], str | None]

_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S", re.DOTALL)
# Each digit is a token, and no command takes more than three arguments.
_LONG_NUMBER = re.compile(r"[0-9]{4,}")
_DEFINITION_COMMAND = re.compile(r"\\(g?def|let|(new|renew|provide)command)")
_SIZING_COMMAND = re.compile(r"\\(left|right|middle|[bB]igg?[lrm]?)")
_TAG = re.compile(r"<[^>]*>")
_OPENING = re.compile(r"\\(l[vV]ert|mathopen|[ul]lcorner|lmoustache|[bB]igg?l)|[⌜⌞⎰]")
_CLOSING = re.compile(r"\\(r[vV]ert|[bB]igg?r)")
_IMPLICIT_BRACKET_COMMAND = re.compile(r"\\(pm?od|[bB]ra|[kK]et|[bB]raket|[sS]et)")
_GROUP_STARTS = ("{", "\\left", "\\begin")
_GROUP_ENDS = ("}", "\\right", "\\end")
_SEPARATORS = ("&", "\\\\", "\\cr", "\\over", "\\choose", "\\atop", "\\brace", "\\brack")


@dataclass
class _Group:
    open_brackets: int = 0
    pending_argument_count: int = 0


@lru_cache(maxsize=2048)
def _classify_token(token: str, convert: Converter) -> tuple[int, int]:
    """Return 1 for an opening bracket, -1 for a closing one or else 0, and the token's argument count."""
    if _OPENING.fullmatch(token):
        return 1, 0
    if _CLOSING.fullmatch(token):
        return -1, 0
    if _SIZING_COMMAND.fullmatch(token):
        return 0, 0
    if token in "^_":
        return 0, 1
    for argument_count in range(4):
        if (markup := convert(token + "{x}" * argument_count)) is not None:
            symbol = _TAG.sub("", markup)
            category = unicodedata.category(symbol) if len(symbol) == 1 else ""
            return {"Ps": 1, "Pe": -1}.get(category, 0), argument_count
    return 0, 2


def check_latex(latex: str, convert: Converter) -> None:
    """Raise `DocumentError` if `latex` defines a macro, nests too deeply or has too many unclosed brackets.

    `convert` returns the markup for a piece of LaTeX, or None if that is not a complete formula.
    """
    groups, unclosed_count, previous = [_Group()], 0, ""
    for token in _TOKEN.findall(_LONG_NUMBER.sub("000", latex)):
        group = groups[-1]
        is_argument = group.pending_argument_count > 0
        group.pending_argument_count = max(group.pending_argument_count - 1, 0)
        if _DEFINITION_COMMAND.fullmatch(token):
            raise DocumentError(f"It defines a command with {token}. Write the formula out instead.")
        if token in _GROUP_STARTS:
            groups.append(_Group())
            if len(groups) > MAX_DEPTH:
                raise DocumentError(f"It is nested more than {MAX_DEPTH} deep.")
        elif token in _GROUP_ENDS or token in _SEPARATORS:
            group.open_brackets = 0
            if token in _GROUP_ENDS and len(groups) > 1:
                groups.pop()
        elif _IMPLICIT_BRACKET_COMMAND.fullmatch(token):
            unclosed_count += 1
        elif _SIZING_COMMAND.fullmatch(previous):
            # An opening bracket after \bigr closes nothing, and opens another.
            unclosed_count += 2 * bool(
                _CLOSING.fullmatch(previous) and _classify_token(token, convert)[0] > 0
            )
        else:
            bracket, argument_count = _classify_token(token, convert)
            group.pending_argument_count += argument_count
            if bracket > 0 or (bracket < 0 and group.open_brackets and not is_argument):
                group.open_brackets += bracket
                unclosed_count += bracket
        previous = token
    if unclosed_count > MAX_UNCLOSED_BRACKETS:
        raise DocumentError(
            f"More than {MAX_UNCLOSED_BRACKETS} of its brackets are nested too deep or never closed."
        )
