"""The named families of distributions, and `Distribution`: a value in formulas, a key and a parsed answer.

A `Family` holds a textbook's notation. `formulas.distributions` has its numerical methods.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from bayes_engine.composite import Composite, DualText

MAX_DIRICHLET_PARAMETERS = 20
MAX_PARAMETER_MAGNITUDE = 1e100
_EQUALITY_TOLERANCE = 1e-11


class Domain(Enum):
    """The values that a parameter can take. Each member's value completes "must be …"."""

    REAL = "a number"
    POSITIVE = "above zero"
    PROBABILITY = "from 0 to 1"
    NONZERO_PROBABILITY = "above 0 and at most 1"
    COUNT = "a whole number, at least 1"

    def contains(self, number: float) -> bool:
        match self:
            case Domain.REAL:
                return True
            case Domain.POSITIVE:
                return number > 0
            case Domain.PROBABILITY:
                return 0 <= number <= 1
            case Domain.NONZERO_PROBABILITY:
                return 0 < number <= 1
            case Domain.COUNT:
                return number >= 1 and number.is_integer()


@dataclass(frozen=True)
class Parameter:
    """A parameter of a family. `phrase` states it in words, with `{}` for its value."""

    name: str
    phrase: str
    domain: Domain = Domain.POSITIVE


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """A family with one fixed parameterisation.

    `name` is its constructor in formulas and is stored in keys. `label` is its name in a sentence. `r_name`
    is its key in `NUMERIC_FAMILIES`. `calculate_moments` returns the mean and the variance, with NaN for one
    that is not finite.
    """

    name: str
    label: str
    r_name: str
    parameters: tuple[Parameter, ...]
    calculate_moments: Callable[..., tuple[Any, Any]]
    # Its one parameter repeats, once for each category.
    is_multivariate: bool = False
    # States a convention that the parameters leave open.
    remark: str = ""

    def __repr__(self) -> str:
        return f"<Family {self.name}>"

    @property
    def usage(self) -> str:
        """The family with the names of its parameters, such as `Gamma(shape, rate)`."""
        names = ["a1", "a2", "…"] if self.is_multivariate else [item.name for item in self.parameters]
        return f"{self.name}({', '.join(names)})"


def _calculate_beta_moments(a: float, b: float) -> tuple[float, float]:
    return a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))


def _calculate_beta_binomial_moments(n: float, a: float, b: float) -> tuple[float, float]:
    mean, variance = _calculate_beta_moments(a, b)
    return n * mean, n * (a + b + n) * variance


def _calculate_inverse_gamma_moments(shape: float, scale: float) -> tuple[float, float]:
    mean = scale / (shape - 1) if shape > 1 else math.nan
    return mean, mean**2 / (shape - 2) if shape > 2 else math.nan


def _calculate_t_moments(df: float, location: float, scale: float) -> tuple[float, float]:
    return location if df > 1 else math.nan, scale**2 * df / (df - 2) if df > 2 else math.nan


