"""The comment that goes to the student with a typed mark."""

from decimal import Decimal

import pytest
from django.utils import timezone

from grading.assignments.manual_marks import MarkEdit, MarkTarget, save_marks
from grading.assignments.max_points import set_max_points
from grading.models import Assignment
from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.feedback.helpers import COMMENT, get_page_text
from tests.grading.marks_helpers import build_url, make_closed_assignment, make_paper_assignment

REASON = "A private matter"


def post_override(instructor, assignment, student, prefix="whole", **fields):
    data = {f"{prefix}-{name}": value for name, value in ({"mark": "1", "reason": REASON} | fields).items()}
    return make_client(instructor).post(get_assignment_url(assignment, "student-work", student.pk), data)


def get_latest(student):
    return student.overrides.values_list("points", "reason", "comment").latest("pk")


@pytest.mark.parametrize("subject", ["paper", "homework total", "homework problem"])
def test_the_comment_is_shown_after_release_and_the_reason_never(course, student, instructor, subject):
    assignment = (make_paper_assignment if subject == "paper" else make_closed_assignment)(
        course, release="manual"
    )
    prefix = f"item{assignment.assignment_problems.first().pk}" if subject == "homework problem" else "whole"
    post_override(instructor, assignment, student, prefix, comment=COMMENT)
    assert COMMENT not in get_page_text(student, assignment)
    Assignment.objects.update(released_at=timezone.now())
    text = get_page_text(student, assignment)
    assert COMMENT in text
    assert REASON not in text
    assert COMMENT in make_client(instructor).get(build_url("marks-log", course)).text


def test_the_comment_survives_other_changes_until_the_mark_is_withdrawn(course, student, instructor):
    paper = make_paper_assignment(course)
    post_override(instructor, paper, student, comment=COMMENT)
    post_override(instructor, paper, student, was="1", reason="Another reason")
    assert get_latest(student) == (1, "Another reason", COMMENT)
    set_max_points(paper, None, total=Decimal(20))
    assert get_latest(student)[::2] == (2, COMMENT)
    save_marks(MarkTarget(paper), [MarkEdit(student.pk, "2", "3")], instructor, REASON)
    assert get_latest(student) == (3, REASON, COMMENT)
    post_override(instructor, paper, student, was="3", mark="")
    assert get_latest(student) == (None, REASON, "")


def test_only_the_comment_can_change_without_a_reason(course, student, instructor):
    paper = make_paper_assignment(course)
    post_override(instructor, paper, student)
    post_override(instructor, paper, student, was="1", reason="", comment=COMMENT)
    assert get_latest(student) == (1, REASON, COMMENT)
    response = post_override(instructor, paper, student, was="1", mark="2", reason="", comment="Better")
    assert "Give a reason for the log." in response.text
    response = post_override(instructor, paper, student, was="1", mark="", comment="Better")
    assert "A comment is shown with a mark." in response.text
    assert get_latest(student) == (1, REASON, COMMENT)
