"""What pages show of uploaded files. No stored object is read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import prefetch_related_objects
from django.urls import reverse

from grading.models import AnswerFile, AnswerPage, WrittenSubmission


class FileBlock(NamedTuple):
    """A `PreviewBlock`. For a page image, `text` says which page or plot it is, unless it is the only one."""

    kind: str
    text: str
    page: AnswerPage | None = None

    @property
    def image_url(self) -> str:
        return get_page_url(self.page) if self.page else ""


def get_page_url(page: AnswerPage) -> str:
    return reverse("grading:answer-page", args=[page.file_id, page.number])


def prefetch_files(written_submissions: Sequence[WrittenSubmission]) -> None:
    """Load what `grading/written/work.html` needs for all of `written_submissions`, in three queries."""
    prefetch_related_objects(written_submissions, "files__pages", "files__content")


def list_file_blocks(files: Iterable[AnswerFile]) -> list[tuple[AnswerFile, list[FileBlock]]]:
    """Pair each file with what is shown of it. This takes two queries, or none after `prefetch_files`."""
    files = list(files)
    prefetch_related_objects([file for file in files if "page_list" not in vars(file)], "pages", "content")
    return [(file, _list_blocks(file)) for file in files]


def _list_blocks(file: AnswerFile) -> list[FileBlock]:
    pages = file.page_list
    if not file.preview:
        return [
            FileBlock("page", f"page {page.number} of {len(pages)}" if len(pages) > 1 else "", page)
            for page in pages
        ]
    return [
        FileBlock("page", f"plot {block['text']}", pages[int(block["text"]) - 1])
        if block["kind"] == "page"
        else FileBlock(block["kind"], block["text"])
        for block in file.preview
    ]
