"""The answers that Moodle compares an entry with, for a question of its own or for a gap of a cloze."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_UP, Decimal

from bayes_engine import Variant
from bayes_engine.answer_types import LmsInput
from bayes_engine.answer_types.base import CORRECT_MESSAGE, INCORRECT_MESSAGE
from bayes_engine.answer_types.fields import NumberField
from bayes_engine.answer_types.numeric import NEAR_MISS_MESSAGE
from bayes_engine.marking_scheme import MISTAKE_TOLERANCE_UNITS, NEAR_MISS_UNITS, get_key_options
from exports.lms.question_groups import (
    format_decimal,
    render_option_feedback,
    to_decimal,
)


@dataclass(frozen=True)
class NumericalAnswer:
    """Entries within `tolerance` of `value`, which is a number as Moodle displays it or "*" for any."""

    value: str
    tolerance: Decimal
    is_right: bool
    feedback: str


@dataclass(frozen=True)
class OptionAnswer:
    """An option, and the `percent` of the marks that selecting it adds. The texts are Markdown."""

    text: str
    percent: str
    feedback: str


def list_option_answers(part: Variant) -> list[OptionAnswer]:
    """Return the options of `part`. If several can be selected, selecting all of them earns nothing."""
    right_ids = get_key_options(part.key)
    wrong_count = len(part.options) - len(right_ids)
    is_penalised = part.answer_type.lms_input is LmsInput.MULTIPLE_CHOICE

    def calculate_percent(option_id: str) -> Decimal:
        if option_id in right_ids:
            return Decimal(100) / len(right_ids)
        return Decimal(-100 * is_penalised) / wrong_count

    return [
        OptionAnswer(
            option.text,
            format_decimal(calculate_percent(option.id).quantize(Decimal("1e-5"), ROUND_UP)),
            render_option_feedback(part, option.id),
        )
        for option in part.options
    ]


def iter_numerical_answers(part: Variant, field: NumberField) -> Iterator[NumericalAnswer]:
    """Yield the answers for `field` of `part`, in Moodle's matching order: the first match wins."""
    low, high = to_decimal(field.accepted_range.low), to_decimal(field.accepted_range.high)
    centre, half_width = format_decimal((low + high) / 2), (high - low) / 2
    # Moodle shows its first answer as the right one.
    yield NumericalAnswer(_format_key(part, field), Decimal(0), True, CORRECT_MESSAGE)
    yield NumericalAnswer(centre, half_width, True, CORRECT_MESSAGE)
    is_whole_answer = part.answer_type.lms_input is LmsInput.NUMBER
    wrong_answers = list(_iter_mistake_answers(part, field, is_whole_answer))
    if half_width and (near_tolerance := part.calculate_tolerance(NEAR_MISS_UNITS, field.key)):
        near_miss = NumericalAnswer(
            centre, half_width + Decimal(f"{near_tolerance:.3g}"), False, NEAR_MISS_MESSAGE
        )
        # One nearly right number is no evidence of a mistake that is defined by several.
        wrong_answers.insert(len(wrong_answers) if is_whole_answer else 0, near_miss)
    yield from wrong_answers
    yield NumericalAnswer("*", Decimal(0), False, INCORRECT_MESSAGE)


def _format_key(part: Variant, field: NumberField) -> str:
    """Return the key of `field` to the precision asked for, or in full if it must be exact."""
    accepted_range, precision = field.accepted_range, part.scheme.precision
    rounded = precision.round_answer(field.key)
    if float(field.key).is_integer() or accepted_range.measure_distance(rounded):
        return format_decimal(to_decimal(field.key))
    return f"{to_decimal(rounded):.{max(precision.count_decimals(rounded), 0)}f}"


def _iter_mistake_answers(
    part: Variant, field: NumberField, is_whole_answer: bool
) -> Iterator[NumericalAnswer]:
    """Yield the named mistakes that the value in `field` identifies."""
    for name, value in field.mistakes.items():
        others = [other for other_name, other in field.mistakes.items() if other_name != name]
        if not is_whole_answer and (
            not field.accepted_range.measure_distance(value)
            or any(abs(value - other) <= part.calculate_tolerance(1, value) for other in others)
        ):
            continue
        tolerance = max(part.calculate_tolerance(MISTAKE_TOLERANCE_UNITS, value), part.scheme.tolerance)
        tolerance = min([tolerance, *(abs(value - other) / 2 for other in others if other != value)])
        yield NumericalAnswer(
            format_decimal(to_decimal(value)), Decimal(f"{tolerance:.3g}"), False, part.render_feedback(name)
        )
