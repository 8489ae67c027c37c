from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from django.db import connection
from django.forms import model_to_dict

from bayes_engine import ProblemError, parse_problem
from practice import services
from practice.models import IssuedVariant, ProblemVersion, Submission, load_problem_version
from practice.rules import PRACTICE_POLICY, Policy
from practice.selectors import (
    find_practice_variant,
    get_submissions,
    get_variant_partition,
    get_verdict,
    is_solved,
)
from practice.services import draw_issued_variants, save_issued_variants, save_rekeyed_variants, submit_answer
from tests.practice.samples import (
    CHOICE,
    CORRECT_ANSWER,
    SCREENING,
    SCREENING_SOURCE,
    issue_variant,
    rekey_issued_variant,
)

pytestmark = pytest.mark.django_db

TWO_ATTEMPTS = Policy(max_attempts=2, shows_verdicts=True)


def submit_entries(issued_variant, policy, *entries):
    return [submit_answer(issued_variant, entry, policy).status for entry in entries]


def reload_variant(issued_variant):
    return IssuedVariant.objects.get(pk=issued_variant.pk)


def create_edited_version(old, new):
    return ProblemVersion.from_problem(parse_problem(SCREENING_SOURCE.replace(old, new), "screening"))


def test_a_submission_keeps_what_was_typed_how_it_was_read_and_the_mistake():
    stored = Submission.objects.get(pk=submit_answer(issue_variant(), " 90% ", PRACTICE_POLICY).submission.pk)
    assert (stored.text, stored.reading, stored.correct) == (" 90% ", "0.9", False)
    assert (stored.mistake, stored.feedback) == ("reversed-conditional", "That is the sensitivity.")
    with pytest.raises(TypeError, match="never altered"):
        stored.save()


@pytest.mark.parametrize("entry", ["", "  ", "half", "1.5", "0.\0" + "3x", "9" * 5000])
def test_an_unreadable_entry_costs_no_attempt(entry):
    issued_variant = issue_variant()
    result = submit_answer(issued_variant, entry, TWO_ATTEMPTS)
    assert (result.status, get_submissions(issued_variant)) == ("unreadable", ())
    assert result.message


def test_a_value_given_before_costs_no_attempt_however_it_is_written():
    issued_variant = issue_variant()
    assert submit_entries(issued_variant, TWO_ATTEMPTS, "0.25", "1/4", "25%", CORRECT_ANSWER) == [
        "marked",
        "repeated",
        "repeated",
        "marked",
    ]


def test_a_right_answer_or_the_last_attempt_ends_the_work_but_a_double_click_still_gets_its_result():
    assert submit_entries(issue_variant(), TWO_ATTEMPTS, CORRECT_ANSWER, CORRECT_ANSWER, "0.2") == [
        "marked",
        "repeated",
        "closed",
    ]
    assert submit_entries(issue_variant(), TWO_ATTEMPTS, "0.1", "0.2", "0.2", CORRECT_ANSWER) == [
        "marked",
        "marked",
        "repeated",
        "closed",
    ]


def test_without_verdicts_a_right_answer_changes_nothing_and_the_latest_entry_counts():
    issued_variant = issue_variant()
    assert submit_entries(
        issued_variant, Policy(), CORRECT_ANSWER, "0.2", CORRECT_ANSWER, CORRECT_ANSWER
    ) == [
        "marked",
        "marked",
        "marked",
        "repeated",
    ]
    assert not any(submission.verdict_shown for submission in get_submissions(issued_variant))


def test_closed_work_takes_no_answer():
    policy = replace(PRACTICE_POLICY, is_open=False)
    assert submit_entries(issue_variant(), policy, CORRECT_ANSWER) == ["closed"]


def test_no_answer_counts_once_the_solution_has_been_shown():
    issued_variant = issue_variant()
    services.reveal_solution(issued_variant)
    assert submit_entries(reload_variant(issued_variant), PRACTICE_POLICY, CORRECT_ANSWER) == ["closed"]


def test_a_choice_is_taken_by_its_letter_and_never_by_its_id():
    issued_variant = issue_variant(problem=CHOICE)
    rejections = {
        submit_answer(issued_variant, entry, PRACTICE_POLICY).message
        for entry in ("secret-right", "secret-wrong", "other")
    }
    assert (len(rejections), get_submissions(issued_variant)) == (1, ())
    assert submit_answer(issued_variant, "B", PRACTICE_POLICY).submission.correct


def test_a_submission_records_the_help_taken_before_it():
    issued_variant = issue_variant()
    first = submit_answer(issued_variant, "0.2", PRACTICE_POLICY).submission
    for number in (1, 1, 3, 2):
        services.reveal_hint(issued_variant, number)
    services.start_walkthrough(issued_variant)
    second = submit_answer(reload_variant(issued_variant), CORRECT_ANSWER, PRACTICE_POLICY).submission
    assert [(submission.hints_taken, submission.used_walkthrough) for submission in (first, second)] == [
        (0, False),
        (2, True),
    ]


