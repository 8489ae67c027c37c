"""The ESS, R-hat, MCSE and autocorrelation of a run. Draws have shape (chains, iterations)."""

import math
from dataclasses import dataclass

import numpy as np
lazy from arviz_stats.base.array import array_stats

from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.convergence import ConvergenceStatistics


@dataclass(frozen=True)
class Diagnostics:
    """One quantity's diagnostics, each None where it is undefined.

    `ess` is that of the mean, for which MCSE = SD / √ESS. Runs that an earlier release stored lack the fields
    with defaults, and their `r_hat` is the split R-hat of the raw draws.
    """

    mean: float
    sd: float
    ess: float | None
    r_hat: float | None
    mcse: float | None
    bulk_ess: float | None = None
    tail_ess: float | None = None
    folded_r_hat: float | None = None
    is_rank_normalised: bool = False

    @property
    def lowest_ess(self) -> float:
        """The smaller of the bulk and tail ESS, or `ess` without them. It is 0 if no chain moved."""
        return min(self.bulk_ess or 0, self.tail_ess or 0) if self.is_rank_normalised else self.ess or 0


def diagnose(draws: Array) -> Diagnostics:
    """Return the diagnostics of one parameter's `draws`."""
    mean, sd = float(draws.mean()), float(draws.std(ddof=1))
    if is_constant(draws):
        # The estimators would report a constant chain as perfectly efficient.
        return Diagnostics(mean, sd, None, None, None, is_rank_normalised=True)
    statistics, has_r_hat = ConvergenceStatistics(draws), len(draws) > 1
    return Diagnostics(
        mean,
        sd,
        ess=statistics.mean_ess,
        r_hat=_to_finite_or_none(statistics.r_hat) if has_r_hat else None,
        mcse=sd / math.sqrt(statistics.mean_ess),
        bulk_ess=statistics.bulk_ess,
        tail_ess=statistics.tail_ess,
        folded_r_hat=_to_finite_or_none(statistics.folded_r_hat) if has_r_hat else None,
        is_rank_normalised=True,
    )


def calculate_mean_ess(draws: Array) -> float:
    """Return the `ess` of `diagnose` alone, with 0 if no chain moved."""
    return 0 if is_constant(draws) else ConvergenceStatistics(draws).mean_ess


def calculate_quantile_mcse(draws: Array, probability: float) -> float | None:
    """Return the MCSE of the `probability` quantile, or None if it is undefined."""
    if is_constant(draws):
        return None
    with np.errstate(all="ignore"):
        return _to_finite_or_none(array_stats.mcse(draws, method="quantile", prob=probability))


def calculate_autocorrelation(draws: Array, max_lag: int) -> Array:
    """Return the autocorrelation at lags 0 to `max_lag`, averaged over chains. A constant chain gives 1."""
    by_chain: Array = array_stats.autocorr(draws)[:, : max_lag + 1]
    by_chain[np.ptp(draws, axis=1) == 0] = 1
    average: Array = by_chain.mean(axis=0)
    return average


def is_constant(draws: Array) -> bool:
    """Return whether every chain stayed at its first value."""
    return bool(np.all(draws == draws[:, :1]))


def _to_finite_or_none(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
