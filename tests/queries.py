from contextlib import contextmanager

from django.db import connection


@contextmanager
def capture_statements():
    """Yield a list of the executed SQL. Django's query log omits the text of a prepared statement."""
    statements = []

    def record_statement(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(record_statement):
        yield statements
