import re

import pytest
from scipy import stats

from bayes_engine import Unreadable
from bayes_engine.answers import read_answer
from bayes_engine.formulas.functions.registry import CALCULATOR_FUNCTIONS
from practice.calculator import MAX_HISTORY_LENGTH, Calculation, evaluate_entry


def test_it_gives_a_beta_quantile():
    assert float(evaluate_entry("qbeta(0.975, 9, 5)", []).result) == pytest.approx(
        stats.beta(9, 5).ppf(0.975)
    )


def test_ans_is_the_newest_result_as_one_number():
    assert evaluate_entry("ans^2", [Calculation("1-4", "-3"), Calculation("7", "7")]).result == "9"
    assert evaluate_entry("2*ANS", [Calculation("", "1e-12")]).result == "2e-12"


@pytest.mark.parametrize(
    "entry", ["ans", "hpd_tail(0.95, 9, 5)", "qbeta(2, 1, 1)", "qbeta(0.5)", "1/0", "gamma(999)"]
)
def test_an_invalid_or_disallowed_entry_is_rejected_with_a_message(entry):
    with pytest.raises(Unreadable, match=r"\w+ \w+"):
        evaluate_entry(entry, [])


def test_the_page_keeps_a_bounded_history_and_a_refused_entry(client):
    earlier = {"past": ["<i>"] * 30, "result": ["1"] * 30}
    text = client.get("/calculator/", {"entry": "6*7", **earlier}).text
    assert text.count('name="past"') == MAX_HISTORY_LENGTH
    assert "= 42" in text
    assert "<code><i>" not in text
    assert 'value="6*"' in client.get("/calculator/", {"entry": "6*", **earlier}).text


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("pgamma(2, shape=3, rate=2)", stats.gamma(3, scale=0.5).cdf(2)),
        ("pgamma(shape = 3, 2, scale = 2, lower.tail = FALSE)", stats.gamma(3, scale=2).sf(2)),
        ("qbeta(p=0.1, shape2=5, shape1=9)", stats.beta(9, 5).ppf(0.1)),
        ("dbinom(x=7, size=10, prob=60%, log=TRUE)", stats.binom(10, 0.6).logpmf(7)),
        ("pnorm(-1, sd=sqrt(4), lower=F)", stats.norm(0, 2).sf(-1)),
        ("qt(0.975, df=8) * qchisq(0.5, df=3)", stats.t(8).ppf(0.975) * stats.chi2(3).median()),
        ("ppois(q=4, lambda=ans)", stats.poisson(2.5).cdf(4)),
        ("phyper(3, m=10, n=4, k=7) + pexp(1)", stats.hypergeom(14, 10, 7).cdf(3) + stats.expon.cdf(1)),
    ],
)
def test_it_takes_the_named_arguments_of_r_and_the_answer_box_does_not(entry, expected):
    assert float(evaluate_entry(entry, [Calculation("", "2.5")]).result) == pytest.approx(expected)
    with pytest.raises(Unreadable):
        read_answer(entry, "number")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("pnorm(1, var=4)", "In pnorm, var is not an argument (choose from q, mean, sd, lower.tail, log.p)"),
        ("qbeta(0.5, shape1=2)", "the argument shape2 is missing: the function is qbeta(p, shape1, shape2)."),
        ("pgamma(1, 2, 3, scale=4)", "In pgamma, give rate or scale, not both."),
        ("qnorm(1)", "no finite value"),
        ("rnorm(1)", "does not know"),
        ("median(1)", "does not know"),
    ],
)
def test_an_error_names_the_function_and_the_argument(entry, message):
    with pytest.raises(Unreadable, match=re.escape(message)):
        evaluate_entry(entry, [])


def test_the_page_lists_every_function(client):
    listed = re.findall(r'data-insert-function="(\w+)"', client.get("/calculator/").text)
    assert sorted(listed) == sorted(CALCULATOR_FUNCTIONS)
