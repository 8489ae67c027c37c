"""What the benchmarks that compare two class sizes share."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

SMALL_CLASS, LARGE_CLASS = 300, 3000


def measure_in_subprocess(module: str, student_count: int) -> dict[str, Any]:
    """Run the benchmark `module` on an empty SQLite database, and return the JSON of its last line."""
    with TemporaryDirectory() as data_directory:
        env = {name: value for name, value in os.environ.items() if not name.startswith("BAYES_PRACTICE")}
        env |= {"BAYES_PRACTICE_DATA": data_directory, "DJANGO_SETTINGS_MODULE": "bayes_practice.settings"}
        output = subprocess.check_output(
            [sys.executable, "-m", f"benchmarks.{module}", str(student_count)], env=env
        )
    measurements: dict[str, Any] = json.loads(output.splitlines()[-1])
    return measurements


def report_misses(misses: Sequence[str]) -> int:
    """Print the missed targets, and return the exit status."""
    print(f"Missed: {'; '.join(misses)}." if misses else "Every target was met.")
    return 1 if misses else 0
