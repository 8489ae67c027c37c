"""Keys and notes of the decisions topic, by enumerating decision rules and minimising expected loss."""

import numpy as np
import pytest
from scipy import optimize, stats

from bayes_engine import bank
from bayes_engine.notes import note
from tests.bayes_engine.library.assertions import assert_keys_match, get_slug
from tests.bayes_engine.library.decision_solvers import (
    calculate_best_rule_payoff,
    calculate_test_value,
    minimise_linear_loss,
)


def solve_expected_utility(chances, low, medium, high, **_):
    plans = zip(low, medium, high, strict=True)
    return max(np.average(np.sqrt(profits), weights=chances) for profits in plans)


def solve_treatment_threshold(story, cost, harm, **_):
    acting_losses = [cost if story in {"blossom", "spare-crane"} else 0, cost]
    return optimize.brentq(lambda p: np.subtract(acting_losses, [harm, 0]) @ [p, 1 - p], 0, 1)


def solve_value_of_information(prior, gain, loss, sure, hit, false_alarm, **_):
    return calculate_test_value([[gain, -loss], [sure, sure]], prior, hit, false_alarm)


def solve_asymmetric_loss(story, a, b, under, over, **_):
    posteriors = {"lift-repairs": stats.gamma(a, scale=1 / b), "rebate": stats.beta(a, b)}
    return minimise_linear_loss(posteriors.get(story, stats.norm(a, b)), under, over)


@pytest.mark.parametrize(
    "solve", [solve_expected_utility, solve_treatment_threshold, solve_value_of_information], ids=get_slug
)
def test_keys_match_enumeration(solve):
    assert_keys_match(get_slug(solve), solve)


def test_the_best_estimate_minimises_the_expected_loss():
    assert_keys_match("asymmetric-loss", solve_asymmetric_loss, rel=1e-5)


def test_a_test_that_cannot_change_the_choice_is_worth_zero():
    given = {"prior": 0.7, "gain": 200, "loss": 30, "sure": 10, "hit": 0.7, "false_alarm": 0.35}
    variant = bank()["value-of-information"].given(**given)
    assert solve_value_of_information(**given) == pytest.approx(0, abs=1e-9)
    assert variant.mark("0").outcome == "right"
    assert "worth nothing" in variant.solution


def test_the_audited_analysis_reaches_the_true_value_only_when_no_line_is_wrong():
    wrong_lines, verdicts = set(), set()
    for seed in range(60):
        params = bank()["error-value-of-a-test"].draw(seed).params
        payoffs = [[params["gain"], -params["loss"]], [0, 0]]
        expected = calculate_test_value(payoffs, params["prior"], params["hit"], 1 - params["specificity"])
        assert (abs(params["memo_worth"] - expected) < 0.3) == (params["wrong_line"] == 0), params
        wrong_lines.add(params["wrong_line"])
        verdicts.add(bool(expected > params["fee"]))
    assert wrong_lines == set(range(7))
    assert verdicts == {True, False}


def test_the_numbers_in_the_notes_agree_with_enumeration():
    payoffs, prior = np.array([[50, 60], [-40, 110]]), np.array([0.3, 0.7])
    forecast = np.array([stats.bernoulli.pmf(result, [0.8, 0.2]) for result in (1, 0)])
    baseline, perfect, informed = (
        calculate_best_rule_payoff(payoffs, prior, likelihoods)
        for likelihoods in ([[1, 1]], np.eye(2), forecast)
    )
    threshold = optimize.brentq(lambda p: (payoffs[0] - payoffs[1]) @ [p, 1 - p], 0, 1)
    rain_chances = forecast[:, 0] * prior[0] / (forecast @ prior)
    expected_texts = [
        *(f"| {value:.0f} |" for value in payoffs @ prior),
        f"= {threshold:.3f}$",
        f"= {perfect:.0f}$",
        f"worth {perfect - baseline:.0f}.",
        f"probability {forecast[0] @ prior:.2f}",
        *(f"{chance:.3f}" for chance in rain_chances),
        f"brings {informed:.1f}",
        f"worth {informed - baseline:.1f}",
    ]
    assert [text for text in expected_texts if text not in note("decisions").markdown] == []
    assert note("decisions").figure("f1").panels[0].layers[2].x[0] == pytest.approx(threshold)
