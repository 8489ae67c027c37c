"""A library upgrade must not change what a seed gives. Expected values come from release 0.1.0.

A tuning problem stores only its seed, and its mark depends on the run that this seed produces.
"""

import pytest

from bayes_engine import bank
from bayes_engine.answer_types.number import get_challenge


def test_a_seed_gives_the_same_parameters():
    assert bank()["beta-mean"].draw(0).params == {"story": "free-throws", "a": 10, "b": 2, "n": 24, "x": 17}


def test_a_seed_gives_the_same_chains():
    assert bank()["chain-file-interval"].draw(0).key == pytest.approx((0.06623195, 0.219), rel=1e-9)


def test_a_seed_gives_the_same_tuning_run():
    variant = bank()["tune-the-proposal"].draw(0)
    assert get_challenge(variant).calculate_ess(variant.key) == pytest.approx(2778.167157669531, rel=1e-9)