def _calculate_dirichlet_moments(*alphas: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
    means, variances = zip(*(_calculate_beta_moments(a, sum(alphas) - a) for a in alphas), strict=True)
    return means, variances


_A, _B = Parameter("a", "a = {}"), Parameter("b", "b = {}")
_SHAPE, _RATE, _SCALE = (Parameter(name, f"{name} {{}}") for name in ("shape", "rate", "scale"))
_LOCATION = Parameter("location", "location {}", Domain.REAL)
_DF = Parameter("df", "{} degrees of freedom")
_TRIALS = Parameter("n", "n = {}", Domain.COUNT)
_SUCCESS = Parameter("p", "success probability {}", Domain.PROBABILITY)
_NONZERO_SUCCESS = Parameter("p", "success probability {}", Domain.NONZERO_PROBABILITY)

FAMILIES: Mapping[str, Family] = {
    family.name: family
    for family in (
        Family("Beta", "Beta", "beta", (_A, _B), _calculate_beta_moments),
        Family("Gamma", "Gamma", "gamma", (_SHAPE, _RATE), lambda a, rate: (a / rate, a / rate**2)),
        Family(
            "Normal",
            "normal",
            "norm",
            (Parameter("mean", "mean {}", Domain.REAL), Parameter("variance", "variance {}")),
            lambda mean, variance: (mean, variance),
        ),
        Family("InvGamma", "inverse Gamma", "invgamma", (_SHAPE, _SCALE), _calculate_inverse_gamma_moments),
        Family("Exponential", "exponential", "exp", (_RATE,), lambda rate: (1 / rate, rate**-2)),
        Family("ChiSquared", "chi-squared", "chisq", (_DF,), lambda df: (df, 2 * df)),
        Family(
            "Uniform",
            "uniform",
            "unif",
            (
                Parameter("lower", "lower end {}", Domain.REAL),
                Parameter("upper", "upper end {}", Domain.REAL),
            ),
            lambda lower, upper: ((lower + upper) / 2, (upper - lower) ** 2 / 12),
        ),
        Family("StudentT", "Student’s t", "t", (_DF, _LOCATION, _SCALE), _calculate_t_moments),
        Family("Cauchy", "Cauchy", "cauchy", (_LOCATION, _SCALE), lambda *_: (math.nan, math.nan)),
        Family("Bernoulli", "Bernoulli", "binom", (_SUCCESS,), lambda p: (p, p * (1 - p))),
        Family("Binomial", "binomial", "binom", (_TRIALS, _SUCCESS), lambda n, p: (n * p, n * p * (1 - p))),
        Family(
            "BetaBinomial", "beta-binomial", "betabinom", (_TRIALS, _A, _B), _calculate_beta_binomial_moments
        ),
        Family("Poisson", "Poisson", "pois", (Parameter("mean", "mean {}"),), lambda mean: (mean, mean)),
        Family(
            "Geometric",
            "geometric",
            "geom",
            (_NONZERO_SUCCESS,),
            lambda p: ((1 - p) / p, (1 - p) / p**2),
            remark="counting failures",
        ),
        Family(
            "NegBinomial",
            "negative binomial",
            "nbinom",
            (Parameter("size", "size {}"), _NONZERO_SUCCESS),
            lambda size, p: (size * (1 - p) / p, size * (1 - p) / p**2),
            remark="counting failures",
        ),
        Family(
            "Dirichlet",
            "Dirichlet",
            "",
            (Parameter("alpha", "{}"),),
            _calculate_dirichlet_moments,
            is_multivariate=True,
        ),
    )
}


@dataclass(frozen=True)
class _SpecialCase:
    """Maps a family's parameters to those of the family `general_name`, and back.

    `generalize` returns None for a member that the general family does not contain.
    """

    general_name: str
    generalize: Callable[..., tuple[float, ...] | None]
    specialize: Callable[..., tuple[float, ...]]


_SPECIAL_CASES = {
    "Exponential": _SpecialCase("Gamma", lambda rate: (1.0, rate), lambda shape, rate: (rate,)),
    "ChiSquared": _SpecialCase("Gamma", lambda df: (df / 2, 0.5), lambda shape, rate: (2 * shape,)),
    "Uniform": _SpecialCase(
        "Beta", lambda *ends: (1.0, 1.0) if ends == (0, 1) else None, lambda *_: (0.0, 1.0)
    ),
    "Cauchy": _SpecialCase("StudentT", lambda *rest: (1.0, *rest), lambda df, *rest: rest),
    "Bernoulli": _SpecialCase("Binomial", lambda p: (1.0, p), lambda n, p: (p,)),
    "Geometric": _SpecialCase("NegBinomial", lambda p: (1.0, p), lambda size, p: (p,)),
}


@dataclass(frozen=True)
class Distribution(Composite):
    """One member of `family`, whose parameters are `components`. Impossible ones raise `ValueError`."""

    family: Family
    components: tuple[float, ...]

    def __post_init__(self) -> None:
        family = self.family
        if family.is_multivariate and not 2 <= len(self.components) <= MAX_DIRICHLET_PARAMETERS:
            raise ValueError(f"{family.name} takes 2 to {MAX_DIRICHLET_PARAMETERS} parameters")
        for parameter, number in zip(self.parameters, self.components, strict=True):
            if not abs(number) <= MAX_PARAMETER_MAGNITUDE or 0 < abs(number) < 1 / MAX_PARAMETER_MAGNITUDE:
                raise ValueError(f"in {family.usage}, {parameter.name} is too large or too close to zero")
            if not parameter.domain.contains(number):
                raise ValueError(
                    f"in {family.usage}, {parameter.name} must be {parameter.domain.value}, not {number:g}"
                )
        if family.name == "Uniform" and self.components[0] >= self.components[1]:
            raise ValueError(f"in {family.usage}, lower must be below upper")

    def __str__(self) -> str:
        return self.format_call(lambda number: f"{number:.12g}")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The parameter of each component."""
        return self.family.parameters * (len(self.components) if self.family.is_multivariate else 1)

    def format_call(self, format_number: Callable[[float], str]) -> str:
        """Return the distribution as a student can enter it, such as `Beta(9, 5)`."""
        return f"{self.family.name}({', '.join(map(format_number, self.components))})"

    def format_description(self, format_number: Callable[[float], str]) -> str:
        """Return the distribution in words that leave no convention open: "Gamma with shape 3 and rate 2"."""
        family = self.family
        *others, last = (
            parameter.phrase.format(format_number(number))
            for parameter, number in zip(self.parameters, self.components, strict=True)
        )
        phrases = f"{', '.join(others)} and {last}" if others else last
        text = f"{family.label} with {'parameters ' * family.is_multivariate}{phrases}"
        if family.name == "Normal":
            return f"{text} (SD {math.sqrt(self.components[1]):.4g})"
        return f"{text}, {family.remark}" if family.remark else text

    def map_numbers(self, function: Callable[[float], float]) -> Distribution:
        """Return the member of the same family whose parameters are transformed by `function`."""
        return Distribution(self.family, tuple(map(function, self.components)))

    def list_parts(self) -> list[str | float]:
        name = self.family.name
        arguments: list[str | float] = [part for number in self.components for part in (", ", number)]
        return [DualText(f"{name}(", rf"\text{{{name}}}("), *arguments[1:], ")"]

    def to_general_form(self) -> Distribution:
        """Return the same distribution in the most general family that contains it."""
        if self.family.name == "BetaBinomial" and self.components[0] == 1:
            return Distribution(
                FAMILIES["Binomial"], (1.0, self.family.calculate_moments(*self.components)[0])
            )
        case = _SPECIAL_CASES.get(self.family.name)
        if case and (components := case.generalize(*self.components)):
            return Distribution(FAMILIES[case.general_name], components)
        return self

    def convert_like(self, other: Distribution) -> Distribution | None:
        """Return the same distribution with the family and parameter count of `other`, or None."""
        if self.family is other.family:
            return self if len(self.components) == len(other.components) else None
        try:
            general = self.to_general_form()
            if general.family is other.family:
                return general
            case = _SPECIAL_CASES.get(other.family.name)
            if case is None or case.general_name != general.family.name:
                return None
            special = Distribution(other.family, case.specialize(*general.components))
        except ValueError:  # a converted parameter exceeds MAX_PARAMETER_MAGNITUDE
            return None
        pairs = zip(special.to_general_form().components, general.components, strict=True)
        return special if all(math.isclose(*pair, rel_tol=_EQUALITY_TOLERANCE) for pair in pairs) else None

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, whose keys must not change."""
        return {"family": self.family.name, "parameters": list(self.components)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Distribution:
        return cls(FAMILIES[stored["family"]], tuple(map(float, stored["parameters"])))
