"""A change of variable that moves both limits of a range to infinity, logarithmically."""

import math
from collections.abc import Callable

from bayes_engine.errors import ProblemError

type RealFunction = Callable[[float], float]

MAX_COORDINATE = 70.0
# Closer to a finite limit than this fraction of it, the distance from the limit has too few correct figures.
_MIN_RELATIVE_DISTANCE = 1e-9


class Substitution:
    """Maps a coordinate u to x between `lower` and `upper`, by the logistic function, exp or sinh.

    A power of the distance from a limit becomes exponential in u, and a step in u is a ratio in x, so one
    grid covers every scale. x is precise for u from `start` to `stop`.
    """

    def __init__(self, lower: float, upper: float) -> None:
        self.lower, self.upper = lower, upper
        self.start, self.stop = -MAX_COORDINATE, MAX_COORDINATE
        span = upper - lower
        for limit, sign in ((lower, 1), (upper, -1)):
            margin = min(abs(limit) * _MIN_RELATIVE_DISTANCE, span * 1e-4)
            if math.isfinite(limit) and margin:
                end = math.log(margin / span if span < math.inf else margin) * sign
                if sign > 0:
                    self.start = min(max(end, self.start), MAX_COORDINATE - 10)
                else:
                    self.stop = max(min(end, self.stop), 10 - MAX_COORDINATE)

    def map_coordinate(self, u: float) -> tuple[float, float]:
        """Return x and dx/du at `u`."""
        lower, upper = self.lower, self.upper
        if upper == math.inf:
            if lower == -math.inf:
                return math.sinh(u), math.cosh(u)
            return lower + (distance := math.exp(u)), distance
        if lower == -math.inf:
            return upper - (distance := math.exp(-u)), distance
        share = 1 / (1 + math.exp(abs(u)))
        distance = (upper - lower) * share
        return lower + distance if u < 0 else upper - distance, distance * (1 - share)

    def find_coordinate(self, x: float) -> float:
        """Return u at `x`, which is strictly between the limits."""
        distances = (x - self.lower, self.upper - x)
        if min(distances) == math.inf:
            return math.asinh(x)
        below, above = (math.log(distance) if distance < math.inf else 0.0 for distance in distances)
        return below - above

    def build_grid(self, coordinates: tuple[float, ...]) -> list[float]:
        """Return `start`, `stop`, and each of ±`coordinates` that is between them, in increasing order."""
        inner = {sign * u for u in coordinates for sign in (-1, 1)}
        return [self.start, *sorted(u for u in inner if self.start + 0.5 < u < self.stop - 0.5), self.stop]


def evaluate_finite(function: RealFunction, x: float) -> float:
    """Return `function(x)`. Raise `OverflowError` if that is an infinity or NaN."""
    if not math.isfinite(value := function(x)):
        raise OverflowError
    return value


def try_evaluate(function: RealFunction, x: float) -> float | None:
    """Return `function(x)`, or None where that overflows or is undefined."""
    try:
        return evaluate_finite(function, x)
    except ProblemError:
        raise
    except ArithmeticError, ValueError:
        return None
