"""Raw SQL for the reads that every saved grade makes. The ORM takes several times as long to build each."""

from django.db import connection

from courses.queries import RawModelQuery
from grading.models import (
    Grade,
    PaperAnswer,
    ProblemInstance,
    Rubric,
    RubricItem,
    SavedComment,
    WrittenSubmission,
)

_RUBRIC_QUERY = RawModelQuery(
    {"r": Rubric, "i": RubricItem},
    """FROM grading_rubric r LEFT JOIN grading_rubricitem i ON i.rubric_id = r.id
    WHERE r.assignment_problem_id = %s ORDER BY i.id""",
)
_COMMENTS_QUERY = RawModelQuery(
    {"c": SavedComment}, "FROM grading_savedcomment c WHERE c.rubric_id = %s ORDER BY c.id"
)
_GRADES_QUERY = RawModelQuery({"g": Grade}, "FROM grading_grade g WHERE g.problem_instance_id = %s")
_CURRENT_WORK_QUERY = RawModelQuery(
    {"w": WrittenSubmission},
    "FROM grading_writtensubmission w WHERE w.problem_instance_id = %s AND w.is_current"
    + (" FOR UPDATE" if connection.features.has_select_for_update else ""),
)
_PAPER_PART_QUERY = RawModelQuery(
    {"p": ProblemInstance, "a": PaperAnswer},
    """FROM grading_probleminstance p LEFT JOIN grading_paperanswer a ON a.problem_instance_id = p.id
    WHERE p.id = %s""",
)


def fetch_rubric(assignment_problem_id: int) -> tuple[Rubric, list[RubricItem]] | None:
    """Return the rubric of the problem `assignment_problem_id` and its items in order, or None."""
    rows = _RUBRIC_QUERY.fetch_all([assignment_problem_id])
    return (rows[0][0], [item for _, item in rows if item]) if rows else None


def fetch_saved_comments(rubric_id: int) -> list[SavedComment]:
    """Return the saved comments of the rubric `rubric_id`, in order."""
    return [comment for (comment,) in _COMMENTS_QUERY.fetch_all([rubric_id])]


def fetch_grade(problem_instance_id: int, submission_id: int | None) -> Grade | None:
    """Return the grade of the attempt `submission_id`, or for None that of the problem instance itself."""
    grades = (grade for (grade,) in _GRADES_QUERY.fetch_all([problem_instance_id]))
    return next((grade for grade in grades if grade.submission_id == submission_id), None)


def lock_current_work(problem_instance_id: int) -> int | None:
    """Lock the current written submission of `problem_instance_id`, and return its id, or None."""
    row = _CURRENT_WORK_QUERY.fetch_first([problem_instance_id])
    return row[0].pk if row else None


def fetch_paper_part(problem_instance_id: int) -> tuple[ProblemInstance | None, PaperAnswer | None]:
    """Return the problem instance `problem_instance_id` as it is stored now, and its reading."""
    problem_instance, answer = _PAPER_PART_QUERY.fetch_first([problem_instance_id]) or (None, None)
    return problem_instance, answer
