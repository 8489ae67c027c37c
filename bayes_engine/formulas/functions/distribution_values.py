"""Formula functions that construct a `Distribution`, such as `Beta(a, b)`, and that summarise one."""

import inspect
import math
from collections.abc import Callable

from bayes_engine.families import FAMILIES, Distribution, Domain, Family
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES
from bayes_engine.formulas.values import Value, Vector, as_vector, remove_float_error


def _make_constructor(family: Family) -> Callable[..., Distribution]:
    def construct_distribution(*arguments: Value) -> Distribution:
        if family.is_multivariate:
            return Distribution(family, tuple(item + 0.0 for items in arguments for item in as_vector(items)))
        numbers = (
            remove_float_error(number) if parameter.domain is Domain.COUNT else number + 0.0
            for parameter, number in zip(family.parameters, arguments, strict=True)
        )
        return Distribution(family, tuple(numbers))

    kind = (
        inspect.Parameter.VAR_POSITIONAL
        if family.is_multivariate
        else inspect.Parameter.POSITIONAL_OR_KEYWORD
    )
    parameters = [inspect.Parameter(parameter.name, kind) for parameter in family.parameters]
    construct_distribution.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    construct_distribution.__doc__ = (
        ", ".join(filter(None, (f"The {family.label} distribution", family.remark))) + "."
    )
    return construct_distribution


CONSTRUCTORS = {name: _make_constructor(family) for name, family in FAMILIES.items()}


def _require_distribution(value: Value) -> Distribution:
    if not isinstance(value, Distribution):
        raise ValueError("this needs a distribution, such as Beta(a, b)")
    return value


def list_parameters(distribution: Value) -> Vector:
    """The parameters of a distribution, as a list."""
    return Vector(_require_distribution(distribution).components)


def calculate_density(distribution: Value, x: Value) -> Value:
    """Density of a distribution at x, or its probability of exactly x."""
    # The compiler sends a call with a distribution to `distribution_calls`, so this only reports the error.
    return _require_distribution(distribution)


def calculate_cdf(distribution: Value, x: Value) -> Value:
    """Probability of at most x in a distribution."""
    return _require_distribution(distribution)


def to_r_parameters(distribution: Distribution) -> tuple[tuple[float, ...], float, float]:
    """Return the arguments of the family's R functions, and the location and scale that they lack.

    Raise `ValueError` for a Dirichlet.
    """
    match distribution.family.name, distribution.components:
        case "Normal", (mean, variance):
            return (mean, math.sqrt(variance)), 0.0, 1.0
        case "Bernoulli", (p,):
            return (1.0, p), 0.0, 1.0
        case "StudentT", (df, location, scale):
            return (df,), location, scale
        case "Dirichlet", _:
            raise ValueError("a Dirichlet has several variables; use the Beta distribution of one of them")
    return distribution.components, 0.0, 1.0


def calculate_prior_tail(distribution: Value, x: float) -> float:
    """The smaller of P(X ≤ x) and P(X ≥ x) in a prior predictive distribution."""
    parameters, location, scale = to_r_parameters(_require_distribution(distribution))
    member, standardized = NUMERIC_FAMILIES[distribution.family.r_name](*parameters), (x - location) / scale
    # The upper tail of a discrete family excludes its argument.
    threshold = math.ceil(remove_float_error(standardized)) - 1 if member.is_discrete else standardized
    return min(member.calculate_tail(standardized), member.calculate_tail(threshold, is_lower=False))


def _get_moment(distribution: Distribution, index: int, moment_name: str) -> Value:
    moment = distribution.family.calculate_moments(*distribution.components)[index]
    if distribution.family.is_multivariate:
        return Vector(moment)
    if math.isnan(moment):
        raise ValueError(f"{distribution} has no finite {moment_name}")
    return moment


def calculate_mean(distribution: Distribution) -> Value:
    """Return the mean, which is a list for a Dirichlet. Raise `ValueError` if it is not finite."""
    return _get_moment(distribution, 0, "mean")


def calculate_variance(distribution: Distribution) -> Value:
    """Return the variance, which is a list for a Dirichlet. Raise `ValueError` if it is not finite."""
    return _get_moment(distribution, 1, "variance")
