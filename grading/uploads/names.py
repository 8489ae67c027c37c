"""The name under which an uploaded file is stored, and the name of its download."""

import unicodedata
from pathlib import PurePosixPath, PureWindowsPath

from bayes_engine.attachments.names import normalize_file_name
from grading.models import AnswerFile
from grading.uploads.limits import TEXT_SUFFIXES

_MAX_STEM_LENGTH = 100
_MAX_SUFFIX_LENGTH = 10
# The only content types that are served, with the suffixes that a download can have. The last is the default.
SUFFIXES_BY_CONTENT_TYPE = {
    "image/jpeg": (".jpeg", ".jpg"),
    "image/png": (".png",),
    "application/pdf": (".pdf",),
    "application/x-ipynb+json": (".ipynb",),
    "text/plain": TEXT_SUFFIXES,
}


def clean_upload_name(name: str) -> str:
    """Return `name` without directories and unprintable characters, and short enough to store."""
    printable = "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", name).split())))
    path = PurePosixPath(PureWindowsPath(printable).name)
    return (path.stem[:_MAX_STEM_LENGTH] + path.suffix[:_MAX_SUFFIX_LENGTH]) or "file"


def get_download_name(file: AnswerFile, *, is_anonymous: bool) -> str:
    """Return a name that is valid on every file system, and whose suffix is true to the stored content."""
    path, suffixes = PurePosixPath(file.name), SUFFIXES_BY_CONTENT_TYPE[file.content.content_type]
    stem = f"answer-{file.pk.hex[:8]}" if is_anonymous else normalize_file_name(path.stem)
    return stem + (path.suffix if path.suffix.lower() in suffixes else suffixes[-1])
