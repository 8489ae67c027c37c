"""Formula functions that would solve a problem outright, so the student's calculator does not offer them."""

from functools import lru_cache

import scipy

from bayes_engine.formulas.functions.distributions import dbeta, qbeta
from bayes_engine.formulas.values import Value, Vector, as_vector, make_vector


@lru_cache(maxsize=256)
def hpd_tail(level: float, a: float, b: float) -> float:
    """Probability below the highest-density interval of Beta(a, b)."""
    if not 0 < level < 1:
        raise ValueError("the level must be between 0 and 1")
    if a <= 1 and b <= 1:
        raise ValueError("a flat or U-shaped Beta has no single highest-density interval")
    if a <= 1 or b <= 1:
        return 0.0 if a <= 1 else 1 - level

    def calculate_density_difference(tail: float) -> float:
        return dbeta(qbeta(tail, a, b), a, b) - dbeta(qbeta(min(tail + level, 1.0), a, b), a, b)

    return float(scipy.optimize.brentq(calculate_density_difference, 0.0, 1 - level, xtol=1e-12))


def simulate_metropolis_states(
    proposals: Value, heights: Value, uniforms: Value, start: float, height: float
) -> Vector:
    """The state after each move: a proposal is taken when its uniform is below the ratio of heights."""
    state, states = start, []
    for proposal, proposed_height, uniform in zip(
        *map(as_vector, (proposals, heights, uniforms)), strict=True
    ):
        if uniform < proposed_height / height:
            state, height = proposal, proposed_height
        states.append(state)
    return make_vector(states)
