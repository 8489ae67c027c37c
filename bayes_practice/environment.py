"""Reads and validates the settings that come from environment variables and the file system."""

import hashlib
import os
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

SMTP_TIMEOUT_SECONDS = 20


def get_data_directory() -> Path:
    """Return `BAYES_PRACTICE_DATA` or the platform's default as an absolute path, without creating it."""
    configured_path = os.environ.get("BAYES_PRACTICE_DATA")
    return (
        Path(configured_path or platformdirs.user_data_dir("bayes-practice", appauthor=False))
        .expanduser()
        .resolve()
    )


def get_sqlite_path() -> Path:
    return get_data_directory() / "site.sqlite3"


def get_database_url() -> str:
    return os.environ.get("BAYES_PRACTICE_DATABASE_URL", "")


def parse_public_url(url: str) -> SplitResult:
    """Split `url`. Raises ImproperlyConfigured unless it is empty, or an HTTP(S) URL with no path."""
    address = urlsplit(url)
    if url and (address.scheme not in ("http", "https") or not address.hostname or address.path):
        raise ImproperlyConfigured(
            f"BAYES_PRACTICE_URL is {url!r}. It should be like https://bayes.example.edu, with no path."
        )
    return address


def format_allowed_host(address: SplitResult) -> str:
    """Return the host of `address` as an entry of `ALLOWED_HOSTS`: no port, and IPv6 in brackets."""
    host = (address.hostname or "").removesuffix(".")
    return f"[{host}]" if ":" in host else host


def build_mailer(config: dict[str, Any]) -> dict[str, Any]:
    """Convert the `EMAIL_*` values that django-environ parses from a URL to an entry of `MAILERS`."""
    backend, options = config["EMAIL_BACKEND"], {}
    if backend.endswith(".smtp.EmailBackend"):
        if not config["EMAIL_HOST"]:
            raise ImproperlyConfigured(
                "BAYES_PRACTICE_EMAIL_URL has no host. It should be like "
                "smtp+tls://user:password@mail.example.edu:587."
            )
        options = {
            "host": config["EMAIL_HOST"],
            "port": config["EMAIL_PORT"],
            "username": config["EMAIL_HOST_USER"],
            "password": config["EMAIL_HOST_PASSWORD"],
            "use_tls": bool(config.get("EMAIL_USE_TLS")),
            "use_ssl": bool(config.get("EMAIL_USE_SSL")),
            "timeout": SMTP_TIMEOUT_SECONDS,
        }
    elif backend.endswith(".filebased.EmailBackend"):
        options = {"file_path": config["EMAIL_FILE_PATH"]}
    return {"BACKEND": backend, "OPTIONS": options}


def hash_directories(*directories: Path) -> str:
    """Return a short hash of the files in `directories`, which is the same on every machine."""
    digest = hashlib.sha256()
    for directory in directories:
        for file in sorted(filter(Path.is_file, directory.rglob("*"))):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:10]
