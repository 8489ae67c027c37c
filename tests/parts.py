"""A small problem with parts, for tests of every layer."""

from bayes_engine import parse_problem

STUDY_SOURCE = """
title = "A coin study"
topic = "conjugate-updates"
level = 1
question = 'The prior is Beta(<<a>>, <<b>>), and <<n>> trials give <<x>> successes.'
closing = "That is the whole study."

[draw]
a = "integer(2, 12)"
b = "integer(2, 12)"
n = "integer(15, 60)"
x = "integer(3, n - 3)"

[[part]]
name = "mean"
question = "Find the posterior mean."
answer = { kind = "probability" }
points = 2

[[part]]
name = "odds"
question = "Find the odds of a success in the next trial."
answer = { kind = "number" }

[[part]]
name = "bet"
question = "Is a success the likelier result?"
answer = { kind = "choice", shuffle = false }
option = [
    { id = "yes", text = "Yes", feedback = "Compare the odds with 1." },
    { id = "no", text = "No", feedback = "Compare the odds with 1." },
]

[[step]]
name = "total"
ask = "What is the sum of the posterior's parameters?"
value = "a + b + n"
show = "The sum is <<total>>."

[[step]]
name = "mean"
ask = "What is the mean?"
value = "(a + x) / total"
show = "The mean is <<mean>>."

[[step]]
name = "failure"
ask = "What is the chance of a failure?"
value = "1 - mean"
show = "It is 1 - <<mean>> = <<failure>>."

[[step]]
name = "odds"
ask = "What is the ratio of the two chances?"
value = "mean / failure"
show = "The odds are <<odds>>."

[[step]]
name = "bet"
value = "'yes' if odds > 1 else 'no'"
show = "Compare <<odds>> with 1."

[[mistake]]
name = "ignores-prior"
replace = { mean = "x / n" }
feedback = "That is the sample proportion."

[[mistake]]
name = "inverted"
replace = { odds = "failure / mean" }
feedback = "Those are the odds against."
"""

# The keys are 0.6, 1.5 and "yes", which is option A.
STUDY_PARAMS = {"a": 4, "b": 6, "n": 20, "x": 14}


def parse_study(source=STUDY_SOURCE):
    return parse_problem(source, "coin-study")
