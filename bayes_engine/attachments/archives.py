"""Writes and reads a zip archive of one problem file with its attached files."""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from bayes_engine.attachments.names import (
    DATA_SUFFIXES,
    IMAGE_SUFFIXES,
    MAX_ATTACHMENT_BYTES,
    MAX_TOTAL_BYTES,
    AttachmentError,
    get_suffix,
    normalize_file_name,
    validate_file_sizes,
)

MAX_ARCHIVE_BYTES = MAX_TOTAL_BYTES + 2**20
_MAX_ENTRY_COUNT = 500
_ENTRY_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAG = 0x1
_UTF_8_FLAG = 0x800


@dataclass(frozen=True)
class ProblemArchive:
    """The problem file `name` with its undecoded `source`, and the images and data files beside it."""

    name: str
    source: bytes
    files: dict[str, bytes]


def write_problem_archive(name: str, source: str, files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive with the problem file `name`, whose text is `source`, and `files` by name."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for file_name, content in {name: source.encode(), **files}.items():
            archive.writestr(file_name, content)
    return buffer.getvalue()


def read_problem_archive(content: bytes) -> ProblemArchive:
    """Return the one .toml file in the zip archive `content`, and the images and data files in its directory.

    Other entries are ignored. Raise `AttachmentError` if the archive is invalid or exceeds a limit. Sizes are
    checked before anything is decompressed.
    """
    if len(content) > MAX_ARCHIVE_BYTES:
        raise AttachmentError(f"The archive is over the limit of {MAX_ARCHIVE_BYTES // 2**20} MB.")
    if content.count(_ENTRY_SIGNATURE) > _MAX_ENTRY_COUNT:
        raise AttachmentError(f"The archive has over {_MAX_ENTRY_COUNT} entries.")
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            problem_name, entries = _select_entries(archive.infolist())
            files = {name: _read_entry(archive, entry) for name, entry in entries.items()}
    except AttachmentError:
        raise
    except Exception as error:  # zipfile has no one exception for a damaged archive.
        raise AttachmentError("This is not a zip archive, or it is damaged.") from error
    return ProblemArchive(problem_name, files.pop(problem_name), files)


def _select_entries(all_entries: list[ZipInfo]) -> tuple[str, dict[str, ZipInfo]]:
    """Return the problem file's name, and by name the entries of that file and its attachments."""
    paths = [(_parse_entry_path(entry), entry) for entry in all_entries if not entry.is_dir()]
    # macOS adds the directory __MACOSX, and files whose names start with a dot.
    paths = [
        (path, entry)
        for path, entry in paths
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    ]
    problem_paths = [path for path, _ in paths if get_suffix(path.name) == ".toml"]
    if len(problem_paths) != 1:
        raise AttachmentError(f"The archive must have one .toml problem file, not {len(problem_paths)}.")
    entries: dict[str, ZipInfo] = {}
    for path, entry in paths:
        if get_suffix(path.name) in (".toml", *IMAGE_SUFFIXES, *DATA_SUFFIXES):
            if path.parent != problem_paths[0].parent:
                raise AttachmentError(f"{path} must be in the same directory as {problem_paths[0]}.")
            if entries.setdefault(normalize_file_name(path.name), entry) is not entry:
                raise AttachmentError(f"The archive has two files named {path.name}.")
    problem_name = normalize_file_name(problem_paths[0].name)
    validate_file_sizes({name: entry.file_size for name, entry in entries.items() if name != problem_name})
    validate_file_sizes({problem_name: entries[problem_name].file_size})
    return problem_name, entries


def _parse_entry_path(entry: ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & _UTF_8_FLAG:
        # macOS writes UTF-8 without declaring it, and zipfile then decodes the name as code page 437.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise AttachmentError(f"The archive has the path {name[:100]!r}, which is outside it.")
    return PurePosixPath(*path.parts)


def _read_entry(archive: ZipFile, entry: ZipInfo) -> bytes:
    # With other methods, zipfile does not bound the output of one read.
    if entry.flag_bits & _ENCRYPTED_FLAG or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise AttachmentError("The archive has a password or unusual compression. Make a plain zip archive.")
    with archive.open(entry) as file:
        return file.read(MAX_ATTACHMENT_BYTES + 1)
