"""`Expression`: a value in formulas, a key and a parsed answer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from bayes_engine.composite import Composite, DualText
from bayes_engine.expressions import tree as trees
from bayes_engine.expressions.comparison import Variable
from bayes_engine.expressions.notation import Parts, write_parts
from bayes_engine.expressions.tree import Node


@dataclass(frozen=True)
class Expression(Composite):
    """A formula in `variables`. A tree that is too large raises `ValueError`.

    `numbers` are those of its numbers that come from parameters and steps, which hints must not reveal. Only
    a key has bounded domains or `is_proportional`, so that a marking scheme holds all that a mark depends on.
    """

    tree: Node
    variables: tuple[Variable, ...]
    numbers: tuple[float, ...] = ()
    is_proportional: bool = False

    def __post_init__(self) -> None:
        trees.validate_size(self.tree)

    def __str__(self) -> str:
        return self.format_text(lambda number: f"{number:.12g}")

    @property
    def used_names(self) -> set[str]:
        """The names of the variables that occur in the tree."""
        return {leaf for leaf in trees.iter_leaves(self.tree) if isinstance(leaf, str)}

    def map_numbers(self, function: Callable[[float], float]) -> Self:
        return replace(
            self, tree=trees.map_numbers(self.tree, function), numbers=tuple(map(function, self.numbers))
        )

    def list_parts(self) -> Parts:
        return write_parts(self.tree)

    def format_text(self, format_number: Callable[[float], str]) -> str:
        """Return the expression as plain text that a student can enter, such as θ⁸(1 − θ)⁴."""
        return "".join(part if isinstance(part, str) else format_number(part) for part in self.list_parts())

    def format_latex(self, format_number: Callable[[float], str]) -> str:
        """Return the expression as LaTeX, without delimiters."""
        texts = (part if isinstance(part, str) else format_number(part) for part in self.list_parts())
        return "".join(text.latex if isinstance(text, DualText) else text for text in texts)

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, whose keys must not change. JSON has no infinity, so that is null."""
        return {
            "expression": self.tree,
            "variables": [
                [name, *(end if math.isfinite(end) else None for end in ends)]
                for name, *ends in self.variables
            ],
            "numbers": list(self.numbers),
            "proportional": self.is_proportional,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Expression:
        variables = tuple(
            Variable(name, -math.inf if low is None else low, math.inf if high is None else high)
            for name, low, high in stored["variables"]
        )
        numbers = tuple(map(float, stored["numbers"]))
        return cls(trees.parse_stored_tree(stored["expression"]), variables, numbers, stored["proportional"])
