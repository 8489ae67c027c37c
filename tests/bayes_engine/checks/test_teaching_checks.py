"""Advice on guessing, conflicts with the prior, single conclusions and table values."""

import pytest
from scipy import stats

from bayes_engine.checks import check_problem
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.formula import Formula
from tests.bayes_engine.factories import make_calculation, make_problem, make_steps


def list_advice(problem, draws=100):
    report = check_problem(problem, draws, is_strict=False)
    return " / ".join(map(str, report.advice))


def make_choice(texts, key="ids[k]"):
    return make_problem(
        answer={"kind": "choice"},
        question="Take <<k>> and <<x>>.",
        draw={"k": f"integer(1, {len(texts)})", "x": "integer(1, 900)", "ids": str(list(texts))},
        step=make_steps(right=key),
        mistake=None,
        option=[{"id": id, "text": text, "feedback": "No."} for id, text in texts.items()],
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("BetaBinomial(22, 6, 1), 1", stats.betabinom.cdf(1, 22, 6, 1)),
        ("BetaBinomial(22, 1, 6), 9", stats.betabinom.sf(8, 22, 1, 6)),
        ("NegBinomial(2.5, 0.4), 12", stats.nbinom.sf(11, 2.5, 0.4)),
        ("Normal(10, 4), 13", stats.norm.sf(1.5)),
        ("StudentT(5, 1, 2), -3", stats.t.cdf(-2, 5)),
    ],
)
def test_the_prior_tail_includes_the_observed_value(arguments, expected):
    assert Formula(f"prior_tail({arguments})", SourceLocation("sample"))({}) == pytest.approx(expected)


@pytest.mark.parametrize(("limit", "is_reported"), [(None, True), ("> 0.01", False), ("< 0.01", False)])
def test_data_that_contradict_the_prior_are_reported_unless_the_file_sets_a_limit(limit, is_reported):
    problem = make_problem(require=limit and [f"prior_tail(BetaBinomial(n, a, b), x) {limit}"])
    assert ("the data contradict the prior" in list_advice(problem)) == is_reported


@pytest.mark.parametrize(("key_count", "is_reported"), [(5, True), (40, False)])
def test_three_guesses_count_together(key_count, is_reported):
    draw = {"x": "integer(100, 9000)"}
    problem = make_calculation({"kind": "integer"}, draw, question="<<x>>", key=f"10 + mod(x, {key_count})")
    assert ("one of the answers" in list_advice(problem, 300)) == is_reported


@pytest.mark.parametrize(("key", "is_reported"), [("ids[1 + mod(k, 2)]", True), ("ids[k]", False)])
def test_an_opening_that_marks_the_right_option_is_reported(key, is_reported):
    texts = {
        "aa": "The data favour A",
        "bb": "The data favour B",
        "cc": "Model A is true",
        "dd": "Model B is true",
    }
    assert ("nearly always starts with “The”" in list_advice(make_choice(texts, key))) == is_reported


def test_the_option_with_the_commonest_words_is_reported():
    texts = {
        "aa": "red round small",
        "bb": "tan round small",
        "cc": "red ovoid small",
        "dd": "red round large",
    }
    assert "the most typical option wins 100%" in list_advice(make_choice(texts, "'aa'"))


@pytest.mark.parametrize(("key", "is_reported"), [("ids[1 + mod(k, 2)]", True), ("ids[k]", False)])
def test_a_catch_all_option_must_sometimes_be_right(key, is_reported):
    problem = make_choice({"aa": "Mean", "bb": "Mode", "cc": "None of these"}, key)
    assert ("“None …” is never right" in list_advice(problem, 500)) == is_reported


@pytest.mark.parametrize(("maximum", "is_reported"), [(0.9, True), (1.3, False)])
def test_a_bound_must_sometimes_be_reached(maximum, is_reported):
    draw = {"ratio": f"grid(0.1, {maximum}, 0.001)"}
    problem = make_calculation(
        {"kind": "number"}, draw, question="<<ratio>>", chance="min(1, ratio)", count="37 * chance"
    )
    assert ("step[1].value: never equals 1" in list_advice(problem, 500)) == is_reported


def test_a_draw_with_one_recognisable_mistake_is_reported():
    mistakes = [
        {"name": "ignores-prior", "replace": {"mean": "x / n"}, "feedback": "Use the prior."},
        {"name": "too-large", "replace": {"mean": "top / (b + 4)"}, "feedback": "Count every trial."},
    ]
    assert "only 1 of the 2 named mistakes" in list_advice(make_problem(mistake=mistakes))


@pytest.mark.parametrize(
    ("quantile", "approximation", "expected"),
    [
        ("qnorm(0.975)", "2", "z = 2 in place of 1.96"),
        ("qt(0.975, 7)", "round(z, 2)", "z or t to two decimals"),
    ],
)
def test_a_rounded_critical_value_needs_a_route_or_a_mistake(quantile, approximation, expected):
    def make_margin_problem(mistake):
        answer, draw = {"kind": "number", "decimals": 1}, {"s": "integer(100, 300)"}
        return make_calculation(answer, draw, mistake, "<<s>>", z=quantile, margin="z * s")

    assert expected in list_advice(make_margin_problem(None), 20)
    mistake = {"name": "rounded", "replace": {"z": approximation}, "feedback": "Use more digits."}
    assert expected not in list_advice(make_margin_problem([mistake]), 20)


def test_a_problem_that_needs_more_than_four_figures_is_reported():
    draw = {"n": "integer(200, 900)"}
    problem = make_calculation({"kind": "number"}, draw, question="<<n>>", key="1 - (1 - 1 / 70000)^n")
    assert "students are told not to round" in list_advice(problem, 20)
