"""What can be summarised from a run: its parameters, and functions of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from bayes_engine.samplers.chains import Array, Chains
from bayes_engine.samplers.models import BivariateNormal, Logistic, Model, Regression, TwoProportions

# Fixed, so that the same chains always give the same new observations.
NOISE_SEED = 1763


@dataclass(frozen=True)
class DerivedQuantity:
    """A function of the chains of any of `model_types`.

    `calculate` also takes the keyword arguments in `argument_names`: the predictor value `x`, `trial_count`.
    """

    model_types: tuple[type[Model], ...]
    calculate: Callable[..., Array]
    argument_names: tuple[str, ...] = ()


def _calculate_linear_predictor(chains: Chains, x: float) -> Array:
    return chains.kept("alpha") + chains.kept("beta") * x


def _draw_new_response(chains: Chains, x: float) -> Array:
    return np.random.default_rng(NOISE_SEED).normal(
        _calculate_linear_predictor(chains, x), chains.kept("sigma")
    )


def _calculate_response_probability(chains: Chains, x: float) -> Array:
    probabilities: Array = scipy.special.expit(_calculate_linear_predictor(chains, x))
    return probabilities


def _draw_new_count(chains: Chains, x: float, trial_count: int) -> Array:
    probabilities = _calculate_response_probability(chains, x)
    return np.random.default_rng(NOISE_SEED).binomial(trial_count, probabilities).astype(float)


def _calculate_median_dose(chains: Chains) -> Array:
    # A chain that starts at a slope of 0 can stay there. No dose gives 50% then, so report 0.
    slopes = chains.kept("beta")
    doses: Array = np.divide(-chains.kept("alpha"), slopes, out=np.zeros_like(slopes), where=slopes != 0)
    return doses


def _calculate_difference(chains: Chains) -> Array:
    return chains.kept("theta1") - chains.kept("theta2")


def _calculate_odds_ratio(chains: Chains) -> Array:
    # A Gibbs draw can round to 0 or 1.
    first, second = (np.clip(chains.kept(name), 1e-15, 1 - 1e-15) for name in chains.names)
    ratios: Array = first * (1 - second) / (second * (1 - first))
    return ratios


# Stored runs refer to these names.
DERIVED_QUANTITIES = {
    "theta1 − theta2": DerivedQuantity((TwoProportions, BivariateNormal), _calculate_difference),
    "max(theta1 − theta2, 0)": DerivedQuantity(
        (TwoProportions,), lambda chains: np.maximum(_calculate_difference(chains), 0)
    ),
    "max(theta2 − theta1, 0)": DerivedQuantity(
        (TwoProportions,), lambda chains: np.maximum(-_calculate_difference(chains), 0)
    ),
    "odds ratio, theta1 to theta2": DerivedQuantity((TwoProportions,), _calculate_odds_ratio),
    "−alpha / beta": DerivedQuantity((Logistic,), _calculate_median_dose),
    "response probability at x": DerivedQuantity((Logistic,), _calculate_response_probability, ("x",)),
    "new count at x": DerivedQuantity((Logistic,), _draw_new_count, ("x", "trial_count")),
    "mean response at x": DerivedQuantity((Regression,), _calculate_linear_predictor, ("x",)),
    "new y at x": DerivedQuantity((Regression,), _draw_new_response, ("x",)),
}


def list_derived_quantities(model: Model | None) -> list[str]:
    """Return the names of the quantities that can be derived from the parameters of `model`."""
    return [name for name, derived in DERIVED_QUANTITIES.items() if isinstance(model, derived.model_types)]


def get_argument_names(quantity: str) -> tuple[str, ...]:
    """Return which of "x" and "trial_count" `quantity` depends on."""
    return DERIVED_QUANTITIES[quantity].argument_names if quantity in DERIVED_QUANTITIES else ()


def get_quantity_draws(chains: Chains, quantity: str, **arguments: float | None) -> Array:
    """Return the draws of `quantity` after burn-in. Any `arguments` that it does not take are ignored."""
    if quantity in chains.names:
        return chains.kept(quantity)
    derived = DERIVED_QUANTITIES[quantity]
    return derived.calculate(chains, **{name: arguments[name] for name in derived.argument_names})
