"""Publishing, releasing and exporting ask about work that would otherwise stay out of the totals."""

import re
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from grading.course.services import copy_course_with_contents
from grading.models import Assignment, Category, Extension, ScoreOverride, SectionSchedule
from grading.scores.selectors import get_score
from tests.factories import make_client
from tests.grading.factories import (
    format_local,
    get_assignment_url,
    get_problem_instance,
    make_assignment,
    make_submission,
)
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import find_preview_token, get_course_total, post_and_confirm


def read_hidden_fields(response):
    fields = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', response.text)
    return {name: value for name, value in fields if name not in ("csrfmiddlewaretoken", "idempotency_key")}


def post_action(instructor, assignment, action):
    return make_client(instructor).post(
        get_assignment_url(assignment, "assignment-state"), {"action": action}
    )


def post_answers(instructor, prompt, answers, *, confirm=True):
    """Submit the form on the page `prompt`."""
    client, form_url = make_client(instructor), prompt.context["form_url"]
    data = read_hidden_fields(prompt) | answers
    return post_and_confirm(client, form_url, data) if confirm else client.post(form_url, data)


def is_released(assignment):
    return Assignment.objects.get(pk=assignment.pk).released_at is not None


@pytest.fixture
def exam(course, student, classmate):
    """`classmate` has no mark in it, and 10 of 10 in earlier work."""
    create_override(make_paper_assignment(course, "Earlier"), classmate, 10)
    create_override(Assignment.objects.get(), student, 10)
    assignment = make_paper_assignment(course, "Exam", release="manual")
    create_override(assignment, student, 8)
    return assignment


@pytest.mark.parametrize(
    ("choice", "state", "total"),
    [("missing", "missing", 50), ("excuse", "excused", 100), ("leave", "unmarked", 100)],
)
def test_releasing_asks_about_work_that_was_never_submitted(
    instructor, classmate, exam, choice, state, total
):
    prompt = post_action(instructor, exam, "release")
    assert "1 student has no mark in “Exam”" in extract_main_text(prompt)
    assert not is_released(exam)
    post_answers(instructor, prompt, {f"unrecorded-{exam.pk}-choice": choice})
    assert (is_released(exam), get_score(exam, classmate).state, get_course_total(classmate)) == (
        True,
        state,
        total,
    )


def test_counting_work_as_missing_is_previewed_before_the_release(instructor, classmate, exam):
    prompt = post_action(instructor, exam, "release")
    response = post_answers(instructor, prompt, {f"unrecorded-{exam.pk}-choice": "missing"}, confirm=False)
    assert "100.00% → 50.00%" in extract_main_text(response)
    assert (is_released(exam), get_course_total(classmate)) == (False, 100)


def test_each_student_can_be_decided_differently(instructor, classmate, unclaimed, exam):
    answers = {f"unrecorded-{exam.pk}-choice": "missing", f"unrecorded-{exam.pk}-{unclaimed.pk}": "excuse"}
    post_answers(instructor, post_action(instructor, exam, "release"), answers)
    assert [get_score(exam, membership).state for membership in (classmate, unclaimed)] == [
        "missing",
        "excused",
    ]


@pytest.mark.parametrize("terms", ["extension", "section"])
@pytest.mark.parametrize("due_in_days", [-1, 7])
def test_a_student_with_a_later_time_is_not_asked_about(
    instructor, classmate, unclaimed, exam, terms, due_in_days
):
    Assignment.objects.filter(pk=exam.pk).update(due_at=timezone.now() + timedelta(days=due_in_days))
    later = timezone.now() + timedelta(days=2)
    if terms == "section":
        SectionSchedule.objects.create(assignment=exam, section=classmate.section, due_at=later)
    else:
        Extension.objects.create(assignment=exam, membership=classmate, due_at=later)
    [form] = post_action(instructor, exam, "release").context["mark_forms"]
    assert form.question.students == [unclaimed]


def test_a_decision_applies_only_to_the_list_that_was_shown(instructor, student, classmate, exam):
    prompt = post_action(instructor, exam, "release")
    create_override(exam, student, None)
    answers = {f"unrecorded-{exam.pk}-choice": "excuse"}
    response = post_answers(instructor, prompt, answers)
    assert "This list has changed" in extract_main_text(response)
    assert not Extension.objects.exists()
    post_answers(instructor, response, answers)
    assert Extension.objects.filter(excused=True).count() == 2


def test_a_mark_entered_meanwhile_is_preserved_and_a_second_tab_adds_nothing(instructor, classmate, exam):
    prompt = post_action(instructor, exam, "release")
    create_override(exam, classmate, 6)
    for _ in range(2):
        post_answers(instructor, prompt, {f"unrecorded-{exam.pk}-choice": "missing"})
    assert (is_released(exam), get_score(exam, classmate).points) == (True, 6)
    assert not ScoreOverride.objects.filter(missing=True).exists()


def test_a_paper_task_that_was_never_submitted_can_be_given_zero(course, instructor, student):
    homework = make_closed_assignment(course, problems=("beta-mean", "prove-odds-form"))
    make_submission(get_problem_instance(homework, student), received_at=get_past_time(days=2))
    assert get_course_total(student) is None
    prompt = make_client(instructor).get(build_url("decisions", course))
    post_answers(instructor, prompt, {f"unmarked-{homework.pk}-choice": "zero"})
    assert get_course_total(student) == 50


