"""The task of finding a random-walk step that reaches a stated ESS within a few runs."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bayes_engine.samplers.diagnostics import calculate_mean_ess
from bayes_engine.samplers.models import Normal
from bayes_engine.samplers.run import Settings, sample

CHAIN_COUNT = 4


@dataclass(frozen=True)
class TuningChallenge:
    """The task of reaching `goal`, an ESS of the mean, on `target` within `runs` runs.

    Every run uses `seed`, so the proposal SD alone determines its ESS.
    """

    target: Normal
    iterations: int
    goal: float
    runs: int
    seed: int

    def build_settings(self, scale: float) -> Settings:
        # Dispersed starts would show the target's scale before the first step.
        return Settings(
            "metropolis", scale, CHAIN_COUNT, self.iterations, burn_in=0, starts=(self.target.mean,)
        )

    def calculate_ess(self, scale: float) -> float:
        """Return the ESS for the proposal SD `scale`. Raise `InvalidSettingError` if it is invalid."""
        return _calculate_ess(self, scale)


@lru_cache(maxsize=64)
def _calculate_ess(challenge: TuningChallenge, scale: float) -> float:
    chains = sample(challenge.target, challenge.build_settings(scale), np.random.default_rng(challenge.seed))
    return calculate_mean_ess(chains.kept("theta"))
