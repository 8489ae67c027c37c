"""One or two proportions with Beta priors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from pydantic import model_validator

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.marginals import Marginal, build_beta_marginal, calculate_beta_moments
from bayes_engine.samplers.models.base import Count, Model, Positive


def _shift_in_log_odds(centre: Array, shifts: Array) -> Array:
    odds = centre / (1 - centre) * np.exp(np.clip(shifts / (centre * (1 - centre)), -5, 5))
    shifted: Array = np.clip(odds / (1 + odds), 1e-12, 1 - 1e-12)
    return shifted


class BetaBinomial(Model):
    """theta ~ Beta(a, b); successes ~ Binomial(trials, theta)."""

    a: Positive
    b: Positive
    successes: Count
    trials: Count

    focus_range = (0, 1)

    @model_validator(mode="after")
    def _validate_successes(self) -> Self:
        if self.successes > self.trials:
            raise ValueError("there are more successes than trials")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("theta",)

    @property
    def shapes(self) -> tuple[float, float]:
        return self.a + self.successes, self.b + self.trials - self.successes

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        return {"successes": [self.successes], "trials": [self.trials]}

    def evaluate_log_density(self, points: Array) -> Array:
        a, b = self.shapes
        theta = points[..., 0]
        return (a - 1) * np.log(theta) + (b - 1) * np.log1p(-theta)

    def approximate_posterior(self) -> tuple[Array, Array]:
        mean, sd = calculate_beta_moments(*self.shapes)
        return np.array([mean]), np.array([[sd**2]])

    def marginal(self, index: int) -> Marginal:
        return build_beta_marginal(*self.shapes)

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        return _shift_in_log_odds(centre, shifts)


class TwoProportions(Model):
    """In each group, theta ~ Beta(a, b) and successes ~ Binomial(trials, theta)."""

    a: tuple[Positive, Positive]
    b: tuple[Positive, Positive]
    successes: tuple[Count, Count]
    trials: tuple[Count, Count]

    algorithms = ("gibbs", "metropolis", "hastings")
    focus_range = (0, 1)

    @model_validator(mode="after")
    def _validate_successes(self) -> Self:
        if any(x > n for x, n in zip(self.successes, self.trials, strict=True)):
            raise ValueError("there are more successes than trials")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("theta1", "theta2")

    @cached_property
    def shapes(self) -> tuple[Array, Array]:
        return np.add(self.a, self.successes), np.add(self.b, self.trials) - self.successes

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        return {"group": [1, 2], "successes": self.successes, "trials": self.trials}

    def evaluate_log_density(self, points: Array) -> Array:
        a, b = self.shapes
        log_densities: Array = np.log(points) @ (a - 1) + np.log1p(-points) @ (b - 1)
        return log_densities

    def approximate_posterior(self) -> tuple[Array, Array]:
        means, sds = np.transpose([calculate_beta_moments(a, b) for a, b in zip(*self.shapes, strict=True)])
        return means, np.diag(sds**2)

    def marginal(self, index: int) -> Marginal:
        a, b = self.shapes
        return build_beta_marginal(a[index], b[index])

    def run_gibbs_sweep(self, state: Array, rng: np.random.Generator) -> None:
        # The groups are independent, so each full conditional is that group's own posterior.
        for index, (a, b) in enumerate(zip(*self.shapes, strict=True)):
            state[:, index] = rng.beta(a, b, len(state))

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        return _shift_in_log_odds(centre, shifts)


def calculate_probability_greater(a1: float, b1: float, a2: float, b2: float) -> float:
    """Return P(X > Y) for independent X ~ Beta(a1, b1) and Y ~ Beta(a2, b2), by tanh-sinh quadrature."""
    if calculate_beta_moments(a1, b1)[1] > calculate_beta_moments(a2, b2)[1]:
        # The integrand is smooth when it runs over the quantiles of the narrower distribution.
        return 1 - calculate_probability_greater(a2, b2, a1, b1)
    nodes = np.linspace(-3, 3, 97)
    levels = scipy.special.expit(np.pi * np.sinh(nodes))
    weights = np.cosh(nodes) * levels * (1 - levels)
    return float(
        weights @ scipy.special.betainc(a2, b2, scipy.special.betaincinv(a1, b1, levels)) / weights.sum()
    )
