"""Raw SQL for saving a grade and showing the next submission. The ORM would double its time."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from courses.models import Course, Membership
from courses.queries import RawModelQuery
from grading.models import (
    AnswerFile,
    AnswerPage,
    Assignment,
    AssignmentInstance,
    AssignmentProblem,
    Extension,
    Grade,
    GradingClaim,
    PaperAnswer,
    ProblemInstance,
    RegradeRequest,
    Rubric,
    ScoreOverride,
    SectionSchedule,
    WrittenSubmission,
)
from grading.queries import MAX_ID
from jobs.models import StoredObject
from practice.models import IssuedVariant

# The SQL of a queryset, and its parameters.
type CompiledQuery = tuple[str, Sequence[object]]


class GradingRows(NamedTuple):
    """A problem instance, with its variant, problem, assignment and student loaded, and its related rows."""

    problem_instance: ProblemInstance
    extension: Extension | None
    schedule: SectionSchedule | None
    rubric: Rubric | None
    # The current version.
    written_submission: WrittenSubmission | None
    # It may be of an earlier version, or detached. Part credit for an attempt is not loaded.
    grade: Grade | None
    # It may have expired.
    claim: GradingClaim | None
    open_request: RegradeRequest | None
    # The typed marks that count.
    problem_override: ScoreOverride | None
    total_override: ScoreOverride | None
    paper_answer: PaperAnswer | None

    @property
    def is_marked_by_reading(self) -> bool:
        """Whether it has a reading, and no earlier rubric grade that counts instead."""
        return self.paper_answer is not None and (self.grade is None or self.grade.is_detached)


_LATEST_OVERRIDE = """SELECT MAX(o.id) FROM grading_scoreoverride o
    WHERE o.membership_id = m.id AND o.assignment_id = a.id AND o.assignment_problem_id"""
_GRADING_ROWS_QUERY = RawModelQuery(
    {
        "p": ProblemInstance,
        "v": IssuedVariant,
        "ap": AssignmentProblem,
        "i": AssignmentInstance,
        "a": Assignment,
        "m": Membership,
        "e": Extension,
        "s": SectionSchedule,
        "r": Rubric,
        "w": WrittenSubmission,
        "g": Grade,
        "c": GradingClaim,
        "q": RegradeRequest,
        "po": ScoreOverride,
        "t": ScoreOverride,
        "pa": PaperAnswer,
    },
    f"""FROM grading_probleminstance p
    JOIN practice_issuedvariant v ON v.id = p.variant_id
    JOIN grading_assignmentproblem ap ON ap.id = p.assignment_problem_id
    JOIN grading_assignmentinstance i ON i.id = p.assignment_instance_id
    JOIN grading_assignment a ON a.id = i.assignment_id
    JOIN courses_membership m ON m.id = i.membership_id
    LEFT JOIN grading_extension e ON e.membership_id = m.id AND e.assignment_id = a.id
    LEFT JOIN grading_sectionschedule s ON s.section_id = m.section_id AND s.assignment_id = a.id
    LEFT JOIN grading_rubric r ON r.assignment_problem_id = ap.id
    LEFT JOIN grading_writtensubmission w ON w.problem_instance_id = p.id AND w.is_current
    LEFT JOIN grading_grade g ON g.problem_instance_id = p.id AND g.submission_id IS NULL
    LEFT JOIN grading_gradingclaim c ON c.problem_instance_id = p.id
    LEFT JOIN grading_regraderequest q ON q.problem_instance_id = p.id AND q.replied_at IS NULL
    LEFT JOIN grading_scoreoverride po ON po.id = ({_LATEST_OVERRIDE} = ap.id) AND po.points IS NOT NULL
    LEFT JOIN grading_scoreoverride t ON t.id = ({_LATEST_OVERRIDE} IS NULL) AND t.points IS NOT NULL
    LEFT JOIN grading_paperanswer pa ON pa.problem_instance_id = p.id
    WHERE p.id = %s""",
)
_MEMBERSHIP_QUERY = RawModelQuery(
    {"m": Membership, "c": Course},
    """FROM courses_membership m JOIN courses_course c ON c.id = m.course_id
    WHERE m.course_id = %s AND m.user_id = %s""",
)
_FILES_QUERY = RawModelQuery(
    {"f": AnswerFile, "o": StoredObject, "p": AnswerPage},
    """FROM grading_writtensubmission_files l
    JOIN grading_answerfile f ON f.id = l.answerfile_id
    JOIN jobs_storedobject o ON o.id = f.content_id
    LEFT JOIN grading_answerpage p ON p.file_id = f.id
    WHERE l.writtensubmission_id = %s ORDER BY f.received_at, f.id, p.number""",
)


def fetch_membership(course_id: int, user_id: int) -> Membership | None:
    """Return the user's membership with its course loaded, or None. It checks no access."""
    if course_id > MAX_ID or not (row := _MEMBERSHIP_QUERY.fetch_first([course_id, user_id])):
        return None
    membership: Membership = row[0]
    membership.course = row[1]
    return membership


