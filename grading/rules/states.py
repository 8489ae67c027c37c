"""The state of an assignment for the class and for one student, and the labels that pages and exports use."""

from datetime import datetime
from typing import Literal

from grading.models import Assignment
from grading.rules.dates import calculate_effective_dates
from grading.rules.scoring import Score

# The values are stored in `RegradeChange`, and are CSS classes in the gradebook.
type MarkState = Literal[
    "scheduled",
    "open",
    "overdue",
    "sitting",
    "underway",
    "unrecorded",
    "unmarked",
    "scored",
    "missing",
    "excused",
    "hidden",
]

STATE_LABELS: dict[MarkState, str] = {
    "scheduled": "Not open yet",
    "open": "Not due yet",
    # Homework without an answer, in its late window.
    "overdue": "Overdue",
    # A quiz that is started and not finished.
    "sitting": "In progress",
    # Homework with answers that can still be improved.
    "underway": "So far, not counted yet",
    # Closed, graded manually, and without a mark. Whether it was submitted is unknown.
    "unrecorded": "No mark",
    # Answered or partly marked, and a problem still needs a manual mark.
    "unmarked": "To mark",
    "scored": "Scored",
    "missing": "Missing",
    "excused": "Excused",
    # Only in a student's view.
    "hidden": "Not released yet",
}

AssignmentStage = Literal["draft", "scheduled", "open", "late", "closed", "withdrawn"]


def get_mark_state(assignment: Assignment, score: Score, now: datetime) -> MarkState:
    """Refine `score.state` by the student's dates and by what is on record."""
    state, is_closed = score.state, score.dates.is_closed(now)
    if state == "excused" or score.overridden:
        return state
    if assignment.is_homework and not is_closed and state in ("scored", "unmarked"):
        return "underway"
    if state == "scored":
        return state
    if assignment.is_quiz and score.started:
        return "unmarked" if score.is_finished else "sitting"
    if state == "unmarked" and any(
        problem.has_answer or problem.is_marked_by_staff for problem in score.problems
    ):
        return state
    if is_closed:
        return "missing" if state == "missing" else "unrecorded"
    return _get_unstarted_state(score, now)


def get_unreleased_state(assignment: Assignment, score: Score, now: datetime) -> MarkState:
    """Return the state that a student sees before the release. It never depends on a mark's value."""
    if score.state == "excused":
        return "excused"
    if score.is_finished or score.dates.is_closed(now) or (assignment.is_paper and score.has_staff_mark):
        return "hidden"
    return "sitting" if assignment.is_quiz and score.started else _get_unstarted_state(score, now)


def _get_unstarted_state(score: Score, now: datetime) -> MarkState:
    if now < score.dates.opens_at:
        return "scheduled"
    return "overdue" if score.dates.is_late(now) else "open"


def get_assignment_stage(assignment: Assignment, now: datetime) -> AssignmentStage:
    """Return the stage of `assignment` at `now`, by the dates of the class."""
    dates = calculate_effective_dates(assignment)
    if not assignment.published_at:
        return "draft"
    if assignment.withdrawn_at:
        return "withdrawn"
    if now < dates.opens_at:
        return "scheduled"
    return "closed" if dates.is_closed(now) else "late" if dates.is_late(now) else "open"
