"""Raw SQL for the query that each page image makes. The grading page loads several for every submission."""

from typing import NamedTuple
from uuid import UUID

from django.db import connection

from courses.models import Course, Membership
from courses.queries import RawModelQuery
from grading.models import AnswerFile, Assignment
from grading.queries import MAX_ID
from jobs.models import StoredObject

_FILE_ROWS_QUERY = RawModelQuery(
    {"a": Assignment, "s": Membership, "m": Membership, "o": StoredObject, "c": Course},
    """FROM grading_answerfile f
    JOIN grading_probleminstance p ON p.id = f.problem_instance_id
    JOIN grading_assignmentinstance i ON i.id = p.assignment_instance_id
    JOIN grading_assignment a ON a.id = i.assignment_id
    JOIN courses_course c ON c.id = a.course_id
    JOIN courses_membership s ON s.id = i.membership_id
    JOIN courses_membership m ON m.course_id = c.id AND m.user_id = %s
    LEFT JOIN grading_answerpage g ON g.file_id = f.id AND g.number = %s
    LEFT JOIN jobs_storedobject o ON o.id = g.image_id
    WHERE f.id = %s""",
)


class FileRows(NamedTuple):
    """The rows that decide one user's access to a file, and the image of one of its pages."""

    assignment: Assignment
    author: Membership
    viewer: Membership
    page_image: StoredObject | None


def fetch_file_rows(file_id: UUID, user_id: int, page_number: int) -> FileRows | None:
    """Return None if there is no such file, or the user is not in its course. It checks no other access."""
    prepared_id = AnswerFile._meta.pk.get_db_prep_value(file_id, connection)
    if page_number > MAX_ID or not (row := _FILE_ROWS_QUERY.fetch_first([user_id, page_number, prepared_id])):
        return None
    rows = FileRows._make(row[:-1])
    rows.viewer.course = row[-1]
    return rows
