"""The result of a conversion, and its serialization between the child process and the parent."""

import json
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO, Literal, NamedTuple, TypedDict

from grading.uploads.limits import UploadError


class PreviewBlock(TypedDict):
    """A part of a script or notebook. A "page" has its page number as `text`, and a "note" is our own."""

    kind: Literal["code", "markdown", "output", "page", "note"]
    text: str


class PageImage(NamedTuple):
    content_type: str
    width: int
    height: int
    content: bytes


@dataclass(frozen=True)
class ConvertedFile:
    """`kind` is an `AnswerFile.Kind`. `content` is the download, or None if that is the upload itself."""

    kind: str
    content_type: str
    content: bytes | None = None
    pages: list[PageImage] = field(default_factory=list)
    preview: list[PreviewBlock] = field(default_factory=list)


def write_result(stream: BinaryIO, result: ConvertedFile | UploadError) -> None:
    """Write a line of JSON and then the contents. Unlike a pickle, that cannot run code in the reader."""
    if isinstance(result, UploadError):
        stream.write(json.dumps({"error": str(result)}).encode())
        return
    header = {
        "kind": result.kind,
        "content_type": result.content_type,
        "preview": result.preview,
        "pages": [[page.content_type, page.width, page.height, len(page.content)] for page in result.pages],
    }
    contents = [*(page.content for page in result.pages), result.content or b""]
    stream.writelines([json.dumps(header).encode(), b"\n", *contents])


def read_result(output: bytes) -> ConvertedFile:
    """Return the file that `write_result` wrote, or raise its `UploadError`."""
    stream = BytesIO(output)
    header = json.loads(stream.readline())
    if "error" in header:
        raise UploadError(header["error"])
    pages = [
        PageImage(content_type, width, height, stream.read(size))
        for content_type, width, height, size in header.pop("pages")
    ]
    return ConvertedFile(**header, pages=pages, content=stream.read() or None)
