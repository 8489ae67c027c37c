"""Decides what a simulated student writes in the fields of a part."""

import re
from random import Random
from string import ascii_uppercase, digits
from typing import NamedTuple

from bayes_engine import Variant
from bayes_engine.answer_types.fields import AnswerField, MenuField, NumberField
from bayes_engine.marking_scheme import Key
from benchmarks.simulation.handwriting import FieldEntry

BEHAVIOUR_WEIGHTS = {
    "right": 58,
    "corrected to right": 5,
    "named mistake": 11,
    "one wrong digit": 9,
    "transposition": 3,
    "other error": 5,
    "corrected to wrong": 2.5,
    "struck out": 2.5,
    "blank": 4,
}


class SimulatedAnswer(NamedTuple):
    behaviour: str
    entries: tuple[FieldEntry, ...]
    # What a person would read, as typed. It is empty for a blank or struck-out answer.
    text: str
    is_right: bool


def simulate_answer(part: Variant, rng: Random) -> SimulatedAnswer:
    """Return a random answer to `part`, which must have paper fields."""
    behaviour = rng.choices(list(BEHAVIOUR_WEIGHTS), list(BEHAVIOUR_WEIGHTS.values()))[0]
    right = format_field_texts(part)
    wrong, blank = _build_wrong_texts(part, right, behaviour, rng), [""] * len(right)
    first, final = {
        "right": (right, right),
        "corrected to right": (wrong, right),
        "corrected to wrong": (right, wrong),
        "struck out": (rng.choice((right, wrong)), blank),
        "blank": (blank, blank),
    }.get(behaviour, (wrong, wrong))
    # Some students write a correction without crossing out the first row.
    entries = tuple(
        FieldEntry(old) if old == new else FieldEntry(old, not new or rng.random() < 0.9, new)
        for old, new in zip(first, final, strict=True)
    )
    text = part.answer_type.join_paper_fields(part, final) if any(final) else ""
    return SimulatedAnswer(behaviour, entries, text, part.mark(text).outcome == "right")


def format_field_texts(part: Variant, mistake: str | None = None) -> list[str]:
    """Return the text of each paper field of `part` for its key, or for its named `mistake`."""
    answer_type = part.answer_type
    if not (paper_fields := answer_type.list_paper_fields(part)):
        return []
    value: Key = part.mistakes[mistake] if mistake else part.key
    entry = part.format_entry(value)
    if answer_type.has_options:
        return [entry.replace(", ", "")]
    if re.fullmatch(r"[\d.]+:[\d.]+", entry) and len(entry) <= paper_fields[0].cell_count:
        return [entry]
    return [
        _format_field(part, field, mistake)[: paper_field.cell_count]
        for field, paper_field in zip(answer_type.list_fields(part), paper_fields, strict=True)
    ]


def _format_field(part: Variant, field: AnswerField, mistake: str | None) -> str:
    if isinstance(field, MenuField):
        return ascii_uppercase[field.key_index]
    if not isinstance(field, NumberField):
        return ""
    number, precision = field.mistakes.get(mistake or "", field.key), part.scheme.precision
    if float(number).is_integer():
        return str(int(number))
    rounded = precision.round_answer(number)
    return f"{rounded:.{max(precision.count_decimals(rounded), 0)}f}"


def _build_wrong_texts(part: Variant, right: list[str], behaviour: str, rng: Random) -> list[str]:
    """Return texts that are marked wrong, of the kind `behaviour` if a few attempts find any."""
    fields = part.answer_type.list_paper_fields(part)
    for kind in [behaviour] * 5 + ["one wrong digit", "other error"] * 20:
        if kind == "named mistake" and part.mistakes:
            texts = format_field_texts(part, rng.choice(sorted(part.mistakes)))
        else:
            texts, index = right.copy(), rng.choice([index for index, text in enumerate(right) if text])
            field = fields[index]
            if field.has_options:
                letter = rng.choice(ascii_uppercase[: field.cell_count])
                texts[index] = (
                    letter if len(right[index]) == 1 else "".join(sorted({*right[index]} ^ {letter}))
                )
            else:
                texts[index] = _alter_number(right[index], kind, rng)[: field.cell_count]
        if part.mark(part.answer_type.join_paper_fields(part, texts)).outcome == "wrong":
            return texts
    return [""] * len(right)


def _alter_number(text: str, kind: str, rng: Random) -> str:
    characters = list(text)
    # Leading zeros stay, unless the number is zero.
    start = len(text) - len(text.lstrip("-0.")) if text.strip("-0.") else 0
    indexes = [index for index in range(start, len(text)) if text[index].isdigit()]
    if kind == "transposition" and len(indexes) > 1:
        position = rng.randrange(len(indexes) - 1)
        left, right = indexes[position : position + 2]
        characters[left], characters[right] = text[right], text[left]
    elif kind != "other error":
        characters[rng.choice(indexes)] = rng.choice(digits)
    elif (error := rng.random()) < 0.15:
        return text.removeprefix("-") if text.startswith("-") else f"-{text}"
    elif error < 0.35:
        return re.sub(r"(\d)\.(\d)", r"\1\2.", text).lstrip("0").rstrip(".")
    else:
        for index in indexes:
            characters[index] = rng.choice(digits)
    return "".join(characters)
