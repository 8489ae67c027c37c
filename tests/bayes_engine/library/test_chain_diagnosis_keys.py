"""The chain diagnosis study, solved from the downloaded file with arviz-stats."""

import io
from itertools import count

import numpy as np
import pytest
from arviz_stats.base.array import array_stats

from bayes_engine import bank
from bayes_engine.problems.downloads import get_sampler_download


def read_draws(variant):
    rows = np.loadtxt(io.StringIO(get_sampler_download(variant).to_csv()), delimiter=",", skiprows=1)
    return rows[:, 2].reshape(4, -1)


def solve_study(draws, limit, goal, extra_burn_in=0):
    burn_in = next(length for length in count(0, 50) if draws[:, length:].max() <= limit) + extra_burn_in
    kept = draws[:, burn_in:]
    r_hat, ess = float(array_stats.rhat(kept)), float(array_stats.ess(kept, method="bulk"))
    mcse = np.sqrt(kept.var(ddof=1) / ess)
    return {
        "burn_in": burn_in,
        "r_hat": r_hat,
        "ess": ess,
        "mcse": mcse,
        "needed": burn_in + kept.var(ddof=1) / goal**2 * kept.shape[1] / ess,
        "conclusion": "disagree" if r_hat >= 1.01 else "imprecise" if mcse > goal else "ready",
    }


def test_keys_match_and_every_conclusion_occurs():
    conclusions = set()
    for seed in range(10):
        variant = bank()["chain-diagnosis-study"].draw(seed)
        expected = solve_study(read_draws(variant), variant.params["limit"], variant.params["goal"])
        assert {part.name: part.key for part in variant.parts} == pytest.approx(expected)
        conclusions.add(expected["conclusion"])
    assert conclusions == {"disagree", "imprecise", "ready"}


def test_a_burn_in_that_is_too_long_costs_only_its_own_part():
    variant = bank()["chain-diagnosis-study"].draw(1)
    answers = solve_study(read_draws(variant), variant.params["limit"], variant.params["goal"], 300)
    del answers["conclusion"]
    verdicts = variant.mark_parts({name: f"{value:.5g}" for name, value in answers.items()})
    assert [verdicts[name].outcome for name in answers] == ["wrong", *["right"] * 4]
