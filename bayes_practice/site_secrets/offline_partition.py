"""Finds the graded variant partition for commands that run without Django and must not create a site."""

import os
import re

from django.core.exceptions import ImproperlyConfigured

from bayes_engine import VariantPartition
from bayes_practice.site_secrets import raw_database, secret_key

PARTITION_VARIABLE = "BAYES_PRACTICE_PARTITION_SECRET"


def find_graded_partition() -> VariantPartition | None:
    """Return the site's graded partition, or None if there is no site.

    Raises ImproperlyConfigured if the secret key or `BAYES_PRACTICE_PARTITION_SECRET` is invalid.
    """
    # The variable takes precedence, because a laptop may also hold a trial site with another partition.
    if secret := os.environ.get(PARTITION_VARIABLE, "").strip():
        if not re.fullmatch("[0-9a-f]{64}", secret):
            raise ImproperlyConfigured(
                f"{PARTITION_VARIABLE} must be the 64 hexadecimal digits that "
                "`bayes-practice partition-secret` prints on the site."
            )
        return VariantPartition(secret, is_graded=True)
    key = secret_key.find_key()
    if key and raw_database.has_site():
        return VariantPartition(_read_partition_secret(key), is_graded=True)
    if key and secret_key.get_rotation_time(key):
        raise ImproperlyConfigured(
            "A rotated secret key does not say which variants are graded, and the site's database is not "
            f"here. Set {PARTITION_VARIABLE} to what `bayes-practice partition-secret` prints on the site."
        )
    return VariantPartition.from_site_key(key, is_graded=True) if key else None


def _read_partition_secret(key: str) -> str:
    row = raw_database.read_first_row("practice_sitesecrets", "partition_secret, signing_key_fingerprint")
    if row is None:
        raise ImproperlyConfigured(
            "The site's database has not been upgraded to this release. Start the site once, then try again."
        )
    partition_secret, fingerprint = row
    secret_key.check_fingerprint(key, fingerprint)
    return str(partition_secret)
