"""Upper bounds in ems on the printed size of a text, for any drawn numbers.

Measuring doubles Typst's work, so the page template measures only what these bounds cannot show to fit.
"""

from functools import cache
from math import ceil, inf

from markdown_it.tree import SyntaxTreeNode as Node

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.formula_layout import get_max_height, get_max_text_width, get_max_width
from bayes_engine.documents.mathml import to_mathml
from bayes_engine.documents.parser import FORMULA_NODE_TYPES, is_display
from bayes_engine.documents.render_cache import Writer, render_markdown

_BLOCK_SPACING = 1.2
_CELL_PADDING = 1.2
_INDENT = 2.5
_LINE_HEIGHT = 1.35
_STYLED_WIDTH_FACTOR = 1.15
# Allows for the unused space at the end of each wrapped line.
_WRAPPING_FACTOR = 1.2


def get_max_text_height(markdown: str, line_width: int) -> float:
    """Return a bound on the height of `markdown` without its figures, or infinity if there is none."""
    return float(render_markdown(markdown, _make_height_writer(line_width)))


def get_max_table_size(table: Node) -> tuple[float, float]:
    """Return bounds on the width and height of `table` when no cell wraps."""
    sizes = [
        [_get_line_size(cell) for cell in row.children]
        for section in table.children
        for row in section.children
    ]
    width = sum(max(width for width, _ in column) + _CELL_PADDING for column in zip(*sizes, strict=True))
    return width, sum(max(height for _, height in row) + _CELL_PADDING / 2 for row in sizes)


@cache
def _make_height_writer(line_width: int) -> Writer:
    return lambda root: f"{_get_block_height(root, line_width):.1f}"


def _get_block_height(block: Node, line_width: float) -> float:
    match block.type:
        case "root" | "bullet_list" | "ordered_list":
            return sum(_get_block_height(child, line_width) for child in block.children)
        case "list_item" | "blockquote":
            inner_width = max(line_width - _INDENT, 1)
            return _BLOCK_SPACING + sum(_get_block_height(child, inner_width) for child in block.children)
        case "table" | "math_block":
            width, height = get_max_table_size(block) if block.type == "table" else _get_line_size(block)
            return height + _BLOCK_SPACING if width <= line_width else inf
        case "paragraph" | "heading":
            width, height = _get_line_size(block)
            if width == inf:
                return inf
            breaks = [node for node in block.walk() if node.type in ("hardbreak", "math_inline_double")]
            line_count = ceil(_WRAPPING_FACTOR * width / line_width) + 2 * len(breaks)
            return line_count * height + _BLOCK_SPACING
    return inf


def _get_line_size(parent: Node) -> tuple[float, float]:
    """Return bounds on the width and height of the content of `parent`, set on one line."""
    width, height = 0.0, _LINE_HEIGHT
    for node in parent.walk():
        if node.type in FORMULA_NODE_TYPES:
            try:
                formula = to_mathml(node.content, is_display(node))
            except DocumentError:
                return inf, inf
            width, height = width + get_max_width(formula), max(height, get_max_height(formula))
        elif node.type in ("text", "text_special", "code_inline", "softbreak", "link"):
            is_plain = node.parent is not None and node.parent.type == "inline"
            text = str(node.attrs.get("href", node.content or " "))
            width += get_max_text_width(text) * (1 if is_plain else _STYLED_WIDTH_FACTOR)
    return width, height
