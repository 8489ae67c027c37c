"""Backs up, restores and upgrades the database, on SQLite and PostgreSQL."""
