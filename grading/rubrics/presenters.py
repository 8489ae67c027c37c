"""A rubric's items, with their text for one student or for the class."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from django.utils.safestring import SafeString, mark_safe

from bayes_engine.documents import to_inline_html, to_written_html
from grading.models import AssignmentProblem, RubricItem
from grading.rubrics.source_items import render_source_text
from grading.rules.formatting import format_points
from practice.models import IssuedVariant


def format_signed_points(points: Decimal) -> str:
    """Format `points` as "+2", "−0.5" or "0"."""
    return f"{'+' if points > 0 else '−' if points < 0 else ''}{format_points(abs(points))}"


@dataclass(frozen=True)
class RubricItemPresenter:
    """One rubric item as a page or an export shows it."""

    item: RubricItem
    # As a grader typed it, or the Markdown of one of the problem's own items.
    text: str

    @property
    def html(self) -> SafeString:
        return mark_safe(to_written_html(self.text).html if self.item.text else to_inline_html(self.text))

    @property
    def signed_points(self) -> str:
        return format_signed_points(self.item.points)


def present_rubric_items(
    items: Iterable[RubricItem], part: IssuedVariant | AssignmentProblem
) -> list[RubricItemPresenter]:
    """Return a presenter for each of `items`, without a query.

    The problem's own items are in the student's numbers if `part` is a variant. If it is the assignment's
    problem, each number is an ellipsis.
    """
    return [RubricItemPresenter(item, item.text or render_source_text(item, part)) for item in items]
