"""Runs the named benchmarks, or all of them, and exits non-zero if any misses its target."""

import importlib
import subprocess
import sys
from itertools import takewhile
from pathlib import Path


def list_benchmark_names() -> list[str]:
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [file.stem for file in files if b"\ndef main(" in file.read_bytes()]


def main(arguments: list[str]) -> int:
    available = list_benchmark_names()
    names = list(takewhile(lambda word: not word.startswith("-"), arguments))
    if unknown := [name for name in names if name not in available]:
        print(
            f"There is no benchmark called {unknown[0]}. Choose from: {', '.join(available)}.",
            file=sys.stderr,
        )
        return 2
    if len(names) == 1:
        sys.argv[1:] = arguments[1:]  # The benchmark's own options.
        status: int = importlib.import_module(f"benchmarks.{names[0]}").main()
        return status
    if names != arguments:
        print("Options go after the name of one benchmark.", file=sys.stderr)
        return 2
    missed = []
    for name in names or available:
        print(f"\n== {name}", flush=True)
        # Use one process per benchmark, so that imports and caches from one do not affect the next.
        if subprocess.call([sys.executable, "-m", "benchmarks", name]):
            missed.append(name)
    print(f"\nMissed a target: {', '.join(missed)}." if missed else "\nEvery target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