@pytest.mark.parametrize(
    ("name", "query"),
    [("export-marks", {"format": "csv"}), ("export-marks", {"format": "xlsx"}), ("fill-lms", {})],
)
def test_exporting_asks_and_then_continues(course, instructor, classmate, exam, name, query):
    prompt = make_client(instructor).get(build_url(name, course, **query), follow=True)
    assert "Before you export" in extract_main_text(prompt)
    response = post_answers(instructor, prompt, {f"unrecorded-{exam.pk}-choice": "leave"})
    assert response.url == build_url(name, course, **query, decided=1)
    assert "Before you export" not in extract_main_text(
        make_client(instructor).get(response.url, follow=True)
    )


def test_an_assistant_or_an_archived_course_exports_without_questions(
    course, instructor, other_assistant, exam
):
    export_url = build_url("export-marks", course, format="csv")
    assert make_client(other_assistant).get(export_url).url.startswith("/jobs/")
    course.archived_at = timezone.now()
    course.save()
    assert make_client(instructor).get(export_url).url.startswith("/jobs/")


def test_the_gradebook_links_to_the_questions(course, instructor, exam):
    assert build_url("decisions", course) in make_client(instructor).get(build_url("gradebook", course)).text


@pytest.fixture
def quiz(course, student):
    """The first quiz of a course whose weights are Paper work 60 and Final 40."""
    create_override(make_paper_assignment(course), student, 10)
    Category.objects.update(weight=60)
    course.categories.create(name="Final", weight=40)
    opens_at = timezone.now() + timedelta(hours=1)
    return make_assignment(course, "quiz", published=False, opens_at=opens_at)


def get_weights(course):
    return list(course.categories.values_list("weight", flat=True))


@pytest.mark.parametrize(
    ("choice", "weights", "category"),
    [
        ("weight", [48, 32, 20], "Quizzes"),
        ("move", [60, 40, 0], "Final"),
        ("ungraded", [60, 40, 0], "Quizzes"),
    ],
)
def test_publishing_asks_about_a_category_without_weight(course, instructor, quiz, choice, weights, category):
    prompt = post_action(instructor, quiz, "publish")
    assert "“Quizzes” has a weight of 0" in extract_main_text(prompt)
    assert not course.assignments.get(pk=quiz.pk).published_at
    values = {"choice": choice, "weight": 20, "destination": course.categories.get(name="Final").pk}
    post_answers(instructor, prompt, {f"category-{quiz.category_id}-{k}": v for k, v in values.items()})
    quiz.refresh_from_db()
    assert (quiz.is_visible, quiz.category.name, get_weights(course)) == (True, category, weights)
    assert make_client(instructor).get(build_url("decisions", course)).url == build_url("gradebook", course)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "Choose one of these"),
        ({"choice": "leave"}, "Select a valid choice"),
        ({"choice": "weight"}, "Type the weight"),
        ({"choice": "weight", "weight": "99.99"}, "leave nothing for another category"),
        ({"choice": "move"}, "Choose the category"),
    ],
)
def test_an_incomplete_answer_publishes_nothing(course, instructor, quiz, values, message):
    answers = {f"category-{quiz.category_id}-{name}": value for name, value in values.items()}
    assert message in extract_main_text(
        post_answers(instructor, post_action(instructor, quiz, "publish"), answers)
    )
    assert (course.assignments.filter_visible().count(), get_weights(course)) == (1, [60, 40, 0])


def test_a_weight_that_changes_totals_is_previewed(course, instructor, student, quiz):
    create_override(make_closed_assignment(course, "quiz"), student, 1)
    prompt = make_client(instructor).get(build_url("decisions", course))
    answers = {f"category-{quiz.category_id}-choice": "weight", f"category-{quiz.category_id}-weight": 20}
    assert find_preview_token(post_answers(instructor, prompt, answers, confirm=False))
    assert get_course_total(student) == 100
    post_answers(instructor, prompt, answers)
    assert get_course_total(student) == Decimal("85.29")  # (48 × 100 + 20 × 50) / 68


def test_the_form_of_a_new_assignment_asks_too_and_creates_it_once(course, instructor, quiz):
    data = {
        "title": "Lab report",
        "category": quiz.category_id,
        "opens_at": format_local(quiz.opens_at, course),
        "due_at": format_local(quiz.due_at, course),
        "release": "manual",
        "points": 10,
        "publish": "",
    }
    prompt = make_client(instructor).post(build_url("new-assignment", course, "paper"), data)
    for _ in range(2):
        post_answers(instructor, prompt, {f"category-{quiz.category_id}-choice": "ungraded"})
    assert course.assignments.get(title="Lab report").is_visible
    assert (
        copy_course_with_contents(instructor, "Next term", "", 7).categories.get(name="Quizzes").is_ungraded
    )


def test_a_course_without_weights_publishes_without_a_question(course, instructor, quiz):
    Category.objects.update(weight=0)
    post_action(instructor, quiz, "publish")
    assert course.assignments.filter_visible().count() == 2


def test_the_return_url_stays_on_this_site(course, instructor):
    response = make_client(instructor).get(build_url("decisions", course, next="//example.com/"))
    assert response.url == build_url("gradebook", course)
