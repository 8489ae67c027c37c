"""Each attempt's temporary directory, and the removal of those that killed workers left.

A directory is named after its attempt's lease, so it is in use exactly while a job holds that lease.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from jobs.models import Job


def get_root_directory() -> Path:
    return Path(settings.DATA_DIR, "tmp", "jobs")


def create_directory(job: Job) -> Path:
    """Create and return the directory of the claimed `job`, with mode 0700."""
    root = get_root_directory()
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    directory = root / str(job.lease)
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory


def remove_directory(directory: Path) -> None:
    # After the rename, a handler that is still running cannot add a file and so make the removal fail.
    with suppress(OSError):
        directory = directory.rename(directory.with_suffix(".removed"))
    shutil.rmtree(directory, ignore_errors=True)


def remove_abandoned_directories() -> None:
    """Remove the directories on this machine whose lease no job holds."""
    # A lease is committed before its directory exists, so listing first never mistakes a new one.
    if directories := list(get_root_directory().glob("*")):
        leases = set(map(str, Job.objects.filter(state=Job.State.RUNNING).values_list("lease", flat=True)))
        for directory in directories:
            if directory.name not in leases:
                remove_directory(directory)
