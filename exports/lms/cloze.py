"""Writes the gaps of a Moodle cloze question, such as `{2:NUMERICAL:=0.643:0.001#Correct.~%0%*#No.}`."""

import re
from collections.abc import Iterable
from fractions import Fraction
from html import escape
from math import gcd, lcm

from bayes_engine import Variant
from bayes_engine.answer_types import LmsInput
from bayes_engine.answer_types.fields import AnswerField, MenuField, NumberField, UnusedField
from bayes_engine.documents import to_text
from exports.lms.embedded_question import render_inline_html
from exports.lms.moodle_answers import iter_numerical_answers, list_option_answers
from exports.lms.question_groups import format_decimal, format_instruction, is_auto_graded

# A gap's weight is an integer, and Moodle stores their sum with at most five digits.
MAX_TOTAL_WEIGHT = 50_000

_GAP_START = re.compile(r"\{(?=\d*:|#)")
_GAP_ESCAPES = str.maketrans({"&": "&amp;"} | {character: f"&#{ord(character)};" for character in "\\#{}~"})
# Moodle sizes a box by its longest answer. This unreachable one gives used and unused boxes the same width.
_WIDTH_PADDING = "%0%0." + "0" * 18


class ClozeWriter:
    """The `InputWriter` for one variant. A part's gaps have equal weights, whose sum follows its points."""

    def __init__(self, variant: Variant) -> None:
        self.gap_counts = {
            part.name: _count_gaps(part) for part in variant.parts if is_auto_graded(part.problem)
        }
        self.weights = _scale_to_integers(
            {
                part.name: Fraction(str(part.points)) / self.gap_counts[part.name]
                for part in variant.parts
                if part.name in self.gap_counts
            },
            sum(self.gap_counts.values()),
        )

    @property
    def total_weight(self) -> int:
        """The default mark that Moodle gives the question."""
        return sum(self.weights[name] * count for name, count in self.gap_counts.items())

    def escape_text(self, html: str) -> str:
        return _GAP_START.sub("&#123;", html)

    def format_instruction(self, part: Variant) -> str:
        return format_instruction(part)

    def write_inputs(self, part: Variant) -> list[tuple[str, str]]:
        weight = self.weights[part.name]
        if part.options:
            return [("", _write_options_gap(part, weight))]
        fields = part.answer_type.list_fields(part)
        padding = [_WIDTH_PADDING] if any(isinstance(field, MenuField) for field in fields) else []
        return [
            (field.label or part.label, _write_field_gap(part, field, weight, padding)) for field in fields
        ]


def _count_gaps(part: Variant) -> int:
    """Return how many gaps of `part` earn marks."""
    if part.options:
        return 1
    return sum(not isinstance(field, UnusedField) for field in part.answer_type.list_fields(part))


def _scale_to_integers(weights: dict[str, Fraction], gap_count: int) -> dict[str, int]:
    """Return the smallest integers in the ratios of `weights`, rounded if those would be too large."""
    scale = Fraction(
        lcm(*(weight.denominator for weight in weights.values())),
        gcd(*(weight.numerator for weight in weights.values())),
    )
    scale = min(scale, MAX_TOTAL_WEIGHT / (max(weights.values()) * gap_count))
    return {name: max(round(weight * scale), 1) for name, weight in weights.items()}


def _write_options_gap(part: Variant, weight: int) -> str:
    is_multiple = part.answer_type.lms_input is LmsInput.MULTIPLE_CHOICE
    alternatives = []
    for option, answer in zip(part.options, list_option_answers(part), strict=True):
        # Moodle divides the marks among the right options itself.
        credit = "=" if float(answer.percent) > 0 else f"%{answer.percent}%"
        text, feedback = (_escape_html(render_inline_html(text)) for text in (answer.text, answer.feedback))
        alternatives.append(f"{credit}{option.letter}. {text}#{feedback}")
    return _write_gap(weight, "MULTIRESPONSE" if is_multiple else "MULTICHOICE_V", alternatives)


def _write_field_gap(part: Variant, field: AnswerField, weight: int, padding: list[str]) -> str:
    match field:
        case MenuField():
            alternatives = [
                ("=" if index == field.key_index else "%0%") + _escape_html(escape(option, quote=False))
                for index, option in enumerate(field.options)
            ]
            return _write_gap(weight, "MULTICHOICE", alternatives)
        case NumberField():
            alternatives = []
            for answer in iter_numerical_answers(part, field):
                # This feedback opens in a popover, which MathJax does not typeset.
                feedback = escape(" ".join(to_text(answer.feedback).split()), quote=False)
                value = answer.value + ("" if answer.value == "*" else f":{format_decimal(answer.tolerance)}")
                alternatives.append(f"{'=' if answer.is_right else '%0%'}{value}#{_escape_html(feedback)}")
            return _write_gap(weight, "NUMERICAL", [*alternatives, *padding])
        case UnusedField():
            return _write_gap(0, "NUMERICAL", ["=*#This box is not needed.", *padding])


def _write_gap(weight: int, gap_type: str, alternatives: Iterable[str]) -> str:
    return f"{{{weight}:{gap_type}:{'~'.join(alternatives)}}}"


def _escape_html(html: str) -> str:
    r"""Return the text from which Moodle's cloze parser recovers HTML that is equivalent to `html`.

    The parser decodes entities once, and then removes the backslash of `\}` and `\#`, which LaTeX needs.
    """
    return html.replace(r"\}", r"\&#125;").replace(r"\#", r"\&#35;").translate(_GAP_ESCAPES)
