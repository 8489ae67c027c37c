import pytest

from bayes_engine import bank


def get_slug(solve):
    """Return the slug of the problem that a function solves: "beta-mean" for `solve_beta_mean`."""
    return solve.__name__.removeprefix("solve_").replace("_", "-")


def assert_keys_match(slug, solve, draws=20, rel=1e-6):
    """Compare keys with `solve`, which takes the parameters and does not use the problem's formulas."""
    for seed in range(draws):
        variant = bank()[slug].draw(seed)
        expected = solve(**variant.params)
        if not isinstance(expected, str):
            expected = pytest.approx(expected, rel=rel, abs=1e-12)
        assert variant.key == expected, variant.params
