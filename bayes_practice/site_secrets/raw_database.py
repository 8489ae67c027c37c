"""Reads the site's database through its driver, without setting up Django."""

import sqlite3
from contextlib import closing
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured
lazy import psycopg

from bayes_practice import environment


def has_site() -> bool:
    """Return whether the database exists and has at least one applied migration."""
    return bool(read_first_row("django_migrations", "id"))


def read_first_row(table: str, columns: str) -> tuple[Any, ...] | None:
    """Return `columns` of one row of `table`, or None if there is no SQLite file, table or row.

    Nothing is created. Raises ImproperlyConfigured if the database cannot be read.
    """
    url = environment.get_database_url()
    query = f"SELECT {columns} FROM {table} LIMIT 1"
    return _query_postgresql(url, query) if url else _query_sqlite(table, query)


def _query_sqlite(table: str, query: str) -> tuple[Any, ...] | None:
    path = environment.get_sqlite_path()
    if not path.exists():
        return None
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            has_table = connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchall()
            return connection.execute(query).fetchone() if has_table else None
    except sqlite3.Error as error:
        raise ImproperlyConfigured(f"The database {path} cannot be read: {error}") from None


def _query_postgresql(url: str, query: str) -> tuple[Any, ...] | None:
    # Parsed as in the settings, since libpq reads some URLs differently.
    config = environ.Env.db_url_config(url)
    parameters = {name.lower(): config[name] for name in ("USER", "PASSWORD", "HOST", "PORT") if config[name]}
    parameters = {"dbname": config["NAME"], "connect_timeout": 10, **config.get("OPTIONS", {}), **parameters}
    try:
        with psycopg.connect(**parameters) as connection:
            row: tuple[Any, ...] | None = connection.execute(query).fetchone()
            return row
    except psycopg.errors.UndefinedTable:
        return None
    except psycopg.Error as error:
        raise ImproperlyConfigured(f"The database cannot be opened: {error}") from None
