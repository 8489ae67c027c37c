"""The start-up check that the configured storage works and holds the site's files."""

import logging
import uuid

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from jobs.models import StorageLocation, StoredObject
from jobs.storage.selectors import build_reference_filter

logger = logging.getLogger(__name__)


def verify_storage() -> None:
    """Raise ImproperlyConfigured if the storage fails, or if it has changed and lacks a referenced file."""
    try:
        name = default_storage.save(f"probe-{uuid.uuid4().hex}", ContentFile(b"probe"))
        default_storage.open(name).close()
        default_storage.delete(name)
        _verify_location()
    except OSError as error:
        raise ImproperlyConfigured(
            f"The file storage, {settings.STORAGE_LOCATION}, cannot be used: {error}"
        ) from None


def _verify_location() -> None:
    location, recorded_location = settings.STORAGE_LOCATION, get_recorded_location()
    referenced = StoredObject.objects.filter(build_reference_filter(StoredObject)).order_by("-created_at")
    if recorded_location not in (None, location):
        if not all(default_storage.exists(stored.storage_name) for stored in referenced):
            raise ImproperlyConfigured(
                f"The site's files are in {recorded_location}, but BAYES_PRACTICE_STORAGE_URL now selects "
                f"{location}, which does not have them all. To move them, run `backup` with the previous "
                "setting, then `restore --replace` with the new one."
            )
    elif (newest := referenced.first()) and not default_storage.exists(newest.storage_name):
        logger.error("The newest uploaded file is not in %s. `backup` checks every file.", location)
    if recorded_location != location:
        record_location()


def get_recorded_location() -> str | None:
    return StorageLocation.objects.values_list("location", flat=True).first()


def record_location() -> None:
    """Record that the configured storage holds the site's files."""
    StorageLocation.objects.update_or_create(pk=1, defaults={"location": settings.STORAGE_LOCATION})
