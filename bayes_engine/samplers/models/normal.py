"""Normal and normal-mixture targets, for which theory predicts how each algorithm behaves."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.marginals import Marginal, build_normal_mixture, calculate_mixture_moments
from bayes_engine.samplers.models.base import Model, Positive, Real


class Normal(Model):
    """theta ~ N(mean, sd²)."""

    mean: Real
    sd: Positive

    @property
    def names(self) -> tuple[str, ...]:
        return ("theta",)

    def evaluate_log_density(self, points: Array) -> Array:
        return (points[..., 0] - self.mean) ** 2 * (-0.5 / self.sd**2)

    def approximate_posterior(self) -> tuple[Array, Array]:
        return np.array([self.mean]), np.array([[self.sd**2]])

    def marginal(self, index: int) -> Marginal:
        return build_normal_mixture(np.ones(1), np.array([self.mean]), np.array([self.sd]))


class BivariateNormal(Model):
    """Two standard normal parameters with the given correlation."""

    correlation: Annotated[float, Field(ge=-0.9999, le=0.9999)]

    algorithms = ("hastings", "gibbs", "metropolis")

    @property
    def names(self) -> tuple[str, ...]:
        return ("theta1", "theta2")

    def evaluate_log_density(self, points: Array) -> Array:
        first, second = points[..., 0], points[..., 1]
        return -0.5 * (first**2 + (second - self.correlation * first) ** 2 / (1 - self.correlation**2))

    def approximate_posterior(self) -> tuple[Array, Array]:
        return np.zeros(2), np.array([[1, self.correlation], [self.correlation, 1]])

    def marginal(self, index: int) -> Marginal:
        return Normal(mean=0, sd=1).marginal(0)

    def run_gibbs_sweep(self, state: Array, rng: np.random.Generator) -> None:
        noise = rng.normal(0, math.sqrt(1 - self.correlation**2), (2, len(state)))
        state[:, 0] = self.correlation * state[:, 1] + noise[0]
        state[:, 1] = self.correlation * state[:, 0] + noise[1]


class TwoModes(Model):
    """theta ~ weight N(first, sd²) + (1 - weight) N(second, sd²)."""

    first: Real
    second: Real
    sd: Positive
    weight: Annotated[float, Field(gt=0, lt=1)]

    @property
    def names(self) -> tuple[str, ...]:
        return ("theta",)

    @property
    def components(self) -> tuple[Array, Array, Array]:
        return (
            np.array([self.weight, 1 - self.weight]),
            np.array([self.first, self.second]),
            np.full(2, self.sd),
        )

    def evaluate_log_density(self, points: Array) -> Array:
        theta, curvature = points[..., 0], -0.5 / self.sd**2
        return np.logaddexp(
            curvature * (theta - self.first) ** 2 + math.log(self.weight / (1 - self.weight)),
            curvature * (theta - self.second) ** 2,
        )

    def approximate_posterior(self) -> tuple[Array, Array]:
        mean, sd = calculate_mixture_moments(*self.components)
        return np.array([mean]), np.array([[sd**2]])

    def marginal(self, index: int) -> Marginal:
        return build_normal_mixture(*self.components)

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        # The overall SD spans both modes, so half the usual distance is already outside them.
        return centre + shifts / 2
