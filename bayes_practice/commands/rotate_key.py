"""Replace a leaked or lost secret key. Everyone is signed out; practice and graded variants stay apart."""

import argparse
import os
import sys

import django
from django.conf import settings

from bayes_practice.backups.upgrade import require_site, upgrade_database
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.site_secrets import secret_key
lazy from bayes_practice.site_secrets.services import find_site_secrets, replace_signing_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--accept-new-partition",
        action="store_true",
        help="only for a site that lost its key before it was upgraded from release 0.1.0: continue, "
        "although practice may then show numbers that have been issued for graded work",
    )


def run_command(args: argparse.Namespace) -> int:
    key_file, old_key = secret_key.get_key_file(), secret_key.read_key()
    new_key = secret_key.generate_rotated_key()
    if not old_key:
        # The settings do not load without a key.
        os.environ[secret_key.KEY_VARIABLE] = new_key
    django.setup()
    require_site()
    if find_site_secrets() is None:
        if not old_key and not args.accept_new_partition:
            raise CommandFailedError(
                "This site has not been upgraded yet, so only its old key says which variants are graded. "
                "Put that key back first: every backup holds a copy, in its file secret-key. If it is lost, "
                "add --accept-new-partition."
            )
        upgrade_database(verify_key=not args.accept_new_partition)
    replace_signing_key(new_key)
    if key_file:
        secret_key.write_key(key_file, new_key)
        print(f"The new key is in {key_file}. Restart the site, and make a new backup.")
    else:
        print(new_key)
        scope = " on every machine" if settings.DATABASE_URL else ""
        print(
            f"Set {secret_key.KEY_VARIABLE} to this key{scope}, restart the site, and make a new backup.",
            file=sys.stderr,
        )
    return 0
