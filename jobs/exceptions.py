"""The exceptions that callers and handlers of jobs, and users of the storage, raise or catch."""


class TooManyJobsError(Exception):
    """The owner's limit or the public budget is reached. The message is for the user.

    `retry_after` is the number of seconds for the `Retry-After` header.
    """

    def __init__(self, message: str, retry_after: int = 5) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class JobFailedError(Exception):
    """Raised by a handler to fail its job. The message is shown to the user."""


class LeaseLostError(Exception):
    """The job was deleted or leased to another worker, so this attempt must not write."""


class StorageError(Exception):
    """The file storage failed. The message is for the user, and `__cause__` for the operator."""


class ObjectMissingError(StorageError):
    """The storage works, but the content of a stored object is absent or does not match its digest."""
