"""A wrong answer that comes from working at three figures."""

from bayes_engine import parse_problem

SOURCE = """
title = "A difference"
topic = "prediction"
level = 1
answer = { kind = "number" }
question = "Find <<a>>/7 - <<b>>/9."

[draw]
a = "integer(10, 60)"
b = "integer(10, 60)"

[[step]]
name = "first"
ask = "What is the first term?"
value = "a / 7"
show = "It is <<first>>."

[[step]]
name = "second"
ask = "What is taken from <<first>>?"
value = "b / 9"
show = "It is <<second>>."

[[step]]
name = "difference"
ask = "What is the difference?"
value = "first - second"
show = "It is <<difference>>."
"""


def mark_difference(text, a, b):
    return parse_problem(SOURCE, "difference").given(a=a, b=b).mark(text)


def test_the_feedback_names_the_step_that_was_rounded():
    verdict = mark_difference("10.9 - 10", a=76, b=90)
    assert (verdict.outcome, verdict.is_rounding_error, verdict.score) == ("wrong", True, 0)
    assert "step 1: “What is the first term?”" in verdict.message


def test_rounding_every_step_is_attributed_to_the_largest_error_without_showing_a_value():
    # 76/7 = 10.857 and 94/9 = 10.444.
    verdict = mark_difference("10.9 - 10.4", a=76, b=94)
    assert verdict.is_rounding_error
    assert "in step 2." in verdict.message
    assert "10.8" not in verdict.message


def test_another_near_answer_is_not_a_rounding_error():
    assert not mark_difference("0.88", a=76, b=90).is_rounding_error
