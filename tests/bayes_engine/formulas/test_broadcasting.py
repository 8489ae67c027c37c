import numpy as np
import pytest
from scipy import special, stats

from bayes_engine import ProblemError
from bayes_engine.formulas.broadcasting import MIN_ARRAY_LENGTH
from bayes_engine.problems.downloads import get_sampler_download
from bayes_engine.samplers import Chains
from tests.bayes_engine.factories import make_calculation
from tests.bayes_engine.formulas.evaluation import count_operations, evaluate_formula

GENERATOR = np.random.default_rng(1)
DRAWS = GENERATOR.beta(9, 5, (2, 500))
CHAINS = Chains(("theta",), DRAWS[..., np.newaxis], 0)
X, Y = GENERATOR.multivariate_normal([0, 5], [[1, 0.6], [0.6, 2]], 2000).T
EDGE_VALUES = [0.075, 0.1 + 0.2, 0.625, 0.5, 1e-9, 0.1 * 3 / 0.3 / 2]


@pytest.mark.parametrize(
    "text",
    [
        "x - 0.3",
        "-x + x^2 / 3",
        "(x == 0.3) + 2 * (0.1 < x <= 0.3)",
        "round(x, 2) + round(-x * 100) + round(x * 1000, -1)",
        "log(2 * x) + log10(x) + sqrt(x) + exp(x) + abs(-x)",
        "logit(x) + plogis(-1000 * x)",
        "ifelse(x > 0.3, x, 7)",
        "ifelse(x > 0.3, 'high', 'low') == 'low'",
        "dnorm(x, 1, x + 1) + dnorm(0, sd=x, log=TRUE)",
    ],
)
def test_a_long_list_gives_the_values_of_single_numbers(text):
    expected = [evaluate_formula(text, x=x) for x in EDGE_VALUES] * MIN_ARRAY_LENGTH
    assert evaluate_formula(text, x=EDGE_VALUES * MIN_ARRAY_LENGTH) == pytest.approx(
        expected, rel=1e-13, abs=0
    )


@pytest.mark.parametrize(
    "text", ["1 / (x - x)", "log(-x)", "(-x)^0.5", "exp(x * 1e9)", "dnorm(1, 0, -x)", "x + 'a'"]
)
def test_long_lists_and_draws_give_the_errors_of_single_numbers(text):
    messages = set()
    for x in (0.5, [0.5] * 100, Chains(("theta",), np.full((2, 50, 1), 0.5), 0)):
        with pytest.raises(ProblemError) as error:
            evaluate_formula(text, x=x)
        messages.add(str(error.value))
    assert len(messages) == 1


@pytest.mark.parametrize("count", [2, 7, 2000])
def test_summaries_agree_with_numpy(count):
    x, y = X[:count], Y[:count]
    text = "concat(mean(x), sd(x), median(x), quantile(x, [0, 0.1, 1]), cov(x, y), cor(x, y))"
    expected = [x.mean(), x.std(ddof=1), np.median(x), *stats.quantile(x, [0, 0.1, 1]), np.cov(x, y)[0, 1]]
    assert evaluate_formula(text, x=x, y=y) == pytest.approx([*expected, stats.pearsonr(x, y).statistic])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean(theta / (1 - theta))", np.mean(DRAWS / (1 - DRAWS))),
        ("quantile(logit(theta), [0.025, 0.975])", np.quantile(special.logit(DRAWS), [0.025, 0.975])),
        ("mean(0.4 < theta <= 0.6)", np.mean((DRAWS > 0.4) & (DRAWS <= 0.6))),
        ("mean(dbinom(3, 5, theta))", stats.binom.pmf(3, 5, DRAWS).mean()),
        ("chain_means(after(theta^2, 100))", (DRAWS[:, 100:] ** 2).mean(axis=1)),
        ("sd(one_chain(theta, 1) - one_chain(theta, 2))", np.std(DRAWS[0] - DRAWS[1], ddof=1)),
        ("[length(theta), min(theta), median(theta)]", [1000, DRAWS.min(), np.median(DRAWS)]),
    ],
)
def test_transformed_draws_are_summarised(text, expected):
    assert evaluate_formula(text, theta=CHAINS) == pytest.approx(expected)


def test_the_key_comes_from_transformed_draws_as_their_file_has_them():
    sampler = {"chains": "run_chains(normal_target(5, 1), 2, 50, [5], 1) / 7000"}
    variant = make_calculation({"kind": "number"}, extra={"sampler": sampler}, key="mean(chains)").given()
    draws = np.loadtxt(get_sampler_download(variant).to_csv().splitlines()[1:], delimiter=",")[:, 2]
    assert variant.key == pytest.approx(draws.mean(), rel=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("theta + after(theta, 1)", "equal chains and iterations"),
        ("theta + [1, 2]", "combine only with numbers"),
        ("cor([1, 2], [0.3, 0.1 + 0.2])", "constant list"),
        ("cov([1, 2], [1, 2, 3])", "different lengths"),
        ("quantile([1, 2], 50)", "from 0 to 1"),
        ("median([])", "empty list"),
        ("rep(rep(1, 10000), 10000)", "at most 10000 items"),
        (f"concat({'x, ' * 500})", "at most 10000 items"),
        (" + ".join(["qbinom(theta, 1e9, 0.5)"] * 20), "too much work"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_and_oversized_inputs_are_refused(text, cause):
    with pytest.raises(ProblemError, match=cause):
        evaluate_formula(text, theta=CHAINS, x=X)


@pytest.mark.parametrize("text", ["x * y", "round(x, 1)", "sum(x)", "sd(x)", "median(x)", "cor(x, y)"])
def test_a_data_column_costs_under_one_operation_an_item(text):
    assert 100 < count_operations(text, x=X, y=Y) < len(X)
