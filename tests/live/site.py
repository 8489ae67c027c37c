"""Runs a site's real commands in subprocesses."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, description: str = "a condition", timeout_seconds: float = 60):
    """Poll `condition` and return its first truthy value. Raises TimeoutError after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Timed out after {timeout_seconds} s waiting for {description}.")
        time.sleep(0.05)
    return value


def has_exited(pid: int) -> bool:
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


class Site:
    """A site in `data_directory`. Each extra keyword sets the `BAYES_PRACTICE_` variable of that name."""

    def __init__(
        self, data_directory: Path, *, program=None, settings_module: str = "", **variables: str
    ) -> None:
        self.data_directory = data_directory
        self.program = program or [sys.executable, str(ROOT / "manage.py")]
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("BAYES_PRACTICE")
        }
        self.env |= {
            f"BAYES_PRACTICE_{name}": value
            for name, value in {"DATA": str(data_directory), **variables}.items()
        }
        self.env["DJANGO_SETTINGS_MODULE"] = settings_module or "bayes_practice.settings"
        self.processes: list[subprocess.Popen] = []
        self._working_directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log_path = Path(self._working_directory.name, "log")
        self._log_path.touch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop_processes()
        print(self.log)
        self.close()

    def close(self) -> None:
        self.stop_processes()
        self._working_directory.cleanup()

    @property
    def log(self) -> str:
        return self._log_path.read_text()

    @property
    def setup_url(self) -> str:
        """The first-instructor link that the server printed."""
        return re.findall(r"^http\S+/setup/\S+", self.log, re.MULTILINE)[-1]

    def get_pids(self, name: str) -> list[int]:
        """Return the pid of each "web server", "interactive worker" or "bulk worker", oldest first."""
        return [int(pid) for pid in re.findall(rf"Started the {name}, process (\d+)", self.log)]

    def get_process_tree(self) -> list[int]:
        """Return the pids of the commands that this object started, and of all their descendants."""
        listing = subprocess.check_output(["ps", "-e", "-o", "pid=,ppid="], text=True)
        parents = {int(pid): int(parent) for pid, parent in map(str.split, listing.splitlines())}
        pids = [process.pid for process in self.processes]
        for ancestor in pids:
            pids += [pid for pid, parent in parents.items() if parent == ancestor]
        return pids

    def run_command(self, *arguments, check: bool = True) -> subprocess.CompletedProcess:
        """Run a command to completion. If `check` is true, raise RuntimeError when it fails."""
        command = [*self.program, *map(str, arguments)]
        result = subprocess.run(
            command, env=self.env, cwd=self._working_directory.name, capture_output=True, text=True
        )
        if check and result.returncode:
            raise RuntimeError(f"{arguments[0]} failed:\n{result.stdout}{result.stderr}")
        return result

    def run_python(self, code: str) -> str:
        """Run code in the site's Django shell, and return what it prints."""
        return self.run_command("shell", "--no-imports", "--command", code).stdout

    def start_command(self, *arguments) -> subprocess.Popen:
        """Start a command, such as `worker`, that runs until it is stopped."""
        with self._log_path.open("a") as log:
            command = [*self.program, *map(str, arguments)]
            process = subprocess.Popen(
                command, env=self.env, cwd=self._working_directory.name, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def start_server(self, *options, command: str = "serve") -> subprocess.Popen:
        """Start `serve` or `web`, and wait until it says that it is running."""
        log_offset = len(self.log)
        process = self.start_command(command, "--port", self.port, *options)
        wait_until(lambda: "Ctrl-C" in self.log[log_offset:] or process.poll() is not None, "the server", 180)
        if process.poll() is not None:
            raise RuntimeError(f"{command} failed:\n{self.log}")
        return process

    def stop_processes(self) -> None:
        for process in self.processes:
            process.terminate()
        while self.processes:
            self.processes.pop().wait(30)
