"""The syntax tree of an expression, and the names of its variables."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

# A number, the name of a variable, or an operation with its operands. The operations are + - * / ^ neg,
# the keys of `FUNCTION_ARITIES`, and the constants e and pi, which have no operands. Keys store these names.
type Node = float | str | tuple[str, *tuple[Node, ...]]

FUNCTION_ARITIES = {
    **dict.fromkeys(("exp", "log", "sqrt", "abs", "gamma", "factorial"), 1),
    **dict.fromkeys(("beta", "choose"), 2),
}
MAX_NODES = 200
MAX_DEPTH = 50

GREEK_LETTERS = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK_NAMES = str.maketrans(
    {letter: name for name, letter in GREEK_LETTERS.items()}
    | {"ϑ": "theta", "ϕ": "phi", "ϵ": "epsilon", "ς": "sigma", "µ": "mu"}
    | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
)
_SUBSCRIPT = re.compile(r"_(?:\{([0-9]+)\}|(?=[0-9]))")


def normalize_names(text: str) -> str:
    """Return `text` with each spelling of a name made the same: θ₁, θ_1 and theta_1 become theta1."""
    return _SUBSCRIPT.sub(lambda match: match[1] or "", text.translate(_GREEK_NAMES))


def iter_leaves(node: Node) -> Iterator[float | str]:
    """Yield the numbers and the variables of `node`, from left to right."""
    if isinstance(node, tuple):
        for operand in node[1:]:
            yield from iter_leaves(operand)
    else:
        yield node


def map_numbers(node: Node, function: Callable[[float], float]) -> Node:
    """Return `node` with `function` applied to each number."""
    if isinstance(node, tuple):
        return (node[0], *(map_numbers(operand, function) for operand in node[1:]))
    return node if isinstance(node, str) else function(node)


def validate_size(root: Node) -> None:
    """Raise `ValueError` if `root` exceeds `MAX_NODES` or `MAX_DEPTH`. It does not recurse."""
    level, node_count = [root], 0
    for _ in range(MAX_DEPTH):
        node_count += len(level)
        if node_count > MAX_NODES:
            break
        level = [operand for node in level if isinstance(node, tuple) for operand in node[1:]]
        if not level:
            return
    raise ValueError(
        f"an expression may have at most {MAX_NODES} numbers, names and signs, nested {MAX_DEPTH} deep"
    )


def parse_stored_tree(stored: Any) -> Node:
    """Return the tree whose JSON form is `stored`."""
    if isinstance(stored, list | tuple):
        return (stored[0], *map(parse_stored_tree, stored[1:]))
    return stored if isinstance(stored, str) else float(stored)
