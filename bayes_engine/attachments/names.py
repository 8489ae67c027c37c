"""The names that an attached file may have, the limits on a problem's files, and their error."""

import re
import unicodedata
from pathlib import PurePosixPath

MAX_ATTACHMENT_COUNT = 20
MAX_ATTACHMENT_BYTES = 5 * 2**20
# Below the site's limit on a request, so that a problem's archive can always be uploaded again.
MAX_TOTAL_BYTES = 15 * 2**20
MAX_NAME_LENGTH = 100

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")

# Without these, a name is valid on every file system and inside a string of TOML, R or Python.
_INVALID_CHARACTERS = re.compile(r"[^\w .,()+-]+|^[\W]+")


class AttachmentError(ValueError):
    """A file cannot be attached to a problem. The message gives the cause, and is shown to the author."""


def get_suffix(name: str) -> str:
    """Return the extension of the file `name` in lower case, with its dot."""
    return PurePosixPath(name).suffix.lower()


def normalize_file_name(name: str) -> str:
    """Return `name` in Unicode NFC, with each run of invalid characters replaced by "_"."""
    return _INVALID_CHARACTERS.sub("_", unicodedata.normalize("NFC", name.strip()))


def validate_file_name(name: str, suffixes: tuple[str, ...] = (*IMAGE_SUFFIXES, *DATA_SUFFIXES)) -> None:
    """Raise `AttachmentError` unless `name` is a valid name, with no directory and one of `suffixes`."""
    if "/" in name or "\\" in name:
        raise AttachmentError("The name has a directory. Keep the file beside the problem file.")
    if len(name) > MAX_NAME_LENGTH:
        raise AttachmentError(f"The name has over {MAX_NAME_LENGTH} characters.")
    if get_suffix(name) not in suffixes:
        advice = " Export the image as PNG." * (get_suffix(name) in (".svg", ".pdf", ".eps", ".heic"))
        raise AttachmentError(f"The name must end in {' or '.join(suffixes)}.{advice}")
    if name != normalize_file_name(name):
        raise AttachmentError(f"The name has an unsupported character. Use {normalize_file_name(name)}.")


def validate_file_sizes(sizes: dict[str, int]) -> None:
    """Raise `AttachmentError` if files with `sizes` in bytes, by name, exceed a limit of one problem."""
    if len(sizes) > MAX_ATTACHMENT_COUNT:
        raise AttachmentError(f"A problem may have at most {MAX_ATTACHMENT_COUNT} files, not {len(sizes)}.")
    for name, size in sizes.items():
        if size > MAX_ATTACHMENT_BYTES:
            raise AttachmentError(f"{name} is over the limit of {MAX_ATTACHMENT_BYTES // 2**20} MB a file.")
    if sum(sizes.values()) > MAX_TOTAL_BYTES:
        raise AttachmentError(f"A problem's files may total at most {MAX_TOTAL_BYTES // 2**20} MB.")
