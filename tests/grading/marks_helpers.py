"""Factories and page helpers for the tests of marks."""

import html
import re
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from courses.models import Membership
from courses.rosters.parsing.interpretation import interpret_file
from courses.rosters.parsing.settings import Choices
from grading.assignments.manual_marks import MarkTarget
from grading.manual_grading.imports.services import MarksImportPlan, detect_exported_sheet, plan_marks_import
from grading.models import Assignment, ScoreOverride
from grading.scores.services import finalize_and_get_score
from tests.grading.factories import make_assignment


def build_url(name, parent, *extra_args, **query):
    """Reverse `grading:name` for `parent`, which is a course or an assignment."""
    ids = [parent.course_id, parent.pk] if isinstance(parent, Assignment) else [parent.pk]
    return reverse(f"grading:{name}", args=[*ids, *extra_args], query=query)


def get_past_time(**duration):
    return timezone.now() - timedelta(**duration)


def make_closed_assignment(course, kind="homework", **fields):
    """Create an assignment that opened three days ago and was due yesterday."""
    return make_assignment(
        course, kind, opens_at=get_past_time(days=3), due_at=get_past_time(days=1), **fields
    )


def make_paper_assignment(course, title="Midterm", points=10, **fields):
    return make_closed_assignment(course, "paper", problems=(), title=title, points=points, **fields)


def create_override(assignment, student, points, **fields):
    if points is not None and not fields.get("assignment_problem"):
        fields["possible"] = finalize_and_get_score(assignment, student).problem_possible
    return ScoreOverride.objects.create(
        assignment=assignment, membership=student, points=points, reason="Test", **fields
    )


def get_points(assignment, student):
    """Return the student's points and points possible."""
    score = finalize_and_get_score(assignment, student)
    return score.points, score.possible


def make_upload(content, name="marks.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def extract_main_text(response):
    """Return the text of the page's `<main>` element, without markup."""
    main = response.text.partition("<main")[2].partition("</main>")[0].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def plan_file_import(
    marker: Membership, target: MarkTarget, data: bytes, choices: Choices | None = None
) -> MarksImportPlan:
    """Return the plan for the file `data`. Raise `TableError` if it is unreadable.

    `choices` holds both the file's settings and the choices of `plan_marks_import`.
    """
    interpretation = interpret_file(data, choices, detect_sheet=detect_exported_sheet)
    return plan_marks_import(marker, target, interpretation, choices or {})
