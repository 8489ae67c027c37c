"""Write and read stored objects through Django's default storage."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from jobs.exceptions import ObjectMissingError, StorageError
from jobs.models import StoredObject

UNAVAILABLE_MESSAGE = "The site's file storage is not available. Try again in a few minutes."
MISSING_MESSAGE = "This file is missing or damaged. The site's operator can restore it from a backup."

logger = logging.getLogger(__name__)


def store_object(content: bytes, content_type: str) -> StoredObject:
    """Store `content` durably. Call it outside any transaction, then refer to the result by foreign key.

    The row is written first, so that pruning finds the content of an upload that was interrupted.
    Raises `StorageError`.
    """
    stored = StoredObject.objects.create(
        size=len(content), digest=calculate_digest(content), content_type=content_type
    )
    write_content(stored.storage_name, content)
    return stored


def read_object(stored: StoredObject) -> bytes:
    """Return the content of `stored`. Raises `StorageError`, which may be an `ObjectMissingError`."""
    content = find_content(stored.storage_name, stored.digest)
    if content is None:
        logger.error("File %s is missing or damaged in %s.", stored.pk, settings.STORAGE_LOCATION)
        raise ObjectMissingError(MISSING_MESSAGE)
    return content


def calculate_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_content(name: str, content: bytes) -> None:
    """Create or replace the file `name`. Raises `StorageError`."""
    with raise_storage_errors():
        default_storage.save(name, ContentFile(content))


def find_content(name: str, digest: str) -> bytes | None:
    """Return the file `name`, or None if it is absent or does not match `digest`. Raises `StorageError`."""
    with raise_storage_errors():
        try:
            with default_storage.open(name) as file:
                content: bytes = file.read()
        except FileNotFoundError:
            return None
    return content if calculate_digest(content) == digest else None


@contextmanager
def raise_storage_errors() -> Iterator[None]:
    """Log an `OSError` from the storage, and raise `StorageError` from it."""
    try:
        yield
    except OSError as error:
        logger.error("The file storage, %s, failed: %s", settings.STORAGE_LOCATION, error)
        raise StorageError(UNAVAILABLE_MESSAGE) from error
