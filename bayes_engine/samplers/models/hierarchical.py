"""The hierarchical normal model with known standard errors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import scipy
from pydantic import Field, model_validator

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.marginals import (
    Marginal,
    build_normal_mixture,
    build_scale_marginal,
    calculate_mixture_moments,
    calculate_moments,
)
from bayes_engine.samplers.models.base import MAX_GROUPS, Model, Positive, Real, shift_in_logarithm
from bayes_engine.samplers.proposals import CollapsedProposal, Proposal

MU, TAU, FIRST_GROUP = 0, 1, 2
QUADRATURE_POINTS = 320


class Hierarchical(Model):
    """estimate_j ~ N(theta_j, error_j²); theta_j ~ N(mu, tau²); mu ~ N(mu_mean, mu_sd²); tau ~ half-Cauchy.

    Given tau everything is normal, which leaves one dimension for quadrature and for the proposal.
    """

    estimates: Annotated[tuple[Real, ...], Field(min_length=3, max_length=MAX_GROUPS)]
    errors: tuple[Positive, ...]
    mu_mean: Real = 0
    mu_sd: Positive
    tau_scale: Positive

    algorithms = ("hastings", "gibbs", "metropolis")
    focus = TAU
    focus_range = (0, np.inf)

    @model_validator(mode="after")
    def _validate_groups(self) -> Self:
        if len(self.estimates) != len(self.errors):
            raise ValueError("estimates and errors must be equally long")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("mu", "tau", *(f"theta{group}" for group in range(1, len(self.estimates) + 1)))

    @cached_property
    def _arrays(self) -> tuple[Array, Array]:
        return np.array(self.estimates), np.array(self.errors) ** 2

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        return {"group": range(1, len(self.errors) + 1), "y": self.estimates, "sigma": self.errors}

    def evaluate_log_density(self, points: Array) -> Array:
        estimates, variances = self._arrays
        mu, tau, theta = points[..., MU], points[..., TAU], points[..., FIRST_GROUP:]
        squares = (
            (theta - estimates) ** 2 @ (1 / variances)
            + ((theta - mu[..., None]) ** 2).sum(axis=-1) / tau**2
            + ((mu - self.mu_mean) / self.mu_sd) ** 2
        )
        density: Array = -0.5 * squares - len(estimates) * np.log(tau) - np.log1p((tau / self.tau_scale) ** 2)
        return density

    def compute_mu_conditional(self, tau: Array) -> tuple[Array, Array]:
        """Return the mean and variance of mu given `tau` and the data, integrating out the group means."""
        estimates, variances = self._arrays
        precisions = 1 / (variances[:, None] + tau**2)
        variance = 1 / (precisions.sum(axis=0) + self.mu_sd**-2)
        return (estimates @ precisions + self.mu_mean / self.mu_sd**2) * variance, variance

    def compute_group_conditionals(self, mu: Array, tau: Array) -> tuple[Array, Array]:
        """Return each group mean's mean and variance given `mu`, `tau` and the data, as (groups, points)."""
        estimates, variances = self._arrays
        data_weight = tau**2 / (variances[:, None] + tau**2)
        return mu + data_weight * (estimates[:, None] - mu), data_weight * variances[:, None]

    def evaluate_log_tau_density(self, points: Array) -> Array:
        """Return the log marginal posterior density of log tau, for `points` of shape (count, 1)."""
        estimates, variances = self._arrays
        tau = np.exp(points[:, 0])
        mean, variance = self.compute_mu_conditional(tau)
        total_variances = variances[:, None] + tau**2
        deviance = ((estimates[:, None] - mean) ** 2 / total_variances + np.log(total_variances)).sum(axis=0)
        deviance += ((mean - self.mu_mean) / self.mu_sd) ** 2 - np.log(variance)
        density: Array = points[:, 0] - np.log1p((tau / self.tau_scale) ** 2) - 0.5 * deviance
        return density

    @cached_property
    def tau_grid(self) -> tuple[Array, Array]:
        """Values of tau, evenly spaced in the logarithm, and their posterior weights."""
        low = min(*self.errors, self.tau_scale) * 1e-5
        high = max(*self.errors, self.tau_scale, *(abs(y - self.mu_mean) for y in self.estimates)) * 1e3
        log_tau = np.linspace(np.log(low), np.log(high), QUADRATURE_POINTS)
        return np.exp(log_tau), scipy.special.softmax(self.evaluate_log_tau_density(log_tau[:, None]))

    def compute_moments_given_tau(self, index: int, tau: Array) -> tuple[Array, Array]:
        """Return the mean and SD of mu or the group mean at `index`, given `tau` and the data."""
        mean, variance = self.compute_mu_conditional(tau)
        if index == MU:
            return mean, np.sqrt(variance)
        group = index - FIRST_GROUP
        means, variances = self.compute_group_conditionals(mean, tau)
        pooled_weight = 1 - variances[group] / self.errors[group] ** 2
        return means[group], np.sqrt(variances[group] + pooled_weight**2 * variance)

    def compute_moments(self, index: int) -> tuple[float, float]:
        """Return the posterior mean and SD of the parameter at `index`."""
        tau, weights = self.tau_grid
        return (
            calculate_moments(tau, weights)
            if index == TAU
            else calculate_mixture_moments(weights, *self.compute_moments_given_tau(index, tau))
        )

    def marginal(self, index: int) -> Marginal:
        tau, weights = self.tau_grid
        if index == TAU:
            return build_scale_marginal(tau, weights)
        return build_normal_mixture(weights, *self.compute_moments_given_tau(index, tau))

    def approximate_posterior(self) -> tuple[Array, Array]:
        means, sds = np.transpose([self.compute_moments(index) for index in range(len(self.names))])
        return means, np.diag(sds**2)

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        return shift_in_logarithm(centre, shifts, TAU)

    def build_independence_proposal(self, scale: float) -> Proposal:
        return CollapsedProposal(
            TAU, self.tau_grid, self.evaluate_log_tau_density, self._draw_given_tau, scale
        )

    def _draw_given_tau(self, tau: Array, rng: np.random.Generator) -> Array:
        mean, variance = self.compute_mu_conditional(tau)
        mu = mean + np.sqrt(variance) * rng.standard_normal(len(tau))
        means, variances = self.compute_group_conditionals(mu, tau)
        theta = means + np.sqrt(variances) * rng.standard_normal(means.shape)
        return np.vstack([mu, tau, theta]).T

    def run_gibbs_sweep(self, state: Array, rng: np.random.Generator) -> None:
        chains, groups = len(state), len(self.estimates)
        tau = state[:, TAU]
        means, variances = self.compute_group_conditionals(state[:, MU], tau)
        theta = means + np.sqrt(variances) * rng.standard_normal(means.shape)
        precision = groups / tau**2 + self.mu_sd**-2
        mu = (theta.sum(axis=0) / tau**2 + self.mu_mean / self.mu_sd**2) / precision
        mu += rng.standard_normal(chains) / np.sqrt(precision)
        # A half-Cauchy is a scale mixture of inverse gammas, so with its mixing rate drawn tau² is conjugate.
        rate = rng.standard_exponential(chains) / (self.tau_scale**-2 + tau**-2)
        rate += 0.5 * ((theta - mu) ** 2).sum(axis=0)
        state[:, TAU] = np.sqrt(rate / rng.standard_gamma((groups + 1) / 2, chains))
        state[:, MU] = mu
        state[:, FIRST_GROUP:] = theta.T
