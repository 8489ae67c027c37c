"""Escapes the characters that Markdown would parse as block structure where the author meant text.

Each function takes the source lines and their syntax tree, and returns the lines to parse again.
"""

import re
from collections.abc import Iterator

from markdown_it.tree import SyntaxTreeNode as Node

DELIMITER_ROW = re.compile(r"(?=.*\|)[ \t>]*+\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*")

_BAR = re.compile(r"(?<!\\)\|")
_FUNCTION_ARGUMENTS = re.compile(r"(?<=\w)\([^()\[\]]*\)")
_CELL_GROUP = re.compile(r"`[^`]*`|(?<=[\w\]])\([^()]*\)|(?<=\w)\[[^\[\]]*\]|\([^\s()]*\)|\{[^{}]*\}")
_ROW_PREFIX = re.compile(r"[ \t>]*\|?")
_NUMBER_START = re.compile(r"[ \t]*(?:[-−]?\.?\d|\$(?!\$))")
_MARKER_BEFORE_SIGN = re.compile(r"^\s*(?:[-+*]|\d+[.)])\s+(?=>=|[-+>]\s*[-−]?\.?[\d$])")


def escape_header_bars(lines: list[str], root: Node) -> list[str]:
    """Escape the bar of `P(A|B)` in a table's header, which otherwise leaves the table a paragraph."""
    lines = lines.copy()
    for node in root.walk():
        if node.type == "paragraph" and node.map:
            for index in range(node.map[0] + 1, node.map[1]):
                if DELIMITER_ROW.fullmatch(lines[index]):
                    lines[index - 1] = _escape_bars(_CELL_GROUP, lines[index - 1])
    return lines


def escape_row_bars(lines: list[str], root: Node, errors: list[str]) -> list[str]:
    """Escape the bar of `P(A|B)` in a table's body, and any bar after which the parser would drop a cell.

    Excess cells are merged into the row's last cell, and `errors` gets a message for the row.
    """
    lines = lines.copy()
    for section in root.walk():
        for row in section.children if section.type == "tbody" else ():
            if row.map:
                lines[row.map[0]] = _escape_row(lines[row.map[0]], len(row.children), errors)
    return lines


def _escape_row(source: str, column_count: int, errors: list[str]) -> str:
    row = _escape_bars(_FUNCTION_ARGUMENTS, source)
    separators = _find_separators(row)
    if len(separators) < column_count or not row[separators[column_count - 1] :].strip("| \t"):
        return row
    if len(_find_separators(escaped := _escape_bars(_CELL_GROUP, row))) + 1 == column_count:
        return escaped
    errors.append(
        f'The table row "{source.strip()[:80]}" has {len(separators) + 1} cells, but the table has '
        f"{column_count} columns. Write \\| for a bar inside a cell."
    )
    for index in reversed(separators[column_count - 1 :]):
        row = f"{row[:index]}\\{row[index:]}"
    return row


def _escape_bars(group: re.Pattern[str], row: str) -> str:
    return group.sub(lambda match: _BAR.sub(r"\\|", match[0]), row)


def _find_separators(row: str) -> list[int]:
    """Return the indexes of the bars between the cells of `row`."""
    prefix = _ROW_PREFIX.match(row)
    return [bar.start() for bar in _BAR.finditer(row, prefix.end() if prefix else 0, len(row.rstrip()) - 1)]


def escape_signs(lines: list[str], root: Node) -> list[str]:
    """Escape a sign that starts a line or a list item, as in `> 0.5`, `- 3` or `# of trials`."""
    indexes, lines = set(_find_signed_lines(lines, root)), lines.copy()
    for index in indexes:
        # Two final spaces keep the line break between consecutive signed lines.
        lines[index] = f"\\{lines[index].lstrip()}{'  ' * (index + 1 in indexes)}"
    for node in root.walk():
        if node.type == "list_item" and node.map:
            lines[node.map[0]] = _MARKER_BEFORE_SIGN.sub(r"\g<0>\\", lines[node.map[0]])
    return lines


def _find_signed_lines(lines: list[str], root: Node) -> Iterator[int]:
    for block in root.children:
        if block.map is None:
            continue
        first_line, end_line = block.map
        content = lines[first_line].strip()[1:]
        previous = lines[first_line - 1].rstrip() if first_line else ""
        continues_sentence = bool(previous) and previous[-1] not in ".:!?*"
        match block.type, block.markup:
            case "blockquote", _ if _is_comparison(content, continues_sentence or len(lines) == 1):
                yield first_line
            case "bullet_list", _ if _is_signed_list(block, content, continues_sentence):
                yield from (item.map[0] for item in block.children if item.map)
            case "heading", "#" if not content or content.startswith(" of "):
                yield first_line
            case "heading", "=" | "-" if len(lines[end_line - 1].strip()) == 1:
                yield end_line - 1


def _is_comparison(content: str, is_fragment: bool) -> bool:
    """Whether a line of `>` and `content` is an inequality. A quotation is longer and starts a sentence."""
    is_short = not content[:1].isspace() or len(content.split()) <= 3
    return content.startswith("=") or ((is_fragment or is_short) and bool(_NUMBER_START.match(content)))


def _is_signed_list(block: Node, content: str, continues_sentence: bool) -> bool:
    starts_with_number = bool(_NUMBER_START.match(content))
    if len(block.children) > 1:
        return block.markup == "+" and starts_with_number and continues_sentence
    siblings = (block.previous_sibling, block.next_sibling)
    is_paired = any(
        sibling and sibling.type == "bullet_list" and len(sibling.children) == 1 for sibling in siblings
    )
    return not content or (block.markup != "*" and (starts_with_number or is_paired or continues_sentence))
