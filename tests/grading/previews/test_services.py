from decimal import Decimal

import pytest
from django.template.loader import render_to_string

from grading.assignments.max_points import set_max_points
from grading.models import Assignment, Category
from grading.previews.services import apply_with_preview, simulate_change
from tests.grading.factories import get_problem_instance, make_assignment, make_submission
from tests.grading.marks_helpers import create_override, get_past_time, make_paper_assignment
from tests.grading.previews.helpers import get_course_total


def set_maximum(assignment, points):
    return lambda: set_max_points(assignment, None, total=Decimal(points), scale_marks=False)


def get_totals(preview):
    return [(change.student, change.total_before, change.total_after) for change in preview.changes]


@pytest.fixture
def midterm(course, student):
    create_override(make_paper_assignment(course, "Essay", 10), student, 10)
    midterm = make_paper_assignment(course, points=10)
    create_override(midterm, student, 5)
    return midterm


def test_a_change_is_rolled_back_until_its_token_is_given(course, midterm, student, classmate):
    change = set_maximum(midterm, 20)
    preview = apply_with_preview(course, change, assignments=[midterm])

    assert get_totals(preview) == [(student, 75, 50)]
    assert (preview.decrease_count, preview.unchanged_count) == (1, 1)
    assert get_course_total(student) == 75
    text = render_to_string("grading/previews/_confirmation.html", {"preview": preview})
    assert all(part in text for part in ("5 of 10", "5 of 20", "75.00%", "50.00%", preview.token))

    assert apply_with_preview(course, change, assignments=[midterm], token=preview.token) is None
    assert get_course_total(student) == 50


def test_a_token_does_not_approve_other_effects(course, midterm, student, classmate):
    token = simulate_change(course, set_maximum(midterm, 20), assignments=[midterm]).token
    assert apply_with_preview(course, set_maximum(midterm, 30), assignments=[midterm], token=token)

    create_override(midterm, classmate, 10)
    preview = apply_with_preview(course, set_maximum(midterm, 20), assignments=[midterm], token=token)
    assert preview.decrease_count == 2
    assert get_course_total(student) == 75


def test_a_change_that_alters_no_grade_needs_no_confirmation(course, midterm):
    unmarked = make_paper_assignment(course, "Final", 10)
    assert apply_with_preview(course, set_maximum(unmarked, 50), assignments=[unmarked]) is None
    assert Assignment.objects.get(pk=unmarked.pk).points == 50


def test_a_total_that_falls_is_a_decrease_although_the_score_rises(course, student):
    create_override(make_paper_assignment(course, "Small", 3), student, 0)
    large = make_paper_assignment(course, "Large", 10)
    create_override(large, student, Decimal("9.5"))

    def remove_five_points():
        set_maximum(large, 5)()
        large.refresh_from_db()
        create_override(large, student, 5)

    [change] = simulate_change(course, remove_five_points, assignments=[large]).changes
    assert (change.scores[0].direction, change.total_direction, change.is_decrease) == (1, -1, True)
    assert (change.total_before, change.total_after) == (Decimal("73.08"), Decimal("62.50"))


def test_a_drop_rule_changes_totals_and_no_score(course, midterm, student):
    categories = Category.objects.filter(course=course)
    preview = apply_with_preview(course, lambda: categories.update(drop_lowest=1), assignments=[])
    assert get_totals(preview) == [(student, 75, 100)]
    assert preview.assignments == []


def test_answers_to_open_homework_do_not_invalidate_a_token(course, student, classmate):
    homework = make_assignment(course)
    make_submission(get_problem_instance(homework, student), received_at=get_past_time(minutes=5))

    def set_double_points():
        homework.assignment_problems.update(points=2)

    preview = apply_with_preview(course, set_double_points, assignments=[homework])
    assert [change.student for change in preview.changes] == [student]
    make_submission(get_problem_instance(homework, classmate))
    assert apply_with_preview(course, set_double_points, assignments=[homework], token=preview.token) is None


def test_a_warning_needs_confirmation_although_no_grade_changes(course, student):
    homework = make_assignment(course)
    options = {"assignments": [homework], "describe_warnings": lambda before, after: ["Less time."]}
    preview = apply_with_preview(course, lambda: None, **options)
    assert (preview.changes, preview.warnings) == ([], ["Less time."])
    assert apply_with_preview(course, lambda: None, token=preview.token, **options) is None


def test_a_token_does_not_approve_a_larger_decrease_in_open_homework(course, student):
    homework = make_assignment(
        course, opens_at=get_past_time(days=2), due_at=get_past_time(hours=2), late_hours=24
    )
    make_submission(get_problem_instance(homework, student))

    def set_penalty(percent):
        return lambda: Assignment.objects.filter(pk=homework.pk).update(late_penalty=percent)

    token = apply_with_preview(course, set_penalty(30), assignments=[homework]).token
    assert apply_with_preview(course, set_penalty(100), assignments=[homework], token=token)
    assert apply_with_preview(course, set_penalty(30), assignments=[homework], token=token) is None
