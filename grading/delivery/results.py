"""The rows of a student's results page, for a quiz or paper work that has been released."""

from collections.abc import Sequence
from typing import NamedTuple

from bayes_engine import Verdict
from grading.delivery.rules import AdjustedVerdict, StudentAssignmentContext, get_adjusted_verdict
from grading.models import LateEntry, ProblemInstance, WrittenSubmission
from grading.rules.scoring import ProblemScore
from grading.scanned_work.presenters import PaperPart, ScannedPaper
from practice.marked_answers import MarkedAnswer
from practice.models import Submission
from practice.selectors import get_verdict


class ResultRow(NamedTuple):
    """One part, or one problem without parts. `marked_answer` is None if no answer counts."""

    problem_instance: ProblemInstance
    score: ProblemScore
    late_entries: Sequence[LateEntry]
    submission: Submission | None
    marked_answer: MarkedAnswer | None
    adjusted_verdict: AdjustedVerdict | None
    written_submission: WrittenSubmission | None
    paper_part: PaperPart


def build_result_row(
    student_context: StudentAssignmentContext,
    problem_instance: ProblemInstance,
    score: ProblemScore,
    late_entries: Sequence[LateEntry],
    submission: Submission | None,
    written_submission: WrittenSubmission | None,
    paper: ScannedPaper,
) -> ResultRow:
    """Return the row for `problem_instance`, whose counted answer is `submission`."""
    variant, verdict, marked_answer = problem_instance.variant, None, None
    # A submission without text means that the student cleared the answer.
    if submission and submission.text:
        verdict = get_verdict(variant, submission)
        marked_answer = MarkedAnswer(
            variant, submission, verdict, _get_feedback(verdict), student_context.assignment.rounding_credit
        )
    adjusted_verdict = get_adjusted_verdict(problem_instance, score, verdict)
    return ResultRow(
        problem_instance,
        score,
        late_entries,
        submission,
        marked_answer,
        adjusted_verdict,
        written_submission,
        PaperPart(paper, problem_instance),
    )


def _get_feedback(verdict: Verdict) -> str:
    """Return the message if it explains the mark. The others are advice for another attempt."""
    is_explained = verdict.mistake or verdict.is_rounding_error or verdict.partial_credit
    return verdict.message if verdict.outcome == "wrong" and is_explained else ""
