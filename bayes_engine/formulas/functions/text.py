"""Formula functions that format text. ``x | fixed(2)`` is another way to write ``fixed(x, 2)``."""

import re

from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.functions.lists import get_item
from bayes_engine.formulas.phrases import Numeral, Phrase, join_phrases, make_phrase, render_phrase
from bayes_engine.formulas.values import Value, Vector, as_vector, is_equal, to_int
from bayes_engine.precision import Precision

MAX_DIGITS = 12

_SLOT = re.compile(r"#([1-9])")
_SMALL_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VOWEL_SOUND = re.compile(r"[aeio]|u(?!ni|s[eu])|hour|8|1[18](?!\d)", re.IGNORECASE)


def _to_digit_count(count: float) -> int:
    if not 0 <= count <= MAX_DIGITS:
        raise ValueError(f"the number of digits must be from 0 to {MAX_DIGITS}")
    return to_int(count, "the number of digits")


def format_percent(x: float, decimals: float | None = None) -> Numeral:
    """A proportion as a percentage: 0.035 is 3.5%."""
    return Numeral(x + 0.0, None if decimals is None else _to_digit_count(decimals), percent=True)


def format_decimals(x: float, decimals: float) -> Numeral:
    """A number with exactly so many decimals."""
    return Numeral(x + 0.0, _to_digit_count(decimals))


def format_figures(x: float, count: float) -> Numeral:
    """A number with so many significant figures."""
    precision = Precision(_to_digit_count(count))
    return Numeral(x, precision.count_decimals(precision.round_answer(x)))


def wrap_if_negative(x: float) -> Phrase:
    """A number, in brackets when it is negative."""
    return make_phrase("(", x, ")") if x < 0 else make_phrase(x)


def format_signed_term(x: float) -> Phrase:
    """A term to add, inside maths: "+ 3" or "- 3"."""
    return make_phrase("- " if x < 0 else "+ ", abs(x))


def format_count_as_word(n: float) -> Value:
    """A count up to ten in words; 0 is "no"."""
    return _SMALL_NUMBERS[to_int(n, "n")] if 0 <= n < len(_SMALL_NUMBERS) else n


def select_plural(n: float, one: Value, many: Value = None) -> Value:
    """The word that agrees with n. The plural adds "s" unless it is given."""
    if is_equal(n, 1.0):
        return one
    return make_phrase(one, "s") if many is None else many


def format_count(n: float, one: Value, many: Value = None) -> Phrase:
    """A number with its noun: "1 trial", "7 trials"."""
    return make_phrase(n, " ", select_plural(n, one, many))


def add_article(text: Value) -> Phrase:
    """The text after "a" or "an": "an 80%", "a 95%"."""
    return make_phrase("an " if _VOWEL_SOUND.match(render_phrase(make_phrase(text))) else "a ", text)


def capitalize_text(text: Value) -> Phrase:
    """The text with a capital first letter."""
    first, *rest = make_phrase(text).parts
    charge_operations(len(first) / 100 if isinstance(first, str) else 0)
    return make_phrase(first[:1].upper() + first[1:] if isinstance(first, str) else first, *rest)


def fill_pattern(pattern: str, *values: Value) -> Phrase:
    """The pattern with #1, #2, … replaced by the values. Lists give one text for each item."""
    charge_operations(len(pattern) / 20 + 3 * pattern.count("#"))
    pieces: list[Value] = _SLOT.split(pattern)
    pieces[1::2] = [get_item(Vector(values), float(slot)) for slot in pieces[1::2]]
    return make_phrase(*pieces)


def join_items(items: Value, separator: Value) -> Phrase:
    """The items with a separator between them."""
    return join_phrases(as_vector(items), separator)


def format_list(items: Value) -> Phrase:
    """The items as in a sentence: "1, 2 and 3"."""
    *others, last = as_vector(items)
    return make_phrase(join_phrases(others, ", "), " and ", last) if others else make_phrase(last)


def _build_pipe_table(lines: list[tuple[Value, ...]]) -> Phrase:
    if len({len(line) for line in lines}) > 1:
        raise ValueError("the lists of a table must have the same length")
    rule = (":--", *["--:"] * (len(lines[0]) - 1))
    formatted_lines = [
        make_phrase("| ", join_phrases(line, " | "), " |") for line in (lines[0], rule, *lines[1:])
    ]
    return make_phrase("\n\n", join_phrases(formatted_lines, "\n"), "\n\n")


def _pair_headings_with_lists(headings_and_lists: tuple[Value, ...]) -> list[tuple[Value, ...]]:
    if not headings_and_lists or len(headings_and_lists) % 2:
        raise ValueError("a table takes a heading and a list, then another heading and list, and so on")
    pairs = zip(headings_and_lists[::2], headings_and_lists[1::2], strict=True)
    return [(heading, *as_vector(items)) for heading, items in pairs]


def format_column_table(*headings_and_lists: Value) -> Phrase:
    """A table with one column for each heading and list."""
    return _build_pipe_table(list(zip(*_pair_headings_with_lists(headings_and_lists), strict=True)))


def format_row_table(*headings_and_lists: Value) -> Phrase:
    """A table with one row for each heading and list."""
    return _build_pipe_table(_pair_headings_with_lists(headings_and_lists))
