"""Posterior predictive checks: the observed data against data sets simulated from a run's draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from bayes_engine.samplers.chains import Array, Chains
from bayes_engine.samplers.models import (
    BetaBinomial,
    Hierarchical,
    Logistic,
    Model,
    Regression,
    TwoProportions,
)
from bayes_engine.samplers.models.hierarchical import FIRST_GROUP

REPLICATION_COUNT = 1000
# Fixed, so that the same chains always give the same check.
REPLICATION_SEED = 1984
INTERVAL_PROBABILITIES = (0.05, 0.95)
MAX_BAR_COUNT = 40


@dataclass(frozen=True)
class PredictiveInterval:
    """The observation at `x`, and the 90% interval of its replications."""

    x: float
    observed: float
    low: float
    high: float

    @property
    def contains_observed(self) -> bool:
        return self.low <= self.observed <= self.high


@dataclass(frozen=True)
class PredictiveCheck:
    """An interval for each observation, and the distribution of a test statistic over the replications.

    `bars` holds (value, share of replications) pairs. Both tail shares include ties with `observed`.
    """

    x_label: str
    y_label: str
    intervals: list[PredictiveInterval]
    statistic: str
    statistic_definition: str
    observed: float
    bars: list[tuple[float, float]]
    share_at_most: float
    share_at_least: float

    @property
    def outside_count(self) -> int:
        return sum(not interval.contains_observed for interval in self.intervals)

    @property
    def tail_share(self) -> float:
        """The share of replications whose statistic is as extreme as the observed one, on its side."""
        return min(self.share_at_most, self.share_at_least)


@dataclass(frozen=True)
class _Replications:
    """`simulated` has shape (replications, observations). `calculate_statistic` reduces the last axis."""

    x_label: str
    x: Sequence[float]
    y_label: str
    observed: Sequence[float]
    simulated: Array
    statistic: str
    statistic_definition: str
    calculate_statistic: Callable[[Array], Array]


def build_predictive_check(model: Model, chains: Chains) -> PredictiveCheck | None:
    """Return the check of `model` from evenly spaced kept draws, or None if it has no data."""
    points = chains.draws[:, chains.burn_in :].reshape(-1, len(chains.names))
    indexes = np.arange(REPLICATION_COUNT) * len(points) // REPLICATION_COUNT
    data = _replicate_data(model, points[indexes], np.random.default_rng(REPLICATION_SEED))
    if data is None:
        return None
    lows, highs = np.quantile(data.simulated, INTERVAL_PROBABILITIES, axis=0, method="inverted_cdf").tolist()
    # Rounding keeps floating-point error from breaking the ties of a discrete statistic.
    values = data.calculate_statistic(np.vstack([data.observed, data.simulated])).round(12)
    observed, replicated = float(values[0]), values[1:]
    return PredictiveCheck(
        data.x_label,
        data.y_label,
        list(map(PredictiveInterval, data.x, data.observed, lows, highs, strict=True)),
        data.statistic,
        data.statistic_definition,
        observed,
        _tabulate_shares(replicated),
        float(np.mean(replicated <= observed)),
        float(np.mean(replicated >= observed)),
    )


def _replicate_data(model: Model, points: Array, rng: np.random.Generator) -> _Replications | None:
    """Simulate one data set for each row of `points`."""
    match model:
        case BetaBinomial():
            return _Replications(
                "group",
                [1],
                "successes",
                [model.successes],
                rng.binomial(model.trials, points).astype(float),
                "number of successes",
                f"in {model.trials:,} trials",
                lambda counts: counts[:, 0],
            )
        case TwoProportions():
            return _Replications(
                "group",
                [1, 2],
                "successes",
                model.successes,
                rng.binomial(model.trials, points).astype(float),
                "difference in proportions",
                "group 1 minus group 2",
                lambda counts: counts / np.maximum(model.trials, 1) @ [1, -1],
            )
        case Logistic():
            probabilities = scipy.special.expit(points[:, :1] + points[:, 1:] * model.doses)
            order = np.argsort(model.doses)
            return _Replications(
                "x",
                model.doses,
                "responses",
                model.responses,
                rng.binomial(model.trials, probabilities).astype(float),
                "largest jump",
                "in the proportion responding, between neighbouring values of x",
                lambda counts: np.abs(np.diff((counts / np.maximum(model.trials, 1))[:, order])).max(axis=1),
            )
        case Hierarchical():
            return _Replications(
                "group",
                range(1, len(model.estimates) + 1),
                "estimate",
                model.estimates,
                rng.normal(points[:, FIRST_GROUP:], model.errors),
                "SD of the estimates",
                "over the same groups",
                lambda estimates: estimates.std(axis=1, ddof=1),
            )
        case Regression():
            return _Replications(
                "x",
                model.x,
                "y",
                model.y,
                rng.normal(points[:, :1] + points[:, 1:2] * model.x, points[:, 2:]),
                *_choose_regression_statistic(np.array(model.x)),
            )
    return None


def _choose_regression_statistic(x: Array) -> tuple[str, str, Callable[[Array], Array]]:
    """Return the name, definition and function of a statistic that a straight line does not fit directly."""
    if len(np.unique(x)) < 3:
        return "range of y", "largest minus smallest", lambda y: np.ptp(y, axis=1)
    weights = np.linalg.pinv(np.vander((x - x.mean()) / x.std(), 3))[0]
    return (
        "curvature",
        "the coefficient of x² in a quadratic fit, with x standardised",
        lambda y: y @ weights,
    )


def _tabulate_shares(values: Array) -> list[tuple[float, float]]:
    """Return the share of each distinct value, or of equal bins if there are over `MAX_BAR_COUNT`."""
    centres, counts = np.unique(values, return_counts=True)
    if len(centres) > MAX_BAR_COUNT:
        counts, edges = np.histogram(values, np.linspace(centres[0], centres[-1], MAX_BAR_COUNT + 1))
        centres = (edges[1:] + edges[:-1]) / 2
    return list(zip(centres.tolist(), (counts / len(values)).tolist(), strict=True))
