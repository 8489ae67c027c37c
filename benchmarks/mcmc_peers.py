"""The logistic and hierarchical models in PyMC and emcee, each set up as its documentation advises.

A peer is a function from a model's data and a number of kept draws to draws of shape (chains, draws,
parameters). Anything that can be compiled once is compiled before it is timed.
"""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import emcee
import numpy as np

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.models import Hierarchical, Logistic

type Sampler = Callable[[Any, int, np.random.Generator], Array]
# The same, returning the seconds that it took as well.
type TimedSampler = Callable[[Any, int, np.random.Generator], tuple[Array, float]]

WALKERS, WALKER_BURN_IN = 32, 200


@contextmanager
def start_pymc_sampler() -> Iterator[TimedSampler]:
    """Run pymc_process.py in its own environment. It reports its time, which excludes the pipe."""
    directory = Path(__file__).parent
    requirements = f"--with-requirements={directory.parent / 'requirements-bench.txt'}"
    uv = [sys.executable, "-m", "uv", "run", "--no-project", "--isolated", "--python=3.14", requirements]
    command = [*uv, "python", "-P", str(directory / "pymc_process.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def request_draws(
            model: Logistic | Hierarchical, draws: int, rng: np.random.Generator
        ) -> tuple[Array, float]:
            assert process.stdin
            assert process.stdout
            pickle.dump((model.model_dump(), draws, int(rng.integers(2**31))), process.stdin)
            process.stdin.flush()
            result: tuple[Array, float] = pickle.load(process.stdout)
            return result

        yield request_draws


def time_sampler(sampler: Sampler) -> TimedSampler:
    def sample_timed(model: Any, draws: int, rng: np.random.Generator) -> tuple[Array, float]:
        started = time.perf_counter()
        return sampler(model, draws, rng), time.perf_counter() - started

    return sample_timed


def run_emcee_sampler(model: Logistic | Hierarchical, draws: int, rng: np.random.Generator) -> Array:
    """Run emcee vectorised, with differential-evolution moves and the same marginalisation as the engine."""
    if isinstance(model, Logistic):
        return _sample_ensemble(model.evaluate_log_density, model.approximate_posterior()[0], draws, rng)
    tau = np.exp(_sample_ensemble(model.evaluate_log_tau_density, np.ones(1), draws, rng)).ravel()
    mean, variance = model.compute_mu_conditional(tau)
    mu = rng.normal(mean, np.sqrt(variance))
    means, variances = model.compute_group_conditionals(mu, tau)
    return np.vstack([mu, tau, rng.normal(means, np.sqrt(variances))]).T.reshape(WALKERS, draws, -1)


def _sample_ensemble(
    log_density: Callable[[Array], Array], centre: Array, draws: int, rng: np.random.Generator
) -> Array:
    sampler = emcee.EnsembleSampler(
        WALKERS, len(centre), log_density, vectorize=True, moves=emcee.moves.DEMove()
    )
    sampler.run_mcmc(centre + rng.normal(0, 0.1, (WALKERS, len(centre))), WALKER_BURN_IN + draws)
    return np.asarray(sampler.get_chain(discard=WALKER_BURN_IN)).swapaxes(0, 1)
