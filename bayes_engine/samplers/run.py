"""A run's settings, their limits, and the one function that starts any algorithm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_engine.samplers.algorithms import run_gibbs, run_hastings, run_metropolis
from bayes_engine.samplers.chains import Array, Chains, ProgressCallback
from bayes_engine.samplers.models import Model

MAX_CHAINS = 8
MAX_ITERATIONS = 50_000
MAX_DRAWS = 200_000
MIN_RETAINED_ITERATIONS = 20
MIN_SCALE, MAX_SCALE = 1e-9, 1e9
MAX_START, MIN_BOUNDARY_DISTANCE = 1e9, 1e-9


@dataclass(frozen=True)
class Algorithm:
    title: str
    run: Callable[[Model, Array, int, float, np.random.Generator, ProgressCallback | None], Array]


ALGORITHMS = {
    "metropolis": Algorithm("Random-walk Metropolis", run_metropolis),
    "hastings": Algorithm("Independence Metropolis–Hastings", run_hastings),
    "gibbs": Algorithm("Gibbs", run_gibbs),
}


class InvalidSettingError(ValueError):
    """A setting that cannot be run. `field` names it."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Settings:
    """The settings of a run. `iterations` is the length of each chain, including `burn_in`.

    `starts` holds initial values of the model's focus parameter, and is cycled if there are more chains than
    values. Without it, the starts are dispersed around the posterior.
    """

    algorithm: str = "metropolis"
    scale: float = 1.0
    chains: int = 4
    iterations: int = 5000
    burn_in: int = 500
    starts: tuple[float, ...] = ()

    def check(self, model: Model) -> None:
        """Raise `InvalidSettingError` unless these settings suit `model` and are within the limits."""
        if self.algorithm not in model.algorithms:
            offered = " or ".join(ALGORITHMS[name].title for name in model.algorithms)
            raise InvalidSettingError("algorithm", f"This target can be sampled by {offered}.")
        if not MIN_SCALE <= self.scale <= MAX_SCALE:
            raise InvalidSettingError("scale", "The proposal scale must be between 1e-9 and 1e9.")
        if not 1 <= self.chains <= MAX_CHAINS:
            raise InvalidSettingError("chains", f"Run between 1 and {MAX_CHAINS} chains.")
        if not MIN_RETAINED_ITERATIONS <= self.iterations <= MAX_ITERATIONS:
            raise InvalidSettingError(
                "iterations",
                f"A chain has between {MIN_RETAINED_ITERATIONS} and {MAX_ITERATIONS:,} iterations.",
            )
        if self.chains * self.iterations > MAX_DRAWS:
            raise InvalidSettingError("iterations", f"Chains times iterations may be at most {MAX_DRAWS:,}.")
        if not 0 <= self.burn_in <= self.iterations - MIN_RETAINED_ITERATIONS:
            raise InvalidSettingError(
                "burn_in",
                f"Burn-in must be 0 or more and leave at least {MIN_RETAINED_ITERATIONS} iterations.",
            )
        if len(self.starts) > self.chains:
            raise InvalidSettingError("starts", "There are more starting values than chains.")
        low, high = model.focus_range
        low, high = max(low, -MAX_START), min(high, MAX_START)
        if not all(
            low + MIN_BOUNDARY_DISTANCE <= start <= high - MIN_BOUNDARY_DISTANCE for start in self.starts
        ):
            raise InvalidSettingError(
                "starts", f"A chain must start between {low:,.0f} and {high:,.0f}, off the edge."
            )


def get_default_settings(model: Model) -> Settings:
    """Return settings for the first algorithm of `model`."""
    algorithm = model.algorithms[0]
    return Settings(algorithm, scale=model.suggest_step_scale() if algorithm == "metropolis" else 1.0)


def sample(
    model: Model, settings: Settings, rng: np.random.Generator, progress: ProgressCallback | None = None
) -> Chains:
    """Run the sampler on `model`. Raise `InvalidSettingError` if `settings` are invalid for it."""
    settings.check(model)
    starts = model.draw_dispersed_starts(settings.chains, rng)
    if settings.starts:
        starts[:, model.focus] = np.resize(settings.starts, settings.chains)
    algorithm = ALGORITHMS[settings.algorithm]
    draws = algorithm.run(model, starts, settings.iterations, settings.scale, rng, progress)
    return Chains(model.names, draws, settings.burn_in)
