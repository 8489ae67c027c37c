"""The web server process: Granian, which starts the processes that run Django.

This is the only module that uses Granian's internals; see tests/test_private_apis.py.
"""

import multiprocessing
import os
import sys
import threading
from importlib import import_module
from typing import Any

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels
from granian.server.mp import WorkerProcess

from bayes_practice.server.gateway import Gateway
from bayes_practice.server.supervisor import USES_FORK

MAX_CONNECTIONS = 8192


def run_web_server(host: str, port: int, process_count: int, stop_event: threading.Event) -> None:
    """Serve HTTP on `host` and `port` with `process_count` processes, until `stop_event` is set."""
    _raise_open_file_limit()
    if USES_FORK:
        # A private attribute. Granian has no option for it, and spawned processes would share no memory.
        WorkerProcess._spawn_method = "fork"
    server = Granian(
        "bayes_practice.wsgi",
        address=host,
        port=port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        workers=1 if sys.platform == "win32" else process_count,
        backlog=MAX_CONNECTIONS,
        backpressure=MAX_CONNECTIONS,
        backpressure_timeout=10_000,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=3,
        log_level=LogLevels.error,
    )

    def wait_for_shutdown() -> None:
        stop_event.wait()
        server.signal_handler_interrupt()  # type: ignore[no-untyped-call]

    threading.Thread(target=wait_for_shutdown, daemon=True).start()
    server.serve(target_loader=_load_application)


def _load_application(module: str) -> Any:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module("bayes_practice.server.preload")
    return Gateway(import_module(module).application)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _raise_open_file_limit() -> None:
    """Raise RLIMIT_NOFILE: the default of 256 or 1,024 is below the connection count of a large class."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        required = MAX_CONNECTIONS + 1024
        if 0 <= soft < required:
            resource.setrlimit(resource.RLIMIT_NOFILE, (required if hard < 0 else min(required, hard), hard))
