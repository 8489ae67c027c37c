"""Writes a variant's data sets as Markdown tables, for paper and the terminal."""

import math
import re
from collections.abc import Sequence
from itertools import batched, zip_longest

from bayes_engine.problems.downloads import Download, list_data_downloads
from bayes_engine.problems.variant import Variant

# What a student can enter in a calculator, and a page can hold with its question.
MAX_PRINTED_ROWS = 60
MAX_PRINTED_CELLS = 240
PREVIEW_ROW_COUNT = 6

# Rows are set in blocks side by side, up to this many characters across.
_MAX_LINE_LENGTH = 64
_CELL_PADDING = 3
_MIN_BLOCK_ROWS = 4
_ASCII_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def is_printable(download: Download) -> bool:
    """Return whether the data set is small enough to print in full."""
    return download.row_count <= min(MAX_PRINTED_ROWS, MAX_PRINTED_CELLS // len(download.columns))


def format_data_tables(variant: Variant, *, truncate_large: bool = False) -> str:
    """Return a caption and a table for each data set that the student sees, or "" if there is none.

    With `truncate_large`, only the first rows of a data set that is too large to print are shown.
    """
    paragraphs = []
    for download in list_data_downloads(variant):
        caption = (
            f"**{_escape_text(download.name)}** ({download.row_count} row{'s' * (download.row_count > 1)}"
        )
        if truncate_large and not is_printable(download):
            table = _format_table(download, [download.list_rows(PREVIEW_ROW_COUNT)])
            paragraphs += [f"{caption}, of which the first {PREVIEW_ROW_COUNT} are shown)", table]
            continue
        blocks = _split_into_blocks(download)
        layout_note = f", in {len(blocks)} blocks side by side" * (len(blocks) > 1)
        paragraphs += [f"{caption}{layout_note})", _format_table(download, blocks)]
    return "\n\n".join(paragraphs)


def _split_into_blocks(download: Download) -> list[tuple[tuple[str, ...], ...]]:
    width = sum(max(map(len, (column.heading, *column.cells))) + _CELL_PADDING for column in download.columns)
    block_count = max(
        1, min(_MAX_LINE_LENGTH // (width + _CELL_PADDING), download.row_count // _MIN_BLOCK_ROWS)
    )
    return list(batched(download.list_rows(), math.ceil(download.row_count / block_count), strict=False))


def _format_table(download: Download, blocks: Sequence[Sequence[tuple[str, ...]]]) -> str:
    columns = download.columns
    # An empty column separates blocks of several columns.
    separator = " | | " if len(columns) > 1 else " | "
    header = " | ".join(_escape_text(column.heading) for column in columns)
    rule = " | ".join("--:" if column.is_numeric else ":--" for column in columns)
    lines = [
        separator.join([header] * len(blocks)),
        separator.replace("| |", "| -- |").join([rule] * len(blocks)),
    ]
    for rows in zip_longest(*blocks, fillvalue=("",) * len(columns)):
        lines.append(separator.join(" | ".join(_format_cells(download, row)) for row in rows))
    return "\n".join(f"| {line} |" for line in lines)


def _format_cells(download: Download, row: tuple[str, ...]) -> list[str]:
    return [
        cell.replace("-", "−") if column.is_numeric else _escape_text(cell)
        for column, cell in zip(download.columns, row, strict=True)
    ]


def _escape_text(text: str) -> str:
    """Return Markdown that shows `text` literally. A backslash before a bracket would open a formula."""
    return _ASCII_PUNCTUATION.sub(
        lambda match: match[0] if match[0] in ".,()" else f"&#{ord(match[0])};", text
    )
