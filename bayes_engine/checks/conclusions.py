"""Checks that the draws of a problem reach more than one conclusion."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.compiler import parse_formula
from bayes_engine.formulas.formula import Formula
from bayes_engine.marking_scheme import get_key_options
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.variant import Variant

_CATCH_ALL_OPTION = re.compile(
    r"\W*(none|nothing|neither|all of (the above|these)|no (error|mistake))\b", re.I
)


def _iter_bounds(formula: Formula) -> Iterator[float]:
    """Yield the constant that bounds `formula`, if it has a form like `min(1, ratio)`."""
    match parse_formula(formula.text):
        case ast.Call(ast.Name("min" | "max"), [_, _] as arguments):
            for argument in arguments:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, int | float):
                    yield argument.value


class ConclusionCounter:
    """Counts how often the draws of `problem` reach each conclusion that its file provides for."""

    def __init__(self, problem: Problem) -> None:
        self._bounds = [
            (name, formula.location, bound)
            for name, formula in problem.all_steps.formulas
            for bound in _iter_bounds(formula)
        ]
        # By location and description.
        self._counts = Counter[tuple[SourceLocation, str]]()

    def add_variant(self, variant: Variant) -> None:
        for name, location, bound in self._bounds:
            self._counts[location, f"never equals {bound:g}"] += variant.scope[name] == bound
        for part in variant.parts:
            for option in part.options:
                if match := _CATCH_ALL_OPTION.match(option.text):
                    # Options with the same opening count together, because a student sees no ids.
                    description = f"the option “{match[1].capitalize()} …” is never right"
                    is_right = option.id in get_key_options(part.key)
                    self._counts[part.problem.location / "option", description] += is_right

    def find_errors(self) -> Iterator[ProblemError]:
        """Yield advice on each conclusion that no draw has reached."""
        for (location, description), count in self._counts.items():
            if not count:
                yield AdvisoryError(location, f"{description}, so students learn to rule that out")
