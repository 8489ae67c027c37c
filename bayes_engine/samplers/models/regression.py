"""Simple linear regression with normal errors of unknown SD."""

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
    calculate_mixture_quantile,
)
from bayes_engine.samplers.models.base import Model, Positive, Real, shift_in_logarithm
from bayes_engine.samplers.proposals import CollapsedProposal, Proposal

SIGMA = 2
MAX_OBSERVATIONS = 200
QUADRATURE_POINTS = 160
# The grid of sigma omits values whose log density is this far below the maximum.
NEGLIGIBLE_LOG_DENSITY = 25


class Regression(Model):
    """y ~ N(alpha + beta × x, sigma²); each coefficient is N(0, sd²) and sigma is half-normal.

    Given sigma the coefficients are normal, which leaves one dimension for quadrature and for the proposal.
    """

    x: Annotated[tuple[Real, ...], Field(min_length=3, max_length=MAX_OBSERVATIONS)]
    y: tuple[Real, ...]
    alpha_sd: Positive
    beta_sd: Positive
    sigma_scale: Positive

    algorithms = ("hastings", "metropolis")
    focus = 1

    @model_validator(mode="after")
    def _validate_observations(self) -> Self:
        if len(self.x) != len(self.y):
            raise ValueError("x and y must be equally long")
        if len(set(self.x)) < 2:
            raise ValueError("x must have at least two distinct values")
        if self._residual_sum_of_squares <= 1e-20 * np.square(self.y).sum():
            raise ValueError("the points lie exactly on a line, so sigma has no proper posterior")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("alpha", "beta", "sigma")

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        return {"x": self.x, "y": self.y}

    @cached_property
    def _design(self) -> Array:
        """The design matrix, with shape (observations, 2)."""
        return np.column_stack([np.ones(len(self.x)), self.x])

    @cached_property
    def _decomposition(self) -> tuple[Array, Array, Array]:
        """The singular values of the prior-scaled design, the projections of y, and a 2 × 2 basis.

        The coefficients are `components @ basis`, where the components are independent given sigma.
        """
        prior_sds = np.array([self.alpha_sd, self.beta_sd])
        left, singular_values, right = np.linalg.svd(self._design * prior_sds, full_matrices=False)
        return singular_values, np.array(self.y) @ left, right * prior_sds

    @cached_property
    def _least_squares(self) -> tuple[Array, Array]:
        """The least-squares coefficients, and the 2 × 2 triangular factor of the design."""
        orthogonal, triangular = np.linalg.qr(self._design)
        return np.linalg.solve(triangular, np.array(self.y) @ orthogonal), triangular

    @cached_property
    def _residual_sum_of_squares(self) -> float:
        return float(np.square(self.y - self._design @ self._least_squares[0]).sum())

    def evaluate_log_density(self, points: Array) -> Array:
        estimates, triangular = self._least_squares
        coefficients, sigma = points[..., :SIGMA], points[..., SIGMA]
        squares = self._residual_sum_of_squares + (((coefficients - estimates) @ triangular.T) ** 2).sum(-1)
        prior_squares = points**2 @ np.array([self.alpha_sd, self.beta_sd, self.sigma_scale]) ** -2.0
        density: Array = -0.5 * (squares / sigma**2 + prior_squares) - len(self.x) * np.log(sigma)
        return density

    def evaluate_log_sigma_density(self, points: Array) -> Array:
        """Return the log marginal posterior density of log sigma, for `points` of shape (count, 1)."""
        singular_values, projections, _ = self._decomposition
        variance = np.exp(2 * points[:, 0])
        total_variances = singular_values[:, None] ** 2 + variance
        deviance = (projections[:, None] ** 2 / total_variances + np.log(total_variances)).sum(axis=0)
        deviance += self._residual_sum_of_squares / variance + variance / self.sigma_scale**2
        density: Array = (3 - len(self.x)) * points[:, 0] - 0.5 * deviance
        return density

    @cached_property
    def sigma_grid(self) -> tuple[Array, Array]:
        """Values of sigma, evenly spaced in the logarithm, and their posterior weights."""
        residual_sd = np.sqrt(self._residual_sum_of_squares / len(self.x))
        low = np.log(min(residual_sd, self.sigma_scale) / 20)
        high = np.log(max(np.linalg.norm(self.y), self.sigma_scale) * 20)
        # Each pass narrows the range to the part that has mass.
        for _ in range(3):
            log_sigma, spacing = np.linspace(low, high, QUADRATURE_POINTS, retstep=True)
            log_densities = self.evaluate_log_sigma_density(log_sigma[:, None])
            supported = log_sigma[log_densities >= log_densities.max() - NEGLIGIBLE_LOG_DENSITY]
            low, high = supported[0] - spacing, supported[-1] + spacing
        return np.exp(log_sigma), scipy.special.softmax(log_densities)

    def _compute_component_conditionals(self, sigma: Array) -> tuple[Array, Array]:
        """Return the components' means and variances given `sigma`, each with shape (points, 2)."""
        singular_values, projections, _ = self._decomposition
        variance = sigma[:, None] ** 2
        total_variances = singular_values**2 + variance
        return singular_values * projections / total_variances, variance / total_variances

    def _compute_combination_conditionals(self, multipliers: Array) -> tuple[Array, Array]:
        """Return the mean and variance of `multipliers` · (alpha, beta) at each sigma of the grid."""
        means, variances = self._compute_component_conditionals(self.sigma_grid[0])
        loadings = self._decomposition[2] @ multipliers
        return means @ loadings, variances @ loadings**2

    def marginal(self, index: int) -> Marginal:
        sigma, weights = self.sigma_grid
        if index == SIGMA:
            return build_scale_marginal(sigma, weights)
        means, variances = self._compute_combination_conditionals(np.eye(2)[index])
        return build_normal_mixture(weights, means, np.sqrt(variances))

    def calculate_response_quantile(self, probability: float, x: float, includes_noise: bool) -> float:
        """Return a posterior quantile of the mean response at `x`, or of a new y if `includes_noise`."""
        sigma, weights = self.sigma_grid
        means, variances = self._compute_combination_conditionals(np.array([1, x]))
        sds = np.sqrt(variances + includes_noise * sigma**2)
        return calculate_mixture_quantile(weights, means, sds, probability)

    def approximate_posterior(self) -> tuple[Array, Array]:
        sigma, weights = self.sigma_grid
        means, variances = self._compute_component_conditionals(sigma)
        basis = self._decomposition[2]
        conditional_means = np.column_stack([means @ basis, sigma])
        covariance = np.cov(conditional_means.T, aweights=weights, ddof=0)
        covariance[:SIGMA, :SIGMA] += basis.T * (weights @ variances) @ basis
        return weights @ conditional_means, covariance

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        return shift_in_logarithm(centre, shifts, SIGMA)

    def build_independence_proposal(self, scale: float) -> Proposal:
        return CollapsedProposal(
            SIGMA, self.sigma_grid, self.evaluate_log_sigma_density, self._draw_given_sigma, scale
        )

    def _draw_given_sigma(self, sigma: Array, rng: np.random.Generator) -> Array:
        means, variances = self._compute_component_conditionals(sigma)
        components = means + np.sqrt(variances) * rng.standard_normal(means.shape)
        return np.column_stack([components @ self._decomposition[2], sigma])
