"""The interface between the algorithms and a posterior."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.marginals import Marginal
from bayes_engine.samplers.proposals import Proposal, StudentProposal

MAX_GROUPS = 20
START_DISTANCE_SDS = 4

Real = Annotated[float, Field(ge=-1e6, le=1e6)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]


class Model(BaseModel, ABC):
    """A posterior. The fields are its data and prior; points are arrays whose last axis is the parameter."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # The first algorithm is the default.
    algorithms: ClassVar[tuple[str, ...]] = ("metropolis", "hastings")
    # The parameter that is plotted first and that chosen starting values refer to.
    focus: ClassVar[int] = 0
    focus_range: ClassVar[tuple[float, float]] = (-np.inf, np.inf)

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The parameters, as CSV columns."""

    @abstractmethod
    def evaluate_log_density(self, points: Array) -> Array:
        """Return the log density up to a constant; -inf or NaN outside the support."""

    @abstractmethod
    def approximate_posterior(self) -> tuple[Array, Array]:
        """Return a centre and a covariance matrix close to the posterior's."""

    @abstractmethod
    def marginal(self, index: int) -> Marginal:
        """Return the exact distribution of the parameter at `index`."""

    def get_data_columns(self) -> dict[str, Sequence[float]]:
        """Return the observations by CSV column name. Empty for a target without data."""
        return {}

    def run_gibbs_sweep(self, state: Array, rng: np.random.Generator) -> None:
        """Redraw each parameter of each chain in place. Models that list "gibbs" define this."""
        raise NotImplementedError

    def build_independence_proposal(self, scale: float) -> Proposal:
        """Return a proposal that resembles the posterior, widened by `scale`."""
        centre, covariance = self.approximate_posterior()
        return StudentProposal(self.evaluate_log_density, centre, covariance * scale**2)

    def suggest_step_scale(self) -> float:
        """Return a random-walk SD, to two figures: 2.4 / √d SDs of the posterior's narrowest direction."""
        centre, covariance = self.approximate_posterior()
        return float(f"{2.4 * np.sqrt(np.linalg.eigvalsh(covariance)[0] / len(centre)):.2g}")

    def draw_dispersed_starts(self, chains: int, rng: np.random.Generator) -> Array:
        """Return one start for each chain, spread over four SDs either side of the centre."""
        centre, covariance = self.approximate_posterior()
        offsets = np.linspace(-1, 1, chains) if chains > 1 else np.ones(1)
        shuffled = rng.permuted(np.tile(offsets[:, None], len(centre)), axis=0)
        # Without this, chains that never move would average to the centre, which can be a problem's key.
        shuffled += rng.uniform(-0.15, 0.15, shuffled.shape)
        return self.shift_within_support(centre, START_DISTANCE_SDS * shuffled * np.sqrt(np.diag(covariance)))

    def shift_within_support(self, centre: Array, shifts: Array) -> Array:
        """Return `centre` moved by about `shifts`, without leaving the support."""
        return centre + shifts


def shift_in_logarithm(centre: Array, shifts: Array, index: int) -> Array:
    """Return `centre` moved by about `shifts`, keeping the parameter at `index` positive."""
    points = centre + shifts
    points[:, index] = centre[index] * np.exp(np.clip(shifts[:, index] / centre[index], -2, 2))
    return points
