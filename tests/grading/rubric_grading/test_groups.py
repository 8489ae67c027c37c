"""Part credit for everyone who made one mistake."""

from decimal import Decimal

import pytest
from django.utils import timezone

from bayes_engine import bank, parse_problem
from grading.models import Extension, Grade, RubricItem
from grading.regrades.services import confirm_regrade, propose_regrade
from grading.rules.rubrics import EARLY_ROUNDING, UNNAMED_MISTAKE
from practice.models import ProblemVersion
from tests.factories import make_client
from tests.grading.factories import WRONG_ANSWER, get_problem_instance, make_submission
from tests.grading.marks_helpers import build_url, extract_main_text, get_past_time, get_points
from tests.grading.previews.helpers import post_and_confirm
from tests.grading.rubric_grading.mistake_helpers import (
    MISTAKE,
    SLUG,
    get_groups_url,
    make_mistake_assignment,
    post_decision,
    submit_mistake,
)
from tests.grading.study_helpers import make_study_assignment, submit_study_answers
from tests.grading.written_factories import make_grade

OTHER_MISTAKE = "joint-for-conditional"


@pytest.fixture
def homework(course, student, classmate):
    return make_mistake_assignment(course, late_hours=12)


def list_points(assignment, *students):
    return [get_points(assignment, student)[0] for student in students]


def get_group_sizes(staff, assignment):
    cards = make_client(staff).get(get_groups_url(assignment)).context["cards"]
    return [(card["group"].mistake, card["group"].student_count) for card in cards]


def get_last_submission(assignment, student):
    return get_problem_instance(assignment, student).variant.submissions.latest("number")


def test_groups_show_each_answer_beside_its_own_key(homework, instructor, student, classmate):
    make_submission(get_problem_instance(homework, student), WRONG_ANSWER, get_past_time(hours=49))
    submit_mistake(homework, student, OTHER_MISTAKE)
    for member in (student, classmate):
        submit_mistake(homework, member)
    assert get_group_sizes(instructor, homework) == [(MISTAKE, 2), (OTHER_MISTAKE, 1), (UNNAMED_MISTAKE, 1)]
    text = extract_main_text(make_client(instructor).get(get_groups_url(homework)))
    key = get_problem_instance(homework, classmate).variant.engine_variant.answer
    assert f"{get_last_submission(homework, classmate).text} {key}" in text


def test_a_sample_opens_its_attempt_although_a_later_one_is_right(homework, instructor, student):
    submit_mistake(homework, student)
    attempt, problem_instance = (
        get_last_submission(homework, student),
        get_problem_instance(homework, student),
    )
    make_submission(problem_instance, received_at=get_past_time(hours=47))
    url = build_url("grade-submission", homework, problem_instance.pk, attempt=attempt.pk)
    assert url in make_client(instructor).get(get_groups_url(homework)).text
    assert make_client(instructor).get(url).context["submission"].attempt_id == attempt.pk


def test_a_decision_is_previewed_logged_once_and_reversible(homework, instructor, student, classmate):
    submit_mistake(homework, student)
    submit_mistake(homework, classmate, hours_ago=20)
    data = {"mistake": MISTAKE, "points": "5", "version": ""}
    assert make_client(instructor).post(get_groups_url(homework), data).context["preview"].increase_count == 2
    assert not RubricItem.objects.exists()
    entry_count = homework.audit_entries.count()
    for _ in range(2):
        assert post_and_confirm(make_client(instructor), get_groups_url(homework), data).status_code == 302
    assert list_points(homework, student, classmate) == [5, 4]
    assert (homework.audit_entries.count(), RubricItem.objects.get().text) == (
        entry_count + 1,
        "Reversed conditional",
    )
    post_decision(instructor, homework, MISTAKE, "2.5")
    assert list_points(homework, student, classmate) == [Decimal("2.5"), 2]
    post_decision(instructor, homework, MISTAKE, "", withdraw="")
    assert list_points(homework, student, classmate) == [0, 0]
    assert (RubricItem.objects.count(), Grade.objects.count()) == (0, 0)


@pytest.mark.parametrize(("kind", "expected"), [("homework", 5), ("quiz", 0)])
def test_an_earlier_attempt_counts_only_on_homework(course, instructor, student, classmate, kind, expected):
    assignment = make_mistake_assignment(course, kind)
    for member in (student, classmate):
        submit_mistake(assignment, member)
    submit_mistake(assignment, student, OTHER_MISTAKE)
    post_decision(instructor, assignment, MISTAKE, "5")
    assert list_points(assignment, student, classmate) == [expected, 5]


def test_an_answer_that_counts_later_needs_attention(homework, course, instructor, student, classmate):
    submit_mistake(homework, student)
    submit_mistake(homework, classmate, hours_ago=2)
    post_decision(instructor, homework, MISTAKE, "5")
    client, notice = make_client(instructor), "1 more answer should get the part credit"
    assert notice not in client.get(course.get_absolute_url()).text
    Extension.objects.create(assignment=homework, membership=classmate, due_at=timezone.now())
    for page in (course, homework):
        assert notice in client.get(page.get_absolute_url()).text
    assert "1 more student made a mistake" in client.get(build_url("grading-progress", homework)).text
    post_decision(instructor, homework, MISTAKE, "5")
    assert list_points(homework, student, classmate) == [5, 5]
    assert notice not in client.get(course.get_absolute_url()).text


