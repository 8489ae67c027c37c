import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayes_engine.samplers import Settings, get_default_settings, sample
from bayes_engine.samplers.algorithms import _select_candidates
from bayes_engine.samplers.diagnostics import calculate_autocorrelation, diagnose
from bayes_engine.samplers.models import (
    BetaBinomial,
    BivariateNormal,
    Hierarchical,
    Logistic,
    Normal,
    Regression,
    TwoModes,
    TwoProportions,
)
from bayes_engine.samplers.models.proportions import calculate_probability_greater
from bayes_engine.samplers.proposals import SkewedProposal, StudentProposal
from bayes_engine.samplers.run import InvalidSettingError

COIN = BetaBinomial(a=2, b=2, successes=1, trials=12)
ASSAY = Logistic(doses=(-1, 0, 1, 2), trials=(6, 6, 6, 6), responses=(1, 2, 5, 5), alpha_sd=2, beta_sd=3)
SCHOOLS = Hierarchical(
    estimates=(28, 8, -3, 7, -1, 1, 18, 12), errors=(15, 10, 16, 11, 9, 11, 10, 18), mu_sd=5, tau_scale=5
)
MODELS = [
    COIN,
    ASSAY,
    Hierarchical(estimates=(9, 1, -6, 4), errors=(2, 3, 2, 2), mu_mean=2, mu_sd=4, tau_scale=3),
    TwoProportions(a=(2, 1), b=(3, 4), successes=(7, 2), trials=(10, 9)),
    Regression(
        x=(-3, -2, -1, 0, 1, 2, 3, 4), y=(-2, 1, 0, 3, 2, 6, 4, 8), alpha_sd=2, beta_sd=1, sigma_scale=2
    ),
    Normal(mean=3, sd=0.01),
    BivariateNormal(correlation=0.7),
    TwoModes(first=-3, second=3, sd=1, weight=0.3),
]


def iter_standardized_errors(model, chains):
    """How far each mean and variance is from the truth, in Monte Carlo standard errors."""
    for index, name in enumerate(model.names):
        truth, draws = model.marginal(index), chains.kept(name)
        for values, expected in ((draws, truth.mean), ((draws - truth.mean) ** 2, truth.sd**2)):
            diagnostics = diagnose(values)
            yield abs(diagnostics.mean - expected) / diagnostics.mcse


@pytest.mark.parametrize(
    ("model", "algorithm"),
    [pytest.param(m, a, id=f"{type(m).__name__}-{a}") for m in MODELS for a in m.algorithms],
)
def test_each_algorithm_agrees_with_the_true_posterior(model, algorithm):
    scale = model.suggest_step_scale() if algorithm == "metropolis" else 1
    chains = sample(model, Settings(algorithm, scale), np.random.default_rng(1))
    assert max(iter_standardized_errors(model, chains)) < 4


def test_leaving_out_the_hastings_correction_is_caught(monkeypatch):
    monkeypatch.setattr(StudentProposal, "evaluate_log_weights", lambda self, points: self.log_target(points))
    chains = sample(COIN, Settings("hastings"), np.random.default_rng(1))
    assert max(iter_standardized_errors(COIN, chains)) > 20


@pytest.mark.parametrize("spread", [0.05, 1, 30])
@pytest.mark.parametrize("odd_weight", [0, -np.inf, np.nan])
def test_the_independence_chain_is_that_of_the_rule_applied_step_by_step(spread, odd_weight):
    weights = np.random.default_rng(4).normal(0, spread, 500)
    weights[7::50] = odd_weight
    expected = [0]
    for candidate, luck in enumerate(np.random.default_rng(5).standard_exponential(499), 1):
        expected.append(candidate if -luck < weights[candidate] - weights[expected[-1]] else expected[-1])
    assert _select_candidates(weights, np.random.default_rng(5)).tolist() == expected[1:]


def test_the_skewed_proposal_draws_from_the_density_of_its_weights():
    proposal, grid = SkewedProposal(lambda points: 0, -3, 1, 2.5, 1), np.linspace(-60, 30, 9001)
    cumulative = integrate.cumulative_trapezoid(
        np.exp(-proposal.evaluate_log_weights(grid[:, None])), grid, initial=0
    )
    draws = proposal.draw_points(50_000, np.random.default_rng(6))[:, 0]
    assert stats.kstest(draws, lambda x: np.interp(x, grid, cumulative / cumulative[-1])).pvalue > 0.01


@pytest.mark.parametrize("scale", [1e-9, 1e3, 1e9])
def test_an_absurd_proposal_leaves_the_hierarchical_chain_finite(scale):
    chains = sample(SCHOOLS, Settings("hastings", scale, iterations=600), np.random.default_rng(7))
    assert np.isfinite(chains.draws).all()


def test_accepting_on_the_squared_ratio_is_caught():
    class Squared(BetaBinomial):
        def evaluate_log_density(self, points):
            return 2 * super().evaluate_log_density(points)

    chains = sample(Squared(**COIN.model_dump()), get_default_settings(COIN), np.random.default_rng(1))
    assert max(iter_standardized_errors(COIN, chains)) > 20


