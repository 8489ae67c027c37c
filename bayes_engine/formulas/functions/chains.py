"""Formula functions that run chains for a problem and summarise their draws."""

from dataclasses import replace

import numpy as np

from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.functions.lists import to_list_length
from bayes_engine.formulas.functions.summaries import calculate_quantile
from bayes_engine.formulas.values import Value, Vector, as_vector, make_vector, to_int
from bayes_engine.plots import Chart, Layer
from bayes_engine.samplers import Chains, Model, Settings, sample
from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.charts import build_histogram_chart, build_trace_chart
from bayes_engine.samplers.convergence import MIN_ITERATIONS, ConvergenceStatistics
from bayes_engine.samplers.diagnostics import is_constant

MAX_DRAWS = 20_000
# Draws are rounded before any use, so the key comes from exactly the values in the CSV file.
DRAW_DECIMALS = 6


def run_chains(
    target: Model, scale: float, iterations: float, starts: Value, seed: float, algorithm: str = "metropolis"
) -> Chains:
    """One chain from each start, keeping every iteration of the target's main parameter."""
    start_values = tuple(start + 0.0 for start in as_vector(starts))
    settings = Settings(
        algorithm, scale, len(start_values), to_int(iterations, "iterations"), 0, start_values
    )
    if settings.chains * settings.iterations > MAX_DRAWS:
        raise ValueError(f"a problem may run at most {MAX_DRAWS} draws, over all its chains")
    settings.check(target)
    charge_operations(2000 + settings.iterations * (8 + settings.chains) * len(target.names))
    draws = sample(target, settings, np.random.default_rng(abs(to_int(seed, "the seed")))).draws
    return round_draws(Chains((target.names[target.focus],), draws[..., [target.focus]], 0))


def round_draws(chains: Chains) -> Chains:
    """Return `chains` with `DRAW_DECIMALS` decimals."""
    return replace(chains, draws=chains.draws.round(DRAW_DECIMALS) + 0.0)


def _get_draws(chains: Chains) -> Array:
    """Return the draws of the first parameter, with shape (chains, iterations)."""
    charge_operations(100 + chains.draws.size / 20)
    return chains.draws[..., 0]


def drop_burn_in(chains: Chains, burn_in: float, count: float | None = None) -> Chains:
    """The draws after the first so many of each chain; with a count, only that many of them."""
    first = to_int(burn_in, "the burn-in")
    draws = chains.draws[:, first:][:, : None if count is None else max(to_int(count, "the count"), 0)]
    if first < 0 or draws.shape[1] < 2:
        raise ValueError("the burn-in must be 0 or more, and leave at least two draws")
    return replace(chains, draws=draws)


def drop_rows(chains: Chains, count: float) -> Chains:
    """The chains end to end, as in their file, without the first so many rows."""
    return drop_burn_in(replace(chains, draws=_get_draws(chains).reshape(1, -1, 1)), count)


def select_chain(chains: Chains, number: float) -> Chains:
    """One of the chains."""
    if not 1 <= number <= len(chains.draws):
        raise ValueError(f"there is no chain {number:g}")
    index = to_int(number, "a chain's number") - 1
    return replace(chains, draws=chains.draws[index : index + 1])


def list_draws(chains: Chains) -> Vector:
    """The draws of a short run as a list, chain after chain."""
    values = _get_draws(chains)
    to_list_length(values.size)
    return make_vector(values.ravel().tolist())


def calculate_draws_mean(chains: Chains) -> float:
    """Mean of all the draws."""
    return float(_get_draws(chains).mean())


def calculate_draws_sd(chains: Chains) -> float:
    """SD of all the draws."""
    return float(_get_draws(chains).std(ddof=1))


def calculate_draws_quantile(chains: Chains, probability: float, rule: float = 7) -> float:
    """A quantile of all the draws, by R's rule 7 (its default and NumPy's), 6 or 1."""
    return float(calculate_quantile(chains, probability + 0.0, rule))


def calculate_chain_means(chains: Chains) -> Vector:
    """The mean of each chain."""
    return make_vector(_get_draws(chains).mean(axis=1).tolist())


def calculate_chain_sds(chains: Chains) -> Vector:
    """The SD of each chain."""
    return make_vector(_get_draws(chains).std(axis=1, ddof=1).tolist())


def calculate_acceptance_rate(chains: Chains) -> float:
    """The share of iterations at which a chain moved."""
    return float(np.mean(np.diff(_get_draws(chains)) != 0))


def calculate_autocorrelations(chains: Chains, lags: float) -> Vector:
    """The first chain's autocorrelations at lags 1, 2, …, as R's acf gives them."""
    centred, count = _get_draws(chains)[0], to_list_length(lags)
    centred = centred - centred.mean()
    charge_operations(count * (5 + len(centred) / 1000))
    total = float(centred @ centred)
    return make_vector(float(centred[lag:] @ centred[:-lag]) / total for lag in range(1, count + 1))


def find_last_iterations(conditions: Chains) -> Vector:
    """For each chain, the last iteration at which a condition such as chains > 5 holds, or 0."""
    is_true = _get_draws(conditions) != 0
    return make_vector((is_true * np.arange(1.0, is_true.shape[1] + 1)).max(axis=1).tolist())


def _build_statistics(chains: Chains) -> ConvergenceStatistics:
    draws = _get_draws(chains)
    if draws.shape[1] < MIN_ITERATIONS or is_constant(draws):
        raise ValueError(f"the chains need at least {MIN_ITERATIONS} iterations, and at least one move")
    charge_operations(500 + draws.size / 8)
    return ConvergenceStatistics(draws)


def calculate_r_hat(chains: Chains) -> float:
    """Rank-normalised split R-hat: the larger of bulk and folded, as in Stan and ArviZ."""
    return _build_statistics(chains).r_hat


def calculate_bulk_ess(chains: Chains) -> float:
    """Bulk effective sample size, as in Stan and ArviZ."""
    return _build_statistics(chains).bulk_ess


def calculate_tail_ess(chains: Chains) -> float:
    """Tail effective sample size: the smaller of those of the 5% and 95% quantiles."""
    return _build_statistics(chains).tail_ess


def calculate_mean_ess(chains: Chains) -> float:
    """Effective sample size of the mean, whose Monte Carlo standard error is SD / √ESS."""
    return _build_statistics(chains).mean_ess


def build_trace_panel(chains: Chains, burn_in: float = 0) -> Chart:
    """A figure's panel with a trace for each chain, and the burn-in shaded."""
    charge_operations(5000)
    return build_trace_chart(_get_draws(chains), chains.names[0], to_int(burn_in, "the burn-in"))


def build_histogram_panel(chains: Chains, interval: Value = None) -> Chart:
    """A figure's panel with a histogram of the draws, and the ends of an interval marked."""
    charge_operations(5000)
    chart = build_histogram_chart(_get_draws(chains), chains.names[0])
    if interval is None:
        return chart
    ends = Layer("vline", [end + 0.0 for end in as_vector(interval)], label="interval")
    return replace(chart, layers=[*chart.layers, ends])
