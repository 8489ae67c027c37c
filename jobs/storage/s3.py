"""S3-compatible storage. Only a site that uses it imports this module, and so boto3."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files.base import ContentFile, File
from storages.backends.s3 import S3Storage
from storages.utils import safe_join

CONNECT_TIMEOUT_SECONDS = 3
READ_TIMEOUT_SECONDS = 10
ATTEMPT_COUNT = 2


@contextmanager
def _raise_os_errors() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        is_missing = isinstance(error, ClientError) and error.response["Error"].get("Code") == "NoSuchKey"
        raise (FileNotFoundError if is_missing else OSError)(str(error)) from error


class BucketStorage(S3Storage):  # type: ignore[misc]
    """Objects without an ACL, which are therefore private. Failures raise `OSError`."""

    def __init__(self, **options: Any) -> None:
        if options["access_key"]:
            # django-storages would combine the keys with these from the environment.
            options |= {"security_token": None, "session_profile": None}
        client_config = Config(
            connect_timeout=CONNECT_TIMEOUT_SECONDS,
            read_timeout=READ_TIMEOUT_SECONDS,
            retries={"mode": "standard", "total_max_attempts": ATTEMPT_COUNT},
            # Overrides AWS_DEFAULTS_MODE=auto, which queries the cloud metadata address.
            defaults_mode="standard",
            ignore_configured_endpoint_urls=True,
            # Many S3-compatible servers reject the optional checksums. Each read is checked by its digest.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            s3={"addressing_style": "path" if options["endpoint_url"] else "auto"},
        )
        super().__init__(
            client_config=client_config, transfer_config=TransferConfig(use_threads=False), **options
        )

    @_raise_os_errors()
    def open(self, name: str, mode: str = "rb") -> File[bytes]:
        """Read the file in one request. The base class makes three."""
        response = self.bucket.Object(safe_join(self.location, name)).get()
        return ContentFile(response["Body"].read(), name)

    @_raise_os_errors()
    def save(self, name: str, content: File[bytes], max_length: int | None = None) -> str:
        return str(super().save(name, content, max_length))

    @_raise_os_errors()
    def exists(self, name: str) -> bool:
        return bool(super().exists(name))

    @_raise_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)
