"""A corrected key for answers that were read from paper."""

from contextlib import suppress

import pytest

from bayes_engine import ProblemError, bank, parse_problem
from grading.models import PaperAnswer, PrintedProblem, ScanPage
from grading.scans.sorting.services import replace_page, store_scanned_page
from grading.scores.selectors import get_score
from practice.models import ProblemVersion
from practice.selectors import rekey_issued_parts
from tests.factories import make_membership
from tests.grading.factories import get_correct_answer, get_problem_instance
from tests.grading.marks_helpers import get_points
from tests.grading.regrades.helpers import get_page_text, propose_first_problem_regrade, regrade_first_problem
from tests.grading.regrades.test_regrades import create_edited_version, get_true_answer, issue_wrong_key
from tests.grading.scan_factories import (
    build_reading,
    build_scanned_page,
    confirm_reading,
    get_layout,
    make_batch,
    make_exam,
    place_page,
)


@pytest.fixture
def late_student(course):
    return make_membership(course, "late")


@pytest.fixture
def exam(course, student, classmate, late_student):
    exam = issue_wrong_key(make_exam(course, ["beta-mean"]))
    for row in PrintedProblem.objects.select_related("variant"):
        row.version_id, row.scheme = row.variant.version_id, row.variant.scheme
        row.save()
    return exam


@pytest.fixture
def corrected(db):
    return ProblemVersion.from_problem(bank()["beta-mean"])


def scan_old_key(exam, student):
    row = get_problem_instance(exam, student)
    place_page(exam, student, texts={1: get_correct_answer(row)})
    return row


@pytest.mark.parametrize("is_misread", [False, True])
def test_a_machine_reading_keeps_its_mark_until_it_is_reviewed(
    exam, student, instructor, corrected, is_misread
):
    row = scan_old_key(exam, student)
    preview = propose_first_problem_regrade(instructor, exam, "mend", corrected)
    assert "goes to review first" in get_page_text(instructor, preview.get_absolute_url())
    regrade = regrade_first_problem(instructor, exam, "mend", corrected, allows_decreases=True)
    answer = PaperAnswer.objects.get()
    assert (answer.state, get_points(exam, student)) == ("reopened", (1, 1))
    assert "1 answer that software read keeps its mark" in get_page_text(
        instructor, regrade.get_absolute_url()
    )

    confirm_reading(row, get_true_answer(row) if is_misread else answer.text, instructor)
    assert get_points(exam, student) == (int(is_misread), 1)


def test_confirmed_readings_change_at_once(exam, student, classmate, instructor, corrected):
    row, other = scan_old_key(exam, student), get_problem_instance(exam, classmate)
    confirm_reading(row, get_correct_answer(row), instructor)
    confirm_reading(other, get_true_answer(other), instructor)
    regrade_first_problem(instructor, exam, "mend", corrected, allows_decreases=True)
    assert (get_points(exam, student), get_points(exam, classmate)) == ((0, 1), (1, 1))


@pytest.mark.parametrize("allows_decreases", [False, True])
def test_an_answer_that_is_read_after_a_regrade_gets_what_its_classmates_got(
    exam, student, late_student, instructor, corrected, allows_decreases
):
    scan_old_key(exam, student)
    old_key = get_correct_answer(get_problem_instance(exam, late_student))
    regrade_first_problem(instructor, exam, "mend", corrected, allows_decreases=allows_decreases)
    assert PaperAnswer.objects.get().needs_review == allows_decreases

    confirm_reading(get_problem_instance(exam, late_student), old_key, instructor)
    assert get_points(exam, late_student) == (int(not allows_decreases), 1)


@pytest.mark.parametrize("keeps_first_key", [False, True])
def test_a_late_reading_gets_the_credit_of_only_the_key_whose_marks_were_kept(
    exam, student, classmate, late_student, instructor, corrected, keeps_first_key
):
    second_version = create_edited_version(
        r'(value = "a_post /|replace.posterior_mean = "sum)(.*)"', r'\1\2 / 7"'
    )
    late_answers = []
    for person, version, keeps_marks in [
        (student, second_version, keeps_first_key),
        (classmate, corrected, not keeps_first_key),
    ]:
        row = get_problem_instance(exam, person)
        confirm_reading(row, get_correct_answer(row), instructor)
        late_answers.append((get_correct_answer(get_problem_instance(exam, late_student)), keeps_marks))
        regrade_first_problem(instructor, exam, "mend", version, allows_decreases=not keeps_marks)

    for text, keeps_marks in late_answers:
        confirm_reading(get_problem_instance(exam, late_student), text, instructor)
        assert get_points(exam, late_student) == (int(keeps_marks), 1)


def test_confirming_after_a_rescan_keeps_the_credit_that_a_regrade_retained(
    exam, student, instructor, corrected
):
    row = scan_old_key(exam, student)
    old_key = get_correct_answer(row)
    confirm_reading(row, old_key, instructor)
    rescan = build_scanned_page(get_layout(exam, student), reading=build_reading({1: "7"}, probability=0.5))
    replace_page(ScanPage.objects.get(), store_scanned_page(make_batch(exam), rescan))
    assert PaperAnswer.objects.get().state == "reopened"

    regrade_first_problem(instructor, exam, "mend", corrected)
    confirm_reading(row, old_key, instructor)
    assert get_points(exam, student) == (1, 1)


def format_key(problem_instance):
    variant = problem_instance.variant.engine_variant
    return variant.format_entry(variant.key)


def test_correcting_an_earlier_part_sends_a_machine_reading_to_review(course, student, instructor):
    problem = bank()["beta-binomial-study"]
    # Most draws qualify: the answers under the old key must follow through under the new one.
    version = ProblemVersion.from_problem(
        parse_problem(problem.source.replace('value = "a + x"', 'value = "a + x + 9"'), problem.slug)
    )
    for _ in range(20):
        exam = make_exam(course, [problem.slug])
        posterior, mean = (get_problem_instance(exam, student, number) for number in (1, 2))
        texts = [format_key(row) for row in (posterior, mean)]
        variants = [row.variant for row in posterior.assignment_instance.problem_instances.order_by("number")]
        with suppress(ProblemError):
            new_mean = rekey_issued_parts(variants, version)[1].engine_variant
            if new_mean.mark(texts[1], {"posterior": texts[0]}).is_follow_through:
                break
    confirm_reading(posterior, texts[0], instructor)
    place_page(exam, student, texts={2: texts[1]})
    regrade_first_problem(instructor, exam, "mend", version, allows_decreases=True)
    assert PaperAnswer.objects.get(pk=mean.pk).state == "accepted"

    posterior = get_problem_instance(exam, student)
    confirm_reading(posterior, format_key(posterior), instructor)
    assert PaperAnswer.objects.get(pk=mean.pk).state == "reopened"
    assert get_score(exam, student).problems[1].solved

    confirm_reading(mean, texts[1], instructor)
    assert not get_score(exam, student).problems[1].solved
