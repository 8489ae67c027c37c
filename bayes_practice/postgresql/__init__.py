"""The database backend for PostgreSQL, whether it is reached directly or through a connection pooler."""
