"""The options and start-up steps that the `serve`, `web` and `worker` commands share."""

import argparse
import errno
import ipaddress
import os
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from importlib import import_module

import django
from django.conf import settings
from django.db import connection

from bayes_practice.backups.upgrade import upgrade_database
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.server import web, worker
from bayes_practice.server.supervisor import Supervisor, preload_module
from jobs.enums import QueueName
lazy from courses.accounts.tokens import get_setup_path
lazy from jobs.storage.checks import verify_storage

CPU_COUNT = os.cpu_count() or 1
LOOPBACK_ADDRESSES = ("127.0.0.1", "::1")
LOOPBACK_BY_WILDCARD = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def add_web_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=_build_integer_parser(1, 65535), default=8000, help="default: %(default)s"
    )
    parser.add_argument(
        "--host",
        type=lambda host: "127.0.0.1" if host == "localhost" else host,
        default="127.0.0.1",
        help="the IP address to listen on; 0.0.0.0 lets other computers in (default: %(default)s)",
    )
    _add_count_argument(parser, "--web-processes", 1, min(CPU_COUNT, 4), "processes that answer requests")


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    _add_count_argument(
        parser, "--interactive-workers", 0, max(1, min(CPU_COUNT // 2, 4)), "workers for short jobs"
    )
    _add_count_argument(parser, "--bulk-workers", 0, 1, "workers for long jobs, such as printing for a class")


def _add_count_argument(
    parser: argparse.ArgumentParser, option: str, minimum: int, default: int, description: str
) -> None:
    help_text = f"{description} (default: {default})"
    parser.add_argument(
        option, type=_build_integer_parser(minimum, 64), default=default, metavar="N", help=help_text
    )


def _build_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(f"expected an integer from {minimum} to {maximum}, got {text!r}")
        return int(text)

    return parse_integer


def prepare_site() -> None:
    """Start preloading the site in the fork server, set up Django, upgrade it and check its storage."""
    # Each process uses one core, so a BLAS thread pool in each would only add contention.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    import_module(os.environ["DJANGO_SETTINGS_MODULE"])  # Report invalid settings once, from here.
    preload_module("bayes_practice.server.preload")
    django.setup()
    upgrade_database()
    with closing(connection):
        verify_storage()


def prepare_to_listen(host: str, port: int) -> None:
    """Raise `CommandFailedError` unless `host` and `port` can be bound.

    Granian would silently share a port that is in use. Without a public URL, a non-loopback `host` also
    allows every host name.
    """
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except ValueError:
        raise CommandFailedError(f"--host takes an IP address, such as 0.0.0.0, not {host!r}.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandFailedError(
                f"Port {port} is already in use. Stop the program that uses it, or choose another --port."
            ) from None
        raise CommandFailedError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}."
        ) from None
    if host not in LOOPBACK_ADDRESSES and not os.environ.get("BAYES_PRACTICE_URL"):
        # Without a public URL, clients may use any host name or IP address of this machine.
        os.environ.setdefault("BAYES_PRACTICE_ALLOWED_HOSTS", "*")


def start_web_server(supervisor: Supervisor, args: argparse.Namespace) -> None:
    """Start the web server, wait until it accepts connections, and print its URL.

    Raises `CommandFailedError` if it exits first.
    """
    process = supervisor.start_child(
        "web server", partial(web.run_web_server, args.host, args.port, args.web_processes)
    )
    instructor_setup_path = _get_instructor_setup_path()
    host = LOOPBACK_BY_WILDCARD.get(args.host, args.host)
    while not _is_listening(host, args.port):
        if supervisor.is_stopping:
            return
        if not process.is_alive():
            raise CommandFailedError("The web server could not start; the reason is above.")
        time.sleep(0.02)
    url = settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{args.port}"
    lines = ["", f"Bayes Practice is running at {url}/", f"Its data directory is {settings.DATA_DIR}"]
    if args.host not in LOOPBACK_ADDRESSES and not url.startswith("https:"):
        lines.append("Other computers can reach it, over plain HTTP. For a real class, put it behind HTTPS.")
    if instructor_setup_path:
        lines += [
            "",
            "To create the first instructor, open this link. It works once.",
            url + instructor_setup_path,
        ]
    print(*lines, "", "Press Ctrl-C to stop.", "", sep="\n", flush=True)


def start_workers(supervisor: Supervisor, args: argparse.Namespace) -> None:
    """Start the number of workers that `args` gives for each queue."""
    for queue_name, count in {
        QueueName.INTERACTIVE: args.interactive_workers,
        QueueName.BULK: args.bulk_workers,
    }.items():
        for _ in range(count):
            name = f"{queue_name}-{secrets.token_hex(4)}@{socket.gethostname()}"
            supervisor.start_child(f"{queue_name} worker", partial(worker.run_worker, name, queue_name))


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def _get_instructor_setup_path() -> str | None:
    with closing(connection):
        return get_setup_path()
