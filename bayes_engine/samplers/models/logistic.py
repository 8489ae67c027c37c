"""Logistic dose-response with normal priors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import scipy
from pydantic import Field, model_validator

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.marginals import Marginal, calculate_moments
from bayes_engine.samplers.models.base import MAX_GROUPS, Count, Model, Positive, Real
from bayes_engine.samplers.proposals import Proposal, StudentProposal

MAX_NEWTON_STEPS = 60
# Quadrature nodes in SDs from the mode: close together there, and reaching 30 SDs into the tails.
_UNIFORM_GRID = np.linspace(-3.4, 3.4, 69)
NODES, NODE_WIDTHS = (
    2 * np.sinh(_UNIFORM_GRID),
    2 * np.cosh(_UNIFORM_GRID) * (_UNIFORM_GRID[1] - _UNIFORM_GRID[0]),
)


class Logistic(Model):
    """responses ~ Binomial(trials, p) with logit p = alpha + beta × dose; each prior is N(0, sd²)."""

    doses: Annotated[tuple[Real, ...], Field(min_length=2, max_length=MAX_GROUPS)]
    trials: tuple[Count, ...]
    responses: tuple[Count, ...]
    alpha_sd: Positive
    beta_sd: Positive

    algorithms = ("hastings", "metropolis")
    focus = 1

    @model_validator(mode="after")
    def _validate_groups(self) -> Self:
        if not len(self.doses) == len(self.trials) == len(self.responses):
            raise ValueError("doses, trials and responses must be equally long")
        if any(x > n for x, n in zip(self.responses, self.trials, strict=True)):
            raise ValueError("there are more responses than trials")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("alpha", "beta")

    @cached_property
    def _arrays(self) -> tuple[Array, Array, Array, Array]:
        """The design (2, groups), the trials, the sufficient statistics and the prior precisions."""
        design = np.array([np.ones(len(self.doses)), self.doses])
        precisions = np.array([self.alpha_sd, self.beta_sd]) ** -2.0
        return design, np.array(self.trials, float), design @ np.array(self.responses, float), precisions

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        return {"x": self.doses, "n": self.trials, "y": self.responses}

    def evaluate_log_density(self, points: Array) -> Array:
        design, trials, totals, precisions = self._arrays
        log_odds = points @ design
        # log(1 + e^x) without overflow; several times faster than logaddexp on long arrays.
        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        density: Array = points @ totals - softplus @ trials - 0.5 * (points**2 @ precisions)
        return density

    @cached_property
    def _laplace_approximation(self) -> tuple[Array, Array]:
        design, trials, totals, precisions = self._arrays
        mode = np.zeros(2)
        for _ in range(MAX_NEWTON_STEPS):
            probabilities = scipy.special.expit(mode @ design)
            gradient = totals - design @ (trials * probabilities) - precisions * mode
            information = (design * trials * probabilities * (1 - probabilities)) @ design.T + np.diag(
                precisions
            )
            step = np.linalg.solve(information, gradient)
            mode = mode + step
            if step @ gradient < 1e-14:
                return mode, np.linalg.inv(information).astype(float)
        raise ValueError("the posterior mode of this dose-response model could not be found")

    def approximate_posterior(self) -> tuple[Array, Array]:
        """Return the Laplace approximation: the mode, and the inverse of the information matrix there."""
        return self._laplace_approximation

    def build_independence_proposal(self, scale: float) -> Proposal:
        """Return a proposal centred on the mean instead of the mode, since little data gives a skewed
        posterior.
        """
        mode, covariance = self._laplace_approximation
        nodes, widths = NODES[::4], NODE_WIDTHS[::4]
        standard = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
        points = mode + standard @ np.linalg.cholesky(covariance).T
        weights = scipy.special.softmax(
            self.evaluate_log_density(points) + np.log(np.outer(widths, widths)).ravel()
        )
        posterior_covariance = np.cov(points.T, aweights=weights, ddof=0)
        return StudentProposal(
            self.evaluate_log_density, weights @ points, 0.9 * posterior_covariance * scale**2
        )

    def marginal(self, index: int) -> Marginal:
        mode, covariance = self._laplace_approximation
        other_index = 1 - index
        sd = np.sqrt(covariance[index, index])
        # The inner integral follows the ridge, so a strong correlation costs no accuracy.
        ridge_slope = covariance[index, other_index] / sd
        conditional_sd = np.sqrt(covariance[other_index, other_index] - ridge_slope**2)
        grid = np.empty((len(NODES), len(NODES), 2))
        grid[..., index] = mode[index] + sd * NODES[:, None]
        grid[..., other_index] = mode[other_index] + ridge_slope * NODES[:, None] + conditional_sd * NODES
        densities = np.exp(self.evaluate_log_density(grid) - self.evaluate_log_density(mode)) @ NODE_WIDTHS
        total = densities @ NODE_WIDTHS
        points = grid[:, 0, index]
        return Marginal(
            points, densities / (total * sd), *calculate_moments(points, densities * NODE_WIDTHS / total)
        )
