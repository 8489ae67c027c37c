"""Limits the computation that a problem file can request.

Operations are counted, not timed, so a file behaves the same on every machine. One unit is about one
arithmetic operation on one number, and takes well under a microsecond.
"""

from collections.abc import Hashable
from contextvars import ContextVar
from typing import Any

from bayes_engine.errors import ProblemError, SourceLocation

OPERATION_LIMIT = 600_000
# Higher, because problems with a sampler are drawn in background jobs.
SAMPLER_OPERATION_LIMIT = 3_000_000
# Added if the steps call `integrate` or `uniroot`, which evaluate an expression hundreds of times.
NUMERICAL_METHOD_ALLOWANCE = 4_400_000
# Added for a problem with data sets, whose formulas work on long lists.
DATA_OPERATION_ALLOWANCE = 2_400_000

_current_budget: ContextVar[OperationBudget | None] = ContextVar("operation_budget", default=None)


class OperationBudget:
    """A context in which `charge_operations` counts against `units`, and against every enclosing budget."""

    def __init__(self, file: str, units: float = OPERATION_LIMIT) -> None:
        self.file, self.remaining, self.consumed = file, units, 0.0
        # Results that were already charged for. A global cache would make the count depend on earlier draws.
        self.cache: dict[Hashable, Any] = {}

    def __enter__(self) -> None:
        self._outer, self._token = _current_budget.get(), _current_budget.set(self)
        self._own_remaining = self.remaining
        if self._outer:
            self.remaining = min(self.remaining, self._outer.remaining)
        self._remaining_at_entry = self.remaining

    def __exit__(self, *_: object) -> None:
        _current_budget.reset(self._token)
        consumed = self._remaining_at_entry - self.remaining
        self.remaining, self.consumed = self._own_remaining - consumed, self.consumed + consumed
        if self._outer:
            self._outer.remaining -= consumed


class OperationLimitError(ProblemError):
    """An `OperationBudget` is exhausted."""


def get_current_budget() -> OperationBudget | None:
    """Return the innermost active budget, or None."""
    return _current_budget.get()


def charge_operations(units: float) -> None:
    """Deduct `units` from the current budget, if there is one.

    Raise `OperationLimitError` if it is exhausted.
    """
    budget = _current_budget.get()
    if budget is None:
        return
    budget.remaining -= units
    if budget.remaining < 0:
        raise OperationLimitError(
            SourceLocation(budget.file),
            "one variant takes too much work; shorten its texts, lists and formulas, or loosen conditions",
        )