def fetch_files(written_submission: WrittenSubmission) -> list[AnswerFile]:
    """Return the files of `written_submission` in order, each with its `content` and `page_list`."""
    files: dict[UUID, AnswerFile] = {}
    for file, content, page in _FILES_QUERY.fetch_all([written_submission.pk]):
        if file.pk not in files:
            files[file.pk], file.content, file.page_list = file, content, []
        if page:
            files[file.pk].page_list.append(page)
    return list(files.values())


def upsert_claim(problem_instance_id: int, grader: Membership, expires_at: datetime) -> None:
    """Give `grader` the claim on `problem_instance_id`, replacing any other."""
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO grading_gradingclaim (problem_instance_id, grader_id, expires_at)
            VALUES (%s, %s, %s) ON CONFLICT (problem_instance_id)
            DO UPDATE SET grader_id = excluded.grader_id, expires_at = excluded.expires_at""",
            [problem_instance_id, grader.pk, connection.ops.adapt_datetimefield_value(expires_at)],
        )


def delete_claim(problem_instance_id: int, grader: Membership) -> None:
    """Delete the claim on `problem_instance_id`, if `grader` has it."""
    with connection.cursor() as cursor:
        cursor.execute(
            "DELETE FROM grading_gradingclaim WHERE problem_instance_id = %s AND grader_id = %s",
            [problem_instance_id, grader.pk],
        )


def fetch_grading_rows(problem_instance_id: int) -> GradingRows | None:
    """Return the rows of the problem instance `problem_instance_id`, or None. It checks no access."""
    if problem_instance_id > MAX_ID or not (row := _GRADING_ROWS_QUERY.fetch_first([problem_instance_id])):
        return None
    problem_instance, variant, assignment_problem, assignment_instance, assignment, student, *related = row
    assignment_instance.membership = student
    assignment_instance.assignment = assignment_problem.assignment = assignment
    problem_instance.variant = variant
    problem_instance.assignment_problem = assignment_problem
    problem_instance.assignment_instance = assignment_instance
    return GradingRows(problem_instance, *related)


def fetch_unclaimed_id(
    candidates: CompiledQuery, bounds: tuple[UUID, UUID], grader: Membership, now: datetime
) -> int | None:
    """Return the first problem instance id in the order of variant ids that no other grader has claimed.

    `candidates` selects `id` and `variant_id`. Only variant ids strictly between `bounds` are considered.
    """
    sql, params = candidates
    prepare_id = IssuedVariant._meta.pk.get_db_prep_value
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT p.id FROM ({sql}) p WHERE p.variant_id > %s AND p.variant_id < %s AND NOT EXISTS (
                SELECT 1 FROM grading_gradingclaim c
                WHERE c.problem_instance_id = p.id AND c.grader_id != %s AND c.expires_at > %s
            ) ORDER BY p.variant_id LIMIT 1""",
            [
                *params,  # type: ignore[list-item]
                *(prepare_id(bound, connection) for bound in bounds),
                grader.pk,
                connection.ops.adapt_datetimefield_value(now),
            ],
        )
        row = cursor.fetchone()
    return row[0] if row else None
