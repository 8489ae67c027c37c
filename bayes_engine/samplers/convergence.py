"""R-hat and effective sample sizes, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

They equal those of arviz-stats, in a fraction of its time and without importing it. Draws have shape
(chains, iterations), with at least `MIN_ITERATIONS` iterations.
"""

import math
from functools import cached_property, lru_cache

import numpy as np
import scipy
from numpy.typing import NDArray

from bayes_engine.samplers.chains import Array

MIN_ITERATIONS = 4
TAIL_PROBABILITIES = (0.05, 0.95)
# Enough for a chain that mixes well, and several times faster than the FFT that gives every lag.
DIRECT_LAG_COUNT = 16


class ConvergenceStatistics:
    """One quantity's statistics, each computed on first use. An undefined R-hat is not finite."""

    def __init__(self, draws: Array) -> None:
        self.draws = draws
        half_length = draws.shape[1] // 2
        self.halves = np.concatenate([draws[:, :half_length], draws[:, -half_length:]])

    @cached_property
    def _sorted(self) -> tuple[Array, NDArray[np.intp]]:
        """The values of `halves` in increasing order, and their flat indexes. Every rank comes from this."""
        indexes = np.argsort(self.halves, axis=None)
        return self.halves.take(indexes), indexes

    @cached_property
    def _normal_scores(self) -> Array:
        return _normalise_ranks(*self._sorted).reshape(self.halves.shape)

    @cached_property
    def bulk_r_hat(self) -> float:
        """Split R-hat of the normal scores of the ranks, which detects chains with different locations."""
        return _calculate_r_hat(self._normal_scores)

    @cached_property
    def folded_r_hat(self) -> float:
        """The same for distances from the median, which detects chains with different spreads."""
        values, indexes = self._sorted
        middle = len(values) // 2
        # The distances on each side of the median are already in order, so a stable sort only merges them.
        distances, indexes = (
            np.concatenate([array[:middle][::-1], array[middle:]])
            for array in (np.abs(values - (values[middle - 1] + values[middle]) / 2), indexes)
        )
        order = np.argsort(distances, kind="stable")
        scores = _normalise_ranks(distances.take(order), indexes.take(order))
        return _calculate_r_hat(scores.reshape(self.halves.shape))

    @property
    def r_hat(self) -> float:
        """The rank-normalised R-hat: the larger of the bulk and folded ones."""
        return float(np.fmax(self.bulk_r_hat, self.folded_r_hat))

    @cached_property
    def mean_ess(self) -> float:
        """The ESS for which the MCSE of the mean is SD / √ESS."""
        return _estimate_ess(self.halves)

    @cached_property
    def bulk_ess(self) -> float:
        return _estimate_ess(self._normal_scores)

    @cached_property
    def tail_ess(self) -> float:
        """The smaller ESS of the 5% and 95% quantiles."""
        # Splitting drops the middle draw of a chain of odd length, but the quantiles include it.
        values = self._sorted[0] if self.halves.size == self.draws.size else np.sort(self.draws, axis=None)
        quantiles = [values[int(probability * (len(values) - 1))] for probability in TAIL_PROBABILITIES]
        return min(_estimate_ess((self.halves <= quantile).astype(float)) for quantile in quantiles)


@lru_cache(maxsize=4)
def _tabulate_normal_scores(count: int) -> Array:
    """Return Blom's normal scores for the ranks 1, 1.5, 2, …, `count`."""
    scores: Array = scipy.special.ndtri((np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    return scores


def _normalise_ranks(sorted_values: Array, indexes: NDArray[np.intp]) -> Array:
    """Return the normal scores of the ranks of `sorted_values`, at `indexes`. Ties share a mean rank."""
    is_first = np.concatenate([[True], sorted_values[1:] != sorted_values[:-1], [True]])
    bounds = np.flatnonzero(is_first)
    tie_scores = _tabulate_normal_scores(len(indexes)).take(bounds[:-1] + bounds[1:] - 1)
    scores = np.empty(len(indexes))
    scores[indexes] = tie_scores.take(is_first[:-1].cumsum() - 1)
    return scores


def _calculate_r_hat(halves: Array) -> float:
    length, means = halves.shape[1], halves.mean(axis=1)
    centred = halves - means[:, None]
    within_variance = np.einsum("ij,ij", centred, centred) / (halves.size - len(halves))
    with np.errstate(all="ignore"):
        return float(np.sqrt((length - 1) / length + means.var(ddof=1) / within_variance))


def _estimate_ess(halves: Array) -> float:
    """Return the ESS by Geyer's initial monotone sequence, over the autocorrelations of all the chains."""
    low, high = halves.min(), halves.max()
    if high - low <= np.finfo(float).resolution * max(abs(low), abs(high)):
        return float(halves.size)
    length, means = halves.shape[1], halves.mean(axis=1)
    centred, between_variance = halves - means[:, None], means.var(ddof=1)
    max_lag_count = 2 * max((length - 1) // 2, 1)
    for lag_count in (min(DIRECT_LAG_COUNT, max_lag_count), max_lag_count):
        covariances = _calculate_autocovariances(centred, lag_count)
        within_variance = covariances[0] * length / (length - 1)
        correlations = 1 - (within_variance - covariances) / (covariances[0] + between_variance)
        correlations[0] = 1
        pair_sums = correlations[::2] + correlations[1::2]
        if pair_sums.min() <= 0:
            break
    last = int(np.argmax(pair_sums <= 0)) if pair_sums.min() <= 0 else len(pair_sums) - 1
    # Counting the next even lag once reduces the variance of the estimate.
    remainder = correlations[2 * last] if pair_sums[last] >= 0 else max(correlations[2 * last], 0)
    correlation_time = 2 * np.minimum.accumulate(pair_sums[:last]).sum() - 1 + remainder
    return float(halves.size / max(correlation_time, 1 / math.log10(halves.size)))


def _calculate_autocovariances(centred: Array, lag_count: int) -> Array:
    """Return the autocovariances at the first `lag_count` lags, averaged over the rows of `centred`."""
    if lag_count <= DIRECT_LAG_COUNT:
        padded = np.concatenate([centred, np.zeros((len(centred), lag_count - 1))], axis=1)
        products = np.sum(list(map(np.correlate, padded, centred, strict=True)), axis=0)
    else:
        size = scipy.fft.next_fast_len(centred.shape[1] + lag_count, real=True)
        spectra = scipy.fft.rfft(centred, size)
        products = scipy.fft.irfft((spectra.real**2 + spectra.imag**2).sum(axis=0), size)[:lag_count]
    covariances: Array = products / centred.size
    return covariances
