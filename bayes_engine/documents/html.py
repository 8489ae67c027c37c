"""The HTML writers: MathML for our own pages, and LaTeX for a learning platform's MathJax."""

import re
from collections.abc import Callable
from html import escape
from xml.etree.ElementTree import Element, tostring

from markdown_it.tree import SyntaxTreeNode as Node

from bayes_engine.documents.errors import DocumentError
from bayes_engine.documents.formula_layout import get_max_width
from bayes_engine.documents.latex import move_escapes_out_of_text, normalise_latex
from bayes_engine.documents.mathml import make_breakable, to_mathml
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
from bayes_engine.plots import Plot
from bayes_engine.plots.svg import to_svg

_PLAIN_TAGS = ("strong", "em", "bullet_list", "list_item", "blockquote")
# In ems. An inline formula with a term that may be wider could leave a narrow screen, so it can scroll.
# Only one that may be twice as wide is a tab stop in every browser.
_MAX_INLINE_WIDTH = 18
# Browsers may break a line after a formula, and so start the next with its full stop.
_FORMULA_AND_PUNCTUATION = re.compile(r'(<span class="doc-maths[^>]*>(?:(?!</span>).)*+)</span>([.,;:?!)]+)')
# A formula that wraps is one box, so punctuation after it would stand beside its first line.
_BREAKABLE_FORMULA_AND_PUNCTUATION = re.compile(
    r'(<math class="breakable">(?:(?!</mrow></math>).)*+)</mrow></math>([.,;:?!)]+)'
)


def to_html(markdown: str, figures: Callable[[str], Plot] | None = None) -> str:
    """Return safe HTML for a page that loads maths.css.

    `figures` maps a name to its plot. Without it, each figure is replaced by its alternative text.
    """

    def write_figure(name: str, alt: str) -> str:
        if figures is None:
            return escape(alt)
        plot = figures(name)
        if bitmap := plot.bitmap:
            # Embedded, so that an image has no URL by which it could be fetched before its text is shown.
            size = f'width="{bitmap.width}" height="{bitmap.height}"'
            markup = f'<img src="{bitmap.data_url}" alt="{escape(plot.alt)}" {size}>'
        else:
            markup = to_svg(plot, "web")
        return f'<span class="doc-figure">{markup}</span>'

    return fill_figures(render_markdown(markdown, PAGE_WRITER.write_node), write_figure)


def write_page(root: Node) -> str:
    """Return the HTML of a parsed text, with a slot for each figure."""
    return PAGE_WRITER.write_node(root)


def to_inline_html(markdown: str) -> str:
    """Return safe HTML with no enclosing paragraph, for a label, an option or one line of feedback."""
    return fill_figures(render_markdown(markdown, PAGE_WRITER.write_inline), lambda name, alt: escape(alt))


def to_lms_html(markdown: str, write_figure: Callable[[str, str], str]) -> str:
    """Return HTML that needs no style sheet. `write_figure(name, alt)` returns the markup of a figure."""
    return fill_figures(render_markdown(markdown, _LMS_WRITER.write_node), write_figure)


def attach_punctuation(markup: str) -> str:
    """Move the punctuation after each inline formula of `markup` into it, so that they wrap together."""
    markup = _FORMULA_AND_PUNCTUATION.sub(r"\1\2</span>", markup)
    return _BREAKABLE_FORMULA_AND_PUNCTUATION.sub(r"\1<mtext>\2</mtext></mrow></math>", markup)


