"""Stores, copies and deletes the images and data files of a course problem's revisions."""

from collections.abc import Mapping

from bayes_engine.attachments.names import validate_file_sizes
from practice.models import Revision, RevisionAttachment, StoredFile

# The new content of each file by name, or None to remove the file.
type FileChanges = Mapping[str, bytes | None]


def get_file_digests(revision: Revision) -> dict[str, str]:
    """Return the digest of each file of `revision` by name."""
    return dict(revision.attachments.values_list("name", "file"))


def store_file_changes(digests: Mapping[str, str], changes: FileChanges) -> dict[str, str]:
    """Store the new content in `changes`, and return `digests` as changed. Call it in a transaction.

    Raise `AttachmentError` if the resulting files exceed a limit.
    """
    if not changes:
        return dict(digests)
    # Names that differ only in case would be one file in an archive unpacked on Windows or macOS.
    changed_names = {name.casefold() for name in changes}
    updated = {name: digest for name, digest in digests.items() if name.casefold() not in changed_names}
    updated |= {
        name: StoredFile.store_content(content) for name, content in changes.items() if content is not None
    }
    sizes = dict(StoredFile.objects.filter(pk__in=updated.values()).values_list("pk", "size"))
    validate_file_sizes({name: sizes[digest] for name, digest in updated.items()})
    return updated


def attach_files(revision: Revision, digests: Mapping[str, str]) -> None:
    """Attach the stored files with `digests`, by name, to the new `revision`."""
    RevisionAttachment.objects.bulk_create(
        RevisionAttachment(revision=revision, name=name, file_id=digest) for name, digest in digests.items()
    )


def delete_unused_files() -> None:
    """Delete each stored file that no revision and no problem version has."""
    StoredFile.objects.filter(revision_attachments=None, version_attachments=None).only("pk").delete()
