"""Restore the site from a backup, on SQLite or PostgreSQL."""

import argparse
import sys
import zipfile
import zlib
from collections.abc import Container
from contextlib import ExitStack
from pathlib import Path

import django
from django.conf import settings
from django.contrib.auth import get_user_model

from bayes_practice.backups.archive import (
    Manifest,
    build_backup_path,
    read_manifest,
    restore_files_and_rows,
    write_backup,
)
from bayes_practice.backups.schema import Schema
from bayes_practice.backups.upgrade import connect_to_database
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.site_secrets.secret_key import get_key_file, get_rotation_time, read_key, write_key
from jobs.exceptions import StorageError
lazy from bayes_practice.backups.stored_files import describe_missing_files
lazy from bayes_practice.site_secrets.services import (
    find_site_secrets,
    store_fingerprint,
    store_site_secrets,
    verify_secret_key,
)
lazy from practice.selectors import get_variant_partition


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file written by the backup command")
    parser.add_argument(
        "--replace", action="store_true", help="replace a site that is in use, after backing it up"
    )
    parser.add_argument(
        "--files-from",
        type=Path,
        action="append",
        default=[],
        metavar="BACKUP",
        help="another backup, for uploaded files that the first lacks; can be repeated",
    )
    parser.add_argument(
        "--allow-missing-files", action="store_true", help="restore even if some uploaded files are lost"
    )


def run_command(args: argparse.Namespace) -> int:
    django.setup()
    connect_to_database()
    previous_secrets = find_site_secrets()
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(args.file))
            other_archives = [stack.enter_context(open_other_backup(path)) for path in args.files_from]
            manifest = read_manifest(archive)
            check_compatibility(manifest)
            save_existing_site(args.replace, set(archive.namelist()))
            Schema().apply_migrations(manifest.migrations)
            missing_ids = restore_files_and_rows(
                archive, other_archives, allows_missing=args.allow_missing_files
            )
    except StorageError as error:
        raise CommandFailedError(
            f"Nothing was restored, because {settings.STORAGE_LOCATION} cannot be used: {error.__cause__}"
        ) from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise CommandFailedError(
            f"{args.file} is not a backup, or is damaged ({error}). Nothing was restored."
        ) from None
    schema = Schema()
    schema.apply_migrations(schema.known)
    print(f"Restored the site as it was at {manifest.made_at}.")
    restore_secrets(manifest.secret_key, previous_secrets.partition_secret if previous_secrets else None)
    if missing_ids:
        print(describe_missing_files(missing_ids), file=sys.stderr)
    return 0


def open_other_backup(path: Path) -> zipfile.ZipFile:
    """Open the argument of `--files-from`, or raise `CommandFailedError`."""
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise CommandFailedError(f"{path} is not a backup, or is damaged. Nothing was restored.") from None


def choose_signing_key(backup_key: str) -> str:
    """Return the newer of the current key and `backup_key`, so that a leaked key is never restored."""
    current_key = str(settings.SECRET_KEY)
    is_newer = get_rotation_time(current_key) > get_rotation_time(backup_key)
    return current_key if is_newer else backup_key


def restore_secrets(backup_key: str, previous_partition_secret: str | None) -> None:
    """Store the secret key that applies after the restore, and say if the server must be restarted."""
    key, key_file = choose_signing_key(backup_key), get_key_file()
    if key_file and key != settings.SECRET_KEY:
        write_key(key_file, key)
        key = read_key()
        print("The secret key was restored too. If the server is running, restart it.")
    if find_site_secrets() is None:
        # In a backup of release 0.1.0, only the key determines the partition.
        verify_secret_key(backup_key)
        store_site_secrets(backup_key)
    store_fingerprint(key)
    if previous_partition_secret not in (None, get_variant_partition(graded=True).secret):
        print("This backup is of another site. If the server is running, restart it.")


def check_compatibility(manifest: Manifest) -> None:
    """Raise `CommandFailedError` if the backup's schema or secret key is incompatible with this site."""
    schema = Schema()
    if manifest.migrations - schema.known:
        raise CommandFailedError(
            "This backup was made by a newer release. Upgrade Bayes Practice to restore it."
        )
    if schema.applied - manifest.migrations:
        raise CommandFailedError(
            "This backup is from an older release than the database. Restore it into a new data directory or "
            "an empty database, where it will be upgraded."
        )
    if not get_key_file() and choose_signing_key(manifest.secret_key) != settings.SECRET_KEY:
        raise CommandFailedError(
            "This backup belongs with another secret key. Set BAYES_PRACTICE_SECRET_KEY to the contents of "
            "the file secret-key inside the backup."
        )


def save_existing_site(replace: bool, restored_members: Container[str]) -> None:
    """If the database has accounts, back it up, or raise `CommandFailedError` unless `replace` is true.

    That backup omits the uploaded files in `restored_members`, since the restored backup has them.
    """
    user_model = Schema().get_table_models().get(get_user_model()._meta.db_table)
    if user_model and user_model._base_manager.exists():
        if not replace:
            raise CommandFailedError(
                "This site is in use. Add --replace to overwrite all of its data with the backup."
            )
        path = build_backup_path("before-restore")
        missing_ids = write_backup(path, omitted_members=restored_members)
        print(f"The previous data was backed up to {path}")
        if missing_ids:
            print(f"That backup is incomplete. {describe_missing_files(missing_ids)}", file=sys.stderr)