class _PageWriter:
    def write_node(self, node: Node) -> str:
        match node.type:
            case "text" | "text_special":
                return self.write_text(node.content)
            case "softbreak":
                return "\n"
            case "hardbreak" | "hr":
                return f"<{node.tag}>"
            case "paragraph" if not node.hidden:
                return f"<p>{self.write_children(node)}</p>"
            case "heading":
                # A problem sits under the page's own headings, whose outline it must not disturb.
                return f"<p><strong>{self.write_children(node)}</strong></p>"
            case "code_inline":
                return f"<code>{escape(node.content)}</code>"
            case "fence":
                return self.write_scroll_region(
                    "div", "Code", f"<pre><code>{escape(node.content)}</code></pre>"
                )
            case "link" if address := get_http_url(node):
                return (
                    f'<a href="{escape(address)}" rel="noopener noreferrer">{self.write_children(node)}</a>'
                )
            case "image" if name := get_figure_name(node):
                return make_figure_slot(name, write_plain_text(node))
            case "ordered_list":
                return self.write_ordered_list(node)
            case "table":
                return self.write_table(node)
            case kind if kind in FORMULA_NODE_TYPES:
                return self.write_formula(node)
            case kind if kind in _PLAIN_TAGS:
                return f"<{node.tag}>{self.write_children(node)}</{node.tag}>"
        return self.write_children(node)

    def write_inline(self, root: Node) -> str:
        return " ".join(
            self.write_children(block) if block.type == "paragraph" else self.write_node(block)
            for block in root.children
        )

    def write_ordered_list(self, node: Node) -> str:
        numbers, items = get_item_numbers(node), ""
        for index, (number, item) in enumerate(zip(numbers, node.children, strict=True)):
            value = f' value="{number}"' if index and number != numbers[index - 1] + 1 else ""
            items += f"<li{value}>{self.write_children(item)}</li>"
        return f'<ol start="{numbers[0]}">{items}</ol>'

    def write_children(self, node: Node) -> str:
        markup = "".join(self.write_node(child) for child in node.children)
        return attach_punctuation(markup) if node.type == "inline" else markup

    def write_text(self, content: str) -> str:
        return escape(content)

    def write_scroll_region(self, tag: str, label: str, content: str) -> str:
        attributes = f'class="doc-scroll doc-{label.lower()}" tabindex="0" role="group" aria-label="{label}"'
        return f"<{tag} {attributes}>{content}</{tag}>"

    def write_formula(self, node: Node) -> str:
        try:
            tree = to_mathml(node.content, is_display(node))
        except DocumentError:
            return f'<code class="doc-error">{escape(node.content)}</code>'
        return self.write_mathml(tree, is_display(node))

    def write_mathml(self, tree: Element, display: bool) -> str:
        wrapped = make_breakable(tree)
        markup = tostring(wrapped, encoding="unicode", short_empty_elements=False)
        if display:
            return self.write_scroll_region("span", "Formula", markup)
        width = max(map(get_max_width, [tree] if wrapped is tree else wrapped))
        if width > 2 * _MAX_INLINE_WIDTH:
            attributes = 'class="doc-maths doc-wide" tabindex="0" role="group" aria-label="Formula"'
            return f"<span {attributes}>{markup}</span>"
        return f'<span class="doc-maths{" doc-wide" * (width > _MAX_INLINE_WIDTH)}">{markup}</span>'

    def write_table(self, node: Node) -> str:
        return self.write_scroll_region("div", "Table", f"<table>{self.write_table_sections(node)}</table>")

    def write_table_sections(self, table: Node) -> str:
        header, body = get_table_rows(table)
        head = f"<thead>{self.write_row(header)}</thead>" if header else ""
        return f"{head}<tbody>{''.join(self.write_row(cells) for cells in body)}</tbody>"

    def write_row(self, cells: list[Node]) -> str:
        return f"<tr>{''.join(self.write_cell(cell) for cell in cells)}</tr>"

    def write_cell(self, cell: Node) -> str:
        content = self.write_children(cell)
        tag, scope = ("th", ' scope="col"') if cell.type == "th" and content else ("td", "")
        if tag == "th":
            content = self.write_column_header(cell, content)
        return f"<{tag}{scope} {self.write_alignment(get_alignment(cell))}>{content}</{tag}>"

    def write_column_header(self, cell: Node, content: str) -> str:
        """Add a plain-text equivalent to a header that is only a formula, for screen readers to repeat."""
        if any(node.type == "text" and node.content.strip() for node in cell.walk()):
            return content
        plain_text = escape(write_plain_text(cell))
        return f'<span aria-hidden="true">{content}</span><span class="visually-hidden">{plain_text}</span>'

    def write_alignment(self, alignment: str) -> str:
        return f'class="doc-{alignment}"'


class _LmsWriter(_PageWriter):
    def write_text(self, content: str) -> str:
        # MathJax looks for its delimiters within one run of text, so a span keeps a dollar literal.
        return escape(content).replace("$", "<span>$</span>")

    def write_scroll_region(self, tag: str, label: str, content: str) -> str:
        return content

    def write_formula(self, node: Node) -> str:
        latex = escape(" ".join(move_escapes_out_of_text(normalise_latex(node.content)).split()), quote=False)
        return rf"\[{latex}\]" if is_display(node) else rf"\({latex}\)"

    def write_table(self, node: Node) -> str:
        sections = self.write_table_sections(node)
        return f'<table border="1" style="border-collapse:collapse;margin:1em 0">{sections}</table>'

    def write_column_header(self, cell: Node, content: str) -> str:
        return content

    def write_alignment(self, alignment: str) -> str:
        return f'style="text-align:{alignment};padding:0.2em 0.7em"'


PAGE_WRITER = _PageWriter()
_LMS_WRITER = _LmsWriter()
