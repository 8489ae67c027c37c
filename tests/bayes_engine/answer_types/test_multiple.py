from itertools import combinations
from statistics import fmean

import pytest

from bayes_engine import ProblemError, VariantPartition
from bayes_engine.answer_types.multiple import calculate_credit
from bayes_engine.checks import check_problem
from bayes_engine.marking_scheme import MarkingScheme
from tests.bayes_engine.factories import make_multiple_problem, make_problem, make_steps


def list_subsets(letters):
    return [set(subset) for size in range(1, len(letters) + 1) for subset in combinations(letters, size)]


def make_threshold_problem(**changes):
    ids = ["first", "second", "third", "fourth", "fifth"]
    fields = {
        "answer": {"kind": "multiple"},
        "question": "Which exceed <<limit>>?",
        "draw": {"scores": "sample(seq(1, 99), 5)", "limit": "integer(10, 90)"},
        "require": ["max(scores) > limit"],
        "step": make_steps(right=f"keep({ids}, scores > limit)"),
        "mistake": None,
        "option": [
            {"id": id, "text": f"<<scores[{number}]>>", "feedback": "Too small."}
            for number, id in enumerate(ids, 1)
        ],
    }
    return make_problem(**fields | changes)


@pytest.fixture(scope="module")
def variant():
    return make_multiple_problem().draw(0)


@pytest.mark.parametrize("text", ["A, C", "c a", "AC", "A; C", "A and C", "A,C,A", "one, three"])
def test_the_right_options_are_accepted_in_any_order(variant, text):
    verdict = variant.mark(text)
    assert (verdict.outcome, verdict.reading.text) == ("right", "A, C")


@pytest.mark.parametrize("text", ["", " ; ", "A, F", "1, 3", "A?"])
def test_an_unreadable_selection_is_refused_whatever_the_key(variant, text):
    assert variant.mark(text).outcome == "unreadable"
    assert variant.mark(text) == make_multiple_problem('["two"]').draw(0).mark(text)


def test_a_student_cannot_send_option_ids(variant):
    def mark_entry(text):
        return variant.mark(variant.answer_type.sanitize_entry(text))

    assert mark_entry("one, three") == mark_entry("seven, ten")
    assert (mark_entry("one, three").outcome, mark_entry("A and C").outcome) == ("unreadable", "right")


@pytest.mark.parametrize(
    ("text", "score", "mistake"),
    [("A", 0.4, None), ("A, B, C", 0.4, "two"), ("A, D", 0, "four"), ("A, B, C, D, E", 0, "two")],
)
def test_a_wrong_selection_earns_part_credit(variant, text, score, mistake):
    verdict = variant.mark(text)
    assert (verdict.outcome, verdict.score, verdict.mistake) == ("wrong", score, mistake)


@pytest.mark.parametrize(("letters", "max_mean"), [("ABCD", 0.14), ("ABCDE", 0.1), ("ABCDEFG", 0.07)])
def test_guessing_earns_next_to_nothing_and_one_slip_earns_something(letters, max_mean):
    subsets, everything = list_subsets(letters), set(letters)
    for key in subsets:
        scores = [calculate_credit(selected, key, len(letters)) for selected in subsets]
        assert fmean(scores) <= max_mean
        assert calculate_credit(everything, key, len(letters)) == (key == everything)
        assert calculate_credit(set(), key, len(letters)) == 0
        for selected, score in zip(subsets, scores, strict=True):
            assert len(selected ^ key) != 1 or selected == everything or 0 < score < 1


@pytest.mark.parametrize("letters", ["AB", "ABC"])
def test_fewer_than_four_options_give_no_part_credit(letters):
    subsets = list_subsets(letters)
    for key in subsets:
        assert sum(calculate_credit(selected, key, len(letters)) for selected in subsets) == 1


def test_selecting_every_option_is_not_carried(variant):
    def get_step_value(text):
        return variant.answer_type.to_step_value(variant, variant.parse_answer(text))

    assert (get_step_value("A, B"), get_step_value("A, B, C, D, E")) == (("one", "two"), None)


@pytest.mark.parametrize("letters", ["AB", "ABC", "ABCD", "ABCDE", "ABCDEF", "ABCDEFGH"])
def test_probing_with_the_scores_finds_a_minority_of_keys(letters):
    variant, subsets = make_multiple_problem('["one"]', len(letters)).draw(0), list_subsets(letters)
    attempt_count = variant.answer_type.limit_attempts(len(variant.options), 100)
    # Each attempt is right for one key, and divides the others among its possible scores.
    branch_count = len({calculate_credit(selected, {"A"}, len(letters)) for selected in subsets} - {1})
    assert sum(branch_count**depth for depth in range(attempt_count)) / len(subsets) <= 1 / 3


def test_the_key_survives_storage(variant):
    stored = variant.scheme.to_json() | {"key": ["one", "three"]}
    assert MarkingScheme.from_json(stored) == variant.scheme
    assert variant.answer == "A. Claim one; C. Claim three"


def test_every_option_is_shown_unless_a_number_is_set():
    assert len(make_multiple_problem(option_count=10).draw(0).options) == 10
    variants = [make_multiple_problem(option_count=10, options=4).draw(seed) for seed in range(20)]
    for variant in variants:
        shown_ids = {option.id for option in variant.options}
        assert (len(shown_ids), set(variant.key)) == (4, shown_ids & {"one", "three"})
    assert {len(variant.key) for variant in variants} == {1, 2}


def test_a_regrade_marks_the_options_that_were_shown():
    params = {"k": 1, "options": ["one", "two", "three"]}
    partly_shown = make_multiple_problem('["two", "five"]').recompute_variant(params)
    assert (partly_shown.is_key_shown, partly_shown.mark("B").outcome) == (True, "right")
    hidden = make_multiple_problem('["five"]').recompute_variant(params)
    assert not hidden.is_key_shown
    assert hidden.answer == "Claim five (not among the options shown)"
    hidden.render_all()


@pytest.mark.parametrize(
    ("key", "message"),
    [('["one", "sixty"]', "'sixty' is not one"), ('keep(["one"], [0])', "at least one option")],
)
def test_an_invalid_key_names_its_cause(key, message):
    with pytest.raises(ProblemError, match=message):
        make_multiple_problem(key).given(k=1)


def test_the_checks_compare_examples_and_find_a_fixed_key():
    given = {"scores": [5, 60, 7, 80, 9], "limit": 50}
    examples = [{"given": given, "key": ["fourth", "second"]}, {"given": given, "key": ["second"]}]
    report = check_problem(make_threshold_problem(example=examples), draws=60)
    assert [error.field for error in report.errors] == ["example[2].key"]
    errors = check_problem(make_multiple_problem(), draws=60).errors
    assert "position A, C wins 100% of draws" in errors[0].cause


def test_practice_and_graded_variants_show_different_numbers():
    problem = make_threshold_problem()
    practice, graded = (
        {problem.draw(seed, VariantPartition("secret", is_graded)).params["limit"] for seed in range(40)}
        for is_graded in (False, True)
    )
    assert practice.isdisjoint(graded)
