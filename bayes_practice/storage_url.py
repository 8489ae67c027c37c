"""Converts `BAYES_PRACTICE_STORAGE_URL` to an entry of `STORAGES`.

The URL holds a secret, so no error message quotes any part of it.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

DIRECTORY_LOCATION = "the directory files/ in the data directory"
DATABASE_LOCATION = "the database"
EXAMPLE_URL = "s3://ACCESS_KEY:SECRET_KEY@BUCKET/PREFIX?endpoint=https://s3.example.edu&region=us-east-1"

BUCKET_PATTERN = re.compile(r"[A-Za-z0-9][\w.-]{1,254}", re.ASCII)
PREFIX_PATTERN = re.compile(r"([\w-][\w.-]*(/|$))*", re.ASCII)
OPTION_PATTERNS = {
    "endpoint": re.compile(r"https?://([A-Za-z0-9.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./-]*)?"),
    "region": re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*"),
    "credentials": re.compile(r"aws"),
    "ca_file": re.compile(r".+"),
}


def configure_storage(url: str, *, has_database_server: bool) -> tuple[str, dict[str, Any]]:
    """Return the location and the `STORAGES` entry that `url` selects. Raises ImproperlyConfigured.

    The location is stored in the database to detect a changed setting, so its text must not change.
    """
    if not url:
        if has_database_server:
            return DATABASE_LOCATION, {"BACKEND": "jobs.storage.backends.DatabaseStorage"}
        return DIRECTORY_LOCATION, {"BACKEND": "jobs.storage.backends.DirectoryStorage"}
    options = _parse_s3_url(url)
    path = f"{options['bucket_name']}/{options['location']}".rstrip("/")
    location = f"s3://{path} at {options['endpoint_url'] or 'AWS'}"
    return location, {"BACKEND": "jobs.storage.s3.BucketStorage", "OPTIONS": options}


def _parse_s3_url(url: str) -> dict[str, Any]:
    try:
        address = urlsplit(url)
    except ValueError:
        raise _build_error("is not a URL") from None
    bucket, prefix = address.netloc.rpartition("@")[2], address.path.strip("/")
    query = dict(parse_qsl(address.query, keep_blank_values=True))
    if address.scheme != "s3":
        raise _build_error("does not start with s3://")
    if address.fragment or not (BUCKET_PATTERN.fullmatch(bucket) and PREFIX_PATTERN.fullmatch(prefix)):
        raise _build_error("has an invalid bucket or prefix, or a key that is not percent-encoded")
    if query.keys() - OPTION_PATTERNS.keys():
        raise _build_error(f"has an option other than {', '.join(OPTION_PATTERNS)}")
    for name, value in query.items():
        if not OPTION_PATTERNS[name].fullmatch(value):
            raise _build_error(f"has an invalid value for the option {name}")
    # Without keys, boto3 searches its provider chain, which ends at the cloud metadata address.
    key_count = sum(map(bool, (address.username, address.password)))
    if key_count != (0 if "credentials" in query else 2):
        raise _build_error("needs either an access key and a secret key, or the option credentials=aws")
    return {
        "bucket_name": bucket,
        "location": prefix,
        "endpoint_url": query.get("endpoint", "").rstrip("/") or None,
        "region_name": query.get("region", "us-east-1"),
        "verify": query.get("ca_file"),
        "access_key": unquote(address.username or "") or None,
        "secret_key": unquote(address.password or "") or None,
    }


def _build_error(reason: str) -> ImproperlyConfigured:
    return ImproperlyConfigured(f"BAYES_PRACTICE_STORAGE_URL {reason}. It should be like {EXAMPLE_URL}")
