"""Marks typed by staff follow a change to "Marked out of" or to a problem's points."""

from decimal import Decimal

import pytest

from courses.models import Membership
from grading.models import Assignment, Extension
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import (
    SLUGS,
    get_assignment_url,
    get_edit_data,
    get_problem_instance,
    make_assignment,
)
from tests.grading.previews.helpers import find_preview_token, get_course_total, post_and_confirm


@pytest.fixture
def exam(course, student, classmate):
    return make_assignment(course, "paper", problems=None, points=20)


def create_mark(assignment, student, points, **fields):
    assignment.overrides.create(membership=student, points=Decimal(points), reason="Marked", **fields)


def get_points(assignment, student):
    score = get_score(Assignment.objects.get(pk=assignment.pk), student)
    return score.points, score.possible


def post_edit(instructor, assignment, **changes):
    url = get_assignment_url(assignment, "edit-assignment")
    return make_client(instructor).post(url, get_edit_data(instructor, assignment) | changes)


def confirm_edit(instructor, assignment, **changes):
    url, data = (
        get_assignment_url(assignment, "edit-assignment"),
        get_edit_data(instructor, assignment) | changes,
    )
    assert post_and_confirm(make_client(instructor), url, data).status_code == 302


def test_a_new_maximum_scales_typed_totals_after_a_preview(exam, instructor, student, classmate):
    create_mark(exam, student, 20)
    create_mark(exam, classmate, 13)
    page = post_edit(instructor, exam, points=10)
    assert "6.5 of 10" in page.text
    assert get_points(exam, student) == (20, 20)
    confirm_edit(instructor, exam, points=10)
    assert [get_points(exam, membership) for membership in (student, classmate)] == [
        (10, 10),
        (Decimal("6.5"), 10),
    ]
    assert [get_course_total(membership) for membership in (student, classmate)] == [100, 65]
    scaled = exam.overrides.order_by("pk").last()
    assert (scaled.reason, scaled.created_by) == ("Scaled from 13 of 20. Marked", instructor.user)
    assert exam.audit_entries.filter(text="Scaled 2 marks to the new maximum.").exists()


def test_repeated_scaling_returns_to_the_typed_mark(exam, instructor, student):
    create_mark(exam, student, "13.37")
    for maximum in (3, "0.01", 7, 20):
        confirm_edit(instructor, exam, points=maximum)
    assert get_points(exam, student) == (Decimal("13.37"), 20)
    assert exam.overrides.order_by("pk").last().reason == "Scaled from 13.37 of 20. Marked"


def test_scaling_starts_from_the_numbers_that_were_kept(exam, instructor, student):
    create_mark(exam, student, 10)
    confirm_edit(instructor, exam, points=10)
    confirm_edit(instructor, exam, points=50, existing_marks="keep")
    confirm_edit(instructor, exam, points=100)
    assert get_points(exam, student) == (10, 100)


def test_missing_excused_extra_credit_and_cleared_marks_keep_their_meaning(
    exam, instructor, student, classmate, unclaimed
):
    dropped = Membership.objects.create(course=exam.course, name="Dropped", dropped=True)
    cleared = Membership.objects.create(course=exam.course, name="Cleared")
    create_mark(exam, student, 22)
    create_mark(exam, classmate, 0, missing=True)
    for membership in (unclaimed, dropped, cleared):
        create_mark(exam, membership, 8)
    exam.overrides.create(membership=cleared, points=None, reason="Cleared")
    Extension.objects.create(assignment=exam, membership=unclaimed, excused=True)
    confirm_edit(instructor, exam, points=10)
    exam.refresh_from_db()
    scores = [get_score(exam, membership) for membership in (student, classmate, unclaimed, dropped, cleared)]
    assert [(score.state, score.points) for score in scores] == [
        ("scored", 11),
        ("missing", 0),
        ("excused", 4),
        ("scored", 4),
        ("unmarked", 0),
    ]


