"""Writes a file under a temporary name, and removes such files that killed processes left.

A writer holds a lock on its file, which the operating system releases when the process ends. On Windows no
lock is needed, because an open file cannot be deleted.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

PREFIX, SUFFIX = ".bayes-practice-", ".partial"


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield an owner-only file that is renamed to `path` once it is complete and on disk."""
    partial_path, file = _create_locked_file(path.parent)
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # An open file cannot be renamed.
            partial_path.replace(path)
        sync_directory(path.parent)
    finally:
        partial_path.unlink(missing_ok=True)


def sync_directory(directory: Path) -> None:
    """Flush the entries of `directory` to disk. Windows and some network file systems cannot."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_abandoned_files(directory: Path) -> None:
    """Delete the partial files in `directory` that no running process is writing."""
    for path in directory.glob(f"{PREFIX}*{SUFFIX}"):
        with suppress(OSError):
            if sys.platform == "win32":
                path.unlink()
            else:
                with path.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()


def _create_locked_file(directory: Path) -> tuple[Path, BinaryIO]:
    while True:
        descriptor, name = tempfile.mkstemp(SUFFIX, PREFIX, directory)
        if sys.platform != "win32":
            # On a file system without locks, `remove_abandoned_files` gets none either, and deletes nothing.
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        if Path(name).exists():
            return Path(name), os.fdopen(descriptor, "wb")
        # Another process deleted the file before it was locked.
        os.close(descriptor)
