"""The embedded storages: a directory for a site on SQLite, and a table for a site on PostgreSQL.

Like `BucketStorage`, they overwrite a file atomically, and raise `FileNotFoundError` or another `OSError`.
"""

from pathlib import Path

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, Storage

from jobs.models import StoredContent
from jobs.storage.partial_files import remove_abandoned_files, sync_directory, write_atomically


class DirectoryStorage(FileSystemStorage):
    """Owner-only files in `MEDIA_ROOT`, which are on disk once `save` returns."""

    def __init__(self, location: Path | None = None) -> None:
        super().__init__(location, allow_overwrite=True)

    def _save(self, name: str, content: File[bytes]) -> str:
        path = Path(self.path(name))
        for directory in reversed([parent for parent in path.parents if not parent.exists()]):
            directory.mkdir(mode=0o700, exist_ok=True)
            sync_directory(directory.parent)
        with write_atomically(path) as file:
            file.writelines(content.chunks())
        return name

    def delete(self, name: str) -> None:
        """Delete the file, and the partial file that an interrupted `save` of it left."""
        super().delete(name)
        remove_abandoned_files(Path(self.path(name)).parent)


class DatabaseStorage(Storage):
    """One `StoredContent` row for each file, so that machines need no shared disk."""

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        data = StoredContent.objects.filter(name=name).values_list("data", flat=True).first()
        if data is None:
            raise FileNotFoundError(name)
        return ContentFile(bytes(data), name)

    def _save(self, name: str, content: File[bytes]) -> str:
        StoredContent(name=name, data=b"".join(content.chunks())).save()
        return name

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def exists(self, name: str) -> bool:
        return StoredContent.objects.filter(name=name).exists()

    def delete(self, name: str) -> None:
        StoredContent.objects.filter(name=name).delete()
