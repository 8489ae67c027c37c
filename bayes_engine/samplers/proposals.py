"""Independence proposals: distributions that resemble a posterior and have heavier tails."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from bayes_engine.samplers.chains import Array

DEGREES_OF_FREEDOM = 6


class Proposal(Protocol):
    """A distribution from which `run_hastings` draws its candidates."""

    def draw_points(self, count: int, rng: np.random.Generator) -> Array:
        """Return independent points, with shape (count, parameters)."""

    def evaluate_log_weights(self, points: Array) -> Array:
        """Return the log of the target density over the proposal density, up to a constant."""


class StudentProposal:
    """A multivariate t distribution."""

    def __init__(self, log_target: Callable[[Array], Array], centre: Array, shape: Array) -> None:
        self.log_target = log_target
        self.centre = centre
        self.root = np.linalg.cholesky(shape).T
        self.inverse_root = np.linalg.inv(self.root)

    def draw_points(self, count: int, rng: np.random.Generator) -> Array:
        normals = rng.standard_normal((count, len(self.centre)))
        stretch = np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, (count, 1)))
        points: Array = self.centre + (normals * stretch) @ self.root
        return points

    def evaluate_log_weights(self, points: Array) -> Array:
        standard = (points - self.centre) @ self.inverse_root
        distance = np.einsum("ij,ij->i", standard, standard)
        power = (DEGREES_OF_FREEDOM + len(self.centre)) / 2
        weights: Array = self.log_target(points) + power * np.log1p(distance / DEGREES_OF_FREEDOM)
        return weights


class SkewedProposal:
    """A one-dimensional t distribution, transformed by sinh(arsinh z + skew) to match the target's tails.

    `low` and `high` are the target's 7% and 93% quantiles.
    """

    def __init__(
        self, log_target: Callable[[Array], Array], low: float, median: float, high: float, scale: float
    ) -> None:
        self.log_target = log_target
        # The two factors were tuned empirically. They affect only the acceptance rate.
        self.skew = 0.9 * np.log((high - median) / (median - low))
        self.width = 0.33 * scale * (high - low) / np.cosh(self.skew)
        self.centre = median - self.width * np.sinh(self.skew)

    def draw_points(self, count: int, rng: np.random.Generator) -> Array:
        standard = rng.standard_t(DEGREES_OF_FREEDOM, (count, 1))
        points: Array = self.centre + self.width * np.sinh(np.arcsinh(standard) + self.skew)
        return points

    def evaluate_log_weights(self, points: Array) -> Array:
        skewed = (points[:, 0] - self.centre) / self.width
        squared = np.sinh(np.arcsinh(skewed) - self.skew) ** 2
        log_slope = 0.5 * np.log((1 + squared) / (1 + skewed**2))
        log_proposal = log_slope - (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared / DEGREES_OF_FREEDOM)
        weights: Array = self.log_target(points) - log_proposal
        return weights


class CollapsedProposal:
    """A skewed t distribution for the log of a scale parameter, then the rest from exact conditionals.

    Those conditionals cancel from the Hastings ratio, so a funnel near a scale of 0 does not slow the chain.
    `index` is the scale parameter's, `grid` has its values and posterior weights, and `log_target` is the log
    marginal density of its logarithm. `draw_conditionals` completes a point for each value of it.
    """

    def __init__(
        self,
        index: int,
        grid: tuple[Array, Array],
        log_target: Callable[[Array], Array],
        draw_conditionals: Callable[[Array, np.random.Generator], Array],
        scale: float,
    ) -> None:
        values, weights = grid
        low, median, high = np.interp([0.07, 0.5, 0.93], np.cumsum(weights) - weights / 2, np.log(values))
        self.index = index
        self.draw_conditionals = draw_conditionals
        self.log_proposal = SkewedProposal(log_target, low, median, high, scale)

    def draw_points(self, count: int, rng: np.random.Generator) -> Array:
        # A very wide proposal overflows; such points have no weight and are never accepted.
        with np.errstate(all="ignore"):
            return self.draw_conditionals(np.exp(self.log_proposal.draw_points(count, rng)[:, 0]), rng)

    def evaluate_log_weights(self, points: Array) -> Array:
        return self.log_proposal.evaluate_log_weights(np.log(points[:, self.index, None]))
