"""The wording of a verdict on a student's page."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from bayes_engine import Variant, Verdict
from practice import selectors
from practice.models import IssuedVariant, Submission
from practice.rules import calculate_partial_credit


def format_letters(parts: Iterable[Variant]) -> str:
    """Return the letters of `parts` as a phrase: "(a), (b) and (d)"."""
    return str(get_text_list([f"({part.letter})" for part in parts], "and"))


@dataclass(frozen=True)
class MarkedAnswer:
    """The wording of a verdict. `rounding_credit` is the percentage that working at three figures earns."""

    issued_variant: IssuedVariant
    submission: Submission
    verdict: Verdict
    feedback: str = ""
    rounding_credit: int = 0

    @property
    def tone(self) -> str:
        if self.verdict.outcome == "right":
            return "success"
        return "warning" if self.verdict.partial_credit or self.verdict.is_rounding_error else "error"

    @property
    def title(self) -> str:
        if self.verdict.outcome == "right":
            return "Correct by follow-through" if self.verdict.is_follow_through else "Correct"
        if self.verdict.is_rounding_error:
            return "Rounded too early"
        return "Partly right" if self.verdict.partial_credit else "Not right"

    @property
    def credit_note(self) -> str:
        """Explain credit that is partial, or that depends on the student's earlier answers."""
        verdict, sentences = self.verdict, []
        if verdict.is_follow_through:
            parts = selectors.list_carried_parts(self.issued_variant, self.submission)
            source = f"answer{pluralize(parts)} to {format_letters(parts)}" if parts else "earlier answers"
            # The student may since have corrected the earlier part.
            if len(parts) == 1 and not parts[0].grid and (answers := self.submission.earlier_answers):
                source += f", which was {answers[parts[0].name].strip()}"
            sentences.append(f"It is marked on your own {source}.")
        credit = calculate_partial_credit(
            verdict.partial_credit, verdict.is_rounding_error, self.rounding_credit
        )
        if verdict.outcome != "right" and credit:
            sentences.append(f"It earns {round(100 * credit, 1):g}% of the credit.")
        elif verdict.is_rounding_error:
            sentences.append("It is outside the accepted range.")
        return " ".join(sentences)
