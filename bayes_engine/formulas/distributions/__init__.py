"""The numerical methods of each family, from which formulas, the calculator and printed tables derive."""

from bayes_engine.formulas.distributions import continuous, discrete
from bayes_engine.formulas.distributions.base import NumericFamily

# By the suffix of R's function names, in the order of the manual.
NUMERIC_FAMILIES: dict[str, type[NumericFamily]] = {
    "beta": continuous.Beta,
    "norm": continuous.Normal,
    "gamma": continuous.Gamma,
    "invgamma": continuous.InverseGamma,
    "exp": continuous.Exponential,
    "chisq": continuous.ChiSquared,
    "t": continuous.StudentT,
    "cauchy": continuous.Cauchy,
    "unif": continuous.Uniform,
    "binom": discrete.Binomial,
    "pois": discrete.Poisson,
    "geom": discrete.Geometric,
    "nbinom": discrete.NegativeBinomial,
    "hyper": discrete.Hypergeometric,
    "betabinom": discrete.BetaBinomial,
}

__all__ = ["NUMERIC_FAMILIES", "NumericFamily"]
