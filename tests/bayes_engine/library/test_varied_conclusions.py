"""Problems reach each of their conclusions, and nothing but the method reveals which."""

import re
from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

from bayes_engine import bank

DRAW_COUNT = 200


@cache
def draw_variants(slug):
    return [bank()[slug].draw(seed) for seed in range(DRAW_COUNT)]


def get_right_option(variant):
    return next(option for option in variant.options if option.id == variant.key)


def test_three_guesses_rarely_find_the_number_of_positives():
    counts = Counter(bank()["positives-needed"].draw(seed).key for seed in range(600))
    assert sum(count for _, count in counts.most_common(3)) <= 0.3 * counts.total()


def rank_posterior_height(firsts, seconds, places, **_):
    """Return the number of curves that are taller than the posterior."""
    heights = stats.beta.pdf(np.linspace(0, 1, 501)[:, None], firsts, seconds).max(axis=0)
    return (heights > heights[int(places[2]) - 1]).sum()


def test_the_posterior_curve_can_have_any_height():
    counts = Counter(rank_posterior_height(**variant.params) for variant in draw_variants("match-the-curves"))
    assert len(counts) == 3
    assert max(counts.values()) < 0.5 * DRAW_COUNT


def test_the_options_do_not_reveal_the_grade_of_the_evidence():
    variants = draw_variants("read-the-evidence")
    openings = Counter(get_right_option(variant).text.split()[0] for variant in variants)
    assert openings.keys() == {"Anecdotal", "Moderate", "Strong", "Very", "Extreme"}
    assert max(openings.values()) < 0.35 * DRAW_COUNT
    repeated_count = 0
    for variant in variants:
        counts = Counter(option.text.split()[0] for option in variant.options)
        repeated_count += counts[get_right_option(variant).text.split()[0]] > 1
    assert repeated_count < 0.45 * DRAW_COUNT


@pytest.mark.parametrize("slug", ["metropolis-accept", "hastings-accept"])
def test_a_move_is_sometimes_certain_and_always_has_two_named_mistakes(slug):
    variants = draw_variants(slug)
    certain_variants = [variant for variant in variants if variant.key == 1]
    assert 0.01 < len(certain_variants) / DRAW_COUNT < 0.1
    assert all("always taken" in variant.solution for variant in certain_variants)
    assert min(len(variant.mistakes) for variant in variants) >= 2


def test_chains_sometimes_agree_and_the_closing_says_so():
    variants = draw_variants("r-hat")
    assert min(variant.key for variant in variants) < 1.01
    assert 0.2 < np.mean([variant.key < 1.1 for variant in variants]) < 0.6
    for variant in variants[:40]:
        assert ("These chains pass" in variant.closing) == (variant.key < 1.1)


def test_a_significant_result_can_favour_either_model():
    variants = draw_variants("lindley")[:40]
    assert {(variant.key > 1, "yet the data favour" in variant.closing) for variant in variants} == {
        (True, True),
        (False, False),
    }


@pytest.mark.parametrize("slug", ["is-it-proper", "when-map-is-mle"])
def test_none_is_sometimes_right(slug):
    assert 0.1 < np.mean([variant.key == "none" for variant in draw_variants(slug)]) < 0.3


def test_a_confident_prior_that_includes_the_truth_converges_to_it():
    assert bank()["excluded-value"].given(low=0.4, high=0.6, truth=0.47, leak=0).key == "true-value"


def read_lines(variant):
    """Return the numbers in each numbered line of the working that `variant` quotes."""
    lines = re.split(r"> [1-5]\. ", variant.statement.partition("(a)")[0])[1:]
    return [[float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", line)] for line in lines]


def check_normal_update(variant, prior_mean, prior_sd, sigma, n, average, **_):
    precisions = [prior_sd**-2, n / sigma**2]
    expected = [sigma**2 / n, np.average([prior_mean, average], weights=precisions), 1 / sum(precisions)]
    printed = [numbers[-1] for numbers in read_lines(variant)[:3]]
    uses_sd = bool(re.search(r"1\.96 \\times \\sqrt", variant.statement))
    return [*np.isclose(printed, expected, rtol=1e-3), uses_sd]


def check_wilson_interval(variant, x, n, **_):
    ends = np.array(stats.binomtest(int(x), int(n)).proportion_ci(method="wilson"))
    denominator = 1 + stats.chi2.ppf(0.95, 1) / n
    expected = [ends.mean() * denominator, np.ptp(ends) / 2 * denominator, denominator]
    lines = read_lines(variant)
    printed = [numbers[-1] for numbers in lines[:3]]
    return [*np.isclose(printed, expected, atol=1e-3), np.allclose(lines[3][-2:], ends, atol=1e-3)]


@pytest.mark.parametrize(
    ("slug", "check_lines"),
    [("error-added-variances", check_normal_update), ("error-wilson", check_wilson_interval)],
)
def test_the_rubric_names_the_first_wrong_line_which_can_be_any_or_none(slug, check_lines):
    wrong_lines = set()
    for variant in draw_variants(slug)[:60]:
        results = check_lines(variant, **variant.params)
        line = results.index(False) + 1 if False in results else None
        assert variant.rubric[0][1].startswith(f"Names line {line} " if line else "Says that"), variant.params
        wrong_lines.add(line)
    assert wrong_lines == {None, 1, 2, 3, 4}


def test_the_best_step_size_can_come_in_any_position():
    assert {np.argsort(variant.params["steps"])[1] for variant in draw_variants("sketch-traces")} == {0, 1, 2}


def test_the_rubric_for_the_equal_tailed_interval_refuses_the_hpd_interval():
    for variant in draw_variants("sketch-two-intervals")[:40]:
        a, b, level = (variant.params[name] for name in ("a", "b", "level"))
        tails = np.linspace(0, 1 - level, 201)
        intervals = stats.beta.ppf(tails[:, None] + [0, level], a, b)
        hpd = intervals[np.nanargmin(np.diff(intervals))]
        tolerance, *ends = map(float, re.findall(r"0\.\d+", variant.rubric[1][1]))
        assert ends == pytest.approx(stats.beta.interval(level, a, b), abs=0.0051)
        assert np.abs(hpd - ends).max() > tolerance + 0.015
