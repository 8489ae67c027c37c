"""What the authoring pages display of a revision's images and data files."""

import json
from contextlib import suppress
from dataclasses import dataclass

from bayes_engine.attachments.data_files import read_data_file
from bayes_engine.attachments.names import IMAGE_SUFFIXES, AttachmentError, get_suffix
from bayes_engine.problem_format.data_columns import derive_column_names
from practice.authoring.attachments import get_file_digests
from practice.models import Revision


@dataclass(frozen=True)
class AttachmentRow:
    """A file of `size` bytes. `snippet` is the TOML that uses it, and `summary` names its columns."""

    name: str
    size: int
    snippet: str
    summary: str = ""


def list_attachment_rows(files: dict[str, bytes]) -> list[AttachmentRow]:
    """Return a row for each of `files`, given by name."""
    return [_build_row(name, content) for name, content in files.items()]


def _build_row(name: str, content: bytes) -> AttachmentRow:
    literal = json.dumps(name, ensure_ascii=False)
    if get_suffix(name) in IMAGE_SUFFIXES:
        return AttachmentRow(
            name, len(content), f'[[figure]]\nimage = {literal}\nplace = "question"\nalt = ""'
        )
    summary = ""
    with suppress(AttachmentError):
        data_file = read_data_file(content)
        summary = f"{len(data_file.row_numbers):,} rows of {', '.join(derive_column_names(data_file))}"
    return AttachmentRow(name, len(content), f"[[data]]\nfile = {literal}", summary)


def describe_file_changes(before: Revision, after: Revision) -> list[str]:
    """Return a sentence for each file that differs between two revisions."""
    old, new = get_file_digests(before), get_file_digests(after)
    return [
        f"{name} was {'attached' if name not in old else 'removed' if name not in new else 'replaced'}."
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
