"""Inline parser rules for characters that CommonMark would remove from arithmetic or pasted LaTeX."""

import re
from itertools import islice

from markdown_it.rules_inline import StateInline

_ASTERISKS = re.compile(r"\*+")
_WORD_SUFFIX_EMPHASIS = re.compile(r"(?<=[^\W\d])(\*+)[^\W\d]{2,}\1(?![\w(*])")
_SYMBOL = r"(?:(?![aAI]\b)[^\W\d]\d*|alpha|beta|theta|lambda|mu|sigma|tau|phi|pi)\b"
# A part label such as (a) is no operand, nor is a function in emphasis such as *p*(x).
_LEFT_OPERAND = re.compile(rf"(?:\d|\b{_SYMBOL}|(?:^|\s)(?!\(?\w{{1,3}}\) )[^\s*]*[)\]]) +\Z")
_RIGHT_OPERAND = re.compile(rf" +\(?(?:\d|{_SYMBOL})")
_ENCLOSED_FACTOR = re.compile(r"(\*{1,2})(?P<factor>[^\s*][^*\n]{0,60})(?<!\s)\1(?!\*)")
_TERM = r"(?:[\d.]++|[^\W\d]\d*+)"
# Beside a factor such as `b + c`, the one-letter words "a" and "I" are operands too.
_ARITHMETIC_PRODUCT = re.compile(
    rf"(?:(?<=\b\w )|(?<=\d ))(\*{{1,2}}){_TERM}(?: ?[-−+/] ?{_TERM})++\1 +\(?(?:\d|[aAI]\b|{_SYMBOL})"
)
_INFLECTION = re.compile(r"(?:s|th|ians?|ly|ed)\b")
_ARITHMETIC_GROUP = re.compile(r"\([\d.]+ ?[-−+]")
# E[X](1-p) is no link, (x)_i starts no emphasis, and f'(x) has no quotation mark.
_NOTATION = re.compile(r"(?<=\w)\[(?=[^\[\]]*\]\((?!(?i:https?):))|(?<=[)\]}])_(?=[^\W_])|(?<=\w)'+(?=\()")
_DATA_ROW = re.compile(r"[ \t]*(?:[-−]?[\d.]*\d%?[ \t]+)+[-−]?[\d.]*\d%?[ \t]*")
_PART_LABEL = re.compile(r"^[ \t]*(?:\(?(?:[a-h]|[iv]{1,4})\)|[a-h]\.) ", re.MULTILINE)
_LATEX_LINE_BREAK = re.compile(r"\\\\(?:\[[\d.]+[a-z]{2}\]\s*|[ \t]*(?:\n[ \t]*|\Z))")
_LATEX_SPACES = {r"\,": "\u202f", r"\;": " ", "\\ ": " "}


def parse_multiplication(state: StateInline, silent: bool) -> bool:
    """Keep the asterisks of `2*3*4`, `(1-p)*p*q` and `x**2` as text: they follow an operand."""
    if state.pos == 0 or not (run := _ASTERISKS.match(state.src, state.pos, state.posMax)):
        return False
    if not (_is_spaced_operator(state) or _is_attached_operator(state, run)):
        return False
    if not silent:
        state.pending += run[0]
    state.pos = run.end()
    return True


def _is_spaced_operator(state: StateInline) -> bool:
    """Whether the asterisk after a space is an operator, as in `n *p*(1-p)` or `2 *3* 4`."""
    if state.src[state.pos - 1] != " ":
        return False
    if _ARITHMETIC_PRODUCT.match(state.src, state.pos, state.posMax):
        return True
    follows_operand = bool(_LEFT_OPERAND.search(state.src[max(state.pos - 80, 0) : state.pos]))
    if not (match := _ENCLOSED_FACTOR.match(state.src, state.pos, state.posMax)):
        return follows_operand and state.src[state.pos + 1 : state.pos + 2].isdigit()
    factor, after = match["factor"], state.src[match.end() : match.end() + 40]
    if _ARITHMETIC_GROUP.match(after) or (after[:1].isdigit() and len(factor) > 1):
        return True
    if not follows_operand or _INFLECTION.match(after):
        return False
    if after.startswith("("):
        return factor not in ("P", "Pr", "E", "Var")
    is_word = not factor[0].isdigit() and bool(re.search(r"[^\W\d]{3}", factor))
    return after[:1].isalnum() or (not is_word and bool(_RIGHT_OPERAND.match(after)))


def _is_attached_operator(state: StateInline, run: re.Match[str]) -> bool:
    before, after = state.src[state.pos - 1], state.src[run.end() : run.end() + 1]
    if not (before.isalnum() or before in ")]}%!$^′'") or _WORD_SUFFIX_EMPHASIS.match(state.src, state.pos):
        return False
    # It may still close emphasis, as in *P*(A), unless it is between two numbers.
    has_opener = (
        sum(1 if delimiter.open and not delimiter.close else -1 for delimiter in state.delimiters[-50:]) > 0
    )
    if has_opener and not (before.isdigit() and after.isdigit()):
        return False
    return state.scanDelims(state.pos, True).can_open


def parse_notation(state: StateInline, silent: bool) -> bool:
    """Keep a bracket, underscore or prime that is attached to an operand as text."""
    if not (match := _NOTATION.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("text_special", "", 0).content = match[0]
    state.pos = match.end()
    return True


def parse_row_break(state: StateInline, silent: bool) -> bool:
    """Keep the line breaks around a row of numbers, and before each of several parts such as `(a)`."""
    if state.src[state.pos] != "\n":
        return False
    previous_line = state.src[state.src.rfind("\n", 0, state.pos) + 1 : state.pos]
    next_line = state.src[state.pos + 1 : state.posMax].partition("\n")[0]
    is_part = _PART_LABEL.match(next_line) and len(list(islice(_PART_LABEL.finditer(state.src), 2))) == 2
    if not (is_part or _DATA_ROW.fullmatch(previous_line) or _DATA_ROW.fullmatch(next_line)):
        return False
    if not silent:
        state.pending = state.pending.rstrip(" ")
        state.push("hardbreak", "br", 0)
    state.pos += 1 + len(next_line) - len(next_line.lstrip(" \t"))
    return True


def parse_latex_spacing(state: StateInline, silent: bool) -> bool:
    r"""Parse `\\` at the end of a line as a line break, and `\,` as a space instead of an escaped comma."""
    if line_break := _LATEX_LINE_BREAK.match(state.src, state.pos, state.posMax):
        if not silent and line_break.end() < state.posMax:
            state.push("hardbreak", "br", 0)
        state.pos = line_break.end()
        return True
    if space := _LATEX_SPACES.get(state.src[state.pos : state.pos + 2]):
        if not silent:
            state.pending += space
        state.pos += 2
        return True
    return False
