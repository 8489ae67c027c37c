"""The run problems, answered as students answer them: with samplers that share no code with the engine."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from bayes_engine import ProblemError, bank, parse_problem
from bayes_engine.problems.downloads import get_sampler_download

REPEATS = 20_000


def compute_logistic_grid(params):
    """Values of the slope and their posterior weights."""
    alpha, beta = np.meshgrid(np.linspace(-8, 8, 161), np.linspace(-4, 14, 361))
    logs = stats.norm.logpdf(alpha, 0, params["alpha_sd"]) + stats.norm.logpdf(beta, 0, params["beta_sd"])
    for dose, count in zip(params["doses"], params["responses"], strict=True):
        log_odds = alpha + beta * dose
        logs += count * log_odds - params["n"] * np.logaddexp(0, log_odds)
    return beta[:, 0], special.softmax(logs).sum(axis=1)


def compute_hierarchical_grid(params):
    """The group's effect on a grid, from the joint normal of effects and estimates at each tau."""
    y, noise, group = np.array(params["estimates"]), np.diag(np.square(params["errors"])), params["group"] - 1
    effects = np.linspace(y.min() - 40, y.max() + 40, 400)
    weights = np.zeros_like(effects)
    for tau in stats.halfcauchy.ppf(np.linspace(0.001, 0.999, 500), scale=params["tau_scale"]):
        prior = params["mu_sd"] ** 2 + tau**2 * np.eye(len(y))
        inverse = np.linalg.inv(prior + noise)
        evidence = np.sqrt(np.linalg.det(inverse)) * np.exp(-y @ inverse @ y / 2)
        mean, variance = (prior @ inverse @ y)[group], (prior - prior @ inverse @ prior)[group, group]
        weights += evidence * np.exp(-((effects - mean) ** 2) / (2 * variance)) / np.sqrt(variance)
    return effects, weights / weights.sum()


def compute_two_rates_grid(params):
    """The indicator that the first rate is the larger."""
    a, b = np.add(params["a"], params["x"]), np.add(params["b"], params["n"]) - params["x"]
    second = stats.beta.ppf(np.linspace(0.00025, 0.99975, 2000), a[1], b[1])
    chance = stats.beta.sf(second, a[0], b[0]).mean()
    return np.array([0, 1]), np.array([1 - chance, chance])


def simulate_sample_means(values, weights, size, repeats, rng):
    likely = weights > 1e-9
    return rng.multinomial(size, weights[likely] / weights[likely].sum(), repeats) @ values[likely] / size


SAMPLED = [
    ("run-logistic", compute_logistic_grid, 10_000),
    ("run-hierarchical", compute_hierarchical_grid, 10_000),
    ("run-two-proportions", compute_two_rates_grid, 20_000),
]


@pytest.mark.parametrize(("slug", "grid", "size"), SAMPLED)
def test_a_correct_sampler_at_the_stated_ess_fails_less_than_once_in_a_thousand(slug, grid, size):
    rng, failures = np.random.default_rng(1), []
    for seed in range(5):
        variant = bank()[slug].draw(seed)
        assert f"{size:,}" in variant.question
        answers = simulate_sample_means(*grid(variant.params), size, REPEATS, rng)
        typed, (band,) = answers.round(variant.scheme.precision.digits), variant.accepted_ranges
        failures.append(np.mean((typed < band.low) | (typed > band.high)))
    assert max(failures) < 1 / 1000


@pytest.mark.parametrize(("slug", "grid", "size"), SAMPLED)
def test_every_named_mistake_fails_even_with_monte_carlo_error(slug, grid, size):
    rng, seen = np.random.default_rng(2), set()
    for seed in range(5):
        variant = bank()[slug].draw(seed)
        errors = simulate_sample_means(*grid(variant.params), size, 2000, rng) - variant.key
        for name, value in variant.mistakes.items():
            seen.add(name)
            assert (
                np.mean([variant.accepted_ranges[0].measure_distance(value + error) == 0 for error in errors])
                <= 1 / 1000
            )
    assert seen == set(bank()[slug].mistake_names)


