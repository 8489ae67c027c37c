"""The interface of a family of distributions, and the validation of parameters."""

import inspect
import math
from abc import ABC, abstractmethod
from functools import cache
from typing import Any, ClassVar

from numpy.random import Generator
lazy from scipy import special

from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.values import to_int

MAX_PARAMETER = 1e9


class NumericFamily(ABC):
    """A family of distributions, of which an instance is one member.

    The constructor has R's parameter names, order and defaults, and raises `ValueError` for invalid values.
    It stores each positional parameter under its own name. The abstract methods receive only `x` within
    `support`, and `p` strictly between 0 and 1.
    """

    title: ClassVar[str]  # completes "Quantile of …"
    convention: ClassVar[str] = ""  # a sentence on the parameters, where textbooks differ
    is_discrete: ClassVar[bool] = False
    is_tabulated: ClassVar[bool] = True  # false if a pocket calculator gives its probabilities and quantiles
    support: tuple[float, float] = (-math.inf, math.inf)

    @classmethod
    @cache
    def get_parameter_names(cls) -> tuple[str, ...]:
        """Return the names of the constructor's positional parameters."""
        parameters = inspect.signature(cls).parameters.values()
        return tuple(item.name for item in parameters if item.kind is not item.KEYWORD_ONLY)

    @property
    def parameters(self) -> tuple[float, ...]:
        """The values of the positional parameters, with defaults and alternative parameters resolved."""
        return tuple(getattr(self, name) for name in self.get_parameter_names())

    def calculate_log_density(self, x: float) -> float:
        """Return the logarithm of the density or probability mass at `x`."""
        low, high = self.support
        return -math.inf if x < low or x > high else self._calculate_log_density(x)

    def calculate_tail(self, x: float, is_lower: bool = True) -> float:
        """Return P(X ≤ `x`), or P(X > `x`) unless `is_lower`."""
        low, high = self.support
        if x < low or x >= high or (x == low and not self.is_discrete):
            return float((x >= high) == is_lower)
        return float(self._calculate_tail(x, is_lower))

    def calculate_quantile(self, p: float, is_lower: bool = True) -> float:
        """Return the smallest x with P(X ≤ x) ≥ `p`, or with P(X > x) ≤ `p` unless `is_lower`."""
        if require_probability(p) in (0, 1):
            return self.support[(p == 1) == is_lower]
        return float(self._calculate_quantile(p, is_lower))

    @abstractmethod
    def _calculate_log_density(self, x: float) -> float: ...

    @abstractmethod
    def _calculate_tail(self, x: float, is_lower: bool) -> float: ...

    @abstractmethod
    def _calculate_quantile(self, p: float, is_lower: bool) -> float: ...

    @staticmethod
    @abstractmethod
    def draw_values(generator: Generator, count: int, /, *args: Any, **kwargs: Any) -> Any:
        """Return an array of `count` draws. Each of `parameters` follows, as an array of shape (count,)."""


def require_positive(value: float, name: str) -> float:
    """Return `value`. Raise `ValueError`, with `name`, unless it is positive and at most `MAX_PARAMETER`."""
    if not 0 < value <= MAX_PARAMETER:
        raise ValueError(f"{name} must be positive and at most 10^9, not {value:g}")
    return value


def require_non_negative(value: float, name: str) -> float:
    """Return `value`. Raise `ValueError`, with `name`, unless it is from 0 to `MAX_PARAMETER`."""
    if not 0 <= value <= MAX_PARAMETER:
        raise ValueError(f"{name} must be from 0 to 10^9, not {value:g}")
    return value


def require_count(value: float, name: str) -> float:
    """Return `value` without floating-point error. Raise `ValueError` unless it is a non-negative integer."""
    return float(to_int(require_non_negative(value, name), name))


def require_probability(p: float, name: str = "a probability") -> float:
    """Return `p`. Raise `ValueError`, with `name`, unless it is from 0 to 1."""
    if not 0 <= p <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {p:g}")
    return p


def calculate_log_power(base: float, exponent: float) -> float:
    """Return log(base^exponent), with 0^0 = 1."""
    if base > 0:
        return exponent * math.log(base)
    return -math.copysign(math.inf, exponent) if exponent else 0.0


def charge_if_extreme(p: float, *shapes: float) -> None:
    """Charge extra for arguments at which incomplete beta and gamma functions are up to 100 times slower."""
    if min(shapes) < 0.1 or max(shapes) > 1e4 or 0 < p < 1e-12:
        charge_operations(300)


def calculate_beta_tail(x: float, a: float, b: float, is_lower: bool) -> float:
    """Return the probability of Beta(`a`, `b`) below `x`, or above it unless `is_lower`."""
    charge_if_extreme(x, a, b)
    return float((special.betainc if is_lower else special.betaincc)(a, b, x))


def calculate_gamma_tail(x: float, shape: float, is_lower: bool) -> float:
    """Return the probability of Gamma(`shape`, 1) below `x`, or above it unless `is_lower`."""
    return float((special.gammainc if is_lower else special.gammaincc)(shape, x))
