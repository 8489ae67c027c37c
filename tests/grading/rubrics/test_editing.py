"""The rubric page, and the grading form's buttons that add to a rubric."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.http import QueryDict
from django.utils import timezone

from grading.models import Grade, Rubric
from grading.rubrics.actions import handle_rubric_action
from grading.rubrics.additions import add_item, add_saved_comment
from grading.rubrics.changes import calculate_item_fingerprint
from grading.rubrics.services import GradeConflictError, GradeEdit, get_or_create_rubric, save_grade
from grading.rules.rubrics import MAX_ITEM_COUNT, parse_rubric_points
from tests.factories import make_client
from tests.grading.factories import get_problem_instance
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
)
from tests.grading.written_factories import PAPER_TASK, make_grade


def get_url(rubric, **query):
    return build_url(
        "edit-rubric", rubric.assignment_problem.assignment, rubric.assignment_problem_id, **query
    )


def build_edit(item, points, text=""):
    values = {"points": points, "text": text or item.text, "was": calculate_item_fingerprint(item)}
    return {
        "action": f"save:item{item.pk}",
        **{f"item{item.pk}-{name}": value for name, value in values.items()},
    }


def post_form(staff, rubric, data, preview=None):
    token = preview.context["preview"].token if preview else ""
    return make_client(staff).post(get_url(rubric), {**data, "preview_token": token})


@pytest.fixture
def grade_student(proof, instructor):
    return lambda student, *indexes: make_grade(get_problem_instance(proof, student), instructor, indexes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("+2", "2"), ("−0,5", "-0.5"), ("- 1.25 pts", "-1.25"), ("-0", "0"), (".126", "0.13")],
)
def test_points_are_parsed_as_marks_with_a_sign(text, expected):
    assert parse_rubric_points(text) == Decimal(expected)


@pytest.mark.parametrize("text", ["nan", "--1", "1e3", "50%", "1/2", "10001", "1,500", "-"])
def test_other_text_is_not_points(text):
    with pytest.raises(ValueError, match=r"not a number|limit|could be"):
        parse_rubric_points(text)


def test_new_points_reach_every_grade_once_confirmed(
    proof, rubric, grade_student, instructor, student, classmate
):
    grade_student(student, 0, 1)
    unchanged = grade_student(classmate, 1)
    data = build_edit(rubric.items.first(), "0,5")
    preview = post_form(instructor, rubric, data)
    assert "2.5 of 5 → 1.75 of 5 Falls" in extract_main_text(preview)
    assert get_points(proof, student)[0] == Decimal("2.5")
    assert post_form(instructor, rubric, data, preview).status_code == 302
    assert [get_points(proof, row)[0] for row in (student, classmate)] == [Decimal("1.75"), Decimal("1.5")]
    assert proof.audit_entries.last().text.endswith("goes from +2 to +0.5. That changed 1 grade.")
    assert list(Grade.objects.filter(rubric_changed_at=None)) == [unchanged]


def test_a_fall_to_nothing_is_flagged_while_other_problems_are_to_mark(course, instructor, student):
    homework = make_closed_assignment(course, problems=[{"pool": [PAPER_TASK], "points": 5}] * 2)
    problem = get_problem_instance(homework, student)
    make_grade(problem, instructor, [0])
    rubric = get_or_create_rubric(problem.assignment_problem)
    preview = post_form(instructor, rubric, build_edit(rubric.items.first(), "0"))
    assert "1 of 10 so far → To mark Falls" in extract_main_text(preview)


def test_a_fall_that_an_override_hides_is_still_previewed(proof, rubric, grade_student, instructor, student):
    grade_student(student, 0)
    create_override(proof, student, 4)
    preview = post_form(instructor, rubric, build_edit(rubric.items.first(), "1"))
    assert "1 rubric grade would change without changing a score at present, and 1 would fall" in preview.text


@pytest.mark.parametrize(("points", "indexes", "expected"), [("4", [0], 2), ("1", [1], Decimal("1.5"))])
def test_a_confirmation_survives_new_grades_that_do_not_fall(
    proof, rubric, grade_student, instructor, student, classmate, points, indexes, expected
):
    grade_student(student, 0)
    data = build_edit(rubric.items.first(), points)
    preview = post_form(instructor, rubric, data)
    grade_student(classmate, *indexes)
    assert post_form(instructor, rubric, data, preview).status_code == 302
    assert get_points(proof, classmate)[0] == expected


def test_an_unseen_fall_pauses_grading_until_it_is_confirmed(
    proof, rubric, grade_student, instructor, student, classmate, unclaimed
):
    grade_student(student, 0)
    data = build_edit(rubric.items.first(), "1")
    first_preview = post_form(instructor, rubric, data)
    grade_student(classmate, 0)
    second_preview = post_form(instructor, rubric, data, first_preview)
    assert (second_preview.context["preview"].decrease_count, get_points(proof, classmate)[0]) == (2, 1)
    assert Rubric.objects.get().grading_paused_until <= timezone.now() + timedelta(seconds=30)
    with pytest.raises(GradeConflictError, match="being confirmed"):
        grade_student(unclaimed, 0)
    post_form(instructor, rubric, data, second_preview)
    grade_student(unclaimed, 0)
    assert {get_points(proof, row)[0] for row in (student, classmate, unclaimed)} == {Decimal("0.5")}


def test_a_grader_who_saw_the_old_points_is_told(proof, rubric, instructor, student):
    post_form(instructor, rubric, build_edit(rubric.items.first(), "1"))
    with pytest.raises(GradeConflictError, match="rubric has just been changed"):
        save_grade(
            get_problem_instance(proof, student), GradeEdit(rubric_revision=rubric.revision), instructor
        )


def test_deleting_a_note_that_is_in_use_needs_confirming(rubric, grade_student, instructor, student):
    note = add_item(rubric, "Hard to read", Decimal(0))
    grade = grade_student(student, 4)
    data = {**build_edit(note, "0"), "action": f"delete-item:{note.pk}"}
    preview = post_form(instructor, rubric, data)
    assert "removed from 1 grade" in preview.text
    post_form(instructor, rubric, data, preview)
    assert not grade.items.exists()


def test_the_maximum_rescales_grades_and_a_stale_one_conflicts(
    proof, rubric, grade_student, instructor, student
):
    grade_student(student, 0)
    data = {"action": "save:maximum", "maximum-was": "10", "maximum-points": "8"}
    post_form(instructor, rubric, data, post_form(instructor, rubric, data))
    assert get_points(proof, student)[0] == Decimal("1.25")
    assert "just set the maximum to 8" in post_form(instructor, rubric, {**data, "maximum-points": "9"}).text
    assert "more than 0" in post_form(instructor, rubric, {**data, "maximum-points": "0"}).text


def test_a_stale_edit_conflicts_and_keeps_what_was_typed(rubric, instructor, assistant):
    item = add_item(rubric, "Unclear", Decimal(-1))
    post_form(instructor, rubric, build_edit(item, "-2"))
    response = post_form(assistant, rubric, build_edit(item, "-1", "Very unclear"))
    assert "which is now “Unclear” (−2)" in response.text
    form = response.context["editor"].submitted_form
    post_form(assistant, rubric, form.data)
    assert rubric.items.values_list("text", "points").last() == ("Very unclear", -1)
    data = build_edit(item, "1", "Too late")
    item.delete()
    assert "You had typed “Too late”" in post_form(assistant, rubric, data).text


def test_an_assistant_changes_only_what_stays_in_their_sections(
    rubric, grade_student, assistant, other_assistant, student
):
    item = add_item(rubric, "Unclear", Decimal(-1))
    grade_student(student, 0, 4)
    for data in (
        build_edit(item, "-1", "Reworded"),
        {**build_edit(item, "-1"), "action": f"delete-item:{item.pk}"},
        {"action": "save:maximum", "maximum-was": "10", "maximum-points": "8"},
    ):
        response = post_form(other_assistant, rubric, data)
        assert response.context["editor"].has_errors
        assert student.student_id not in response.text
    assert (Rubric.objects.get().revision, rubric.items.last().text) == (1, "Unclear")
    assert post_form(assistant, rubric, build_edit(item, "-1", "Reworded")).status_code == 302


def test_the_text_of_the_problems_own_item_cannot_be_edited(rubric, instructor):
    post_form(instructor, rubric, build_edit(rubric.items.first(), "1", "Finds 0.25"))
    assert rubric.items.values_list("text", "points").first() == ("", 1)


@pytest.mark.parametrize(("path", "is_linked"), [("/courses/", True), ("//example.org/", False)])
def test_only_a_local_next_path_is_linked(rubric, instructor, path, is_linked):
    assert ("Back to grading" in make_client(instructor).get(get_url(rubric, next=path)).text) == is_linked


def test_saved_comments_are_added_edited_and_deleted(rubric, instructor):
    post_form(instructor, rubric, {"action": "save:comment", "comment-text": "Why?"})
    [(comment, form)] = make_client(instructor).get(get_url(rubric)).context["editor"].comment_rows
    data = {"action": f"save:{form.prefix}", f"{form.prefix}-was": form["was"].value()}
    post_form(instructor, rubric, {**data, f"{form.prefix}-text": "How?"})
    assert (
        "changed this to “How?”"
        in post_form(instructor, rubric, {**data, f"{form.prefix}-text": "When?"}).text
    )
    post_form(instructor, rubric, {"action": f"delete-comment:{comment.pk}"})
    assert not rubric.saved_comments.exists()


@pytest.mark.parametrize("button", ["&rubric_action=add-item", ""])
def test_an_item_is_added_once_and_applied_to_the_grade_in_progress(rubric, button):
    data = QueryDict(f"items=1&comment=Good&item-text=No+units&item-points=-0,5{button}")
    for _ in range(2):
        action = handle_rubric_action(data, rubric)
    item = rubric.items.get(text="No units", points=Decimal("-0.5"))
    assert (action.data.getlist("items"), action.data["comment"], action.item_text) == (
        ["1", str(item.pk)],
        "Good",
        "",
    )


def test_a_refused_item_keeps_its_text(rubric):
    action = handle_rubric_action(QueryDict("item-text=No+units&item-points=x"), rubric)
    assert (action.item_text, action.error[:19]) == ("No units", "“x” is not a number")
    for index in range(MAX_ITEM_COUNT - 4):
        add_item(rubric, f"Item {index}", Decimal(0))
    assert "can have 60 items" in handle_rubric_action(QueryDict("item-text=A&item-points=1"), rubric).error


def test_a_saved_comment_is_appended_to_the_comment_in_progress(rubric):
    assert handle_rubric_action(QueryDict("comment=Why%3F"), rubric) is None
    handle_rubric_action(QueryDict("comment=Why%3F&rubric_action=save-comment"), rubric)
    add_saved_comment(rubric, "Why?")
    data = QueryDict(f"comment=Good.&rubric_action=insert-comment:{rubric.saved_comments.get().pk}")
    assert handle_rubric_action(data, rubric).data["comment"] == "Good.\n\nWhy?"
