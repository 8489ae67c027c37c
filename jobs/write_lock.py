"""Lets other writers proceed between the transactions of a long task."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def share_write_lock() -> Iterator[None]:
    """On SQLite, sleep after the block for as long as it ran.

    SQLite's write lock has no queue: a waiting writer polls, so the lock must be free for a while.
    """
    started_at = time.monotonic()
    yield
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(time.monotonic() - started_at)
