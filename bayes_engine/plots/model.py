"""What a figure shows, apart from how it is drawn. All labels are plain text."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

LayerKind = Literal["line", "area", "bars", "histogram", "points", "vline", "hline", "span"]

MAX_PANELS = 4
TREE_NODES = 7


@dataclass(frozen=True)
class Layer:
    """One series. A layer with a label is named in the legend.

    line, points: through or at (x, y).
    area: shaded between (x, y) and zero.
    bars: height y at x; the bars of several layers stand side by side.
    histogram: x holds the edges and y the heights.
    vline: a vertical line at each x. hline: a horizontal line at each y.
    span: a shaded vertical strip from x[0] to x[1].
    """

    kind: LayerKind
    x: Sequence[float] = ()
    y: Sequence[float] = ()
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """Layers on one pair of axes. Without layers it is empty axes to sketch on.

    `categories` name the bars at x = 0, 1, ... An omitted range is fitted to the data.
    """

    layers: Sequence[Layer]
    x_label: str = ""
    y_label: str = ""
    title: str = ""
    categories: Sequence[str] = ()
    y_ticks: bool = True
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Tree:
    """A natural-frequency diagram: the root, its two children, then the four leaves.

    A newline splits a label. `highlight` holds the indexes of the nodes to emphasize.
    """

    labels: Sequence[str]
    highlight: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if len(self.labels) != TREE_NODES:
            raise ValueError(f"A tree needs {TREE_NODES} labels, not {len(self.labels)}.")


@dataclass(frozen=True)
class GraphNode:
    """A variable of a `Graph`. `x` is scaled to the figure's width, and `y` counts rows downwards."""

    label: str
    x: float
    y: float
    is_highlighted: bool = False
    is_unobserved: bool = False


@dataclass(frozen=True)
class Graph:
    """A causal graph. Each edge is an arrow, given as the indexes of its source and target in `nodes`."""

    nodes: Sequence[GraphNode]
    edges: Sequence[tuple[int, int]]

    def __post_init__(self) -> None:
        for source, target in self.edges:
            if source == target:
                raise ValueError(f"an arrow cannot lead from node {source + 1} to itself")

    def describe_structure(self) -> str:
        """Return sentences that give every node and arrow, for a reader who cannot see the figure."""
        sentences = []
        for index, node in enumerate(self.nodes):
            targets = [self.nodes[target].label for source, target in sorted(self.edges) if source == index]
            arrows = (
                f"{'arrows' if len(targets) > 1 else 'an arrow'} to {' and to '.join(targets)}"
                if targets
                else "no outgoing arrow"
            )
            sentences.append(f"{node.label}{' (unobserved)' * node.is_unobserved} has {arrows}.")
        return " ".join(" ".join(sentences).split())


@dataclass(frozen=True)
class Bitmap:
    """An encoded raster image, which is the only panel of its plot. Its size is in pixels."""

    content: bytes = field(repr=False)
    media_type: str
    width: int
    height: int

    @cached_property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Plot:
    """Panels stacked top to bottom, and the text for a reader who cannot see them."""

    panels: Sequence[Chart | Tree | Graph | Bitmap]
    alt: str

    def __post_init__(self) -> None:
        if not 1 <= len(self.panels) <= MAX_PANELS:
            raise ValueError(f"A plot needs 1 to {MAX_PANELS} panels, not {len(self.panels)}.")

    @property
    def bitmap(self) -> Bitmap | None:
        """The attached image, if the plot is one."""
        return self.panels[0] if isinstance(self.panels[0], Bitmap) else None

    def iter_labels(self) -> Iterator[str]:
        """Yield the alt text and every label."""
        yield self.alt
        for panel in self.panels:
            if isinstance(panel, Tree):
                yield from panel.labels
            elif isinstance(panel, Graph):
                yield from (node.label for node in panel.nodes)
            elif isinstance(panel, Chart):
                yield from (panel.title, panel.x_label, panel.y_label, *panel.categories)
                yield from (layer.label for layer in panel.layers)
