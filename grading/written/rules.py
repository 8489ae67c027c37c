"""The limits on one written answer, and which of its versions are retained."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from grading.models import WrittenSubmission

MAX_ANSWER_FILES = 20
# The stored size of all files of one answer.
MAX_ANSWER_BYTES = 100 * 2**20

# The last version of each interval is a checkpoint, and the newest `MAX_CHECKPOINTS` of those are retained.
CHECKPOINT_INTERVAL = timedelta(minutes=10)
MAX_CHECKPOINTS = 6


def find_on_time_version(
    versions: Iterable[WrittenSubmission], due_at: datetime | None
) -> WrittenSubmission | None:
    """Return the last version that arrived by `due_at`. `versions` are ordered newest first."""
    return next((version for version in versions if due_at and version.received_at <= due_at), None)


def list_checkpoints(versions: Sequence[WrittenSubmission]) -> list[WrittenSubmission]:
    """Return the checkpoints among `versions`, which are ordered newest first."""
    by_interval: dict[float, WrittenSubmission] = {}
    for version in versions:
        by_interval.setdefault(version.received_at.timestamp() // CHECKPOINT_INTERVAL.seconds, version)
    return list(by_interval.values())[:MAX_CHECKPOINTS]
