"""Integrates densities and kernels, which may be narrow, heavy-tailed or infinite at a limit.

Adaptive quadrature alone returns 0, with a small error estimate, for a peak between its nodes. So the range
is first scanned on a logarithmic scale, each peak is resolved, and the range is split around the peaks.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations

lazy from scipy import integrate

from bayes_engine.formulas.calculus.substitution import (
    RealFunction,
    Substitution,
    evaluate_finite,
    try_evaluate,
)

type Sample = tuple[float, float]  # a coordinate, and the absolute value of the integrand there

MAX_RELATIVE_ERROR = 1e-6

_SCAN_COORDINATES = (*(index / 3 for index in range(10)), 3.5, 4, 4.5, 5, 6, 7, 8, 10, 12, 15, 20, 30, 45)
_FINE_SCAN_COORDINATES = tuple(index / 50 for index in range(750))
_TARGET_RELATIVE_ERROR = 1e-7
# An integral this small, relative to that of the absolute value, is cancellation error and becomes 0.
_CANCELLATION_FRACTION = 1e-9
_NEGLIGIBLE_FRACTION = 1e-12
_MIN_NORMAL_HEIGHT = 1e-290
# A peak is resolved when the samples on both sides have at least this fraction of its height.
_RESOLVED_FRACTION = 0.8
_MIN_PEAK_WIDTH = 1e-12
_BREAKPOINT_RATIO = 5
_MIN_DECAY_RATE = 1e-4
_MAX_SUBDIVISIONS = 200
_MAX_PAIRED_CONSTANTS = 10

_DIVERGENCE_MESSAGE = "the integral diverges, or converges too slowly at a limit to be calculated"
_ZERO_MESSAGE = (
    "the integrand is 0 wherever it was sampled; if it has a narrow peak, give limits close to the peak, "
    "and if it underflows, add a constant to its logarithm"
)


def _scan_integrand(integrand: RealFunction, coordinates: Iterable[float]) -> list[Sample]:
    """Return the samples at the sorted `coordinates`, without those where `integrand` fails.

    It may fail only beyond a negligible tail, as x^80 * exp(-x) does, or at an isolated point. Otherwise
    raise its error.
    """
    values = [(u, try_evaluate(integrand, u)) for u in coordinates]
    samples = [(u, abs(value)) for u, value in values if value is not None]
    negligible_height = _NEGLIGIBLE_FRACTION * max((height for _, height in samples), default=0.0)
    if not samples:
        evaluate_finite(integrand, values[len(values) // 2][0])
    for (u, value), tail in ((values[0], samples[:2]), (values[-1], samples[-2:])):
        if value is None and any(height > negligible_height for _, height in tail):
            evaluate_finite(integrand, u)
    return samples


def _resolve_peak(integrand: RealFunction, left: Sample, peak: Sample, right: Sample) -> tuple[Sample, float]:
    """Bisect around the local maximum `peak`. Return the highest sample, and the width of its flat top."""
    sides = [left, right]
    while unresolved := [
        index
        for index, (u, height) in enumerate(sides)
        if height < _RESOLVED_FRACTION * peak[1] and abs(u - peak[0]) > _MIN_PEAK_WIDTH
    ]:
        index = max(unresolved, key=lambda index: abs(sides[index][0] - peak[0]))
        u = (sides[index][0] + peak[0]) / 2
        sample = (u, abs(evaluate_finite(integrand, u)))
        if sample[1] > peak[1]:
            sides[1 - index], peak = peak, sample
        else:
            sides[index] = sample
    return peak, (sides[1][0] - sides[0][0]) / 2


def _iter_breakpoints(
    integrand: RealFunction, peak: Sample, width: float, start: float, stop: float
) -> Iterator[float]:
    """Yield coordinates at growing distances on each side of `peak`, until `integrand` is negligible."""
    centre, height = peak
    yield centre
    for sign in (-1, 1):
        distance = width * _BREAKPOINT_RATIO
        while start < (u := centre + sign * distance) < stop:
            yield u
            if abs(try_evaluate(integrand, u) or 0.0) <= _NEGLIGIBLE_FRACTION * height:
                break
            distance *= _BREAKPOINT_RATIO


def _extrapolate_tail(integrand: RealFunction, end: float, step: float) -> tuple[float, float]:
    """Return the integral beyond `end`, where `integrand` must decay exponentially, and its error."""
    outer, middle, inner = (evaluate_finite(integrand, end + index * step) for index in range(3))
    if not (middle / outer > 1 + _MIN_DECAY_RATE and inner / middle > 1 + _MIN_DECAY_RATE):
        raise ValueError(_DIVERGENCE_MESSAGE)
    tail, other_estimate = (outer * abs(step) / math.log(ratio) for ratio in (middle / outer, inner / middle))
    return tail, abs(tail - other_estimate)


def _integrate_samples(integrand: RealFunction, samples: list[Sample], breakpoints: set[float]) -> float:
    start, stop = samples[0][0], samples[-1][0]
    # The order of magnitude of the integral of the absolute value, against which errors are measured.
    scale = sum(min(left[1], right[1]) * (right[0] - left[0]) for left, right in pairwise(samples))
    significant = []
    for left, middle, right in zip(samples, samples[1:], samples[2:], strict=False):
        if left[1] < middle[1] >= right[1]:
            peak, width = _resolve_peak(integrand, left, middle, right)
            breakpoints.update(_iter_breakpoints(integrand, peak, width, start, stop))
            scale = max(scale, peak[1] * width)
            significant.append(peak[0])
    if scale < _MIN_NORMAL_HEIGHT:
        raise ValueError(_ZERO_MESSAGE)
    tails = [
        _extrapolate_tail(integrand, u, step)
        for (u, height), step in ((samples[0], 1.0), (samples[-1], -1.0))
        if height > _NEGLIGIBLE_FRACTION * scale
    ]
    # The range ends at the first negligible sample beyond the significant ones.
    significant += [u for u, height in samples if height > _NEGLIGIBLE_FRACTION * scale]
    negligible = [u for u, height in samples if height <= _NEGLIGIBLE_FRACTION * scale]
    start = max((u for u in negligible if u < min(significant)), default=start)
    stop = min((u for u in negligible if u > max(significant)), default=stop)
    points = _merge_coordinates(u for u in breakpoints if start < u < stop)
    total, error, _, *warnings = integrate.quad(
        lambda u: evaluate_finite(integrand, u),
        start,
        stop,
        full_output=True,
        epsabs=_TARGET_RELATIVE_ERROR * scale,
        epsrel=_TARGET_RELATIVE_ERROR,
        limit=len(points) + _MAX_SUBDIVISIONS,
        points=points,
    )
    total, error = total + sum(tail for tail, _ in tails), error + sum(bound for _, bound in tails)
    if warnings or not error <= MAX_RELATIVE_ERROR * max(abs(total), scale):
        raise ValueError("the integral diverges, or cannot be calculated to 6 figures; split it at any pole")
    return 0.0 if abs(total) < _CANCELLATION_FRACTION * scale else float(total)


def _iter_likely_peaks(constants: Sequence[float]) -> Iterator[float]:
    """Yield where normal, Gamma and Beta kernels peak if their parameters are among `constants`."""
    yield from (-constant for constant in constants)
    yield from ((left + right) / 2 for left, right in pairwise(sorted(constants)))
    for a, b in permutations(
        [abs(constant) for constant in constants if constant][:_MAX_PAIRED_CONSTANTS], 2
    ):
        yield from (a / b, a / (a + b))


def _merge_coordinates(coordinates: Iterable[float]) -> list[float]:
    """Sort `coordinates`, and merge those that differ only by rounding error and so bracket no peak."""
    pairs = pairwise([-math.inf, *sorted(coordinates)])
    return [u for previous, u in pairs if u - previous > _MIN_PEAK_WIDTH]


def integrate_function(
    function: RealFunction, lower: float, upper: float, constants: Sequence[float] = ()
) -> float:
    """Return the integral of `function` from `lower` to `upper`, either of which may be infinite.

    `constants` are the numbers in its formula, which suggest where it peaks or jumps. Raise `ValueError` if
    the integral diverges or its error may exceed `MAX_RELATIVE_ERROR`, or the error that `function` raises.
    """
    if lower >= upper:
        return 0.0 if lower == upper else 0.0 - integrate_function(function, upper, lower, constants)
    substitution = Substitution(lower, upper)

    def evaluate_integrand(u: float) -> float:
        x, slope = substitution.map_coordinate(u)
        return function(x) * slope

    def find_coordinates(points: Iterable[float]) -> set[float]:
        coordinates = (substitution.find_coordinate(x) for x in points if lower < x < upper)
        return {u for u in coordinates if substitution.start < u < substitution.stop}

    breakpoints = find_coordinates(constants)
    probes = breakpoints | find_coordinates(_iter_likely_peaks(constants))
    for grid in (_SCAN_COORDINATES, _FINE_SCAN_COORDINATES):
        coordinates = _merge_coordinates([*substitution.build_grid(grid), *probes])
        samples = _scan_integrand(evaluate_integrand, coordinates)
        if any(height for _, height in samples):
            return _integrate_samples(evaluate_integrand, samples, breakpoints)
    raise ValueError(_ZERO_MESSAGE)
