"""Temporary PostgreSQL, PgBouncer, Redis and S3 servers on loopback: context managers with a `url`."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Self
from urllib.parse import quote

import psycopg
import redis
lazy import boto3
lazy from botocore.config import Config
lazy from botocore.exceptions import BotoCoreError, ClientError

from tests.live.site import find_free_port, wait_until


class NotInstalledError(Exception):
    pass


def find_program(name: str) -> str:
    # Debian keeps PgBouncer and PostgreSQL's server programs off the PATH.
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    path = path or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if not path:
        raise NotInstalledError(f"{name} is not installed")
    return str(path)


class Service:
    url: str
    user: str | None = None
    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = find_free_port()

    def __enter__(self) -> Self:
        self._temporary_directory = tempfile.TemporaryDirectory()
        self.directory = self._temporary_directory.name
        self.prepare_files()
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self._temporary_directory.cleanup()

    def prepare_files(self) -> None:
        pass

    def build_command(self) -> list[str]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        raise NotImplementedError

    def start(self) -> None:
        output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(
            self.build_command(), user=self.user, cwd=self.directory, **output_options
        )
        wait_until(self.is_ready, type(self).__name__)

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        self.process.wait(60)


class Postgres(Service):
    stop_signal = signal.SIGINT
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self, *, durable: bool = False) -> None:
        """Unless `durable` is true, commits do not wait for the disk. Benchmarks need it to be true."""
        super().__init__()
        self.durable = durable
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def prepare_files(self) -> None:
        if self.user:
            shutil.chown(self.directory, self.user)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        command = [find_program("initdb"), *options, self.directory]
        subprocess.run(command, user=self.user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)

    def build_command(self) -> list[str]:
        options = ["-D", self.directory, "-h", "127.0.0.1", "-p", str(self.port), "-k", self.directory]
        return [find_program("postgres"), *options, *([] if self.durable else ["-F"])]

    def simulate_crash(self) -> None:
        """Stop with no checkpoint, so that the next start must recover from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(60)

    def is_ready(self) -> bool:
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(Service):
    """Transaction pooling in front of `postgres`, with each transaction on the next server connection."""

    user = Postgres.user
    is_ready = Postgres.is_ready

    def __init__(self, postgres: Postgres, *, pool_size: int) -> None:
        super().__init__()
        self.postgres, self.pool_size = postgres, pool_size
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def prepare_files(self) -> None:
        if self.user:
            shutil.chown(self.directory, self.user)
        lines = [
            "[databases]",
            f"postgres = host=127.0.0.1 port={self.postgres.port} user=postgres",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = any",
            "pool_mode = transaction",
            f"default_pool_size = {self.pool_size}",
            "server_round_robin = 1",
        ]
        Path(self.directory, "pgbouncer.ini").write_text("\n".join(lines) + "\n")

    def build_command(self) -> list[str]:
        return [find_program("pgbouncer"), "pgbouncer.ini"]

    def open_server_connections(self) -> None:
        """Fill the pool, since one client alone would always get the same server connection."""
        with ExitStack() as stack:
            for _ in range(self.pool_size):
                stack.enter_context(psycopg.connect(self.url)).execute("SELECT 1")


class Redis(Service):
    def __init__(self) -> None:
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def build_command(self) -> list[str]:
        return [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def is_ready(self) -> bool:
        try:
            with redis.Redis.from_url(self.url) as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False


class TlsRedis(Redis):
    """Also accepts TLS on `tls_port`, with a self-signed `certificate` for the name localhost only."""

    def prepare_files(self) -> None:
        self.tls_port, self.certificate = find_free_port(), Path(self.directory, "certificate.pem")
        options = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        command = [find_program("openssl"), "req", *options, *names, "-keyout", "key.pem"]
        subprocess.run(
            [*command, "-out", self.certificate], cwd=self.directory, check=True, capture_output=True
        )

    def build_command(self) -> list[str]:
        files = ["--tls-cert-file", str(self.certificate), "--tls-key-file", "key.pem"]
        return [
            *super().build_command(),
            "--tls-port",
            str(self.tls_port),
            "--tls-auth-clients",
            "no",
            *files,
        ]


class SeaweedFs(Service):
    """An S3 server with one bucket, which refuses requests that are not signed with its keys."""

    access_key, secret_key, bucket = "test-access-key", "test/secret+key", "uploads"
    # A graceful stop takes over 10 seconds.
    stop_signal = signal.SIGKILL

    def __init__(self) -> None:
        super().__init__()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.url = self.build_url("site")

    def build_url(self, prefix: str) -> str:
        keys = f"{self.access_key}:{quote(self.secret_key, safe='')}"
        return f"s3://{keys}@{self.bucket}/{prefix}?endpoint={self.endpoint}"

    def prepare_files(self) -> None:
        credentials = [{"accessKey": self.access_key, "secretKey": self.secret_key}]
        identity = {"name": "site", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        Path(self.directory, "s3.json").write_text(json.dumps({"identities": [identity]}))

    def build_command(self) -> list[str]:
        # By default it listens on the machine's external address, and on fixed ports.
        options = {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
        }
        options |= {"dir": self.directory, "master.volumeSizeLimitMB": 512, "volume.max": 20}
        options |= {"s3": "true", "s3.config": "s3.json", "s3.port": self.port, "s3.port.iceberg": 0}
        options |= {f"{name}.localSocket": f"{self.directory}/{name}.sock" for name in ("filer", "s3")}
        for name in ("master", "volume", "filer", "s3"):
            options = {f"{name}.port": find_free_port(), f"{name}.port.grpc": find_free_port()} | options
        return [find_program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]

    def is_ready(self) -> bool:
        """Create the bucket and write twice: the second write blocks for the server's first 15 seconds."""
        config = Config(retries={"total_max_attempts": 1}, defaults_mode="standard")
        client = self.client = getattr(self, "client", None) or boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
            config=config,
        )
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=self.bucket)
            for key in ("first", "second"):
                client.put_object(Bucket=self.bucket, Key=key, Body=bytes(10_000))
        except BotoCoreError, ClientError:
            return False
        return True
