"""Checks that drawn data do not contradict the prior."""

from collections.abc import Iterator
from contextlib import suppress

from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.formula import Formula
from bayes_engine.problems.variant import Variant

MIN_PRIOR_TAIL = 0.01

# Each applies to a problem that has all its names as parameters.
_PRIOR_TAILS = [
    Formula(f"prior_tail({arguments})", SourceLocation("", "require"))
    for arguments in (
        "BetaBinomial(n, a, b), x",
        "NegBinomial(shape, rate / (rate + exposure)), total",
        "Normal(prior_mean, prior_sd^2 + sigma^2 / n), xbar",
        "Normal(prior_mean, prior_sd^2 + sigma^2 / n), average",
    )
]


def find_prior_conflicts(variant: Variant) -> Iterator[ProblemError]:
    """Yield advice if the data of `variant` are improbable under its prior.

    A problem whose `require` calls `prior_tail` has set its own limit, and is not checked.
    """
    problem = variant.problem
    if any("prior_tail" in condition.functions for condition in problem.conditions):
        return
    for formula in _PRIOR_TAILS:
        if formula.names <= problem.parameter_names:
            with suppress(EvaluationError):
                if (tail := formula(variant.scope)) < MIN_PRIOR_TAIL:
                    yield AdvisoryError(
                        SourceLocation(problem.file, "require"),
                        f"the data contradict the prior, with a prior predictive tail of {tail:.2g}; "
                        f"require {formula.text} > {MIN_PRIOR_TAIL}, or an upper limit if that is the point",
                    )
