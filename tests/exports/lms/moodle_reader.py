"""Reads and grades a cloze question by Moodle's rules, with none of the exporter's code."""

import re
from dataclasses import dataclass
from decimal import Decimal
from html import unescape

from bayes_engine.families import Distribution
from bayes_engine.marking_scheme import get_key_numbers

GAP = re.compile(r"\{(\d*):([A-Z_]+):(.*?)(?<!\\)\}", re.DOTALL)
# A hash starts the feedback, unless it is escaped or part of an entity.
ALTERNATIVE = re.compile(r"(?:(=)|%(-?[\d.]+)%)?(.+?)(?:(?<![\\&])(?<!&amp;)#(.*))?", re.DOTALL)


@dataclass
class Alternative:
    fraction: float
    answer: str
    feedback: str


@dataclass
class Gap:
    weight: int
    type: str
    alternatives: list[Alternative]

    def list_numerical_answers(self):
        """Return (value, tolerance, percent, feedback) for each alternative."""
        return [
            (*item.answer.partition(":")[::2], str(round(100 * item.fraction)), unescape(item.feedback))
            for item in self.alternatives
        ]

    def find_match(self, entry):
        """Return the first alternative that matches `entry`: a number, or the start of an option's text."""
        if self.type != "NUMERICAL":
            [match] = [item for item in self.alternatives if item.answer.startswith(entry)]
            return match
        for item in self.alternatives:
            value, _, tolerance = item.answer.partition(":")
            if value == "*" or abs(Decimal(str(entry)) - Decimal(value)) <= Decimal(tolerance or 0):
                return item
        raise AssertionError(f"no alternative matches {entry}")

    def grade_answer(self, entry):
        if self.type != "MULTIRESPONSE":
            return self.find_match(entry).fraction
        right_total = sum(item.fraction for item in self.alternatives if item.fraction > 0)
        fractions = [self.find_match(option).fraction for option in entry]
        return max(sum(value / right_total if value > 0 else value for value in fractions), 0)


@dataclass
class Cloze:
    # The question's HTML, with {#} for each gap.
    text: str
    gaps: list[Gap]

    def grade_answer(self, *entries):
        """Return the fraction of the marks that `entries`, one for each gap, earn."""
        marks = sum(
            gap.weight * gap.grade_answer(entry) for gap, entry in zip(self.gaps, entries, strict=True)
        )
        return round(marks / sum(gap.weight for gap in self.gaps), 6)


def decode_text(text):
    return unescape(text or "").replace(r"\}", "}").replace(r"\#", "#")


def parse_alternative(text):
    equals, percent, answer, feedback = ALTERNATIVE.fullmatch(text).groups()
    return Alternative(1 if equals else float(percent or 0) / 100, decode_text(answer), decode_text(feedback))


def parse_cloze(question):
    html = question.findtext("questiontext/text")
    gaps = [
        Gap(int(weight or 1), gap_type, list(map(parse_alternative, re.split(r"(?<!\\)~", body))))
        for weight, gap_type, body in GAP.findall(html)
    ]
    # The importer refuses a gap that has no right answer.
    assert all(any(item.fraction == 1 for item in gap.alternatives) for gap in gaps)
    return Cloze(GAP.sub("{#}", html), gaps)


def list_moodle_entries(variant):
    """Return the right entry for each gap of `variant`."""
    entries = []
    for part in variant.parts:
        if part.answer_type.lms_input is None:
            continue
        if isinstance(part.key, Distribution):
            entries += [f"{part.key.family.name}(", *(*part.key.components, 0, 0)[:3]]
        elif part.options:
            letters = [f"{letter}." for letter in part.format_entry(part.key).split(", ")]
            entries.append(letters if isinstance(part.key, tuple) else letters[0])
        else:
            entries += get_key_numbers(part.key)
    return entries
