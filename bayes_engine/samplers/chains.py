"""The draws of a run, and their CSV and binary forms."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
ProgressCallback = Callable[[float], None]

ITERATIONS_PER_REPORT = 1000


@dataclass(frozen=True)
class Chains:
    """Every iteration of a run, burn-in included. `draws` has shape (chains, iterations, parameters)."""

    names: tuple[str, ...]
    draws: Array
    burn_in: int

    def kept(self, name: str) -> Array:
        """Return the draws of the parameter `name` after burn-in, with shape (chains, iterations)."""
        return np.ascontiguousarray(self.draws[:, self.burn_in :, self.names.index(name)])

    @property
    def acceptance(self) -> float:
        """The share of moves after burn-in that changed the state."""
        states = self.draws[:, max(self.burn_in - 1, 0) :, 0]
        return float(np.mean(states[:, 1:] != states[:, :-1]))


def iter_with_progress(iterations: int, progress: ProgressCallback | None) -> Iterator[int]:
    """Yield `range(iterations)`, periodically passing the completed fraction to `progress`."""
    for first in range(0, iterations, ITERATIONS_PER_REPORT):
        if progress:
            progress(first / iterations)
        yield from range(first, min(first + ITERATIONS_PER_REPORT, iterations))


def format_chains_csv(names: Sequence[str], draws: Array, number_format: str) -> str:
    """Return CSV with one row for each iteration, numbered from 1.

    `draws` has shape (chains, iterations, parameters).
    """
    row = ",".join(["%d", "%d", *[number_format] * len(names)])
    lines = [",".join(["chain", "iteration", *names])]
    for chain, states in enumerate(draws.tolist(), 1):
        lines.extend(row % (chain, iteration, *state) for iteration, state in enumerate(states, 1))
    return "\n".join(lines) + "\n"


def pack_chains(data: Mapping[str, Chains]) -> bytes:
    """Serialize a variant's named chains as an .npz archive, for the database or a print manifest."""
    arrays: dict[str, Any] = {".".join([name, *chains.names]): chains.draws for name, chains in data.items()}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack_chains(packed: bytes | memoryview) -> dict[str, Chains]:
    """Return the named chains that `pack_chains` serialized."""
    with np.load(io.BytesIO(packed)) as arrays:
        labelled = [(label.split("."), draws) for label, draws in arrays.items()]
    return {name: Chains(tuple(names), draws, burn_in=0) for (name, *names), draws in labelled}
