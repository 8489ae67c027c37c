"""Starts, calls and stops workers. A decoder that crashes, loops or exhausts memory ends only its worker."""

import atexit
import logging
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO, cast

from scanning import limits
from scanning.child_processes import LIMIT_EXIT_STATUS, build_child_environment
from scanning.errors import PageDecodeError, ScanFileError
from scanning.worker.messages import Message, read_message, write_message

# Starting a worker costs as much as twenty pages, and a phone makes one file of each page.
_IDLE_SECONDS = 15
# The matrices are too small to gain from threads, which would spin while they wait.
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# By default, glibc returns each page's buffers to the kernel, and faults them in again for the next page.
_ALLOCATOR_VARIABLES = {"MALLOC_MMAP_THRESHOLD_": str(16 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(48 * 2**20)}
_LOGGED_BYTES = 2000

logger = logging.getLogger(__name__)


class WorkerExitError(Exception):
    """The worker exited before it replied."""

    def __init__(self, status: int) -> None:
        super().__init__(f"The scan worker exited with status {status}.")
        self.is_over_limit = status == LIMIT_EXIT_STATUS


class ScanWorker:
    def __init__(self) -> None:
        """Start a worker. Raise `RuntimeError` if that fails, which is no error of any file."""
        arguments = (limits.MAX_CPU_SECONDS, limits.MAX_MEMORY_BYTES, limits.TIMEOUT_SECONDS)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-m", __package__, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=build_child_environment() | dict.fromkeys(_THREAD_VARIABLES, "1") | _ALLOCATOR_VARIABLES,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        try:
            self.receive_reply()
        except WorkerExitError as error:
            raise RuntimeError("The scan worker did not start. The log has its output.") from error

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def send_request(self, request: Message) -> None:
        # If the worker has exited, `receive_reply` reports it.
        with suppress(OSError):
            write_message(self._requests, request)

    def receive_reply(self) -> Message:
        """Return the next reply. Raise `PageDecodeError`, `ScanFileError` or `WorkerExitError`."""
        try:
            reply = read_message(self._replies)
        except EOFError:
            status = self._process.wait()
            self._stderr.seek(max(self._stderr.seek(0, os.SEEK_END) - _LOGGED_BYTES, 0))
            output = self._stderr.read().decode(errors="replace")
            logger.warning("The scan worker exited with status %d. %s", status, output)
            self.stop()
            raise WorkerExitError(status) from None
        if "page_error" in reply:
            raise PageDecodeError(reply["page_error"])
        if "file_error" in reply:
            raise ScanFileError(reply["file_error"])
        return reply

    def run_request(self, request: Message) -> Message:
        self.send_request(request)
        return self.receive_reply()

    def stop(self) -> None:
        self._process.kill()
        for stream in (self._requests, self._replies, self._stderr):
            with suppress(OSError):
                stream.close()
        self._process.wait()


# Whichever thread pops a worker owns it.
_idle_workers: dict[ScanWorker, threading.Timer] = {}


def acquire_worker() -> ScanWorker:
    """Return an idle worker, or a new one. The caller must release or stop it."""
    for worker in list(_idle_workers):
        if _claim_worker(worker):
            if worker.is_running:
                return worker
            worker.stop()
    return ScanWorker()


def release_worker(worker: ScanWorker) -> None:
    """Keep `worker`, which has no open file, for the next file. It is stopped if none comes soon."""
    timer = threading.Timer(_IDLE_SECONDS, _stop_if_idle, [worker])
    timer.daemon = True
    _idle_workers[worker] = timer
    timer.start()


@atexit.register
def stop_idle_workers() -> None:
    for worker in list(_idle_workers):
        _stop_if_idle(worker)


def _stop_if_idle(worker: ScanWorker) -> None:
    if _claim_worker(worker):
        worker.stop()


def _claim_worker(worker: ScanWorker) -> bool:
    if timer := _idle_workers.pop(worker, None):
        timer.cancel()
    return timer is not None


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle_workers.clear)
