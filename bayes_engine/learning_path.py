"""The teaching order of the built-in problems and their prerequisites, read from `learning_path.toml`."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, slots=True)
class PathEntry:
    """`index` counts from the start of the whole path. `prerequisites` holds the slugs of the direct ones."""

    topic: str
    index: int
    prerequisites: tuple[str, ...]


@cache
def load_learning_path() -> Mapping[str, PathEntry]:
    """Return the entry of each built-in problem by slug, in teaching order."""
    topics = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    rows = [(topic, *item) for topic, problems in topics.items() for item in problems.items()]
    return {
        slug: PathEntry(topic, index, tuple(prerequisites))
        for index, (topic, slug, prerequisites) in enumerate(rows)
    }
