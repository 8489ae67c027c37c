"""The posteriors that can be sampled, by the name that a problem file or the lab uses."""

from bayes_engine.samplers.models.base import Model
from bayes_engine.samplers.models.hierarchical import Hierarchical
from bayes_engine.samplers.models.logistic import Logistic
from bayes_engine.samplers.models.normal import BivariateNormal, Normal, TwoModes
from bayes_engine.samplers.models.proportions import BetaBinomial, TwoProportions
from bayes_engine.samplers.models.regression import Regression

__all__ = [
    "MODELS",
    "BetaBinomial",
    "BivariateNormal",
    "Hierarchical",
    "Logistic",
    "Model",
    "Normal",
    "Regression",
    "TwoModes",
    "TwoProportions",
]


MODELS: dict[str, type[Model]] = {
    "beta-binomial": BetaBinomial,
    "logistic": Logistic,
    "regression": Regression,
    "hierarchical": Hierarchical,
    "two-proportions": TwoProportions,
    "normal": Normal,
    "bivariate-normal": BivariateNormal,
    "two-modes": TwoModes,
}
