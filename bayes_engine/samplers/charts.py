"""Charts of a run, and the data for its animation. Draws have shape (chains, iterations)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_engine.plots import Chart, Layer
from bayes_engine.samplers.chains import Array, Chains
from bayes_engine.samplers.marginals import Marginal
from bayes_engine.samplers.models import Model
from bayes_engine.samplers.predictive import PredictiveCheck

TRACE_POINTS = 500
BIN_COUNT = 40

REPLAYED_ITERATIONS = 1000
CURVE_POINTS, MAP_CELLS = 200, 90
# Positions are quantized to integers from 0 to this, which keeps the JSON small.
RESOLUTION = 2000


def build_trace_chart(draws: Array, name: str, burn_in: int = 0, title: str = "") -> Chart:
    """Return a trace plot with one line for each chain."""
    layers = [Layer("span", (1, burn_in), label="burn-in")] if burn_in else []
    for number, chain in enumerate(draws, 1):
        indexes = _select_extremes(chain)
        label = f"chain {number}" if len(draws) > 1 else ""
        layers.append(Layer("line", (indexes + 1).tolist(), chain[indexes].tolist(), label))
    return Chart(layers, "iteration", name, title)


def _select_extremes(chain: Array) -> NDArray[np.intp]:
    """Return the indexes of the minimum and maximum of each bucket of iterations.

    Taking every k-th draw instead would make a poorly mixing chain look well mixed.
    """
    if len(chain) <= TRACE_POINTS:
        return np.arange(len(chain))
    bucket_size = -(-2 * len(chain) // TRACE_POINTS)
    buckets = np.pad(chain, (0, -len(chain) % bucket_size), mode="edge").reshape(-1, bucket_size)
    bucket_starts = np.arange(len(buckets)) * bucket_size
    ends = [0, len(chain) - 1]
    return np.unique(
        np.concatenate([ends, bucket_starts + buckets.argmin(axis=1), bucket_starts + buckets.argmax(axis=1)])
    )


def calculate_plot_range(draws: Array, true_marginal: Marginal | None) -> tuple[float, float]:
    """Return a range that covers nearly all of `draws` and of `true_marginal`."""
    low, high = map(float, np.quantile(draws, [0.001, 0.999]))
    if true_marginal:
        low, high = (
            min(low, true_marginal.estimate_quantile(0.001)),
            max(high, true_marginal.estimate_quantile(0.997)),
        )
    margin = 0 if high > low else abs(low) / 10 or 1
    return float(low - margin), float(high + margin)


def build_histogram_chart(
    draws: Array, name: str, true_marginal: Marginal | None = None, limits: tuple[float, float] | None = None
) -> Chart:
    """Return a histogram of `draws` over `limits`, with the density of `true_marginal` if given."""
    low, high = limits or calculate_plot_range(draws, true_marginal)
    counts, edges = np.histogram(draws, np.linspace(low, high, BIN_COUNT + 1))
    heights = counts / (draws.size * (high - low) / BIN_COUNT)
    layers = [Layer("histogram", edges.tolist(), heights.tolist(), "kept draws")]
    if true_marginal:
        points = np.linspace(low, high, 161)
        layers.append(
            Layer("line", points.tolist(), true_marginal.interpolate_density(points).tolist(), "true density")
        )
    return Chart(layers, name, "density", x_range=(low, high))


def build_autocorrelation_chart(correlations: Sequence[float]) -> Chart:
    """Return a bar chart of `correlations`, which start at lag 0."""
    edges = [lag - 0.5 for lag in range(len(correlations) + 1)]
    lowest = min(0, *correlations) if min(correlations) < -0.05 else -0.05
    return Chart([Layer("histogram", edges, correlations)], "lag", "autocorrelation", y_range=(lowest, 1))


def build_predictive_interval_chart(check: PredictiveCheck) -> Chart:
    """Return each observation as a point on a vertical line, which is its 90% predictive interval."""
    # Groups are categories, which stand at 0, 1, …
    has_groups = check.x_label == "group"
    layers = [
        Layer("line", [interval.x - has_groups] * 2, [interval.low, interval.high], "90% interval")
        for interval in check.intervals
    ]
    for is_inside, label in ((True, "observed"), (False, "observed, outside")):
        if selected := [interval for interval in check.intervals if interval.contains_observed == is_inside]:
            x = [interval.x - has_groups for interval in selected]
            layers.append(Layer("points", x, [interval.observed for interval in selected], label))
    categories = [f"{interval.x:g}" for interval in check.intervals] if has_groups else []
    return Chart(layers, check.x_label, check.y_label, categories=categories)


def build_predictive_statistic_chart(check: PredictiveCheck) -> Chart:
    """Return the distribution of the test statistic over the replications, with the observed value marked."""
    values, shares = zip(*check.bars, strict=True)
    layers = [Layer("bars", values, shares, "simulated"), Layer("vline", [check.observed], label="observed")]
    return Chart(layers, check.statistic, "share of data sets")


def build_replay_data(chains: Chains, model: Model | None) -> dict[str, Any]:
    """Return the first iterations of one or two parameters as JSON data for a page to animate.

    With `model`, include its density over the same range.
    """
    indexes = [chains.names.index(name) for name in _choose_axes(chains.names)]
    paths = chains.draws[:, :REPLAYED_ITERATIONS, indexes]
    ranges = [_calculate_axis_range(paths[..., axis], model, index) for axis, index in enumerate(indexes)]
    low, high = np.transpose(ranges)
    return {
        "names": [chains.names[index] for index in indexes],
        "ranges": ranges,
        "resolution": RESOLUTION,
        "burnIn": chains.burn_in,
        "paths": np.rint((paths - low) / (high - low) * RESOLUTION).astype(int).swapaxes(1, 2).tolist(),
        "heights": _calculate_relative_density(model, ranges)
        if model and len(chains.names) == len(indexes)
        else None,
    }


def _choose_axes(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the parameters to animate. A group mean against tau shows a hierarchical model's funnel."""
    return ("theta1", "tau") if "tau" in names else names[:2]


def _calculate_axis_range(values: Array, model: Model | None, index: int) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if model:
        marginal = model.marginal(index)
        low, high = min(low, marginal.estimate_quantile(0.001)), max(high, marginal.estimate_quantile(0.995))
    margin = (high - low) / 30 or abs(low) / 10 or 1
    return float(low - margin), float(high + margin)


def _calculate_relative_density(model: Model, ranges: list[tuple[float, float]]) -> Any:
    """Return the density divided by its maximum: a list, or rows from the bottom up."""
    count = CURVE_POINTS if len(ranges) == 1 else MAP_CELLS
    grid = np.stack(np.meshgrid(*(np.linspace(low, high, count) for low, high in ranges)), axis=-1)
    with np.errstate(all="ignore"):
        log_densities = model.evaluate_log_density(grid)
        return np.nan_to_num(np.exp(log_densities - np.nanmax(log_densities))).round(3).tolist()
