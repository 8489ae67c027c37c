"""Django's PostgreSQL backend, keeping state between transactions only on a direct connection.

A pooler in transaction mode may run each transaction on another server connection, which has neither the
prepared statements nor the cursors of the previous one.
"""

from typing import Any

from django.db.backends.postgresql import base
from django.db.backends.utils import CursorWrapper
from psycopg import ClientCursor


class UncachedWriteCursor(ClientCursor[Any]):
    """Keeps writes out of psycopg's cache of recent queries, which would hold 100 files' content as SQL."""

    def execute(self, query: Any, *args: Any, **kwargs: Any) -> Any:
        threshold = self.connection.prepare_threshold
        if isinstance(query, str) and query.startswith(("INSERT", "UPDATE")):
            self.connection.prepare_threshold = None
        try:
            return super().execute(query, *args, **kwargs)
        finally:
            self.connection.prepare_threshold = threshold


class DatabaseWrapper(base.DatabaseWrapper):
    is_pooled = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.autocommit = True
        if connection.cursor_factory is base.Cursor:
            connection.cursor_factory = UncachedWriteCursor
        # A pooler reports a process id of its own, to which clients address cancel requests.
        (server_pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        self.is_pooled = server_pid != connection.info.backend_pid
        if not self.is_pooled and connection.prepare_threshold is None:
            # This affects only the queries of courses.queries.
            connection.prepare_threshold = 1
        return connection

    def chunked_cursor(self) -> CursorWrapper:
        self.ensure_connection()
        return self.cursor() if self.is_pooled and not self.in_atomic_block else super().chunked_cursor()
