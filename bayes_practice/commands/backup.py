"""Save the whole site to one file, even while it is running."""

import argparse
from pathlib import Path

import django
from django.conf import settings

from bayes_practice.backups.archive import build_backup_path, write_backup
from bayes_practice.backups.upgrade import require_site
from bayes_practice.exceptions import CommandFailedError
lazy from bayes_practice.backups.stored_files import describe_missing_files
lazy from bayes_practice.site_secrets.services import verify_secret_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="a new zip file, or a directory for one (default: backups/ in the data directory)",
    )


def run_command(args: argparse.Namespace) -> int:
    django.setup()
    require_site()
    verify_secret_key(settings.SECRET_KEY)
    path = args.file if args.file and not args.file.is_dir() else build_backup_path("backup", args.file)
    if path.exists():
        raise CommandFailedError(f"{path} already exists. Choose another name.")
    missing_ids = write_backup(path)
    print(f"Backed up to {path}")
    if missing_ids:
        raise CommandFailedError(
            f"{describe_missing_files(missing_ids)} They should be in {settings.STORAGE_LOCATION}. "
            "The backup has everything else."
        )
    return 0
