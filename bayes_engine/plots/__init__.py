"""Figures as plain values. `bayes_engine.plots.svg.to_svg` draws them."""

from bayes_engine.plots.model import Bitmap, Chart, Graph, GraphNode, Layer, LayerKind, Plot, Tree

__all__ = ["Bitmap", "Chart", "Graph", "GraphNode", "Layer", "LayerKind", "Plot", "Tree"]
