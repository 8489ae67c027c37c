"""Copies uploaded files between the storage and a backup, one at a time, and verifies each by its digest.

A backup lists the digest of every referenced file in `files.json`, even if it omits the content.
"""

import json
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID
from zipfile import ZIP_STORED, BadZipFile, ZipFile

from jobs.exceptions import StorageError
from jobs.models import format_storage_name
from jobs.storage.pruning import create_tombstones
from jobs.storage.selectors import build_reference_filter
from jobs.storage.services import calculate_digest, find_content, write_content

INDEX_MEMBER = "files.json"
# After this many consecutive errors the storage counts as unreachable, instead of timing out for each file.
MAX_CONSECUTIVE_ERRORS = 5
MAX_LISTED_FILES = 20


def format_member_name(object_id: UUID) -> str:
    return f"files/{format_storage_name(object_id)}"


def write_index(archive: ZipFile, object_model: Any) -> dict[UUID, str]:
    """Write and return the digest of each referenced row of the historical `StoredObject`, by id."""
    referenced = object_model._base_manager.filter(build_reference_filter(object_model))
    digests = dict(referenced.values_list("pk", "digest"))
    archive.writestr(INDEX_MEMBER, json.dumps({pk.hex: digest for pk, digest in digests.items()}))
    return digests


def copy_files_to_backup(
    archive: ZipFile,
    digests: Mapping[UUID, str],
    omitted_members: Container[str],
    renew_hold: Callable[[], None],
) -> list[UUID]:
    """Write the files of `digests`, uncompressed. Return the ids of those that are missing or damaged."""
    missing_ids, error_count = [], 0
    for object_id, digest in digests.items():
        if (member := format_member_name(object_id)) in omitted_members:
            continue
        renew_hold()
        content = None
        if error_count < MAX_CONSECUTIVE_ERRORS:
            try:
                content, error_count = find_content(format_storage_name(object_id), digest), 0
            except StorageError:
                error_count += 1
        if content is None:
            missing_ids.append(object_id)
        else:
            archive.writestr(member, content, ZIP_STORED)
    return missing_ids


def copy_files_to_storage(
    archive: ZipFile, other_archives: Sequence[ZipFile], renew_hold: Callable[[], None]
) -> list[UUID]:
    """Store each file in the index of `archive`, unless the storage has it intact. Raises `StorageError`.

    Return the ids of those that `other_archives` do not have either. No intact file is changed.
    """
    digests = {UUID(key): digest for key, digest in json.loads(archive.read(INDEX_MEMBER)).items()}
    missing_ids = []
    for object_id, digest in digests.items():
        renew_hold()
        if find_content(name := format_storage_name(object_id), digest) is not None:
            continue
        content = _find_member([archive, *other_archives], format_member_name(object_id), digest)
        if content is None:
            missing_ids.append(object_id)
        else:
            create_tombstones([object_id])  # Removes the content if the restore fails.
            write_content(name, content)
    return missing_ids


def _find_member(archives: Sequence[ZipFile], member: str, digest: str) -> bytes | None:
    for archive in archives:
        with suppress(KeyError, BadZipFile, EOFError, UnicodeDecodeError):
            if calculate_digest(content := archive.read(member)) == digest:
                return content
    return None


def describe_missing_files(object_ids: Sequence[UUID]) -> str:
    """Return a sentence with the count of `object_ids`, and the first storage names."""
    names = [format_storage_name(pk) for pk in object_ids[:MAX_LISTED_FILES]]
    subject = "1 uploaded file is" if len(object_ids) == 1 else f"{len(object_ids)} uploaded files are"
    suffix = " and others" if len(object_ids) > len(names) else ""
    return f"{subject} missing, unreadable or damaged: {', '.join(names)}{suffix}."
