"""Compiles the `graph` table of a figure, and evaluates it to a `Graph`."""

from collections.abc import Container
from functools import partial

from bayes_engine.errors import EvaluationError, SourceLocation
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.phrases import make_phrase, render_phrase
from bayes_engine.formulas.values import Scope, Value, as_vector, require_equal_lengths, to_int
from bayes_engine.plots import Graph, GraphNode
from bayes_engine.plots.graph import validate_layout
from bayes_engine.problem_format.spec import GraphSpec
from bayes_engine.problem_format.step_sequence import Rounding

MAX_NODES = 12
MAX_EDGES = 40
MAX_COORDINATE = 8


def _to_labels(rounding: Rounding, value: Value) -> list[str]:
    if not 1 <= len(as_vector(value)) <= MAX_NODES:
        raise ValueError(f"a graph has 1 to {MAX_NODES} nodes")
    return [render_phrase(make_phrase(item), rounding) for item in as_vector(value)]


def _to_coordinates(value: Value) -> list[float]:
    if not all(0 <= item <= MAX_COORDINATE for item in as_vector(value)):
        raise ValueError(f"each coordinate must be from 0 to {MAX_COORDINATE}")
    return list(as_vector(value))


def _to_node_indexes(node_count: int, value: Value) -> list[int]:
    """Convert a list of 1-based node numbers to indexes."""
    if len(as_vector(value)) > MAX_EDGES:
        raise ValueError(f"the list may hold at most {MAX_EDGES} node numbers")
    for number in as_vector(value):
        if not 1 <= number <= node_count:
            raise ValueError(f"there is no node {number:g}: nodes run from 1 to {node_count}")
    return [to_int(number, "a node number") - 1 for number in as_vector(value)]


class FigureGraph:
    """A compiled `graph` table. `formulas` holds each of its fields by name."""

    def __init__(self, spec: GraphSpec, location: SourceLocation) -> None:
        self.location = location
        self.formulas = {name: Formula(text, location / name) for name, text in spec if text is not None}

    def evaluate_graph(self, scope: Scope, rounding: Rounding, highlight: Container[int]) -> Graph:
        """Return the graph for `scope`, stressing the 1-based nodes in `highlight`.

        Raise `EvaluationError` if the lists do not describe a graph that can be drawn unambiguously.
        """
        labels = self.formulas["labels"](scope, partial(_to_labels, rounding))
        xs, ys = (self.formulas[name](scope, _to_coordinates) for name in ("x", "y"))
        no_indexes: list[int] = []
        sources, targets, unobserved = (
            self.formulas[name](scope, partial(_to_node_indexes, len(labels)))
            if name in self.formulas
            else no_indexes
            for name in ("sources", "targets", "unobserved")
        )
        try:
            require_equal_lengths(map(len, (labels, xs, ys)), "lists labels, x and y")
            require_equal_lengths(map(len, (sources, targets)), "lists sources and targets")
            nodes = tuple(
                GraphNode(label, x, y, index + 1 in highlight, index in unobserved)
                for index, (label, x, y) in enumerate(zip(labels, xs, ys, strict=True))
            )
            graph = Graph(nodes, tuple(zip(sources, targets, strict=True)))
            validate_layout(graph)
        except ValueError as error:
            raise EvaluationError(self.location, str(error)) from None
        return graph
