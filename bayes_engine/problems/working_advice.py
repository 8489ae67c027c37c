"""Chooses the sentence that tells a student how far intermediate values may be rounded."""

from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.marking_scheme import MarkingScheme
from bayes_engine.problem_format.definition import ProblemDefinition

FOUR_FIGURES_ADVICE = "Keep at least four significant figures while you work."
SHARED_FOUR_FIGURES_ADVICE = "In every part, keep at least four significant figures while you work."
FULL_PRECISION_ADVICE = "Do not round until the final answer."


def get_working_advice(part: ProblemDefinition, scheme: MarkingScheme) -> str:
    """Return the advice for `part`, or "" if it needs none.

    Advice that several parts need is given once, by the first part that can have any.
    """
    if scheme.needs_full_precision:
        return FULL_PRECISION_ADVICE
    numeric_parts = [other for other in part.root.parts if ANSWER_TYPES[other.kind].has_working_advice]
    indices = [other.part_index for other in numeric_parts if _needs_advice(other)]
    if len(indices) > 1:
        return SHARED_FOUR_FIGURES_ADVICE if part.part_index == numeric_parts[0].part_index else ""
    return FOUR_FIGURES_ADVICE if part.part_index in indices else ""


def _needs_advice(part: ProblemDefinition) -> bool:
    sequence = part.step_sequence
    # A key that is written out says nothing about the student's working.
    is_literal = not sequence.formulas[-1][1].names
    return sequence.has_inexact_working or (is_literal and ANSWER_TYPES[part.kind].is_rounded)
