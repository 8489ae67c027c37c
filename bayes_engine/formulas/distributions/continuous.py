"""The continuous families. `scipy.special` loads on first use, so problems that need none start sooner."""

import math

from numpy.random import Generator
lazy from scipy import special

from bayes_engine.formulas.distributions.base import (
    NumericFamily,
    calculate_beta_tail,
    calculate_gamma_tail,
    calculate_log_power,
    charge_if_extreme,
    require_positive,
)
from bayes_engine.formulas.special import lbeta
from bayes_engine.samplers.chains import Array


def _calculate_gamma_quantile(p: float, shape: float, is_lower: bool) -> float:
    charge_if_extreme(p, shape)
    return float((special.gammaincinv if is_lower else special.gammainccinv)(shape, p))


class Beta(NumericFamily):
    title = "the Beta distribution"
    support = (0.0, 1.0)

    def __init__(self, shape1: float, shape2: float) -> None:
        self.shape1, self.shape2 = require_positive(shape1, "shape1"), require_positive(shape2, "shape2")

    def _calculate_log_density(self, x: float) -> float:
        a, b = self.shape1, self.shape2
        return calculate_log_power(x, a - 1) + calculate_log_power(1 - x, b - 1) - lbeta(a, b)

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return calculate_beta_tail(x, self.shape1, self.shape2, is_lower)

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        charge_if_extreme(p, self.shape1, self.shape2)
        return float((special.betaincinv if is_lower else special.betainccinv)(self.shape1, self.shape2, p))

    @staticmethod
    def draw_values(generator: Generator, count: int, shape1: Array, shape2: Array) -> Array:
        return generator.beta(shape1, shape2, count)


class Normal(NumericFamily):
    title = "the normal distribution"
    convention = "It takes the standard deviation, not the variance."

    def __init__(self, mean: float = 0.0, sd: float = 1.0) -> None:
        self.mean, self.sd = mean + 0.0, require_positive(sd, "sd")

    def _calculate_log_density(self, x: float) -> float:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - math.log(self.sd * math.sqrt(math.tau))

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return 0.5 * math.erfc((self.mean - x if is_lower else x - self.mean) / (self.sd * math.sqrt(2)))

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        return self.mean + (self.sd if is_lower else -self.sd) * float(special.ndtri(p))

    @staticmethod
    def draw_values(generator: Generator, count: int, mean: Array, sd: Array) -> Array:
        return generator.normal(mean, sd, count)


class Gamma(NumericFamily):
    title = "the Gamma distribution"
    convention = "The mean is shape / rate; the rate is 1 by default, or name scale = 1 / rate instead."
    support = (0.0, math.inf)

    def __init__(self, shape: float, rate: float | None = None, *, scale: float | None = None) -> None:
        if rate is None:
            rate = 1.0 if scale is None else 1 / require_positive(scale, "scale")
        elif scale is not None:
            raise ValueError("give rate or scale, not both")
        self.shape, self.rate = require_positive(shape, "shape"), require_positive(rate, "rate")

    def _calculate_log_density(self, x: float) -> float:
        scaled = self.rate * x
        kernel = calculate_log_power(scaled, self.shape - 1) - scaled
        return kernel + math.log(self.rate) - math.lgamma(self.shape)

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return calculate_gamma_tail(self.rate * x, self.shape, is_lower)

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        return _calculate_gamma_quantile(p, self.shape, is_lower) / self.rate

    @staticmethod
    def draw_values(generator: Generator, count: int, shape: Array, rate: Array) -> Array:
        return generator.gamma(shape, 1 / rate, count)


class Exponential(Gamma):
    title = "the exponential distribution"
    convention = "The mean is 1 / rate."
    is_tabulated = False

    def __init__(self, rate: float = 1.0) -> None:
        super().__init__(1.0, rate)

    @staticmethod
    def draw_values(generator: Generator, count: int, rate: Array) -> Array:  # type: ignore[override]
        return generator.exponential(1 / rate, count)


class ChiSquared(Gamma):
    title = "the chi-squared distribution"
    convention = ""

    def __init__(self, df: float) -> None:
        self.df = require_positive(df, "df")
        super().__init__(df / 2, 0.5)

    @staticmethod
    def draw_values(generator: Generator, count: int, df: Array) -> Array:  # type: ignore[override]
        return generator.chisquare(df, count)


class InverseGamma(NumericFamily):
    title = "the inverse Gamma distribution"
    convention = "The mean is scale / (shape − 1)."
    support = (0.0, math.inf)

    def __init__(self, shape: float, scale: float = 1.0) -> None:
        self.shape, self.scale = require_positive(shape, "shape"), require_positive(scale, "scale")

    def _calculate_log_density(self, x: float) -> float:
        if x == 0:
            return -math.inf
        ratio = self.scale / x
        return calculate_log_power(ratio, self.shape) - ratio - math.log(x) - math.lgamma(self.shape)

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return calculate_gamma_tail(self.scale / x, self.shape, not is_lower)

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        return self.scale / _calculate_gamma_quantile(p, self.shape, not is_lower)

    @staticmethod
    def draw_values(generator: Generator, count: int, shape: Array, scale: Array) -> Array:
        return scale / generator.gamma(shape, 1.0, count)


class StudentT(NumericFamily):
    title = "Student's t distribution"

    def __init__(self, df: float) -> None:
        self.df = require_positive(df, "df")

    def _calculate_log_density(self, x: float) -> float:
        df = self.df
        return -(df + 1) / 2 * math.log1p(x * x / df) - lbeta(0.5, df / 2) - math.log(df) / 2

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return float(special.stdtr(self.df, x if is_lower else -x))

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        return (1 if is_lower else -1) * float(special.stdtrit(self.df, p)) + 0.0

    @staticmethod
    def draw_values(generator: Generator, count: int, df: Array) -> Array:
        return generator.standard_t(df, count)


class Cauchy(NumericFamily):
    title = "the Cauchy distribution"

    def __init__(self, location: float = 0.0, scale: float = 1.0) -> None:
        self.location, self.scale = location + 0.0, require_positive(scale, "scale")

    def _calculate_log_density(self, x: float) -> float:
        return -math.log1p(((x - self.location) / self.scale) ** 2) - math.log(math.pi * self.scale)

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return math.atan2(self.scale, self.location - x if is_lower else x - self.location) / math.pi

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        distance = 0.0 if p == 0.5 else self.scale / math.tan(math.pi * min(p, 1 - p))
        return self.location + (-distance if (p < 0.5) == is_lower else distance)

    @staticmethod
    def draw_values(generator: Generator, count: int, location: Array, scale: Array) -> Array:
        return location + scale * generator.standard_cauchy(count)


class Uniform(NumericFamily):
    title = "the uniform distribution"
    is_tabulated = False

    def __init__(self, min: float = 0.0, max: float = 1.0) -> None:
        if not 0 < max - min < math.inf:
            raise ValueError(f"min must be below max, but they are {min:g} and {max:g}")
        self.min, self.max = self.support = min, max

    def _calculate_log_density(self, x: float) -> float:
        return -math.log(self.max - self.min)

    def _calculate_tail(self, x: float, is_lower: bool) -> float:
        return (x - self.min if is_lower else self.max - x) / (self.max - self.min)

    def _calculate_quantile(self, p: float, is_lower: bool) -> float:
        distance = p * (self.max - self.min)
        return self.min + distance if is_lower else self.max - distance

    @staticmethod
    def draw_values(generator: Generator, count: int, min: Array, max: Array) -> Array:
        return generator.uniform(min, max, count)