def test_an_individual_grade_gets_the_item_only_on_request(homework, instructor, student, classmate):
    for member in (student, classmate):
        submit_mistake(homework, member)
    problem_instance = get_problem_instance(homework, student)
    make_grade(problem_instance, instructor, adjustment=3, submission=get_last_submission(homework, student))
    post_decision(instructor, homework, MISTAKE, "5")
    assert list_points(homework, student, classmate) == [3, 5]
    post_decision(instructor, homework, MISTAKE, "5", includes_individual="on")
    assert list_points(homework, student, classmate) == [8, 5]
    post_decision(instructor, homework, MISTAKE, "5", withdraw="")
    assert list_points(homework, student, classmate) == [3, 0]


def test_an_item_that_a_grader_removed_is_not_given_again(homework, instructor, student):
    submit_mistake(homework, student)
    post_decision(instructor, homework, MISTAKE, "5")
    submission = get_last_submission(homework, student)
    make_grade(get_problem_instance(homework, student), instructor, submission=submission)
    post_decision(instructor, homework, MISTAKE, "6")
    assert list_points(homework, student) == [0]


def test_a_decision_can_be_made_again_after_its_item_is_deleted(homework, instructor, student):
    submit_mistake(homework, student)
    post_decision(instructor, homework, MISTAKE, "5")
    RubricItem.objects.all().delete()
    post_decision(instructor, homework, MISTAKE, "6")
    assert list_points(homework, student) == [6]


def test_an_assistant_changes_no_other_section(homework, assistant, other_assistant, student, classmate):
    for member in (student, classmate):
        submit_mistake(homework, member)
    post_decision(assistant, homework, MISTAKE, "5")
    assert list_points(homework, student, classmate) == [5, 0]
    assert (
        "also applies in other sections. Ask" in post_decision(other_assistant, homework, MISTAKE, "9").text
    )
    post_decision(other_assistant, homework, MISTAKE, "5")
    assert list_points(homework, student, classmate) == [5, 5]
    post_decision(assistant, homework, MISTAKE, "5", withdraw="")
    assert list_points(homework, student, classmate) == [0, 5]


@pytest.mark.parametrize(("points", "expected"), [("7", "someone else has just"), ("11", "equal to 10.")])
def test_a_stale_or_invalid_form_keeps_the_comment(homework, instructor, student, points, expected):
    submit_mistake(homework, student)
    post_decision(instructor, homework, MISTAKE, "5")
    response = post_decision(
        instructor, homework, MISTAKE, points, version="", comment="Condition on the test"
    )
    assert expected in response.text
    assert "Condition on the test" in response.text
    assert list_points(homework, student) == [5]


def test_a_regrade_moves_answers_to_their_new_group(homework, course, instructor, student, classmate):
    submit_mistake(homework, student)
    submit_mistake(homework, classmate, OTHER_MISTAKE)
    post_decision(instructor, homework, MISTAKE, "5")
    post_decision(instructor, homework, OTHER_MISTAKE, "2")
    swapped = OTHER_MISTAKE.join(
        text.replace(OTHER_MISTAKE, MISTAKE) for text in bank()[SLUG].source.split(MISTAKE)
    )
    version = ProblemVersion.from_problem(parse_problem(swapped, SLUG))
    regrade = propose_regrade(homework.assignment_problems.get(), "mend", version, "Swapped", instructor)
    regrade.refresh_from_db()
    confirm_regrade(regrade, instructor, allows_decreases=False)
    assert list_points(homework, student, classmate) == [5, 2]
    assert "2 more answers should get" in make_client(instructor).get(course.get_absolute_url()).text
    post_decision(instructor, homework, MISTAKE, "5")
    assert list_points(homework, student, classmate) == [5, 5]


def test_early_rounding_and_wrong_options_are_groups(course, instructor, student):
    study = make_study_assignment(course)
    submit_study_answers(study, student, None, "37.5", "B", params={"a": 12, "b": 2, "n": 100, "x": 99})
    rounding, choice = (
        make_client(instructor).get(build_url("grading-groups", study, part.pk)).context["cards"][0]
        for part in study.assignment_problems.all()[1:]
    )
    assert rounding["group"].mistake == EARLY_ROUNDING
    assert choice["group"].is_decidable
    assert [option[:2] for option in choice["samples"][0].chosen_options] == ["B."]


def test_an_anonymous_preview_names_nobody(homework, instructor, student):
    homework.is_graded_anonymously = True
    homework.save()
    submit_mistake(homework, student)
    response = make_client(instructor).post(get_groups_url(homework), {"mistake": MISTAKE, "points": "5"})
    assert "This changes the grades of 1 student" in response.text
    assert student.name not in response.text
