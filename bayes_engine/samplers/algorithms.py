"""The MCMC algorithms.

Random-walk Metropolis: Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953). Independence
Metropolis-Hastings: Hastings (1970) and Tierney (1994). Gibbs: Geman and Geman (1984) and Gelfand and Smith
(1990).
"""

import numpy as np
from numpy.typing import NDArray

from bayes_engine.samplers.chains import Array, ProgressCallback, iter_with_progress
from bayes_engine.samplers.models import Model


def run_metropolis(
    model: Model,
    starts: Array,
    iterations: int,
    scale: float,
    rng: np.random.Generator,
    progress: ProgressCallback | None = None,
) -> Array:
    """Run random-walk Metropolis: add a normal step of SD `scale` to every parameter.

    A proposal is accepted with probability min(1, density ratio). `starts` has shape (chains, parameters) and
    the result (chains, iterations, parameters).
    """
    steps = rng.normal(0, scale, (iterations, *starts.shape))
    log_uniforms = -rng.standard_exponential((iterations, len(starts)))
    draws = np.empty_like(steps)
    state, log_density = starts.copy(), model.evaluate_log_density(starts)
    # Outside the support a log density is NaN or -inf, and either fails the comparison.
    with np.errstate(all="ignore"):
        for i in iter_with_progress(iterations, progress):
            proposal = state + steps[i]
            proposed_log_density = model.evaluate_log_density(proposal)
            accepted = log_uniforms[i] < proposed_log_density - log_density
            np.copyto(state, proposal, where=accepted[:, None])
            np.copyto(log_density, proposed_log_density, where=accepted)
            draws[i] = state
    return draws.swapaxes(0, 1)


def run_hastings(
    model: Model,
    starts: Array,
    iterations: int,
    scale: float,
    rng: np.random.Generator,
    progress: ProgressCallback | None = None,
) -> Array:
    """Run independence Metropolis-Hastings, proposing from the model's approximation q, widened by `scale`.

    The proposal is asymmetric, so a move from x to y is accepted with probability min(1, w(y) / w(x)), where
    w is the target density over q. No proposal depends on the state, so all are drawn and weighted at once.
    `starts` has shape (chains, parameters) and the result (chains, iterations, parameters).
    """
    proposal = model.build_independence_proposal(scale)
    draws = np.empty((len(starts), iterations, starts.shape[1]))
    for chain, start in enumerate(starts):
        if progress:
            progress(chain / len(starts))
        candidates = np.vstack([start, proposal.draw_points(iterations, rng)])
        with np.errstate(all="ignore"):
            log_weights = proposal.evaluate_log_weights(candidates)
        draws[chain] = candidates.take(_select_candidates(log_weights, rng), axis=0)
    return draws


def _select_candidates(log_weights: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return the index of the chain's current candidate at each iteration. Candidate 0 is the start."""
    # log u < log w(y) - log w(x), with everything that is known beforehand on one side.
    thresholds = log_weights + np.append(-np.inf, rng.standard_exponential(len(log_weights) - 1))
    # A threshold above every weight is accepted from any state. Only the others need a sequential pass.
    is_certain = thresholds > log_weights.max()
    accepted = np.where(is_certain, np.arange(len(thresholds)), 0)
    uncertain = np.flatnonzero(~is_certain)
    last_certain = np.maximum.accumulate(accepted)[uncertain]
    weights, current = log_weights.tolist(), 0
    for candidate, threshold, certain in zip(
        uncertain.tolist(), thresholds[uncertain].tolist(), last_certain.tolist(), strict=True
    ):
        if threshold > weights[current if current > certain else certain]:
            accepted[candidate] = current = candidate
    return np.maximum.accumulate(accepted)[1:]


def run_gibbs(
    model: Model,
    starts: Array,
    iterations: int,
    scale: float,
    rng: np.random.Generator,
    progress: ProgressCallback | None = None,
) -> Array:
    """Run Gibbs sampling: draw each parameter from its full conditional in turn. `scale` is unused.

    `starts` has shape (chains, parameters) and the result (chains, iterations, parameters).
    """
    draws = np.empty((iterations, *starts.shape))
    state = starts.copy()
    for i in iter_with_progress(iterations, progress):
        model.run_gibbs_sweep(state, rng)
        draws[i] = state
    return draws.swapaxes(0, 1)