def run_python(variant, *blocks, directory):
    download, scope = get_sampler_download(variant), {}
    (directory / download.name).write_text(download.to_csv())
    exec("\n".join([download.python, *blocks]), scope)
    return scope


def extract_python(markdown):
    return re.search(r"```python\n(.*?)```", markdown, re.DOTALL)[1]


def test_the_python_printed_in_the_ess_question_gives_its_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variant = bank()["chain-file-ess"].draw(1)
    scope = run_python(variant, extract_python(variant.question), directory=tmp_path)
    assert len(scope["theta"]) / (1 + 2 * scope["rho"].sum()) == pytest.approx(variant.key)


def test_the_sampler_printed_in_the_logistic_solution_is_marked_right(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variant = bank()["run-logistic"].draw(1)
    run_python(
        variant,
        extract_python(variant.solution).replace("default_rng()", "default_rng(1)"),
        directory=tmp_path,
    )
    assert variant.mark(capsys.readouterr().out).outcome == "right"


def test_a_variants_parameters_give_its_chains_again():
    problem = bank()["chain-file-interval"]
    variant = problem.draw(3)
    assert problem.given(**variant.params).key == variant.key


def test_the_python_api_marks_a_proposal_by_running_the_sampler():
    variant = bank()["tune-the-proposal"].draw(1)
    verdicts = [variant.mark(str(variant.key * factor)) for factor in (0.2, 0.75, 1.4, 6, 0, -1)]
    assert [verdict.mistake or verdict.outcome for verdict in verdicts] == [
        "steps-too-small",
        "right",
        "right",
        "steps-too-large",
        "unreadable",
        "unreadable",
    ]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("run_chains(normal_target(0, 1), 1, 1000000000, 0, 1)", "at most 20000 draws"),
        ("run_chains(normal_target(0, 1), 1, 100, rep(0, 9), 1)", "between 1 and 8 chains"),
        ("run_chains(normal_target(0, 1), 1, 100, 0, 1, 'nuts')", "can be sampled by"),
        ("run_chains(3, 1, 100, 0, 1)", "wrong type"),
        ("after(run_chains(normal_target(0, 1), 1, 100, 0, 1), 100)", "leave at least two"),
        ("beta_posterior(1, 1, 5, 3)", "more successes than trials"),
        ("hierarchical_posterior(rep(0, 400), rep(1, 400), 0, 1, 1)", "at most 20"),
        ("posterior_mean(normal_target(0, 1), 'beta')", "one of theta"),
        ("tuning_challenge(normal_target(0, 1), 50000, 1, 1, 1)", "at most 5000 iterations"),
        ("normal_target(grid(0, 1, 0.1), 1)", "belongs in"),
        (f"[{', '.join(['draws_sd(run_chains(normal_target(0,1),1,20000,0,1))'] * 20)}]", "too much work"),
    ],
    ids=lambda text: text[:30],
)
def test_a_problem_file_cannot_ask_for_an_impossible_or_endless_run(formula, cause):
    source = f"""
        title = "A run"
        topic = "monte-carlo"
        level = 1
        answer = {{ kind = "number" }}
        question = "What?"
        sampler = {{ made = "{formula}" }}
        step = [{{ name = "key", value = "2", ask = "What?", show = "Two." }}]
    """
    with pytest.raises(ProblemError, match=cause):
        parse_problem(source, "a-run").given()


def test_the_example_in_the_manual_works():
    manual = (Path(__file__).parents[3] / "docs" / "author" / "sampler-problems.md").read_text(
        encoding="utf-8"
    )
    variant = parse_problem(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1], "example").draw(1)
    assert variant.mark(variant.answer).outcome == "right"
    assert get_sampler_download(variant).to_csv().count("\n") == 2001
