import math
from random import Random

import numpy as np
import pytest
from scipy import optimize, stats

from bayes_engine import ProblemError
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES
from bayes_engine.formulas.functions.posteriors import hpd_tail
from tests.bayes_engine.formulas.evaluation import evaluate_formula

CONTINUOUS = [
    ("beta", "2.5, 7", stats.beta(2.5, 7)),
    ("beta", "shape2=1, shape1=3", stats.beta(3, 1)),
    ("norm", "0.2, 3", stats.norm(0.2, 3)),
    ("norm", "sd=2", stats.norm(0, 2)),
    ("gamma", "3, 4", stats.gamma(3, scale=1 / 4)),
    ("gamma", "3, scale=4", stats.gamma(3, scale=4)),
    ("invgamma", "3, 2", stats.invgamma(3, scale=2)),
    ("exp", "rate=2", stats.expon(scale=0.5)),
    ("chisq", "df=5", stats.chi2(5)),
    ("t", "5", stats.t(5)),
    ("cauchy", "-1, 2", stats.cauchy(-1, 2)),
    ("unif", "-1, 3", stats.uniform(-1, 4)),
]
DISCRETE = [
    ("binom", "10, 0.3", stats.binom(10, 0.3)),
    ("binom", "size=400, prob=0.99", stats.binom(400, 0.99)),
    ("pois", "lambda=2.5", stats.poisson(2.5)),
    ("pois", "3000", stats.poisson(3000)),
    ("geom", "0.2", stats.geom(0.2, loc=-1)),
    ("nbinom", "2.5, 0.3", stats.nbinom(2.5, 0.3)),
    ("nbinom", "size=2, mu=6", stats.nbinom(2, 0.25)),
    ("hyper", "10, 4, 7", stats.hypergeom(14, 10, 7)),
    ("betabinom", "12, 2.5, 0.7", stats.betabinom(12, 2.5, 0.7)),
]
PROBABILITIES = np.array([1e-9, 0.025, 0.41, 0.5, 0.99])


def approximate_values(expected):
    return pytest.approx(tuple(expected), rel=1e-8, abs=1e-300)


def test_every_family_has_a_reference():
    assert {name for name, *_ in CONTINUOUS + DISCRETE} == NUMERIC_FAMILIES.keys()


@pytest.mark.parametrize(("name", "arguments", "reference"), CONTINUOUS)
def test_continuous_distributions_agree_with_scipy(name, arguments, reference):
    x, p = [-2, 0, 0.025, 0.4, 1, 3, 50], [0, *PROBABILITIES, 1]
    assert evaluate_formula(f"d{name}(x, {arguments})", x=x) == approximate_values(reference.pdf(x))
    assert evaluate_formula(f"d{name}(x, {arguments}, log=TRUE)", x=x) == approximate_values(
        reference.logpdf(x)
    )
    assert evaluate_formula(f"p{name}(x, {arguments})", x=x) == approximate_values(reference.cdf(x))
    assert evaluate_formula(f"p{name}(x, {arguments}, lower.tail=FALSE)", x=x) == approximate_values(
        reference.sf(x)
    )
    assert evaluate_formula(f"q{name}(p, {arguments})", p=p) == approximate_values(reference.ppf(p))
    assert evaluate_formula(f"q{name}(p, {arguments}, lower.tail=FALSE)", p=p) == approximate_values(
        reference.isf(p)
    )


@pytest.mark.parametrize(("name", "arguments", "reference"), DISCRETE)
def test_discrete_distributions_agree_with_scipy(name, arguments, reference):
    k, p = np.array([-1, 0, 2, 3, 7, 10, 13, reference.median()]), PROBABILITIES
    assert evaluate_formula(f"d{name}(k, {arguments})", k=k) == approximate_values(reference.pmf(k))
    assert evaluate_formula(f"p{name}(k + 0.5, {arguments})", k=k) == approximate_values(reference.cdf(k))
    assert evaluate_formula(f"p{name}(k, {arguments}, lower.tail=FALSE)", k=k) == approximate_values(
        reference.sf(k)
    )
    assert evaluate_formula(f"q{name}(p, {arguments})", p=p) == tuple(reference.ppf(p))
    assert evaluate_formula(f"q{name}(p, {arguments}, lower.tail=FALSE)", p=p) == tuple(reference.isf(p))
    assert evaluate_formula(f"q{name}([0, 1], {arguments})") == reference.support()


@pytest.mark.parametrize(("name", "arguments", "reference"), DISCRETE)
@pytest.mark.parametrize("options", ["lower.tail=TRUE", "lower.tail=FALSE", "log.p=TRUE"])
def test_a_discrete_quantile_inverts_the_probability_at_each_jump(name, arguments, reference, options):
    k = tuple(reference.ppf([0.001, 0.1, 0.5, 0.9, 0.999]))
    assert evaluate_formula(f"q{name}(p{name}(k, {arguments}, {options}), {arguments}, {options})", k=k) == k


