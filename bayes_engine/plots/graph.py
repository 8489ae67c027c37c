"""Lays out and draws a causal graph: a box for each node, and straight arrows between the boxes."""

import math
from dataclasses import dataclass
from itertools import combinations

from bayes_engine.plots.canvas import (
    HIGHLIGHT_PEN,
    LINE_HEIGHT,
    NODE_PEN,
    WIDTH,
    Canvas,
    Pen,
    estimate_text_width,
    make_rectangle_path,
    wrap_text,
)
from bayes_engine.plots.model import Graph

_ROW_HEIGHT = 62
_MAX_LABEL_WIDTH = 92
_PADDING = 6
_MARGIN = 2
_HEAD_LENGTH = 10
_HEAD_HALF_WIDTH = 4
# The distance between a box and the end of an arrow.
_ARROW_GAP = 3
_UNOBSERVED_PEN = Pen("ink", 1.2, "4 4")
_SHAFT_PEN = Pen("ink", 1.2)
_HEAD_PEN = Pen("ink", 0, fill=1)


@dataclass(frozen=True)
class _Box:
    """A node's rectangle. Points are complex numbers, x + yj, with y increasing downwards."""

    lines: list[str]
    centre: complex
    half_width: float
    half_height: float

    def find_exit_point(self, direction: complex) -> complex:
        """Return the point just outside the box on the ray from its centre along the unit `direction`."""
        scale = max(abs(direction.real) / self.half_width, abs(direction.imag) / self.half_height)
        return self.centre + direction * (1 / scale + _ARROW_GAP)

    def intersects_box(self, centre: complex, half_width: float, half_height: float) -> bool:
        offset = centre - self.centre
        return (
            abs(offset.real) < self.half_width + half_width
            and abs(offset.imag) < self.half_height + half_height
        )

    def intersects_segment(self, start: complex, end: complex) -> bool:
        """Apply the separating axis test: the segment's bounding box, then the normal to the segment."""
        half = (end - start) / 2
        distance = abs(((self.centre - start) * half.conjugate()).imag)
        return self.intersects_box(start + half, abs(half.real), abs(half.imag)) and (
            distance < self.half_width * abs(half.imag) + self.half_height * abs(half.real)
        )


def _lay_out_boxes(graph: Graph, top: float) -> list[_Box]:
    """Return a box for each node, spread across the canvas, with the highest edge just below `top`."""
    labels = [wrap_text(node.label, _MAX_LABEL_WIDTH) or [""] for node in graph.nodes]
    half_widths = [max(map(estimate_text_width, lines)) / 2 + _PADDING + 2 for lines in labels]
    half_heights = [len(lines) * LINE_HEIGHT / 2 + _PADDING for lines in labels]
    left, right = min(node.x for node in graph.nodes), max(node.x for node in graph.nodes)
    x_scale = (WIDTH - 2 * (max(half_widths) + _MARGIN)) / (right - left or 1)
    highest = min(node.y * _ROW_HEIGHT - half for node, half in zip(graph.nodes, half_heights, strict=True))
    origin = complex(WIDTH / 2 - (left + right) / 2 * x_scale, top + _MARGIN - highest)
    return [
        _Box(lines, origin + complex(node.x * x_scale, node.y * _ROW_HEIGHT), half_width, half_height)
        for node, lines, half_width, half_height in zip(
            graph.nodes, labels, half_widths, half_heights, strict=True
        )
    ]


def validate_layout(graph: Graph) -> None:
    """Raise `ValueError` if two nodes leave no room for an arrow, or an arrow crosses a third node."""
    boxes = _lay_out_boxes(graph, 0)
    clearance = _HEAD_LENGTH + 2 * _ARROW_GAP
    for (first, box), (second, other) in combinations(enumerate(boxes, 1), 2):
        if box.intersects_box(other.centre, other.half_width + clearance, other.half_height + clearance):
            raise ValueError(f"nodes {first} and {second} are too close: change x or y, or shorten a label")
    for source, target in graph.edges:
        for index, box in enumerate(boxes):
            if index not in (source, target) and box.intersects_segment(
                boxes[source].centre, boxes[target].centre
            ):
                raise ValueError(
                    f"the arrow from node {source + 1} to node {target + 1} crosses node {index + 1}: "
                    "change x or y"
                )


def _format_points(*points: complex) -> str:
    return "M" + "L".join(f"{point.real:.1f} {point.imag:.1f}" for point in points)


def _draw_arrow(canvas: Canvas, source: _Box, target: _Box) -> None:
    offset = target.centre - source.centre
    direction = offset / abs(offset)
    tip = target.find_exit_point(-direction)
    base, barb = tip - _HEAD_LENGTH * direction, _HEAD_HALF_WIDTH * direction * 1j
    canvas.draw_path(_format_points(source.find_exit_point(direction), base), _SHAFT_PEN)
    canvas.draw_path(_format_points(tip, base + barb, base - barb) + "Z", _HEAD_PEN)


def draw_graph(canvas: Canvas, graph: Graph, top: float) -> float:
    """Draw `graph` below `top`, and return the y coordinate of its bottom edge."""
    boxes, bottom = _lay_out_boxes(graph, top), -math.inf
    for node, box in zip(graph.nodes, boxes, strict=True):
        x, y = box.centre.real, box.centre.imag
        pen = _UNOBSERVED_PEN if node.is_unobserved else HIGHLIGHT_PEN if node.is_highlighted else NODE_PEN
        canvas.draw_path(
            make_rectangle_path(
                x - box.half_width, y - box.half_height, x + box.half_width, y + box.half_height
            ),
            pen,
        )
        canvas.draw_lines(box.lines, x, y - box.half_height + _PADDING)
        bottom = max(bottom, y + box.half_height)
    for source, target in graph.edges:
        _draw_arrow(canvas, boxes[source], boxes[target])
    return bottom
