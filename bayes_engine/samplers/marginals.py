"""The true distribution of one parameter, from a closed form or quadrature."""

from dataclasses import dataclass

import numpy as np
import scipy

from bayes_engine.samplers.chains import Array

POINT_COUNT = 241


@dataclass(frozen=True)
class Marginal:
    """The density at increasing points that cover nearly all the mass, with the exact mean and SD."""

    points: Array
    density: Array
    mean: float
    sd: float

    def interpolate_density(self, points: Array) -> Array:
        """Return the density at `points`, interpolated linearly in its logarithm."""
        logs = np.log(np.maximum(self.density, 1e-300))
        density: Array = np.exp(np.interp(points, self.points, logs, left=-np.inf, right=-np.inf))
        return density

    def estimate_quantile(self, probability: float) -> float:
        """Return an approximate quantile: accurate enough for a plot, but not for an answer key."""
        areas = np.diff(self.points) * (self.density[1:] + self.density[:-1]) / 2
        cumulative_areas = np.concatenate([[0], np.cumsum(areas)])
        return float(np.interp(probability * cumulative_areas[-1], cumulative_areas, self.points))


def calculate_moments(points: Array, weights: Array) -> tuple[float, float]:
    """Return the mean and SD of `points` under `weights`, which sum to 1."""
    mean = float(weights @ points)
    return mean, float(np.sqrt(weights @ (points - mean) ** 2))


def calculate_beta_moments(a: float, b: float) -> tuple[float, float]:
    """Return the mean and SD of Beta(a, b)."""
    mean = a / (a + b)
    return mean, float(np.sqrt(mean * (1 - mean) / (a + b + 1)))


def build_beta_marginal(a: float, b: float) -> Marginal:
    """Return the `Marginal` of Beta(a, b)."""
    low, high = np.clip(scipy.special.betaincinv(a, b, [1e-5, 1 - 1e-5]), 1e-9, 1 - 1e-9)
    points = np.linspace(low, high, POINT_COUNT)
    log_density = (a - 1) * np.log(points) + (b - 1) * np.log1p(-points) - scipy.special.betaln(a, b)
    return Marginal(points, np.exp(log_density), *calculate_beta_moments(a, b))


def calculate_mixture_moments(weights: Array, means: Array, sds: Array) -> tuple[float, float]:
    """Return the mean and SD of a mixture, given those of its components."""
    mean, between_sd = calculate_moments(means, weights)
    return mean, float(np.sqrt(between_sd**2 + weights @ sds**2))


def build_normal_mixture(weights: Array, means: Array, sds: Array) -> Marginal:
    """Return the `Marginal` of a mixture of normal distributions."""
    mean, sd = calculate_mixture_moments(weights, means, sds)
    points = np.linspace(mean - 6 * sd, mean + 6 * sd, POINT_COUNT)
    densities = np.exp(-0.5 * ((points[:, None] - means) / sds) ** 2) / (sds * np.sqrt(2 * np.pi))
    return Marginal(points, densities @ weights, mean, sd)


def calculate_mixture_quantile(weights: Array, means: Array, sds: Array, probability: float) -> float:
    """Return the `probability` quantile of a mixture of normal distributions."""
    # The quantile of a mixture lies among those of its components.
    quantiles, margin = means + sds * scipy.special.ndtri(probability), sds.min()
    return float(
        scipy.optimize.brentq(
            lambda value: weights @ scipy.special.ndtr((value - means) / sds) - probability,
            quantiles.min() - margin,
            quantiles.max() + margin,
        )
    )


def build_scale_marginal(points: Array, weights: Array) -> Marginal:
    """Return the `Marginal` that has `weights` at `points`, which are evenly spaced in the logarithm."""
    density = weights / (points * np.log(points[1] / points[0]))
    return Marginal(points, density, *calculate_moments(points, weights))
