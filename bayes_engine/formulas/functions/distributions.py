"""R's four functions of a family: d for density, p for probability, q for quantile and r for random draws."""

import inspect
import math
from collections.abc import Callable
from random import Random
from typing import Any, ClassVar

import numpy as np

from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES, NumericFamily
from bayes_engine.formulas.distributions.base import MAX_PARAMETER
from bayes_engine.formulas.functions.lists import to_list_length
from bayes_engine.formulas.values import Value, Vector, to_flag
from bayes_engine.precision import round_decimals
from bayes_engine.samplers.chains import Array

_VALIDATION_COST = 8


class DistributionFunction:
    """A function of a `family`. Its signature has the family's parameters between its own."""

    prefix: ClassVar[str]
    summary: ClassVar[str]

    def __init__(self, family: type[NumericFamily]) -> None:
        self.family = family
        self.__doc__ = self.summary.format(family.title)
        own = inspect.signature(self.__call__).parameters.values()
        family_parameters = inspect.signature(family).parameters
        self.__signature__ = inspect.Signature(
            [
                # As in R, the count of rhyper is nn, because its family has a parameter n.
                *(
                    item.replace(name=item.name * 2) if item.name in family_parameters else item
                    for item in own
                    if item.kind < item.VAR_POSITIONAL
                ),
                *family_parameters.values(),
                *(item for item in own if item.kind is item.KEYWORD_ONLY),
            ]
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Value:
        raise NotImplementedError


class DensityFunction(DistributionFunction):
    prefix, summary = "d", "Density of {}."

    def __init__(self, family: type[NumericFamily]) -> None:
        super().__init__(family)
        name = "Probability of exactly x in" if family.is_discrete else "Density of"
        self.__doc__ = f"{name} {family.title}. {family.convention}".strip()

    def __call__(self, x: float, *parameters: float, log: float = 0.0, **named: float) -> float:
        log_density = self.family(*parameters, **named).calculate_log_density(x)
        return log_density if log and to_flag(log, "log") else math.exp(log_density)


class TailFunction(DistributionFunction):
    """A p or q function. A printed table has only its lower tail, by positional parameters."""

    def call_with_lookup(
        self, lookup: Callable[..., float], x: float, *parameters: float, **named: float
    ) -> float:
        """Return the result of a call with `named` arguments, by `lookup` of the equivalent table entry."""
        exact: float = self(x, *parameters, **named)
        is_lower, is_log = named.pop("lower_tail", 1.0), named.pop("log_p", 0.0)
        parameters = self.family(*parameters, **named).parameters
        if self.prefix == "q":
            x = math.exp(x) if is_log else x
            x = x if is_lower else 1 - x
        entry = lookup(x, *parameters)
        if entry == self(x, *parameters):
            return exact  # `lookup` does not round, and 1 - entry would lose a small upper tail
        if self.prefix == "q":
            return entry
        tail = entry if is_lower else 1 - entry
        return math.log(tail) if is_log else tail


class ProbabilityFunction(TailFunction):
    prefix, summary = "p", "Probability of at most q in {}."

    def __call__(
        self, q: float, *parameters: float, lower_tail: float = 1.0, log_p: float = 0.0, **named: float
    ) -> float:
        distribution, is_lower = self.family(*parameters, **named), to_flag(lower_tail, "lower.tail")
        tail = distribution.calculate_tail(q, is_lower)
        if not to_flag(log_p, "log.p"):
            return tail
        if tail > 0.5:
            return math.log1p(-distribution.calculate_tail(q, not is_lower)) + 0.0
        return math.log(tail) if tail else -math.inf


class QuantileFunction(TailFunction):
    prefix, summary = "q", "Quantile of {}."

    def __call__(
        self, p: float, *parameters: float, lower_tail: float = 1.0, log_p: float = 0.0, **named: float
    ) -> float:
        distribution, is_lower = self.family(*parameters, **named), to_flag(lower_tail, "lower.tail")
        if to_flag(log_p, "log.p"):
            if not -700 <= p <= 0:
                raise ValueError(f"the logarithm of a probability must be from -700 to 0, not {p:g}")
            p, is_lower = (-math.expm1(p), not is_lower) if p > -0.5 else (math.exp(p), is_lower)
        return distribution.calculate_quantile(p, is_lower)


class RandomFunction(DistributionFunction):
    prefix, summary = "r", "A list of random draws from {}."

    def __call__(self, rng: Random, n: float, *parameters: Value, **named: Value) -> Value:
        count, arguments = to_list_length(n), (*parameters, *named.values())
        lengths = {len(argument) for argument in arguments if type(argument) is Vector}
        if lengths - {count}:
            raise ValueError(f"a list of parameters needs {count} items, one for each draw")
        row_count = count if lengths else 1
        charge_operations(count / 2 + row_count * _VALIDATION_COST)
        columns = [argument if type(argument) is Vector else [argument] * row_count for argument in arguments]
        rows = [
            self.family(*row[: len(parameters)], **dict(zip(named, row[len(parameters) :], strict=True)))
            for row in (zip(*columns, strict=True) if columns else [()])
        ]
        if not count:
            return Vector()
        generator = np.random.default_rng(rng.getrandbits(128))
        with np.errstate(all="ignore"):
            draws = self.family.draw_values(generator, count, *np.array([row.parameters for row in rows]).T)
        values = Vector(draws.astype(float).tolist())
        return values[0] if count == 1 and not lengths else values


def calculate_normal_densities(x: Array, mean: Any = 0.0, sd: Any = 1.0, *, log: Any = 0.0) -> Any:
    """Return `dnorm` of arrays, which likelihoods of data columns need. An invalid argument gives NaN."""
    if type(log) is not float or log not in (0, 1) or (sd if type(sd) is float else sd.max()) > MAX_PARAMETER:
        return math.nan
    charge_operations(25 + np.size(x) / 20)
    log_densities = -0.5 * ((x - mean) / sd) ** 2 - np.log(sd * math.sqrt(math.tau))
    return log_densities if log else np.exp(log_densities)


dbeta, qbeta = DensityFunction(NUMERIC_FAMILIES["beta"]), QuantileFunction(NUMERIC_FAMILIES["beta"])
pnorm, qnorm = ProbabilityFunction(NUMERIC_FAMILIES["norm"]), QuantileFunction(NUMERIC_FAMILIES["norm"])
_qt = QuantileFunction(NUMERIC_FAMILIES["t"])


def _lookup_pnorm(x: float, mean: float = 0.0, sd: float = 1.0) -> float:
    return round_decimals(pnorm(round_decimals((x - mean) / sd, 2)), 4)


def _lookup_qnorm(p: float, mean: float = 0.0, sd: float = 1.0) -> float:
    return mean + sd * round_decimals(qnorm(p), 3)


def _lookup_qt(p: float, df: float) -> float:
    return round_decimals(_qt(p, df), 3)


# By function name, the version with the precision of a printed table, where that is under four figures.
TABLE_LOOKUPS: dict[str, Callable[..., float]] = {
    "pnorm": _lookup_pnorm,
    "qnorm": _lookup_qnorm,
    "qt": _lookup_qt,
}
