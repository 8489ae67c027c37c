"""The environment and the resource limits of a child process that decodes untrusted files."""

import os
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
lazy import ctypes
lazy import resource

LIMIT_EXIT_STATUS = 75

_PRIVATE_VARIABLE_PREFIXES = ("BAYES_PRACTICE_", "AWS_", "PG")
_POLL_SECONDS = 0.02


def build_child_environment() -> dict[str, str]:
    """Return this process's environment without secrets, and with its module search path."""
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE_VARIABLE_PREFIXES)
    }
    return environment | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}


@dataclass
class ResourceWatchdog:
    """Exits this process once a limit is exceeded. Decoders release the GIL; `setrlimit` is not portable."""

    max_cpu_seconds: float
    max_memory_bytes: float
    _cpu_start: float = 0.0

    def start(self) -> None:
        threading.Thread(target=self._enforce_limits, daemon=True).start()

    def reset_cpu_time(self) -> None:
        self._cpu_start = time.process_time()

    def _enforce_limits(self) -> None:
        while (
            time.process_time() - self._cpu_start <= self.max_cpu_seconds
            and _measure_memory_bytes() <= self.max_memory_bytes
        ):
            time.sleep(_POLL_SECONDS)
        os.write(sys.stderr.fileno(), b"The limit on processor time or memory was exceeded.")
        os._exit(LIMIT_EXIT_STATUS)


def _measure_memory_bytes() -> int:
    if sys.platform == "win32":
        # PROCESS_MEMORY_COUNTERS: two 32-bit fields, then PeakWorkingSetSize and seven more sizes.
        counters = (ctypes.c_size_t * 9)()
        ctypes.windll.kernel32.K32GetProcessMemoryInfo(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))
        return int(counters[1])
    if sys.platform == "linux":
        # Here, `ru_maxrss` would start at the size of the parent process.
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
