"""The Typst writer. Its output calls functions that the page template defines, such as `data-table`."""

from collections.abc import Callable

from markdown_it.tree import SyntaxTreeNode as Node

from bayes_engine.documents.bounds import get_max_table_size
from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.mathml import to_mathml
from bayes_engine.documents.parser import (
    FORMULA_NODE_TYPES,
    get_alignment,
    get_figure_name,
    get_http_url,
    get_item_numbers,
    get_table_rows,
    is_display,
)
from bayes_engine.documents.render_cache import fill_figures, make_figure_slot, render_markdown
from bayes_engine.documents.text import write_plain_text
from bayes_engine.documents.typst_maths import to_typst_equation, to_typst_string

# Typst's own rule for long words sees one style at a time, so a longer run of several gets a break point.
_MAX_UNBROKEN_LENGTH = 30
# Lists and quotations indent their content. At a greater depth, the remaining width is measured.
_MAX_UNMEASURED_DEPTH = 2
# In ems. A large-print page is 36 high.
_MAX_UNMEASURED_TABLE_HEIGHT = 34


def to_typst(markdown: str, write_figure: Callable[[str, str], str] = lambda name, alt: "") -> str:
    """Return a Typst content block. `write_figure(name, alt)` returns the markup of a figure."""
    return f"[{fill_figures(render_markdown(markdown, write_blocks), write_figure)}]"


def write_blocks(parent: Node) -> str:
    """Return the Typst markup of the children of `parent`, with a slot for each figure."""
    blocks = "\n\n".join(_write_node(child) for child in parent.children)
    return "#require-line-width;" * (_get_depth(parent) > _MAX_UNMEASURED_DEPTH) + blocks


def _get_depth(node: Node) -> int:
    return _get_depth(node.parent) + (node.type in ("list_item", "blockquote")) if node.parent else 0


def _write_inline(parent: Node) -> str:
    markup = ""
    after_display, unbroken_length = False, 0
    for child in parent.children:
        child_markup = _write_node(child)
        # The text that follows a displayed formula starts a line, where a space would show.
        if after_display and child.type in ("softbreak", "text"):
            child_markup = f"#{to_typst_string(words)}" if (words := child.content.lstrip()) else ""
        after_display = child.type == "math_inline_double" or (after_display and not child_markup)
        text = " " if child.type in FORMULA_NODE_TYPES else write_plain_text(child)
        if unbroken_length > _MAX_UNBROKEN_LENGTH and child.type != "text" and text.strip():
            markup, unbroken_length = markup + "#break-point;", 0
        unbroken_length = len(text.rpartition(" ")[2]) + unbroken_length * (" " not in text)
        markup += child_markup
    return markup


def _write_node(node: Node) -> str:
    match node.type:
        case "text" | "text_special":
            return f"#{to_typst_string(node.content)}" if node.content else ""
        case "softbreak":
            return '#" "'
        case "hardbreak":
            return "#linebreak()"
        case "strong" | "heading":
            return f"#strong[{_write_inline(node)}]"
        case "em":
            return f"#emph[{_write_inline(node)}]"
        case "code_inline":
            return f"#raw({to_typst_string(node.content)})"
        case "fence":
            lines = '+"\\n"+'.join(to_typst_string(line) for line in node.content.expandtabs(4).splitlines())
            return f"#raw(block:true,{lines})" if lines else ""
        case "link" if (address := get_http_url(node)) and write_plain_text(node) != address:
            return f"{_write_inline(node)}#{to_typst_string(f' ({address})')}"
        case "image" if name := get_figure_name(node):
            return make_figure_slot(name, write_plain_text(node))
        case "bullet_list":
            return f"#list({_write_list_items(node)})"
        case "ordered_list":
            items = zip(get_item_numbers(node), node.children, strict=True)
            return (
                f"#enum(tight:false,{','.join(f'enum.item({n})[{write_blocks(item)}]' for n, item in items)})"
            )
        case "blockquote":
            return f"#quote(block:true)[{write_blocks(node)}]"
        case "hr":
            return "#line(length:100%,stroke:.4pt)"
        case "table":
            return _write_table(node)
        case kind if kind in FORMULA_NODE_TYPES:
            return _write_formula(node)
    return _write_inline(node)


def _write_list_items(node: Node) -> str:
    return "tight:false," + ",".join(f"[{write_blocks(item)}]" for item in node.children)


def _write_table(node: Node) -> str:
    header, body = get_table_rows(node)
    alignments = "".join(f"{get_alignment(cell)}," for cell in node.children[0].children[0].children)
    header_cells = "".join(f"[{_write_inline(cell)}]," for cell in header)
    cells = "".join(f"[{_write_inline(cell)}]," for row in body for cell in row)
    has_labels = not any(
        write_plain_text(row[0]).lstrip("-−+.( ")[:1].isdigit() for row in body or [header] if row
    )
    options = f"{str(has_labels).lower()}{_write_max_width(node)}"
    return f"#data-table(({alignments}),({header_cells}),({cells}),{options})"


def _write_max_width(table: Node) -> str:
    """Return the `max-width` argument, or nothing if `table` could be too tall or its size is unknown."""
    width, height = get_max_table_size(table)
    return f",max-width:{width:.1f}em" if height <= _MAX_UNMEASURED_TABLE_HEIGHT else ""


def _write_formula(node: Node) -> str:
    try:
        return "#" + to_typst_equation(to_mathml(node.content, is_display(node)), is_display(node))
    except DocumentError:
        return f"#raw({to_typst_string(node.content)})"
