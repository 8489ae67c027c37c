import re
from xml.etree.ElementTree import fromstring

import pytest

from bayes_engine import ProblemError, parse_problem
from bayes_engine.plots.svg import to_svg

FIELDS = {
    "labels": '["Heat", "Ice cream", "Sunburn"]',
    "x": "[1, 0, 2]",
    "y": "[0, 1, 1]",
    "sources": "[1, 1, 2]",
    "targets": "[2, 3, 3]",
    "unobserved": "1",
}
SOURCE = """
title = "A graph"
question = "How many paths join the two effects?"
answer = { kind = "integer", key = 2 }

[[figure]]
place = "question"
alt = "A causal graph."

[figure.graph]
"""
DESCRIPTION = (
    "A causal graph. Heat (unobserved) has arrows to Ice cream and to Sunburn. "
    "Ice cream has an arrow to Sunburn. Sunburn has no outgoing arrow."
)


def draw_variant(**overrides):
    fields = "\n".join(f"{name} = '{formula}'" for name, formula in (FIELDS | overrides).items())
    return parse_problem(SOURCE + fields, "graph").draw(0)


def test_the_text_alternative_lists_every_node_and_arrow():
    variant = draw_variant()
    assert f"![{DESCRIPTION}](figure:f1)" in variant.question
    assert fromstring(to_svg(variant.render_figure("f1"), "web")).get("aria-label") == DESCRIPTION


@pytest.mark.parametrize("medium", ["web", "print"])
def test_each_arrowhead_is_nearest_to_its_target(medium):
    svg = fromstring(to_svg(draw_variant().render_figure("f1"), medium))
    centres = {
        text.text: complex(float(text.get("x")), float(text.get("y"))) for text in svg.findall("{*}text")
    }
    paths = svg.findall("{*}path")
    tips = [re.fullmatch(r"M(\S+) ([^L]+)L.*Z", path.get("d")) for path in paths]
    tips = [complex(*map(float, tip.groups())) for tip in tips if tip]
    nearest = [min(centres, key=lambda label: abs(centres[label] - tip)) for tip in tips]
    assert nearest == ["Ice cream", "Sunburn", "Sunburn"]
    assert [bool(path.get("stroke-dasharray")) for path in paths[:3]] == [True, False, False]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"y": "[0, 0, 0]"}, "the arrow from node 2 to node 3 crosses node 1"),
        ({"x": "[1, 0, 0]"}, "nodes 2 and 3 are too close"),
        ({"x": "[1, 0]"}, "labels, x and y have different lengths"),
        ({"y": "[0, 1, 99]"}, "each coordinate must be from 0 to 8"),
        ({"targets": "[2, 3]"}, "sources and targets have different lengths"),
        ({"targets": "[2, 3, 4]"}, "there is no node 4"),
        ({"targets": "[2, 3, 2]"}, "from node 2 to itself"),
        ({"labels": "seq(1, 13)"}, "a graph has 1 to 12 nodes"),
    ],
)
def test_an_invalid_graph_is_an_error_that_names_the_cause(overrides, message):
    with pytest.raises(ProblemError, match=message):
        draw_variant(**overrides).render_figure("f1")
