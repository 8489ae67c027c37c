"""The entries of a variant's `[sampler]` table that the student receives: `chains` and `posterior`.

Entries with other names are visible only to the problem's formulas.
"""

from collections.abc import Iterable
from typing import Any

from bayes_engine.formulas.values import Scope
from bayes_engine.problems.variant import Variant
from bayes_engine.samplers import Chains, Model


def extract_chains(names: Iterable[str], scope: Scope) -> dict[str, Chains]:
    """Return the `Chains` among `names`, which are stored with a variant.

    Other sampler entries are recomputed, so that a regrade can correct a model.
    """
    return {name: scope[name] for name in names if isinstance(scope[name], Chains)}


def _get_sampler_entry[T](variant: Variant, name: str, expected_type: type[T] | Any) -> T | None:
    value = variant.scope[name] if name in variant.problem.sampler else None
    return value if isinstance(value, expected_type) else None


def get_chains(variant: Variant) -> Chains | None:
    """Return the chains that the student receives, or None."""
    return _get_sampler_entry(variant, "chains", Chains)


def get_posterior(variant: Variant) -> Model | None:
    """Return the posterior that the student must sample, or None."""
    return _get_sampler_entry(variant, "posterior", Model)