@pytest.mark.parametrize(("name", "arguments", "reference"), CONTINUOUS + DISCRETE)
def test_random_draws_follow_the_distribution(name, arguments, reference):
    draws, cuts = np.array(evaluate_formula(f"r{name}(10000, {arguments})")), reference.ppf([0.1, 0.5, 0.9])
    assert [np.mean(draws <= cut) for cut in cuts] == pytest.approx(reference.cdf(cuts), abs=0.02)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[dbinom(3, 3, 1), pbinom(2, 3, 1), qbinom(0.5, 3, 1), qbinom(1, 3, 0)]", (1, 0, 3, 0)),
        ("[dpois(0, 0), dpois(1, 0), qpois(1, 0), dgeom(0, 1), dbinom(0, 0, 0.5)]", (1, 0, 0, 1, 1)),
        ("[qbinom(0.5, 1, 0.5), qgeom(0.75, 0.5), qbetabinom(0.3, 9, 1, 1)]", (0, 1, 2)),
        ("[pbinom(0.3 / 0.1, 3, 0.5), dbinom(0.1 * 3 / 0.1, 3, 1)]", (1, 1)),
        ("[dexp(0), dunif(1), dbeta(0.5, 1, 1), dgamma(0, 0.5)]", (1, 1, 1, math.inf)),
        ("[pnorm(9, log=TRUE), qnorm(-1e-20, log=TRUE)]", (stats.norm.logcdf(9), stats.norm.isf(1e-20))),
    ],
)
def test_degenerate_parameters_and_boundaries_have_the_values_of_r(text, expected):
    assert evaluate_formula(text) == approximate_values(expected)


def test_draws_are_seeded_and_take_a_parameter_for_each_draw():
    text = "rnorm(3, [0, 100, 200], sd=0.01)"
    assert evaluate_formula(text, seed=1) == evaluate_formula(text, seed=1) != evaluate_formula(text, seed=2)
    assert evaluate_formula(text) == pytest.approx((0, 100, 200), abs=0.1)
    assert evaluate_formula("[rbinom(1, 5, 1), length(rnorm(4)), length(rexp(0))]") == (5, 4, 0)
    assert evaluate_formula("rhyper(nn=2, m=3, n=0, k=2)") == (2, 2)


def test_two_unnamed_arguments_keep_their_meaning_and_random_stream():
    assert evaluate_formula("rnorm(10, 2)", seed=3) == Random(3).gauss(10, 2)
    assert evaluate_formula("rbinom(4, [0, 1])") == (0, 4)
    assert len(evaluate_formula("rnorm(10, mean=2)")) == 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pgamma(1, 2, rate=1, scale=1)", "rate or scale, not both"),
        ("dnbinom(1, 2)", "either prob or mu"),
        ("pgamma(1, s=2)", r"s is ambiguous \(choose from shape, scale\)"),
        ("pnorm(1, variance=2)", "variance is not an argument"),
        ("pnorm(1, sd=2, sd=3)", "a name of its own"),
        ("pnorm(1, lower=0, lower.tail=1)", "named twice"),
        ("pnorm(1, lower.tail=2)", "lower.tail must be TRUE or FALSE"),
        ("pnorm(1, 0, 1, 0)", "wrong number of arguments"),
        ("sum(values=1)", "no names"),
        ("qbeta(1.5, 1, 1)", "from 0 to 1"),
        ("dpois(1.5, 2)", "x must be a whole number"),
        ("dhyper(1, 2, 2, 5)", "at most m . n"),
        ("punif(1, 2, 2)", "min must be below max"),
        ("pbetabinom(5, 1e9, 1, 1)", "at most 100000 values"),
        ("qgeom(0.5, 1e-200)", "too large"),
        ("rnorm(3, [1, 2], 1)", "needs 3 items"),
        ("rpois(2, [1, -1])", "lambda must be from 0"),
        ("rnorm(1e9)", "0 to 10000 items"),
        ("qbetabinom(rep(0.5, 10000), 1e5, 1, 1)", "too much work"),
    ],
)
def test_an_invalid_call_names_its_cause(text, cause):
    with pytest.raises(ProblemError, match=cause):
        evaluate_formula(text)


@pytest.mark.parametrize(("a", "b"), [(9, 5), (2, 30), (1.5, 4), (1, 6), (6, 1)])
def test_the_highest_density_interval_is_the_shortest(a, b):
    beta = stats.beta(a, b)
    shortest = optimize.minimize_scalar(
        lambda tail: beta.ppf(tail + 0.9) - beta.ppf(tail), bounds=(0, 0.1), options={"xatol": 1e-9}
    )
    assert hpd_tail(0.9, a, b) == pytest.approx(shortest.x, abs=1e-6)
