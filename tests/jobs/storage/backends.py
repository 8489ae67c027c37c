"""Switches a test's site between storages."""

from django.core.files.storage import default_storage

from bayes_practice.storage_url import configure_storage
from jobs.storage.pruning import prune_objects


def use_storage(settings, url="", *, directory=None):
    """Select the S3 storage at `url`, or else `directory`, or else the table."""
    settings.STORAGE_LOCATION, storage = configure_storage(url, has_database_server=directory is None)
    if directory:
        storage["OPTIONS"] = {"location": directory}
    settings.STORAGES = {**settings.STORAGES, "default": storage}


def prune_and_find_content(*stored_objects):
    """Prune, and return whether the storage still has each of `stored_objects`."""
    prune_objects()
    return [default_storage.exists(stored.storage_name) for stored in stored_objects]
