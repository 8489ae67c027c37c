"""Decides which scanned answers need no person. Software may award a mark, but never takes one away."""

from collections.abc import Sequence
from typing import NamedTuple

from bayes_engine import Variant
from scanning.readings import FieldReading

# The smallest probability of being right with which an answer is accepted. The probability has no prior
# that favours the key, so it understates: see docs/contributor/recognition.md.
ACCEPTANCE_THRESHOLD = 0.55


class AnswerProposal(NamedTuple):
    """The most probable reading of an answer, as a student would type it."""

    text: str
    # A lower bound on the probability that its least certain field is right. It is 0 if `text` is not right.
    probability: float = 0.0

    @property
    def is_accepted(self) -> bool:
        return self.probability >= ACCEPTANCE_THRESHOLD


def propose_answer(part: Variant, fields: Sequence[FieldReading]) -> AnswerProposal:
    """Return the proposal for the answer to `part`. Follow-through and part credit are left to a person."""
    texts = [field.candidates[0].text for field in fields]
    if not any(texts):
        return AnswerProposal("")
    entry = part.answer_type.join_paper_fields(part, texts)
    if not _is_right(part, texts):
        return AnswerProposal(entry)
    probabilities = [
        best.probability
        + sum(
            other.probability
            for other in others
            if _is_right(part, [*texts[:index], other.text, *texts[index + 1 :]])
        )
        for index, (best, *others) in enumerate(field.candidates for field in fields)
    ]
    return AnswerProposal(entry, min(*probabilities, 1.0))


def _is_right(part: Variant, texts: Sequence[str]) -> bool:
    """Return whether the answer whose fields hold `texts` is right."""
    entry = part.answer_type.join_paper_fields(part, texts)
    return part.mark(part.answer_type.sanitize_entry(entry)).outcome == "right"
