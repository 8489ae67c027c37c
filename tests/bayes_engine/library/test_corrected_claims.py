"""The notes and the problems give the right values where other sources print wrong ones."""

import pytest
from scipy import optimize, stats

from bayes_engine import bank
from bayes_engine.notes import note


def find_mode(distribution):
    return optimize.minimize_scalar(lambda theta: -distribution.pdf(theta), bounds=(0, 1)).x


WILSON = stats.binomtest(7, 10).proportion_ci(method="wilson")
SKEWED_POSTERIOR = stats.beta(2 + 3, 8 + 7)
CLAIMS = [
    ("intervals", f"it is $({WILSON.low:.3f}, {WILSON.high:.3f})$"),
    ("intervals", f"mode {find_mode(SKEWED_POSTERIOR):.3f} and the mean {SKEWED_POSTERIOR.mean():.3f}"),
    ("conjugate-updates", f"from {stats.beta.std(1, 20):.3f} to {stats.beta.std(2, 20):.3f}"),
    ("conjugate-updates", f"is {stats.beta.mean(701, 301):.2f} under $\\text{{Beta}}(1, 1)$"),
    ("conjugate-updates", f"{stats.beta.mean(750, 350):.2f} under $\\text{{Beta}}(50, 50)$"),
    ("conjugate-updates", "means, modes and HPD intervals still depend on the scale"),
    ("monte-carlo", "The stricter limit of 1.01 belongs to that statistic"),
    ("bayes-factors", "They agree only when the prior odds are 1"),
]


@pytest.mark.parametrize(("topic", "claim"), CLAIMS)
def test_a_note_states_the_right_claim(topic, claim):
    assert claim in " ".join(note(topic).markdown.split())


@pytest.mark.parametrize(
    ("slug", "params", "misprint"),
    [
        ("beta-equal-tailed", {"a": 2, "b": 2, "x": 7, "n": 10}, "(0.3942, 0.8567)"),
        ("wilson", {"x": 7, "n": 10}, "(0.394, 0.887)"),
    ],
)
def test_a_misprinted_interval_is_marked_wrong(slug, params, misprint):
    assert bank()[slug].given(level=0.95, **params).mark(misprint).outcome == "wrong"
