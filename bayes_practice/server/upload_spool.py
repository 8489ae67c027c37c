"""Holds the bodies of uploads in temporary files, so that a queue of them takes no memory."""

import hashlib
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import IO

from django.utils.http import parse_header_parameters

# In one web process. It is about 500 photographs.
MAX_SPOOLED_BYTES = 2 * 2**30
# The same for scans, which have a spool of their own. It holds two of the largest uploads.
MAX_SPOOLED_SCAN_BYTES = 5 * 2**30
# The free space that an upload of scans must leave for students' uploads.
RESERVED_DISK_BYTES = 2**29
# Longer than any multipart delimiter that Django accepts.
MAX_DELIMITER_LENGTH = 256


@dataclass
class SpooledUpload:
    """`file` is None if there was no room for the body. A retry of the form has the same `fingerprint`."""

    file: IO[bytes] | None = None
    size: int = 0
    fingerprint: bytes = b""


class BodyHasher:
    """Hashes a multipart body without its boundary, which a browser chooses anew for each request."""

    def __init__(self, content_type: str) -> None:
        boundary = ""
        with suppress(ValueError, LookupError):
            boundary = parse_header_parameters(content_type)[1]["boundary"]
        self._delimiter = f"--{boundary}".encode(errors="replace")
        self._digest = hashlib.sha256()
        self._tail = b""

    def add_chunk(self, chunk: bytes) -> None:
        data = (self._tail + chunk).replace(self._delimiter, b"\0")
        # The next chunk may complete a delimiter that starts in this one.
        self._digest.update(memoryview(data)[:-MAX_DELIMITER_LENGTH])
        self._tail = data[-MAX_DELIMITER_LENGTH:]

    def finish_digest(self) -> bytes:
        self._digest.update(self._tail)
        return self._digest.digest()


def has_disk_space(body_bytes: int) -> bool:
    """Return whether a body, and Django's copy of its files, leave `RESERVED_DISK_BYTES` free."""
    return shutil.disk_usage(tempfile.gettempdir()).free >= 2 * body_bytes + RESERVED_DISK_BYTES


class UploadSpool:
    """Limits the total size of the spooled bodies to `max_bytes`. Only the event loop's thread may use it."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._spooled_bytes = 0

    def has_capacity(self, byte_count: int) -> bool:
        return self._spooled_bytes + byte_count <= self.max_bytes

    @asynccontextmanager
    async def spool_body(
        self, content_type: str, chunks: AsyncIterator[bytes]
    ) -> AsyncIterator[SpooledUpload]:
        """Yield the body once all of `chunks` has arrived, and then delete it.

        A body for which there is no room is still read, so that its arrival time can be recorded.
        """
        upload, hasher = SpooledUpload(), BodyHasher(content_type)
        with suppress(OSError):
            upload.file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            async for chunk in chunks:
                hasher.add_chunk(chunk)
                self._write_chunk(upload, chunk)
            upload.fingerprint = hasher.finish_digest()
            if upload.file:
                upload.file.seek(0)
            yield upload
        finally:
            self._discard_body(upload)

    def _write_chunk(self, upload: SpooledUpload, chunk: bytes) -> None:
        if upload.file and self.has_capacity(len(chunk)):
            with suppress(OSError):
                upload.file.write(chunk)
                upload.file.flush()
                upload.size += len(chunk)
                self._spooled_bytes += len(chunk)
                return
        self._discard_body(upload)

    def _discard_body(self, upload: SpooledUpload) -> None:
        if upload.file:
            with suppress(OSError):
                upload.file.close()
        self._spooled_bytes -= upload.size
        upload.file, upload.size = None, 0
