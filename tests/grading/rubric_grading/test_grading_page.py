"""The grading page as it works without JavaScript, and the responses that its script gets."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from grading.models import AssignmentInstance, Grade, GradingClaim, Rubric
from grading.rubric_grading.forms import EMPTY_GRADE_MESSAGE
from tests.factories import add_students
from tests.grading.factories import SLUGS, WRONG_ANSWER, get_problem_instance, make_submission
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
)
from tests.grading.rubric_grading.grading_page import (
    SCRIPT_HEADERS,
    GradingPage,
    build_queue_url,
    build_submission_url,
    hand_in_work,
)
from tests.grading.written_factories import (
    make_answer_file,
    make_grade,
    make_written_homework,
    make_written_submission,
)
from tests.queries import capture_statements


@pytest.fixture
def homework(course, student):
    return make_written_homework(course, late_hours=12)


@pytest.fixture
def work(homework, student):
    return hand_in_work(homework, [student])[0]


@pytest.fixture
def tab(work, instructor):
    return GradingPage(instructor, build_submission_url(work))


def test_saving_goes_through_the_class_and_ends_on_the_progress_page(
    homework, student, classmate, instructor
):
    first, second = hand_in_work(homework, [student, classmate])
    page = GradingPage(instructor, build_queue_url(first))
    assert f"The argument of instance {first.pk}." in page.response.text
    page.submit(adjustment="7,5", comment="Good.\r\nSay why.")
    assert page.submission.problem_instance == second
    assert get_points(homework, first.assignment_instance.membership)[0] == Decimal("3.75")
    assert first.grades.get().comment == "Good.\nSay why."

    page.submit(action="previous")
    assert page.submission.problem_instance == first
    page.submit(action="skip", adjustment="7.5", comment="Good.\r\nSay why.")
    response = page.submit(no_credit="on")
    assert response.resolver_match.url_name == "grading-progress"
    assert "Nothing more for you to grade" in response.text
    assert (Grade.objects.count(), GradingClaim.objects.count()) == (2, 0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, EMPTY_GRADE_MESSAGE),
        ({"no_credit": "on", "adjustment": "1"}, "cannot be combined"),
        ({"adjustment": "lots"}, "lots"),
        ({"items": "999999"}, "A rubric item has just been deleted."),
    ],
)
def test_an_invalid_grade_is_shown_again(tab, fields, message):
    context = tab.submit(comment="Keep this.", **fields).context
    assert message in context["unsaved"].message
    assert (context["inputs"].comment, Grade.objects.count()) == ("Keep this.", 0)


@pytest.mark.parametrize("change", ["grade", "work", "rubric", "override"])
def test_a_conflict_is_reported_once(tab, homework, work, student, assistant, change):
    {
        "grade": lambda: make_grade(work, assistant, [0]),
        "work": lambda: make_written_submission(work, "A new argument"),
        "rubric": lambda: Rubric.objects.update(revision=2),
        "override": lambda: create_override(homework, student, 1),
    }[change]()
    # Showing the form again for another reason must not hide the conflict.
    if change != "rubric":
        tab.submit(rubric_action="save-comment", comment="Mine")
    assert tab.submit(adjustment="4", comment="Mine").context["unsaved"].is_conflict
    assert not Grade.objects.filter(comment="Mine").exists()
    tab.submit(adjustment="4", comment="Mine")
    assert Grade.objects.get().adjustment == 4


def test_skipping_warns_before_it_discards_changes(tab):
    assert "This grade is not saved." in tab.submit([0], action="skip").text
    assert "The submission that you skipped is still ungraded." in tab.submit([0], action="skip").text


def test_the_total_includes_the_late_penalty(homework, work, instructor):
    make_written_submission(work, received_at=homework.due_at + timedelta(hours=1))
    response = GradingPage(instructor, build_submission_url(work)).submit(adjustment="5", action="stay")
    assert "5 of 10 on the rubric Earns 2 of 5 points, after the 20% late penalty" in extract_main_text(
        response
    )
    assert get_points(homework, work.assignment_instance.membership)[0] == 2


@pytest.mark.parametrize(("fields", "expected"), [({}, 1), ({"withdraws_override": "on"}, 5)])
def test_a_typed_mark_counts_until_it_is_withdrawn(homework, work, student, instructor, fields, expected):
    create_override(homework, student, 1, assignment_problem=work.assignment_problem)
    page = GradingPage(instructor, build_submission_url(work))
    assert "A typed mark of 1 counts instead of this grade." in page.response.text
    page.submit(adjustment="10", **fields)
    assert get_points(homework, student)[0] == expected


@pytest.mark.parametrize("is_anonymous", [False, True])
def test_hidden_names(course, work, student, instructor, is_anonymous):
    course.memberships.filter(pk=student.pk).update(name="Ada Lovelace", student_id="7654321")
    course.assignments.update(is_graded_anonymously=is_anonymous)
    make_written_submission(work, files=[make_answer_file(work, "ada.jpg")])
    text = GradingPage(instructor, build_submission_url(work)).response.text
    identifiers = ("Lovelace", "7654321", "ada.jpg", f"/students/{student.pk}/")
    assert {identifier in text for identifier in identifiers} == {not is_anonymous}


@pytest.mark.parametrize(("url", "is_followed"), [("/courses/", True), ("https://example.com/", False)])
def test_saving_returns_only_to_this_site(work, instructor, url, is_followed):
    page = GradingPage(instructor, build_submission_url(work, next=url))
    assert (page.client.post(page.url, page.build_data([0])).url == url) == is_followed


def test_finding_a_student_opens_an_only_match(tab, homework, work, student):
    url = build_url("problem-submissions", homework, work.assignment_problem_id, q=student.name, open=1)
    assert tab.client.get(url).url == build_submission_url(work)


def test_the_section_filter_stays_after_saving(homework, student, classmate, instructor):
    instance, _ = hand_in_work(homework, [student, classmate])
    page = GradingPage(instructor, build_queue_url(instance, section=student.section_id))
    assert f'<option value="{student.section_id}" selected>' in page.response.text
    assert page.submit([0]).resolver_match.url_name == "grading-progress"
    assert Grade.objects.get().problem_instance.assignment_instance.membership == student


def test_a_grade_survives_an_expired_session(tab, work, instructor):
    tab.client.logout()
    tab.client.post(tab.url, tab.build_data([0], comment="Keep this."))
    tab.client.force_login(instructor.user)
    assert tab.client.get(tab.url).context["inputs"].comment == "Keep this."


def test_an_archived_course_is_read_only(course, work, instructor):
    course.archived_at = timezone.now()
    course.save()
    page = GradingPage(instructor, build_queue_url(work))
    assert (page.submit([0]).status_code, GradingClaim.objects.count()) == (403, 0)


def test_part_credit_belongs_to_the_selected_attempt(course, student, instructor):
    homework = make_closed_assignment(course, problems=[{"pool": [SLUGS[0]], "points": 10}], late_hours=12)
    instance = get_problem_instance(homework, student)
    make_submission(instance, WRONG_ANSWER, homework.due_at - timedelta(hours=1))
    make_submission(instance, "0.999", homework.due_at + timedelta(hours=1))
    first, last = instance.variant.submissions.order_by("number")
    page = GradingPage(instructor, build_queue_url(instance))
    assert page.submission.attempt == last
    assert "Automatic mark 0 of 10. Part credit never lowers it." in extract_main_text(page.response)
    page.submit(adjustment="5")
    assert get_points(homework, student)[0] == 4
    GradingPage(instructor, build_submission_url(instance, attempt=first.pk)).submit(adjustment="5")
    assert get_points(homework, student)[0] == 5


def test_an_unanswered_problem_gets_no_part_credit(course, student, instructor):
    instance = get_problem_instance(make_closed_assignment(course), student)
    page = GradingPage(instructor, build_submission_url(instance))
    assert "no wrong answer that could get part credit" in page.response.text
    assert "gave no answer" in page.submit(adjustment="1").text


def test_a_part_shows_the_earlier_answers_and_an_open_request(course, student, instructor):
    homework = make_closed_assignment(course, problems=["explain-a-positive-test"])
    first, second = (get_problem_instance(homework, student, number) for number in (1, 2))
    make_submission(first, WRONG_ANSWER, homework.opens_at)
    make_written_submission(second)
    request = second.regrade_requests.create(
        assignment_instance=second.assignment_instance, text="See my second page.", points_before=0
    )
    response = GradingPage(instructor, build_queue_url(second)).response
    assert f"Their answer: {first.variant.submissions.get().reading} Wrong" in extract_main_text(response)
    assert "Regrade request: See my second page." in extract_main_text(response)
    assert build_url("regrade-reply", course, request.pk) in response.text


@pytest.mark.parametrize("has_known_variants", [True, False])
def test_paper_work_shows_only_numbers_that_the_student_received(
    course, student, instructor, monkeypatch, has_known_variants
):
    paper = make_closed_assignment(course, "paper", problems=[{"pool": [SLUGS[0]], "points": 4}])
    monkeypatch.setattr(AssignmentInstance, "has_known_variants", has_known_variants)
    page = GradingPage(instructor, build_queue_url(get_problem_instance(paper, student)))
    assert ("Worked solution" in page.response.text) == has_known_variants
    page.submit(adjustment="3")
    assert get_points(paper, student) == (3, 4)


@pytest.mark.parametrize("student_count", [4, 12])
def test_a_background_save_preloads_in_a_fixed_number_of_queries(course, instructor, student_count):
    students = add_students(course, student_count)
    first, shown, following, *_ = hand_in_work(make_written_homework(course), students)
    make_written_submission(following, files=[make_answer_file(following) for _ in range(3)])
    page = GradingPage(instructor, build_queue_url(first))
    state = page.client.post(page.submission.claims_url, {"action": "preload"}).json()
    assert f'data-id="{shown.pk}"' in state["html"]
    data = page.build_data([0], shown=shown.pk)
    with capture_statements() as statements:
        state = page.client.post(page.url, data, headers=SCRIPT_HEADERS).json()
    assert f'data-id="{following.pk}"' in state["html"]
    assert set(GradingClaim.objects.values_list("pk", flat=True)) == {shown.pk, following.pk}
    assert len(statements) == 24
