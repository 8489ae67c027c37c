"""The secret key, which signs sessions and links: reading, creating and replacing it, without Django.

A site's first key also yields its partition secret, which the database then keeps. A rotated key only signs.
It begins with the time of its rotation, so that it is never mistaken for a first key or for a later one.
"""

import hmac
import os
import re
import secrets
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from bayes_practice import environment
from bayes_practice.site_secrets import raw_database

KEY_VARIABLE = "BAYES_PRACTICE_SECRET_KEY"
RECOVERY_STEPS = (
    f"Put the site's key back, in that file or in {KEY_VARIABLE}. Every backup holds a copy, in its file "
    "secret-key. If the key is lost, run `bayes-practice rotate-key`, which signs everyone out."
)


def get_key_file() -> Path | None:
    """Return the key's path, or None where the environment must give the key."""
    if os.environ.get(KEY_VARIABLE) or environment.get_database_url():
        return None
    return environment.get_data_directory() / "secret-key"


def read_key() -> str:
    """Return the configured key, or an empty string, without any check."""
    if file := get_key_file():
        return file.read_text(errors="replace").strip() if file.exists() else ""
    return os.environ.get(KEY_VARIABLE, "")


def find_key() -> str | None:
    """Return the key, or None where no site has been set up. Raise ImproperlyConfigured if it is lost."""
    if key := read_key():
        return key
    file = get_key_file()
    if file is None:
        raise ImproperlyConfigured(
            f"With BAYES_PRACTICE_DATABASE_URL, set {KEY_VARIABLE} too, to the same value on every "
            "machine: 50 or more random characters, or the secret-key file of the site that you are moving."
        )
    has_site, has_file = raw_database.has_site(), file.exists()
    # A process that started at the same time may have created the site since the first read.
    if key := read_key():
        return key
    if has_site:
        raise ImproperlyConfigured(
            f"The secret key {file} is {'empty' if has_file else 'missing'}. {RECOVERY_STEPS}"
        )
    if has_file:
        raise ImproperlyConfigured(f"The secret key {file} is empty. For a new site, delete that file.")
    return None


def get_or_create_key() -> str:
    """Return the key, creating its file only for a new site."""
    if find_key() is None and (file := get_key_file()):
        # Linking a finished owner-only file lets processes that start together agree on one key.
        with tempfile.NamedTemporaryFile(dir=file.parent) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50).encode())
            temporary_file.flush()
            os.fsync(temporary_file.fileno())
            file.hardlink_to(temporary_file.name)
    return read_key()


def write_key(path: Path, key: str) -> None:
    """Write `key` to `path` with mode 0600, in place, so that the file keeps its owner if root runs this."""
    path.touch(mode=0o600)
    path.chmod(0o600)
    with path.open("w") as file:
        file.write(key)
        file.flush()
        os.fsync(file.fileno())


def generate_rotated_key() -> str:
    return f"rotated.{datetime.now(UTC):%Y%m%dT%H%M%S%f}.{secrets.token_urlsafe(50)}"


def get_rotation_time(key: str) -> str:
    """Return a timestamp that sorts chronologically, or an empty string for a site's first key."""
    match = re.match(r"rotated\.(\d{8}T\d{12})\.", key)
    return match[1] if match else ""


def calculate_fingerprint(key: str) -> str:
    return hmac.digest(key.encode(), b"signing key fingerprint", "sha256").hex()


def check_fingerprint(key: str, expected_fingerprint: str) -> None:
    """Raise ImproperlyConfigured unless the fingerprint of `key` is `expected_fingerprint`."""
    if calculate_fingerprint(key) != expected_fingerprint:
        raise ImproperlyConfigured(
            f"The secret key in {describe_key_source()} does not match this site's database. If the key was "
            "rotated, give this machine the new one. Otherwise put the site's key back: every backup holds a "
            "copy, in its file secret-key. To replace a lost or leaked key, run `bayes-practice rotate-key`."
        )


def describe_key_source() -> str:
    return str(get_key_file() or KEY_VARIABLE)
