"""Solves decision problems by enumeration and numerical search, without the bank's formulas."""

from itertools import product

import numpy as np
from scipy import integrate, optimize


def calculate_best_rule_payoff(payoffs, prior, likelihoods):
    """Return the highest expected payoff over all maps from test results to actions.

    `payoffs` is indexed by action and state, and `likelihoods` by result and state.
    """
    payoffs, joint = np.array(payoffs), np.array(likelihoods) * prior
    rules = product(range(len(payoffs)), repeat=len(joint))
    return max((payoffs[list(rule)] * joint).sum() for rule in rules)


def calculate_test_value(payoffs, prior, hit, false_alarm):
    """Return the rise in expected payoff from a binary test. `prior` is the first state's probability."""
    weights, favourable = [prior, 1 - prior], np.array([hit, false_alarm])
    informed = calculate_best_rule_payoff(payoffs, weights, [favourable, 1 - favourable])
    return informed - calculate_best_rule_payoff(payoffs, weights, [[1, 1]])


def minimise_linear_loss(posterior, under, over):
    """Return the estimate with the least expected loss, which is integrated on each side of the estimate."""
    ends = posterior.ppf([1e-9, 1 - 1e-9])

    def calculate_risk(estimate):
        points = np.linspace(estimate, ends, 801).T
        losses = np.array([[over], [under]]) * abs(points - estimate)
        return abs(integrate.simpson(losses * posterior.pdf(points), x=points)).sum()

    return optimize.minimize_scalar(calculate_risk, bounds=ends, options={"xatol": 1e-8}).x
