"""Runs a conversion in a child process of low priority.

A decoder that crashes, loops or exhausts memory then ends only that process, and none holds a web process's
GIL. PDFium is not thread-safe either.
"""

import logging
import subprocess
import sys
import tempfile

from grading.uploads.conversion.formats import detect_format
from grading.uploads.conversion.results import ConvertedFile, read_result
from grading.uploads.limits import MAX_CPU_SECONDS, MAX_MEMORY_BYTES, TIMEOUT_SECONDS, UploadError
from scanning.child_processes import build_child_environment

# The interpreter's start-up has the low priority too. Windows takes a creation flag instead.
_LOW_PRIORITY_PREFIX = () if sys.platform == "win32" else ("nice", "-n", "15")

logger = logging.getLogger(__name__)


def convert_upload(content: bytes) -> ConvertedFile:
    """Return what is stored for the upload `content`.

    Raises `UploadError`, or `subprocess.TimeoutExpired` if the machine is too busy to convert it.
    """
    detect_format(content)
    child = _run_child(content)
    if child.returncode:
        stderr = child.stderr[-2000:].decode(errors="replace")
        logger.warning("The conversion of an upload ended with status %d. %s", child.returncode, stderr)
        raise UploadError(
            "The file is too complex to show. Save a plot with very many points as PNG, "
            "or upload screenshots or photographs of the pages."
        )
    return read_result(child.stdout)


def _run_child(content: bytes) -> subprocess.CompletedProcess[bytes]:
    # With a pipe, `subprocess` would take the GIL for every 4 kB.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(content)
        stdin.seek(0)
        return subprocess.run(
            [
                *_LOW_PRIORITY_PREFIX,
                sys.executable,
                "-m",
                __package__,
                str(MAX_CPU_SECONDS),
                str(MAX_MEMORY_BYTES),
            ],
            stdin=stdin,
            capture_output=True,
            check=False,
            timeout=TIMEOUT_SECONDS,
            env=build_child_environment(),
            creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
