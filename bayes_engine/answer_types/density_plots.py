"""Plots the distribution that a student has entered, for the live preview."""

import math

import numpy as np

from bayes_engine.families import FAMILIES, Distribution
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.distribution_calls import evaluate_distribution
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES
from bayes_engine.plots import Chart, Layer, Plot

MAX_BARS = 60
MAX_MARGINALS = 5
_POINT_COUNT = 100
# The probability left out of each tail: less where the variance is finite, as the tails are then shorter.
_TAIL, _HEAVY_TAIL = 0.001, 0.04
# Narrower than this, relative to its position, a distribution has ticks that cannot be told apart.
_MIN_RELATIVE_WIDTH = 1e-6
_OPERATION_LIMIT = 20_000


def build_density_plot(distribution: Distribution) -> Plot | None:
    """Return the density or mass function of `distribution`, or None if its parameters are too extreme."""
    try:
        with OperationBudget("preview", _OPERATION_LIMIT):
            if distribution.family.is_multivariate:
                return _plot_marginals(distribution)
            if NUMERIC_FAMILIES[distribution.family.r_name].is_discrete:
                return _plot_masses(distribution)
            return _plot_density(distribution)
    except ValueError, ArithmeticError:
        return None


def _find_central_range(distribution: Distribution) -> tuple[float, float]:
    variance = distribution.family.calculate_moments(*distribution.components)[1]
    tail = _TAIL if math.isfinite(variance) else _HEAVY_TAIL
    lower_tail = _TAIL if math.isfinite(evaluate_distribution("q", distribution, 0.0)) else tail
    low, high = (evaluate_distribution("q", distribution, p) for p in (lower_tail, 1 - tail))
    if not max(_MIN_RELATIVE_WIDTH * abs(low), 1e-12) < high - low < 1e12:
        raise ValueError(f"the range from {low} to {high} cannot be drawn")
    return low, high


def _sample_density(distribution: Distribution) -> tuple[list[float], list[float]]:
    """Return points along the density of `distribution`, as (x values, y values). Poles are left out."""
    low, high = _find_central_range(distribution)
    xs = np.linspace(low, high, _POINT_COUNT).tolist()
    margin = (high - low) / (2 * _POINT_COUNT)
    ends = [evaluate_distribution("q", distribution, p) for p in (0.0, 1.0)]
    xs = [x for x in xs if ends[0] + margin <= x <= ends[1] - margin]
    ys = [evaluate_distribution("d", distribution, x) for x in xs]
    if not all(map(math.isfinite, ys)):
        raise OverflowError
    return xs, ys


def _plot_density(distribution: Distribution) -> Plot:
    xs, ys = _sample_density(distribution)
    low, median, high = (evaluate_distribution("q", distribution, p) for p in (0.025, 0.5, 0.975))
    x_range = (0.0, 1.0) if distribution.family.name == "Beta" else None
    alt = f"Its density. The median is {median:.4g}, and 95% lies between {low:.4g} and {high:.4g}."
    return Plot([Chart([Layer("line", xs, ys), Layer("area", xs, ys)], y_ticks=False, x_range=x_range)], alt)


def _plot_masses(distribution: Distribution) -> Plot:
    mean, variance = distribution.family.calculate_moments(*distribution.components)
    spread = 4 * math.sqrt(variance) + 1
    low = max(math.floor(mean - spread), 0)
    high = math.ceil(min(mean + spread, evaluate_distribution("q", distribution, 1.0)))
    counts = [float(count) for count in range(low, high + 1, math.ceil((high + 1 - low) / MAX_BARS))]
    masses = [evaluate_distribution("d", distribution, count) for count in counts]
    alt = f"Its probabilities, as bars. The mean is {mean:.4g}, and the SD is {math.sqrt(variance):.4g}."
    return Plot([Chart([Layer("bars", counts, masses)], y_ticks=False)], alt)


def _plot_marginals(distribution: Distribution) -> Plot:
    alphas, total = distribution.components[:MAX_MARGINALS], sum(distribution.components)
    layers = [
        Layer(
            "line",
            *_sample_density(Distribution(FAMILIES["Beta"], (alpha, total - alpha))),
            f"Share {number}",
        )
        for number, alpha in enumerate(alphas, 1)
    ]
    means = ", ".join(f"{alpha / total:.3g}" for alpha in alphas)
    alt = f"The density of each of its first {len(alphas)} shares. Their means are {means}."
    return Plot([Chart(layers, y_ticks=False, x_range=(0.0, 1.0))], alt)
