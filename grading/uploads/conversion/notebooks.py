"""Reads the cells, text outputs and plots of a Jupyter notebook. HTML, SVG and scripts are never shown."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from typing import Any

from grading.uploads.conversion.images import convert_page, has_location
from grading.uploads.conversion.previews import build_preview
from grading.uploads.conversion.results import ConvertedFile, PageImage, PreviewBlock
from grading.uploads.limits import MAX_PAGE_COUNT, UploadError

_IMAGE_TYPES = ("image/png", "image/jpeg")
# So that one sampler's log cannot displace the cells after it.
_MAX_OUTPUT_CHARACTERS = 5_000


def convert_notebook(text: str) -> ConvertedFile:
    """Return the notebook whose JSON is `text`. Raise `UploadError` if it is damaged or blank.

    An image with location data is replaced in the download too.
    """
    pages: list[PageImage] = []
    try:
        notebook = json.loads(text)
        cells = notebook["cells"]
        is_changed = _remove_locations(cells)
        preview = build_preview(block for cell in cells for block in _iter_cell_blocks(cell, pages))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UploadError("The notebook is damaged or very old. Open it and save it again.") from error
    if not preview:
        raise UploadError("The notebook is blank. Check that it was saved, and upload it again.")
    content = json.dumps(notebook, indent=1).encode() if is_changed else None
    return ConvertedFile("notebook", "application/x-ipynb+json", content, pages, preview)


def _join_lines(value: str | list[str]) -> str:
    return value if isinstance(value, str) else "".join(value)


def _list_attachments(cell: dict[str, Any]) -> list[dict[str, Any]]:
    return list((cell.get("attachments") or {}).values())


def _remove_locations(cells: list[dict[str, Any]]) -> bool:
    """Encode each image in `cells` that has location data again. Return whether there was one."""
    is_changed = False
    for cell in cells:
        outputs = [output.get("data", {}) for output in cell.get("outputs", ())]
        for bundle in _list_attachments(cell) + outputs:
            for content_type in bundle.keys() & _IMAGE_TYPES:
                if has_location(content := b64decode(_join_lines(bundle[content_type]))):
                    del bundle[content_type]
                    page, is_changed = convert_page(content), True
                    bundle[page.content_type] = b64encode(page.content).decode()
    return is_changed


def _iter_cell_blocks(cell: dict[str, Any], pages: list[PageImage]) -> Iterator[PreviewBlock]:
    """Yield the blocks of `cell`, and append its plots to `pages`."""
    source = _join_lines(cell.get("source", ""))
    yield {"kind": "markdown" if cell["cell_type"] == "markdown" else "code", "text": source}
    for bundle in _list_attachments(cell):
        yield _convert_bundle(bundle, pages)
    for output in cell.get("outputs", ()):
        if output["output_type"] == "stream":
            yield _build_output_block(_join_lines(output["text"]))
        elif output["output_type"] == "error":
            yield _build_output_block(f"{output['ename']}: {output['evalue']}")
        else:
            yield _convert_bundle(output.get("data", {}), pages)


def _convert_bundle(bundle: dict[str, Any], pages: list[PageImage]) -> PreviewBlock:
    """Return the block for one output, of which `bundle` has a representation for each content type."""
    encoded = next((bundle[content_type] for content_type in _IMAGE_TYPES if content_type in bundle), None)
    if encoded is None:
        if "text/plain" in bundle and "image/svg+xml" not in bundle:
            return _build_output_block(_join_lines(bundle["text/plain"]))
        return {"kind": "note", "text": "An interactive, HTML or SVG output is not shown."}
    if len(pages) >= MAX_PAGE_COUNT:
        return {"kind": "note", "text": f"Only the first {MAX_PAGE_COUNT} plots are shown."}
    try:
        pages.append(convert_page(b64decode(_join_lines(encoded))))
    except UploadError:
        return {"kind": "note", "text": "A damaged or oversized plot is not shown."}
    return {"kind": "page", "text": str(len(pages))}


def _build_output_block(text: str) -> PreviewBlock:
    if len(text) > _MAX_OUTPUT_CHARACTERS:
        half_length = _MAX_OUTPUT_CHARACTERS // 2
        text = f"{text[:half_length]}\n[… the download has the rest …]\n{text[-half_length:]}"
    return {"kind": "output", "text": text}
