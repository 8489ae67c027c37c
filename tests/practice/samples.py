"""Small problems with easily verified answers, and helpers that issue and rekey them."""

from bayes_engine import parse_problem
from practice.models import ProblemVersion
from practice.selectors import rekey_issued_parts
from practice.services import build_issued_variants, save_issued_variants

SCREENING_SOURCE = """
title = "Screening"
topic = "diagnostic-tests"
level = 1
answer = { kind = "probability" }
question = "Prevalence <<prevalence>>, sensitivity <<sensitivity>>, specificity <<specificity>>."

[draw]
prevalence = "grid(0.01, 0.2, 0.001)"
sensitivity = "grid(0.80, 0.99, 0.01)"
specificity = "grid(0.80, 0.99, 0.01)"

[[step]]
name = "ill"
ask = "What share are ill and positive?"
value = "prevalence * sensitivity"
show = "Ill and positive: <<ill>>."

[[step]]
name = "healthy"
ask = "What share are healthy and positive?"
value = "(1 - prevalence) * (1 - specificity)"
show = "Healthy and positive: <<healthy>>."

[[step]]
name = "positive"
ask = "What share are positive?"
value = "ill + healthy"
show = "Positive: <<positive>>."

[[step]]
name = "posterior"
ask = "Of the positives, what share are ill?"
value = "ill / positive"
show = "The ratio is <<posterior>>."

[[mistake]]
name = "reversed-conditional"
replace = { posterior = "sensitivity" }
feedback = "That is the sensitivity."

[[mistake]]
name = "forgets-the-ill"
replace = { healthy = "1 - specificity" }
feedback = "Only the healthy can be false positives."
"""
SCREENING = parse_problem(SCREENING_SOURCE, "screening")
# Ill and positive 0.09, healthy and positive 0.18 x 0.9 = 0.162, so the key is 0.09 / 0.252 = 5/14.
SCREENING_PARAMS = {"prevalence": 0.1, "sensitivity": 0.9, "specificity": 0.82}
CORRECT_ANSWER = "5/14"
KEY_DIGITS = "0.357"

CHOICE = parse_problem(
    """
title = "Conjugacy"
topic = "conjugate-updates"
level = 1
answer = { kind = "choice", shuffle = false }
question = "Which prior is conjugate to the binomial?"
step = [{ name = "family", value = "'secret-right'", show = "The kernels match." }]
option = [
  { id = "secret-wrong", text = "Normal", feedback = "Look at the support." },
  { id = "secret-right", text = "Beta" },
]
""",
    "conjugacy",
)

PAPER = parse_problem(
    """
title = "A proof"
topic = "conjugate-updates"
level = 2
answer = { kind = "paper", task = "proof" }
question = "Derive the Beta posterior."
step = [{ show = "Multiply the kernels." }]
rubric = [{ points = 2, text = "Names the kernel." }]
""",
    "a-proof",
)


def issue_variant(owner=None, problem=SCREENING, **params):
    """Store a practice variant for `owner`, or a graded variant if `owner` is None."""
    variant = problem.given(**(params or (SCREENING_PARAMS if problem is SCREENING else {})))
    issued_variants = build_issued_variants(
        ProblemVersion.from_problem(problem), variant, graded=owner is None, owner_id=owner and owner.pk
    )
    save_issued_variants(issued_variants)
    return issued_variants[0]


def rekey_issued_variant(issued_variant, version):
    """Return the rekeyed copy of `issued_variant`, whose problem has no parts."""
    [rekeyed] = rekey_issued_parts([issued_variant], version)
    return rekeyed
