import json

import pytest

from bayes_engine import MarkingScheme
from tests.bayes_engine.factories import make_calculation, make_choice_problem, make_problem

TWO_DECIMALS = {"kind": "number", "decimals": 2}


def get_outcomes(variant, *entries):
    return [variant.mark(text).outcome for text in entries]


def test_bounds_are_included_and_compared_exactly():
    variant = make_calculation(TWO_DECIMALS, key="0.35").given()
    assert get_outcomes(variant, "0.34", "0.36") == ["right", "right"]
    assert get_outcomes(variant, "0.36000000000000000001", "0.33999999999999999999") == ["wrong", "wrong"]


def test_a_key_of_zero_has_no_floating_point_error():
    variant = make_calculation(TWO_DECIMALS, key="log((0.1 + 0.2) / 0.3)").given()
    assert (variant.key, variant.answer, variant.mark("0").outcome) == (0, "0.00", "right")


def test_a_tiny_key_is_marked_and_shown_by_significant_figures():
    variant = make_calculation({"kind": "probability"}, key="3.2e-9").given()
    assert get_outcomes(variant, "0", "3.2e-9") == ["wrong", "right"]
    assert variant.answer == "3.20 × 10⁻⁹"


def test_a_z_score_from_a_table_is_a_valid_route():
    variant = make_calculation(
        {"kind": "probability", "figures": 4}, z="(53 - 50) / 7", key="1 - pnorm(z)"
    ).given()
    assert get_outcomes(variant, "0.3341", "0.3336", "0.3334") == ["right", "right", "wrong"]


def test_steps_rounded_to_four_figures_or_four_decimals_are_valid_routes():
    variant = make_calculation({"kind": "number", "figures": 5}, small="1 / 81", key="1 / small").given()
    assert get_outcomes(variant, "81", "80.972", "81.301", "81.31") == ["right", "right", "right", "wrong"]


def test_a_result_rounded_to_four_figures_may_be_rounded_again():
    route = {"route": [{"name": "other-rule", "replace": {"key": "0.046147"}}]}
    variant = make_calculation({"kind": "probability"}, extra=route, key="0.046081").given()
    assert get_outcomes(variant, "0.0462", "0.0463") == ["right", "wrong"]


def test_whole_number_steps_stay_exact():
    variant = make_calculation({"kind": "number", "decimals": 0}, big="123456", key="big - 123000").given()
    assert (variant.accepted_ranges[0].low, variant.accepted_ranges[0].high) == (455, 457)


def test_a_declared_route_widens_the_accepted_range():
    route = {"route": [{"name": "other-rule", "replace": {"key": "0.373"}}]}
    variant = make_calculation({"kind": "probability"}, extra=route, key="0.371").given()
    assert get_outcomes(variant, "0.373", "0.374") == ["right", "wrong"]


def test_extra_digits_are_never_penalised():
    variant = make_problem(answer={"kind": "probability", "decimals": 2}).given(a=2, b=2, x=7, n=10)
    assert set(get_outcomes(variant, "9/14", "0.642857", "0.64", "64.3%")) == {"right"}


@pytest.mark.parametrize(("key", "shown", "other"), [("0.625", "0.63", "0.62"), ("0.075", "0.08", "0.07")])
def test_either_neighbour_of_a_tie_is_right(key, shown, other):
    variant = make_calculation(TWO_DECIMALS, key=key).given()
    assert variant.answer == shown
    assert get_outcomes(variant, shown, other) == ["right", "right"]


def test_the_question_shows_the_exact_numbers_that_the_key_uses():
    assert "Beta(2.0149, 2)" in make_problem().given(a=2.0149, b=2, x=7, n=10).question


def test_a_rounded_step_keeps_its_final_zero():
    variant = make_calculation(
        {"kind": "number"}, near="0.60904321", exact="0.609", key="near + exact"
    ).given()
    assert [step.show for step in variant.steps[:2]] == ["0.6090", "0.609"]


def test_odds_may_be_written_one_to_x_but_not_inverted():
    variant = make_calculation({"kind": "odds"}, key="1 / 10.549").given()
    assert variant.answer == "1:10.5"
    assert get_outcomes(variant, "1:10.5", "0.0948", "10.5:1") == ["right", "right", "wrong"]


def test_both_ends_of_an_interval_must_be_right():
    variant = make_calculation({"kind": "interval"}, key="[0.3857, 0.8614]").given()
    assert get_outcomes(variant, "(0.386, 0.861)", "(0.386, 0.87)", "0.386") == [
        "right",
        "wrong",
        "unreadable",
    ]


def test_integers_are_exact_and_get_no_near_miss_message():
    variant = make_calculation({"kind": "integer"}, key="12").given()
    assert get_outcomes(variant, "12", "13") == ["right", "wrong"]
    assert variant.mark("13").message == variant.mark("500").message


def test_a_mistake_gets_its_feedback_and_a_near_miss_is_told_about_rounding():
    variant = make_problem().given(a=2, b=2, x=7, n=10)
    assert variant.mistakes == {"ignores-prior": 0.7}
    assert (variant.mark("70%").mistake, variant.mark("70%").message) == ("ignores-prior", "Use the prior.")
    assert (variant.mark("0.64").outcome, variant.mark("0.64").mistake) == ("wrong", None)
    assert "rounding" in variant.mark("0.64").message
    assert "rounding" not in variant.mark("0.2").message


def test_an_unreadable_verdict_does_not_depend_on_the_key():
    assert len({make_problem().draw(seed).mark("64.3") for seed in range(5)}) == 1


def test_a_problem_may_set_its_own_tolerance():
    variant = make_calculation({"kind": "number", "decimals": 2, "tolerance": 0.1}, key="3.3").given()
    assert get_outcomes(variant, "3.405", "3.406") == ["right", "wrong"]


def test_a_choice_takes_a_letter_or_an_id():
    variant = make_choice_problem('"two"', {"one": "1", "two": "2", "three": "3"}, shuffle=False).draw(1)
    assert get_outcomes(variant, "two", "b", "A", "Z", "") == [
        "right",
        "right",
        "wrong",
        "unreadable",
        "unreadable",
    ]
    assert (variant.mark("A").mistake, variant.mark("A").message) == ("one", "Not one.")


def test_a_stored_variant_is_marked_by_its_stored_scheme():
    issued = make_problem().given(a=2, b=2, x=7, n=10)
    params, scheme = json.loads(json.dumps([issued.params, issued.scheme.to_json()]))
    changed = make_calculation({"kind": "probability"}, draw=dict.fromkeys("abxn", 1), key="a / n")
    assert MarkingScheme.from_json(scheme) == issued.scheme
    assert changed.restore_variant(params, MarkingScheme.from_json(scheme)).mark("9/14").outcome == "right"
    assert changed.recompute_variant(params).key == 0.2
