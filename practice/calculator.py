"""The calculator: arithmetic and distribution functions, but no function that solves a whole problem."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from django.utils.text import capfirst

from bayes_engine import Unreadable
from bayes_engine.answers import MAX_LENGTH, calculate
from bayes_engine.formulas.budget import OperationBudget, OperationLimitError
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES
from bayes_engine.formulas.functions.registry import CALCULATOR_FUNCTIONS, FormulaFunction
from bayes_engine.formulas.signatures import format_parameters

MAX_HISTORY_LENGTH = 8
MAX_CALL_OPERATIONS = 30_000

_LAST_RESULT_PATTERN = re.compile(r"\bans\b", re.IGNORECASE)


@dataclass(frozen=True)
class Calculation:
    entry: str
    result: str


@dataclass(frozen=True)
class FunctionHelp:
    """An entry in the calculator's list: function `names` that share their `arguments`."""

    names: tuple[str, ...]
    arguments: str
    description: str


def _iter_function_help() -> Iterator[FunctionHelp]:
    for suffix, family in NUMERIC_FAMILIES.items():
        yield FunctionHelp(
            tuple(prefix + suffix for prefix in "dpq"),
            ", ".join(format_parameters(CALCULATOR_FUNCTIONS[f"d{suffix}"].signature)),
            f"{capfirst(family.title)}. {family.convention}".strip(),
        )
    for name, function in CALCULATOR_FUNCTIONS.items():
        if function.group != "Distributions":
            yield FunctionHelp((name,), ", ".join(format_parameters(function.signature)), function.summary)


FUNCTION_HELP = tuple(_iter_function_help())


def _call_function(function: FormulaFunction, /, *positional: float, **named: float) -> float:
    """Call `function` by R's rules for arguments. A `ValueError` has a sentence for the student."""
    try:
        arguments, keywords = function.bind_arguments(positional, named)
        with OperationBudget("calculator", MAX_CALL_OPERATIONS):
            return float(function.call(*arguments, **keywords))
    except OperationLimitError:
        raise ValueError(f"The numbers in {function.name} are too extreme to calculate with.") from None
    except ValueError as error:
        raise ValueError(f"In {function.name}, {error}.") from None


_FUNCTIONS = {name: partial(_call_function, function) for name, function in CALCULATOR_FUNCTIONS.items()}


def evaluate_entry(entry: str, history: Sequence[Calculation]) -> Calculation:
    """Evaluate `entry`, in which `ans` is the result of `history[0]`. Raises Unreadable if it is invalid."""
    if _LAST_RESULT_PATTERN.search(entry) and not history:
        raise Unreadable("There is no previous result to use as ans.")
    value = calculate(_LAST_RESULT_PATTERN.sub(lambda _: f"({history[0].result})", entry), _FUNCTIONS)
    return Calculation(entry.strip(), f"{value + 0.0:.10g}")


def parse_history(entries: Sequence[str], results: Sequence[str]) -> list[Calculation]:
    """Rebuild the history from form values. The form carries it, so the calculator stores nothing."""
    pairs = zip(entries[:MAX_HISTORY_LENGTH], results, strict=False)
    return [Calculation(entry[:MAX_LENGTH], result[:20]) for entry, result in pairs]
