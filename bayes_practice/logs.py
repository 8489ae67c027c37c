"""The log formatter, which redacts one-time tokens in URL paths."""

import logging
import re

LONG_PATH_SEGMENT = re.compile(r"(?<=/)[\w:-]{16,}(?![\w.:-])")
SLUG_OR_UUID = re.compile(r"[a-z]+(-[a-z]+|-\d\d?)*|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}")


def redact_tokens(message: str) -> str:
    """Replace each long path segment in `message` with `***`, unless it is a slug or a UUID."""
    return LONG_PATH_SEGMENT.sub(
        lambda match: match[0] if SLUG_OR_UUID.fullmatch(match[0]) else "***", message
    )


class RedactingFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return redact_tokens(super().formatMessage(record))
