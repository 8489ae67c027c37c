"""Copy students' uploads and scanned pages into an exported zip file."""

from pathlib import PurePosixPath
from zipfile import ZIP_STORED, ZipFile

from jobs.exceptions import ObjectMissingError
from jobs.models import StoredObject
from jobs.storage.services import read_object

MISSING_FILES_NAME = "MISSING-FILES.txt"


class UploadWriter:
    """Writes uploads to `archive` one at a time, uncompressed."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._missing_paths: list[PurePosixPath] = []

    def write_file(self, path: PurePosixPath, content: StoredObject) -> None:
        """Write `content` as `path`, or note that it is missing. Raises `StorageError` in an outage."""
        try:
            self._archive.writestr(str(path), read_object(content), ZIP_STORED)
        except ObjectMissingError:
            self._missing_paths.append(path)

    def write_missing_list(self) -> None:
        """List the files that were missing or damaged, if there were any."""
        if self._missing_paths:
            lines = ["These files are missing or damaged in the site's storage:", *self._missing_paths]
            self._archive.writestr(MISSING_FILES_NAME, "".join(f"{line}\n" for line in lines))
