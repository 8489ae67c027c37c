"""Parse rubric points, turn them into credit, and decide what a grade applies to."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from courses.rosters.parsing.cells import clean_cell
from grading.models import AssignmentProblem
from grading.rules.formatting import format_points
from grading.rules.mark_parsing import parse_numeric_mark
from grading.rules.scoring import CENT, ZERO

MAX_RUBRIC_POINTS = Decimal(10_000)
MAX_ITEM_COUNT = 60
MAX_ITEM_LENGTH = 500
MAX_SAVED_COMMENT_COUNT = 100
_MINUS_SIGNS = ("-", "−", "–", "—", "－")

# The groups of wrong answers that are not named mistakes. A mistake's name is a slug, so it has no space.
EARLY_ROUNDING = "early rounding"
UNNAMED_MISTAKE = "no named mistake"


def parse_rubric_points(text: str) -> Decimal:
    """Parse a number as a mark is parsed, with an optional minus sign. Raises `ValueError`."""
    text = clean_cell(text)
    is_negative = text.startswith(_MINUS_SIGNS)
    number = parse_numeric_mark(text[is_negative:], MAX_RUBRIC_POINTS)
    if number is None or number.denominator is not None:
        raise ValueError(f"“{text[:40]}” is not a number of points. Give one such as 2, -0.5 or 0.")
    if number.value > MAX_RUBRIC_POINTS:
        raise ValueError(f"{text} is beyond the limit of {format_points(MAX_RUBRIC_POINTS)} points.")
    points = number.value.quantize(CENT, ROUND_HALF_UP)
    return -points if is_negative else points


def is_part_credit(assignment_problem: AssignmentProblem) -> bool:
    """Return whether every grade is part credit for an auto-graded attempt, instead of the problem's mark."""
    return not (assignment_problem.is_manually_graded or assignment_problem.assignment.is_paper)


def can_have_readings(assignment_problem: AssignmentProblem) -> bool:
    """Return whether it is auto-graded on paper. A grade is then part credit only if it follows a reading."""
    return assignment_problem.assignment.is_paper and not assignment_problem.is_manually_graded


def get_mistake_group(mistake: str, is_rounding_error: bool) -> str:
    """Return the name of the group that holds a wrong answer with that verdict."""
    return EARLY_ROUNDING if is_rounding_error else mistake or UNNAMED_MISTAKE


def calculate_rubric_points(item_points: Iterable[Decimal], adjustment: Decimal, maximum: Decimal) -> Decimal:
    """Return the sum of a grade's `item_points` and `adjustment`, clamped between 0 and `maximum`."""
    return min(max(sum(item_points, adjustment), ZERO), maximum)


def calculate_rubric_credit(points: Decimal, maximum: Decimal) -> float:
    """Return the fraction of a problem's points that `points`, from `calculate_rubric_points`, earn."""
    return float(points / maximum)
