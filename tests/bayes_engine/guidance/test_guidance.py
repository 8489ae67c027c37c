import re

import pytest

from bayes_engine import Unreadable, bank, parse_problem, read_answer
from bayes_engine.formulas.values import as_vector
from bayes_engine.guidance import Walkthrough, build_hints, has_walkthrough
from tests.practice.samples import CHOICE, SCREENING, SCREENING_PARAMS

VARIANT = SCREENING.given(**SCREENING_PARAMS)
INTERVAL = parse_problem(
    """
title = "An interval"
topic = "intervals"
level = 1
answer = { kind = "interval", decimals = 2 }
question = "Mean <<centre>>, variances <<variances>>."
draw = { centre = "grid(10, 20, 0.1)", variances = "[grid(1, 3, 0.1), grid(4, 6, 0.1)]" }
step = [
  { name = "precisions", ask = "The precisions?", value = "1 / variances", show = "<<precisions>>" },
  { name = "spread", ask = "The SD?", value = "sqrt(1 / sum(precisions))", show = "<<spread>>" },
  { name = "lower", ask = "The lower end?", value = "centre - 2 * spread", show = "<<lower>>" },
  { name = "upper", ask = "The upper end?", value = "centre + 2 * spread", show = "<<upper>>" },
  { name = "ends", ask = "From <<lower>> to where?", value = "[lower, upper]", show = "<<ends>>" },
]
""",
    "an-interval",
).given(centre=12, variances=[2, 5])


def get_outcomes(*entries, variant=VARIANT):
    return [step.outcome for step in Walkthrough(variant, entries).steps]


def test_hints_show_every_step_but_the_last_which_is_only_asked():
    assert [hint.show for hint in build_hints(VARIANT)] == [
        "Ill and positive: 0.09.",
        "Healthy and positive: 0.162.",
        "Positive: 0.252.",
        "",
    ]


def test_a_step_that_is_one_end_of_the_key_is_withheld_too():
    assert [bool(hint.show) for hint in build_hints(INTERVAL)] == [True, True, False]
    walkthrough = Walkthrough(INTERVAL, [None, None])
    assert (walkthrough.is_complete, walkthrough.next_question) == (True, "")


def test_a_problem_without_working_offers_no_help():
    assert (build_hints(CHOICE.draw(1)), has_walkthrough(CHOICE.draw(1))) == ((), False)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["0.09", "16.2%", "0.09+0.162"], ["right", "right", "right"]),
        (["0.08", "0.162", "0.242"], ["slip", "right", "follows"]),
        (["0.08", "0.162", "0.252"], ["slip", "right", "right"]),
        (["0.08", "0.17", "0.3"], ["slip", "slip", "slip"]),
        ([None, "0.162", "0.253"], ["shown", "right", "slip"]),
        (["0", "0.162", "0.162"], ["unusable", "right", "slip"]),
        (["1", "0.162", "1.162"], ["unusable", "right", "unusable"]),
        (["0.5", "0.162", "0.252"], ["unusable", "right", "right"]),
        (["0.09", "-0.05", "0.04"], ["right", "unusable", "unusable"]),
        (["9", "0.162", "9.162"], ["unusable", "right", "unusable"]),
        (["0.09", "0.162", "0.09"], ["right", "right", "unusable"]),
    ],
)
def test_a_slip_is_carried_forward_but_a_trivial_or_impossible_value_is_not(entries, expected):
    assert get_outcomes(*entries) == expected


def test_the_answer_follows_only_from_a_slip_that_was_carried():
    def is_follow_through(entries, answer):
        return Walkthrough(VARIANT, entries).is_follow_through(read_answer(answer, "probability"))

    assert is_follow_through(["0.08", "0.162", "0.242"], "0.331")
    assert not is_follow_through(["0.08", "0.162", "0.242"], "0.34")
    assert not is_follow_through(["0", "0.162", "0.162"], "0")


def test_a_slip_that_is_a_named_mistake_gets_its_feedback_and_keeps_the_right_value_hidden():
    walkthrough = Walkthrough(VARIANT, ["0.09", "0.18"])
    assert (walkthrough.first_error_step, walkthrough.steps[1].show) == (2, "")
    assert walkthrough.steps[1].feedback == "Only the healthy can be false positives."


def test_a_list_is_asked_for_whole_and_rounding_is_no_error():
    assert get_outcomes("1/2, 0.2", "1.20", variant=INTERVAL) == ["right", "right"]
    assert get_outcomes("2, 5", "0.378", variant=INTERVAL)[0] == "unusable"
    assert get_outcomes("0.25, 0.04", "1.857", variant=INTERVAL) == ["slip", "follows"]
    with pytest.raises(Unreadable, match="takes 2 numbers"):
        Walkthrough(INTERVAL, ["0.5"])


def format_entry(value):
    return ", ".join(f"{item:.0f}" if item.is_integer() else f"{item:.4g}" for item in as_vector(value))


def extract_decimals(text):
    return {float(digits) for digits in re.findall(r"\d+\.\d+", text)}


@pytest.mark.parametrize("slug", bank())
def test_every_problem_in_the_bank_can_be_guided(slug):
    problem = bank()[slug]
    for seed in range(1 if problem.sampler else 4):
        variant = problem.draw(seed)
        shown = " ".join(f"{hint.ask} {hint.show}" for hint in build_hints(variant))
        new = extract_decimals(shown) - extract_decimals(variant.question)
        ends_shown = [
            any(accepted.measure_distance(number) == 0 for number in new)
            for accepted in variant.accepted_ranges
        ]
        assert not (ends_shown and all(ends_shown)), seed

        names = Walkthrough(variant).step_names
        walkthrough = Walkthrough(variant, [format_entry(variant.scope[name]) for name in names])
        assert [step.outcome for step in walkthrough.steps] == ["right"] * len(names), seed
        if names:
            check_that_a_first_slip_is_the_only_error(variant, names)


def check_that_a_first_slip_is_the_only_error(variant, names):
    correct_value = variant.scope[names[0]]
    slip = (
        type(correct_value)(item * 0.87 for item in correct_value)
        if isinstance(correct_value, tuple)
        else correct_value * 0.87
    )
    if get_outcomes(", ".join(map(repr, as_vector(slip))), variant=variant) == ["slip"]:
        student_values = variant.problem.step_sequence.evaluate_steps(variant.scope, fixed={names[0]: slip})
        walkthrough = Walkthrough(
            variant, [", ".join(map(repr, as_vector(student_values[name]))) for name in names]
        )
        assert {step.outcome for step in walkthrough.steps[1:]} <= {"right", "follows"}


def test_a_walkthrough_stops_at_the_operation_limit():
    heavy = "sum(sqrt(seq(1, 500) * x))"
    steps = "".join(f'{{ name = "s{n}", ask = "?", value = "{heavy}", show = "." }},' for n in range(18))
    source = f"""
    title = "Heavy"
    topic = "intervals"
    level = 1
    answer = {{ kind = "number" }}
    question = "<<x>>"
    draw = {{ x = "grid(2, 9, 0.1)" }}
    step = [{steps} {{ name = "last", ask = "?", value = "1 / s0", show = "." }}]
    """
    with pytest.raises(Unreadable, match="too long to walk"):
        Walkthrough(parse_problem(source, "heavy").given(x=2), ["7"] * 18)