@pytest.mark.parametrize("algorithm", ["hastings", "gibbs"])
def test_eight_schools_has_the_posterior_means_in_posteriordb(algorithm):
    chains = sample(SCHOOLS, Settings(algorithm, iterations=10_000), np.random.default_rng(2))
    for index, (name, published) in enumerate([("mu", 4.4), ("tau", 3.6)]):
        diagnostics = diagnose(chains.kept(name))
        assert SCHOOLS.marginal(index).mean == pytest.approx(published, abs=0.05)
        assert diagnostics.mean == pytest.approx(published, abs=0.05 + 4 * diagnostics.mcse)


@pytest.mark.parametrize("model", [*MODELS, SCHOOLS], ids=lambda model: type(model).__name__)
def test_default_settings_converge_from_dispersed_starts(model):
    starts = model.draw_dispersed_starts(4, np.random.default_rng(3))
    chains = sample(model, get_default_settings(model), np.random.default_rng(3))
    assert np.isfinite(model.evaluate_log_density(starts)).all()
    for index, name in enumerate(model.names):
        truth = model.marginal(index)
        assert starts[:, index].std() > truth.sd
        assert np.trapezoid(truth.density, truth.points) == pytest.approx(1, abs=0.01)
        assert diagnose(chains.kept(name)).r_hat < 1.01


@pytest.mark.parametrize("scale", [0.5, 2.4, 10])
def test_a_random_walk_on_a_normal_accepts_at_the_rate_theory_gives(scale):
    chains = sample(Normal(mean=0, sd=1), Settings(scale=scale), np.random.default_rng(4))
    assert chains.acceptance == pytest.approx(2 / np.pi * np.arctan(2 / scale), abs=0.015)


def test_gibbs_on_a_bivariate_normal_is_an_autoregression_with_known_ess():
    draws = sample(BivariateNormal(correlation=0.8), Settings("gibbs"), np.random.default_rng(5)).kept(
        "theta1"
    )
    assert calculate_autocorrelation(draws, 2) == pytest.approx([1, 0.64, 0.64**2], abs=0.03)
    assert diagnose(draws).ess == pytest.approx(draws.size * 0.36 / 1.64, rel=0.15)


def test_logistic_quadrature_matches_a_plain_fine_grid():
    alpha, beta = np.meshgrid(np.linspace(-6, 6, 301), np.linspace(-4, 9, 301))
    weights = stats.norm.pdf(alpha, 0, 2) * stats.norm.pdf(beta, 0, 3)
    for dose, responses in zip(ASSAY.doses, ASSAY.responses, strict=True):
        weights *= stats.binom.pmf(responses, 6, special.expit(alpha + beta * dose))
    assert ASSAY.marginal(0).mean == pytest.approx(np.average(alpha, weights=weights), abs=1e-6)
    assert ASSAY.marginal(1).mean == pytest.approx(np.average(beta, weights=weights), abs=1e-6)


@pytest.mark.parametrize("shapes", [(9, 5, 4, 7), (0.5, 3, 2, 30), (300, 200, 2, 2), (1, 1, 40, 90)])
def test_the_probability_that_one_rate_is_larger_matches_adaptive_quadrature(shapes):
    first, second = stats.beta(*shapes[:2]), stats.beta(*shapes[2:])
    expected, _ = integrate.quad(lambda x: second.pdf(x) * first.sf(x), 0, 1)
    assert calculate_probability_greater(*shapes) == pytest.approx(expected, abs=1e-6)


def test_the_generator_alone_determines_the_draws():
    first, again, other = (
        sample(COIN, Settings(iterations=600), np.random.default_rng(s)) for s in (1, 1, 2)
    )
    assert np.array_equal(first.draws, again.draws)
    assert not np.array_equal(first.draws, other.draws)


def test_a_chain_that_never_moves_has_no_effective_sample_size():
    chains = sample(COIN, Settings(scale=1e9, iterations=600, starts=(0.5,)), np.random.default_rng(1))
    assert chains.acceptance == 0
    assert diagnose(chains.kept("theta")).ess is None


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"algorithm": "gibbs"}, "algorithm"),
        ({"scale": 0}, "scale"),
        ({"scale": float("nan")}, "scale"),
        ({"chains": 9}, "chains"),
        ({"iterations": 10**12}, "iterations"),
        ({"chains": 8, "iterations": 50_000}, "iterations"),
        ({"burn_in": 4990}, "burn_in"),
        ({"starts": (1.0,)}, "starts"),
        ({"starts": (0.5,) * 5}, "starts"),
    ],
)
def test_an_impossible_setting_is_refused_by_name(changes, field):
    with pytest.raises(InvalidSettingError) as refusal:
        sample(COIN, Settings(**changes), np.random.default_rng(1))
    assert refusal.value.field == field


def test_importing_the_engine_leaves_the_diagnostics_library_unloaded():
    code = "import sys, bayes_engine.samplers.diagnostics; sys.exit('arviz_stats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
