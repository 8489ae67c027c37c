"""The true distributions of quantities that depend on two parameters, by quadrature."""

import numpy as np
import scipy

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.models.logistic import NODE_WIDTHS, NODES, Logistic

type BetaShapes = tuple[float, float]

# Equally spaced, in conditional SDs of alpha, so that the distribution function can be interpolated.
_ALPHA_NODES = np.linspace(-14, 14, 141)
_NEGLIGIBLE_WEIGHT = 1e-12
_MAX_LOG_RATIO = 40


def _build_logistic_grid(model: Logistic, alpha_nodes: Array) -> tuple[Array, Array]:
    """Return points (alpha, beta) along the posterior's ridge, and the relative density at each.

    Beta runs over `NODES` on the first axis, and alpha over `alpha_nodes` on the second.
    """
    mode, covariance = model.approximate_posterior()
    factor = np.linalg.cholesky(covariance[::-1, ::-1])[::-1]
    points = mode + NODES[:, None, None] * factor[:, 0] + alpha_nodes[:, None] * factor[:, 1]
    return points, np.exp(model.evaluate_log_density(points) - model.evaluate_log_density(mode))


def calculate_ld50_quantile(model: Logistic, probability: float) -> float:
    """Return a quantile of −alpha / beta, the dose at which half respond.

    Raise `ValueError` if the sign of beta is in doubt: the ratio then has tails that the grid cannot resolve.
    """
    points, densities = _build_logistic_grid(model, _ALPHA_NODES)
    alphas, betas = points[..., 0], points[:, 0, 1]
    masses = (
        scipy.integrate.cumulative_simpson(densities, initial=np.zeros((len(NODES), 1)))
        * NODE_WIDTHS[:, None]
    )
    masses /= masses[:, -1].sum()
    if min(masses[betas <= 0, -1].sum(), masses[betas >= 0, -1].sum()) > 0.001:
        raise ValueError("the posterior must give one sign of beta a probability of at least 0.999")
    rows, spacing = np.arange(len(betas)), alphas[0, 1] - alphas[0, 0]

    def calculate_excess(dose: float) -> float:
        columns = (-betas * dose - alphas[:, 0]) / spacing
        below = scipy.ndimage.map_coordinates(masses, [rows, columns], order=1, mode="nearest")
        return float(np.where(betas > 0, masses[:, -1] - below, below).sum()) - probability

    radius = 1000 * (np.ptp(model.doses) + np.abs(model.doses).max())
    return float(scipy.optimize.brentq(calculate_excess, -radius, radius, xtol=1e-12 * radius))


def calculate_logistic_predictive(model: Logistic, dose: float, trial_count: int) -> Array:
    """Return the posterior predictive probabilities of 0 to `trial_count` responses at `dose`."""
    points, densities = _build_logistic_grid(model, NODES)
    weights = densities * np.outer(NODE_WIDTHS, NODE_WIDTHS)
    is_kept = weights > _NEGLIGIBLE_WEIGHT
    log_odds, counts = points[is_kept] @ [1, dose], np.arange(trial_count + 1)
    log_likelihoods = np.outer(counts, log_odds) - trial_count * np.logaddexp(0, log_odds)
    probabilities: Array = scipy.special.binom(trial_count, counts) * (
        np.exp(log_likelihoods) @ weights[is_kept] / weights[is_kept].sum()
    )
    return probabilities


def calculate_ratio_quantile(
    probability: float, numerator: BetaShapes, denominator: BetaShapes, *, is_odds_ratio: bool
) -> float:
    """Return a quantile of the ratio of two independent Beta variables, or of the ratio of their odds."""

    def calculate_log_variance(a: float, b: float) -> float:
        return 1 / a + (1 / b if is_odds_ratio else -1 / (a + b))

    if calculate_log_variance(*denominator) > calculate_log_variance(*numerator):
        # The integrand is smooth when it runs over the narrower distribution.
        return 1 / calculate_ratio_quantile(
            1 - probability, denominator, numerator, is_odds_ratio=is_odds_ratio
        )
    a, b = denominator
    lowest, highest = scipy.special.betaincinv([a, b], [b, a], 1e-10)
    log_odds = np.linspace(scipy.special.logit(lowest), -scipy.special.logit(highest), 101)
    weights = scipy.special.softmax(a * log_odds - (a + b) * np.logaddexp(0, log_odds))

    def calculate_excess(log_ratio: float) -> float:
        bounds = (
            scipy.special.expit(log_odds + log_ratio)
            if is_odds_ratio
            else np.minimum(scipy.special.expit(log_odds) * np.exp(log_ratio), 1)
        )
        return float(weights @ scipy.special.betainc(*numerator, bounds)) - probability

    return float(np.exp(scipy.optimize.brentq(calculate_excess, -_MAX_LOG_RATIO, _MAX_LOG_RATIO, xtol=1e-9)))
