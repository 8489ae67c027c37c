"""The exception that commands, the server and backups raise for an error that an operator can fix."""


class CommandFailedError(Exception):
    """Ends a command with this message on standard error and exit status 1."""
