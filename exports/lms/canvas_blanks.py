"""Writes the blanks of a Canvas "fill in multiple blanks" question.

It is the only question of Classic Quizzes with several typed answers. Canvas compares each entry as text,
ignoring case and outer spaces, so a blank lists every accepted way to write its answer.
"""

from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import islice, product

from bayes_engine import Variant
from bayes_engine.answer_types import LmsInput
from bayes_engine.answer_types.fields import MenuField, NumberField
from bayes_engine.marking_scheme import get_key_options
from bayes_engine.precision import Precision
from exports.lms.question_groups import format_decimal, format_instruction, to_decimal

MAX_ENTRIES_PER_BLANK = 400
# An entry with up to this many more digits than were asked for is accepted if they are the key's.
_MAX_EXTRA_DIGITS = 4
_BLANK_PREFIX = "blank_"
_EXACT_FORM_ADVICE = "Round as asked, and type plain decimals such as 0.0250 or -1250."


class BlankWriter:
    """The `InputWriter` for one variant. It collects the accepted `entries` of each blank, by its id."""

    def __init__(self) -> None:
        self.entries: dict[str, list[str]] = {}

    def escape_text(self, html: str) -> str:
        return html.replace(f"[{_BLANK_PREFIX}", f"[<span>{_BLANK_PREFIX}</span>")

    def format_instruction(self, part: Variant) -> str:
        if part.options:
            options = [f"**{option.letter}.** {option.text}" for option in part.options]
            if part.answer_type.lms_input is LmsInput.MULTIPLE_CHOICE:
                return "\n\n".join(
                    [*options, "Type the letters of all that apply, in order and with commas."]
                )
            return "\n\n".join([*options, "Type the letter of one option."])
        if menu := _find_menu(part):
            return (
                f"Type one of {', '.join(menu.options)}, with numbers for the parameters. "
                f"Give each exactly, or to {part.scheme.precision}. {_EXACT_FORM_ADVICE}"
            )
        return f"{format_instruction(part)} {_EXACT_FORM_ADVICE}"

    def write_inputs(self, part: Variant) -> list[tuple[str, str]]:
        inputs = []
        for label, entries in list_blanks(part):
            blank_id = f"{_BLANK_PREFIX}{len(self.entries) + 1}"
            self.entries[blank_id] = entries
            inputs.append((label or part.label, f"[{blank_id}]"))
        return inputs


def list_blanks(part: Variant) -> list[tuple[str, list[str]]]:
    """Return the label and the accepted entries of each blank of `part`.

    A list stops at one more than `MAX_ENTRIES_PER_BLANK`, and is then incomplete.
    """
    if part.options:
        right_ids = get_key_options(part.key)
        letters = [option.letter for option in part.options if option.id in right_ids]
        return [("", _truncate_entries(separator.join(letters) for separator in (", ", ",", " ", "")))]
    precision = part.scheme.precision
    fields = [field for field in part.answer_type.list_fields(part) if isinstance(field, NumberField)]
    if menu := _find_menu(part):
        # One blank for the whole answer, because the number of blanks would narrow down the menu.
        return [("", _truncate_entries(_iter_call_entries(menu, fields, precision)))]
    return [
        (field.label, _truncate_entries(_iter_number_entries(field, precision, _MAX_EXTRA_DIGITS)))
        for field in fields
    ]


def _find_menu(part: Variant) -> MenuField | None:
    return next((field for field in part.answer_type.list_fields(part) if isinstance(field, MenuField)), None)


def _truncate_entries(entries: Iterator[str]) -> list[str]:
    return list(dict.fromkeys(islice(entries, MAX_ENTRIES_PER_BLANK + 1)))


def _iter_call_entries(menu: MenuField, fields: Sequence[NumberField], precision: Precision) -> Iterator[str]:
    """Yield entries such as "Beta(9, 5)", if the menu's key is "Beta(a, b)"."""
    name = menu.options[menu.key_index].partition("(")[0]
    arguments = [_truncate_entries(_iter_number_entries(field, precision, 1)) for field in fields]
    for numbers in product(*arguments):
        yield from dict.fromkeys(f"{name}({separator.join(numbers)})" for separator in (", ", ","))


def _iter_number_entries(field: NumberField, precision: Precision, extra_digits: int) -> Iterator[str]:
    """Yield each accepted number that has `precision`, and the key with up to `extra_digits` more."""
    key, low, high = map(to_decimal, (field.key, field.accepted_range.low, field.accepted_range.high))
    decimals = precision.count_decimals(precision.round_answer(field.key))
    candidates = [
        key.quantize(Decimal(1).scaleb(-decimals - extra), ROUND_HALF_UP) for extra in range(extra_digits + 1)
    ]
    if low == high or key == key.to_integral_value():
        candidates.insert(0, key.normalize())
    if low < high:
        candidates += islice(_iter_rounded_numbers(low, high, precision), MAX_ENTRIES_PER_BLANK + 1)
    entries = (entry for number in candidates if low <= number <= high for entry in _list_spellings(number))
    yield from dict.fromkeys(entries)


def _iter_rounded_numbers(low: Decimal, high: Decimal, precision: Precision) -> Iterator[Decimal]:
    """Yield the numbers that have `precision`, from `low` rounded to the nearest one up to `high`."""
    number = to_decimal(precision.round_answer(float(low)))
    while number <= high:
        decimals = precision.count_decimals(float(number))
        yield round(number, decimals)
        # After -1.00 comes -0.999, whose last digit is worth less.
        fine_unit = Decimal(1).scaleb(-decimals - 1)
        number += Decimal(1).scaleb(-max(decimals, precision.count_decimals(float(number + fine_unit))))


def _list_spellings(number: Decimal) -> list[str]:
    """Return `number` with and without its trailing zeros, its leading zero and thousands separators."""
    spellings = [f"{number:f}", format_decimal(number), f"{number:,f}"]
    if 0 < abs(number) < 1:
        spellings += [spelling.replace("0.", ".", 1) for spelling in spellings]
    return spellings
