"""Formula functions for the exact distribution of an LD50, a predicted count, or a ratio of two rates."""

from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.functions.targets import QUADRATURE_COST, require_logistic
from bayes_engine.formulas.values import Vector, make_vector, to_flag, to_int
from bayes_engine.samplers import Model, exact_summaries

MAX_PREDICTED_TRIALS = 100


def _require_central_probability(probability: float) -> float:
    if not 0.005 <= probability <= 0.995:
        raise ValueError("the probability must be from 0.005 to 0.995")
    return probability


def calculate_ld50_quantile(posterior: Model, probability: float) -> float:
    """A true quantile of −alpha / beta in a logistic posterior: the dose at which half respond."""
    charge_operations(2 * QUADRATURE_COST)
    return exact_summaries.calculate_ld50_quantile(
        require_logistic(posterior), _require_central_probability(probability)
    )


def calculate_logistic_predictive(posterior: Model, dose: float, trials: float) -> Vector:
    """The posterior predictive probabilities of 0, 1, … responses in new trials at a dose."""
    if not 1 <= trials <= MAX_PREDICTED_TRIALS:
        raise ValueError(f"trials must be from 1 to {MAX_PREDICTED_TRIALS}")
    charge_operations(QUADRATURE_COST + 30 * trials)
    probabilities = exact_summaries.calculate_logistic_predictive(
        require_logistic(posterior), dose + 0.0, to_int(trials, "trials")
    )
    return make_vector(probabilities.tolist())


def calculate_ratio_quantile(
    probability: float, a1: float, b1: float, a2: float, b2: float, odds: float = 0
) -> float:
    """A quantile of Beta(a1, b1) over an independent Beta(a2, b2); with odds, of their odds ratio."""
    if not all(1 <= shape <= 100_000 for shape in (a1, b1, a2, b2)):
        raise ValueError("each Beta parameter must be from 1 to 100000")
    charge_operations(QUADRATURE_COST / 2)
    return exact_summaries.calculate_ratio_quantile(
        _require_central_probability(probability), (a1, b1), (a2, b2), is_odds_ratio=to_flag(odds, "odds")
    )