def test_the_numbers_can_be_kept_and_a_mark_above_the_maximum_is_named(exam, instructor, student, classmate):
    create_mark(exam, student, 18)
    create_mark(exam, classmate, 7)
    page = post_edit(instructor, exam, points=10, existing_marks="keep")
    assert page.context["preview"].warnings == [
        "Student would have 18 of 10 for “Week 1”. The points above the maximum would be extra credit."
    ]
    confirm_edit(instructor, exam, points=10, existing_marks="keep")
    assert [get_points(exam, membership) for membership in (student, classmate)] == [(18, 10), (7, 10)]


def test_a_withdrawn_assignment_also_names_a_mark_above_the_maximum(exam, instructor, student):
    create_mark(exam, student, 18)
    Assignment.objects.update(withdrawn_at=exam.opens_at)
    assert "18 of 10" in post_edit(instructor, exam, points=10, existing_marks="keep").text
    confirm_edit(instructor, exam, points=10)
    assert get_points(exam, student) == (9, 10)


def test_the_confirmation_of_scaling_does_not_approve_keeping(exam, instructor, student):
    create_mark(exam, student, 8)
    token = find_preview_token(post_edit(instructor, exam, points=10))
    assert find_preview_token(
        post_edit(instructor, exam, points=10, existing_marks="keep", preview_token=token)
    )
    assert get_points(exam, student) == (8, 20)


def test_a_problems_points_scale_each_total_by_that_students_maximum(course, instructor, student, classmate):
    exam = make_assignment(course, "paper", problems=[{"pool": [slug], "points": 5} for slug in SLUGS])
    voided = get_problem_instance(exam, classmate, 2)
    voided.void = True
    voided.save()
    create_mark(exam, student, 8)
    create_mark(exam, student, 4, assignment_problem=get_problem_instance(exam, student).assignment_problem)
    create_mark(exam, classmate, 4)
    confirm_edit(instructor, exam, points_0=15)
    assert [get_points(exam, membership) for membership in (student, classmate)] == [(16, 20), (12, 15)]
    assert get_score(exam, student).problems[0].points == 12


def test_a_problems_mark_survives_a_maximum_of_zero(course, instructor, student):
    exam = make_assignment(course, "paper", problems=[{"pool": SLUGS[:1], "points": 5}])
    create_mark(exam, student, 4, assignment_problem=exam.assignment_problems.get())
    confirm_edit(instructor, exam, points_0=0)
    confirm_edit(instructor, exam, points_0=10)
    assert get_points(exam, student) == (8, 10)


def test_a_scaled_mark_that_cannot_be_stored_is_a_form_error(exam, instructor, student):
    create_mark(exam, student, 20)
    confirm_edit(instructor, exam, points="0.01", existing_marks="keep")
    assert "would be too large to store" in post_edit(instructor, exam, points=99999).text
    assert get_points(exam, student) == (20, Decimal("0.01"))


def test_confirming_in_two_tabs_scales_once(exam, instructor, student):
    create_mark(exam, student, 16)
    client, url = make_client(instructor), get_assignment_url(exam, "edit-assignment")
    data = get_edit_data(instructor, exam) | {"points": 10}
    data["preview_token"] = find_preview_token(client.post(url, data))
    assert [client.post(url, data).status_code for _ in range(2)] == [302, 302]
    assert get_points(exam, student) == (8, 10)


def test_a_stale_form_does_not_undo_a_change_unasked(exam, instructor):
    client, url = make_client(instructor), get_assignment_url(exam, "edit-assignment")
    stale = get_edit_data(instructor, exam) | {"title": "Midterm"}
    confirm_edit(instructor, exam, points=10)
    page = client.post(url, stale)
    assert "Marked out of: 10 → 20." in page.text
    assert Assignment.objects.values_list("title", "points").get() == ("Week 1", 10)
    client.post(url, stale | {"version": page.context["form"].version})
    assert Assignment.objects.values_list("title", "points").get() == ("Midterm", 20)