def submit_concurrently(issued_variant, policy, entries, monkeypatch):
    """Submit `entries` in threads that all read the submissions before any of them writes."""
    barrier, waited = Barrier(len(entries)), []

    def read_submissions_and_wait(row):
        submissions = get_submissions(row)
        if len(waited) < len(entries):
            waited.append(row)
            barrier.wait(timeout=20)
        return submissions

    def submit_entry(entry):
        try:
            return submit_answer(reload_variant(issued_variant), entry, policy)
        finally:
            connection.close()

    monkeypatch.setattr(services, "get_submissions", read_submissions_and_wait)
    with ThreadPoolExecutor(len(entries)) as executor:
        return list(executor.map(submit_entry, entries))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["0.2", "0.2", "0.2"], ["marked", "repeated", "repeated"]),
        (["0.1", "0.2"], ["marked", "marked"]),
        (["0.1", "0.2", "0.3", "0.4"], ["closed", "closed", "marked", "marked"]),
    ],
)
def test_simultaneous_answers_are_each_stored_once_and_never_beyond_the_limit(entries, expected, monkeypatch):
    issued_variant = issue_variant()
    assert (
        sorted(
            result.status
            for result in submit_concurrently(issued_variant, TWO_ATTEMPTS, entries, monkeypatch)
        )
        == expected
    )
    assert len(get_submissions(issued_variant)) == expected.count("marked")


def test_a_stored_variant_is_marked_by_its_own_version_and_accepted_range_after_a_restart():
    issued_variant = issue_variant(prevalence=1 / 3, sensitivity=0.9, specificity=0.8)
    create_edited_version("ill / positive", "healthy / positive")
    load_problem_version.cache_clear()
    assert reload_variant(issued_variant).engine_variant.params == issued_variant.params
    assert submit_answer(reload_variant(issued_variant), "9/13", PRACTICE_POLICY).submission.correct


def test_a_corrected_key_changes_the_verdict_but_not_the_submission():
    issued_variant = issue_variant()
    submission = submit_answer(issued_variant, "9/14", PRACTICE_POLICY).submission
    save_rekeyed_variants(
        [rekey_issued_variant(issued_variant, create_edited_version("ill / positive", "healthy / positive"))]
    )
    corrected = reload_variant(issued_variant)
    assert (corrected.params, get_submissions(corrected)[0].correct) == (issued_variant.params, False)
    assert get_verdict(corrected, submission).outcome == "right"
    assert is_solved(corrected, get_submissions(corrected))


def test_a_version_with_other_parameters_cannot_rekey():
    with pytest.raises(ProblemError, match="parameters differ"):
        rekey_issued_variant(issue_variant(), create_edited_version("prevalence", "base_rate"))


def test_practice_and_graded_variants_come_from_disjoint_partitions():
    version = ProblemVersion.from_problem(SCREENING)
    for graded in (False, True):
        rows = [draw_issued_variants(version, graded=graded)[0] for _ in range(40)]
        save_issued_variants(rows)
        assert not any(
            get_variant_partition(graded=not graded).contains_variant(
                SCREENING, reload_variant(row).engine_variant.scope
            )
            for row in rows
        )
        assert len({str(row.params) for row in rows}) > 30


RARELY_FAILING_TEXT = "<<1 / (specificity - 0.82)>>"


@pytest.mark.parametrize("text", ["That is the sensitivity.", "The ratio is"])
def test_numbers_for_which_a_text_fails_are_never_issued(text):
    version = create_edited_version(text, RARELY_FAILING_TEXT)
    drawn = {draw_issued_variants(version, graded=True)[0].params["specificity"] for _ in range(300)}
    assert len(drawn) > 15
    assert 0.82 not in drawn


def test_a_regrade_refuses_a_version_whose_text_fails_for_issued_numbers():
    with pytest.raises(ProblemError, match=r"mistake\[1\].feedback"):
        rekey_issued_variant(
            issue_variant(), create_edited_version("That is the sensitivity.", RARELY_FAILING_TEXT)
        )


def test_the_raw_variant_query_matches_its_orm_equivalent(student, outsider):
    variants = [issue_variant(outsider), issue_variant(student.user), issue_variant(outsider)]
    IssuedVariant.objects.filter(pk=variants[-1].pk).update(graded=True)
    for issued_variant in variants:
        expected = IssuedVariant.objects.filter(pk=issued_variant.pk, owner=outsider, graded=False).first()
        actual = find_practice_variant(issued_variant.pk, outsider.pk)
        assert (actual and model_to_dict(actual)) == (expected and model_to_dict(expected))
    assert find_practice_variant(variants[0].pk, outsider.pk) == variants[0]
