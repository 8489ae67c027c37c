"""The built-in problems."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from bayes_engine.problem_format.spec import TOPICS
from bayes_engine.problems.loading import parse_problem
from bayes_engine.problems.problem import Problem

LIBRARY_DIRECTORY = Path(__file__).parent.parent / "library"


class Bank(Mapping[str, Problem]):
    """The built-in problems by slug, in topic order. Each file is compiled on first access."""

    def __init__(self) -> None:
        self._paths = {
            path.stem: path for topic in TOPICS for path in sorted((LIBRARY_DIRECTORY / topic).glob("*.toml"))
        }
        self._loaded: dict[str, Problem] = {}

    def __getitem__(self, slug: str) -> Problem:
        if slug not in self._loaded:
            self._loaded[slug] = parse_problem(self._paths[slug].read_text(encoding="utf-8"), slug)
        return self._loaded[slug]

    def __contains__(self, slug: object) -> bool:
        return slug in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@cache
def bank() -> Bank:
    """Return the process-wide `Bank`."""
    return Bank()
