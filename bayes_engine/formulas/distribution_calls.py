"""Evaluates `quantile`, `median`, `cdf` and `density` of a `Distribution`, by its family's R functions."""

from collections.abc import Callable, Collection

from bayes_engine.families import FAMILIES, Distribution
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.functions.distribution_values import to_r_parameters
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.formulas.values import Value

# For each formula function that takes a distribution, the prefix of the R function that it calls.
R_PREFIXES = {"density": "d", "cdf": "p", "quantile": "q", "median": "q"}


def evaluate_distribution(
    prefix: str, distribution: Distribution, x: float, lookup: Callable[..., Value] | None = None
) -> float:
    """Return the d, p or q function, by `prefix`, of `distribution` at `x`.

    `lookup` is the value of `LOOKUP_KEY`, if printed tables are in use. Raise `ValueError` for a Dirichlet.
    """
    parameters, location, scale = to_r_parameters(distribution)
    function = FUNCTIONS[prefix + distribution.family.r_name]
    charge_operations(function.cost)
    argument = x if prefix == "q" else (x - location) / scale
    result: float = (
        function.call_with_lookup(lookup, argument, *parameters)
        if lookup and function.is_tabulated
        else function.call(argument, *parameters)
    )
    return {"d": result / scale, "p": result, "q": location + scale * result}[prefix]


def list_implied_functions(names: Collection[str]) -> set[str]:
    """Return the R functions that the formula functions `names` may call: Beta and quantile give qbeta."""
    return {
        R_PREFIXES[name] + family.r_name
        for name in R_PREFIXES.keys() & names
        for family in FAMILIES.values()
        if family.name in names and not family.is_multivariate
    }
