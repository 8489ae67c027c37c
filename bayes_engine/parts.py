"""Letters and labels the parts of a problem, and groups the records that hold one part each."""

from collections.abc import Iterable
from string import ascii_lowercase
from typing import Protocol


class _HasPartIndex(Protocol):
    @property
    def part_index(self) -> int: ...


def get_part_letter(part_index: int) -> str:
    """Return "a" for the `part_index` 0, "b" for 1, and so on."""
    return ascii_lowercase[part_index]


def format_part_label(problem_number: int, part_letter: str) -> str:
    """Return "2(b)" for a part, or "2" if `part_letter` is empty."""
    return f"{problem_number}({part_letter})" if part_letter else str(problem_number)


def group_parts[T: _HasPartIndex](rows: Iterable[T]) -> list[list[T]]:
    """Return one list for each problem of `rows`, in which a problem's parts are consecutive and in order."""
    groups: list[list[T]] = []
    for row in rows:
        if groups and row.part_index > groups[-1][-1].part_index:
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups
