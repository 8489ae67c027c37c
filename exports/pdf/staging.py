"""A private directory for a print run in progress, so that a failed or killed run leaves no files."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from errno import EEXIST
from pathlib import Path

STAGING_NAME = ".incomplete"

# Its stdin closes when the parent process ends in any way, SIGKILL included. A typesetting process can add
# a file after that, so the removal is repeated.
_CLEANUP_SCRIPT = """
import os, shutil, sys, time
sys.stdin.read()
for _ in range(20):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    if not os.path.exists(sys.argv[1]):
        break
    time.sleep(0.1)
"""


@contextmanager
def stage_output(output_directory: Path) -> Iterator[Path]:
    """Yield a directory whose entries are moved into `output_directory` if the block succeeds.

    Raises `FileExistsError` if another run is writing to `output_directory`.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    staging_directory = output_directory / STAGING_NAME
    try:
        staging_directory.mkdir(mode=0o700)
    except FileExistsError:
        message = "another print run is writing here. If none is running, delete this directory."
        raise FileExistsError(EEXIST, message, str(staging_directory)) from None
    # In a session of its own, the cleanup process does not get the terminal's SIGINT or SIGHUP.
    command = [sys.executable, "-I", "-S", "-c", _CLEANUP_SCRIPT, str(staging_directory.resolve())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield staging_directory
        for entry in sorted(staging_directory.iterdir()):
            target = output_directory / entry.name
            if target.is_dir():
                target.rmdir()
            entry.rename(target)
