"""The smallest problem files, for tests of every layer."""

TRUE_FALSE_SOURCE = """
title = "Confidence"
question = "A 95% confidence interval contains the parameter with probability 0.95."
closing = "It is a statement about the procedure."
answer = { kind = "choice", key = "false", shuffle = false }
option = [{ id = "true", text = "True" }, { id = "false", text = "False" }]
"""

FAIR_COIN_SOURCE = """
title = "A fair coin"
topic = "Coins & dice"
question = "What is the chance of heads?"
closing = "The two sides are alike."
answer = { kind = "probability", key = 0.5 }
"""

TWO_PART_SOURCE = """
title = "Two parts"
question = "A coin has two identical sides."

[[part]]
name = "chance"
question = "What is the chance of heads?"
answer = { kind = "probability", key = "1 / 2" }

[[part]]
name = "is_fair"
question = "Is it fair?"
answer = { kind = "choice", key = "yes", shuffle = false }
option = [{ id = "yes", text = "Yes" }, { id = "no", text = "No" }]
"""
