"""Pure functions that edit a set's list of entries, and that choose problems for a set."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Literal

from bayes_engine import Problem
from bayes_engine.problem_sets import (
    MAX_POOL_SIZE,
    MAX_PROBLEMS,
    SetEntry,
    find_size_error,
    get_default_points,
)
from exports.pdf.papers import find_unprintable_reason
from practice.rules import get_required_tools

type InsertMode = Literal["append", "append-pool", "pool", "replace"]

_EXCLUDED_TOOLS = {"any": (), "no-sampler": ("sampler",), "by-hand": ("sampler", "calculator")}


class SetEditError(Exception):
    """The edit is not allowed. The message is written for the instructor."""


def build_entry(slugs: Sequence[str], problems: Mapping[str, Problem]) -> SetEntry:
    """Return an entry for the pool `slugs`, with the points that its problems' files give."""
    return SetEntry(pool=tuple(slugs), points=get_default_points(slugs, problems))


def validate_entries(entries: Sequence[SetEntry], problems: Mapping[str, Problem]) -> list[SetEntry]:
    """Return `entries` as a list. Raises `SetEditError` if they give a student too many problems or parts."""
    if sum(entry.pick for entry in entries) > MAX_PROBLEMS:
        raise SetEditError(f"A set gives a student at most {MAX_PROBLEMS} problems.")
    if cause := find_size_error(entries, problems):
        raise SetEditError(cause)
    return list(entries)


def move_entry(entries: Sequence[SetEntry], index: int, offset: int) -> list[SetEntry]:
    """Return `entries` with the one at `index` moved by `offset`."""
    reordered = [*entries[:index], *entries[index + 1 :]]
    reordered.insert(max(index + offset, 0), entries[index])
    return reordered


def replace_pool(entries: Sequence[SetEntry], index: int, slugs: Sequence[str]) -> list[SetEntry]:
    """Return `entries` with `slugs` as the pool at `index`, or without that entry if `slugs` is empty.

    The entry keeps its settings. Raises `SetEditError` if there are more than `MAX_POOL_SIZE` slugs.
    """
    pool, old_entry = tuple(dict.fromkeys(slugs)), entries[index]
    if len(pool) > MAX_POOL_SIZE:
        raise SetEditError(f"A pool can have at most {MAX_POOL_SIZE} problems.")
    new_entries = (
        [old_entry.model_copy(update={"pool": pool, "pick": min(old_entry.pick, len(pool))})] if pool else []
    )
    return [*entries[:index], *new_entries, *entries[index + 1 :]]


def swap_problem(entries: Sequence[SetEntry], index: int, problems: Mapping[str, Problem]) -> list[SetEntry]:
    """Return `entries` with the problem at `index` replaced by a similar, unused one.

    Raises `SetEditError` if there is none.
    """
    used_slugs = {slug for entry in entries for slug in entry.pool}
    old_problem = problems.get(entries[index].pool[0])
    new_problem = old_problem and find_similar_problem(
        old_problem, [problem for slug, problem in problems.items() if slug not in used_slugs], Random()
    )
    if not new_problem:
        raise SetEditError("There is no other problem like that one. Use Replace to choose from all of them.")
    return replace_pool(entries, index, [new_problem.slug, *entries[index].pool[1:]])


def insert_problems(
    entries: Sequence[SetEntry],
    slugs: Sequence[str],
    mode: InsertMode,
    index: int,
    problems: Mapping[str, Problem],
) -> list[SetEntry]:
    """Return `entries` with the problems `slugs` added. Raises `SetEditError`.

    "append" adds one entry for each slug, and "append-pool" one entry for all of them. "pool" extends the
    pool at `index`, and "replace" replaces it.
    """
    match mode:
        case "append":
            return [*entries, *(build_entry([slug], problems) for slug in slugs)]
        case "append-pool":
            return replace_pool([*entries, build_entry(slugs[:1], problems)], len(entries), slugs)
        case "pool":
            return replace_pool(entries, index, [*entries[index].pool, *slugs])
        case "replace":
            return replace_pool(entries, index, slugs)


def apply_entry_action(
    entries: Sequence[SetEntry], action: str, problems: Mapping[str, Problem]
) -> list[SetEntry]:
    """Return `entries` after `action`, a button value such as "up:2" or "remove:2:beta-mean".

    An unknown action changes nothing. Raises `SetEditError`.
    """
    match action.split(":"):
        case [verb, index_text, *slugs] if index_text in map(str, range(len(entries))):
            index = int(index_text)
            if verb in ("up", "down"):
                return move_entry(entries, index, -1 if verb == "up" else 1)
            if verb == "swap":
                return swap_problem(entries, index, problems)
            if verb == "remove":
                remaining_slugs = [slug for slug in entries[index].pool if slug not in slugs] if slugs else []
                return replace_pool(entries, index, remaining_slugs)
    return list(entries)


@dataclass(frozen=True)
class ProblemCriteria:
    """Which problems to choose.

    Empty `topics` or `levels` match all. `tools` is "any", "no-sampler" or "by-hand".
    """

    count: int
    topics: Collection[str] = ()
    levels: Collection[int] = ()
    tools: str = "any"
    on_paper: bool = False
    paper_tasks: bool = False

    def is_satisfied_by(self, problem: Problem) -> bool:
        """Return whether `problem` meets every criterion."""
        return (
            (not self.topics or problem.topic in self.topics)
            and (not self.levels or problem.level in self.levels)
            and (self.paper_tasks or not problem.has_manual_part)
            and get_required_tools(problem) not in _EXCLUDED_TOOLS[self.tools]
            and not (self.tools == "by-hand" and problem.needs_software)
            and not (self.on_paper and find_unprintable_reason(problem))
        )


def choose_problems(criteria: ProblemCriteria, problems: Iterable[Problem], random: Random) -> list[Problem]:
    """Return up to `criteria.count` matching `problems`, in their given order.

    The random choice is balanced over topics first, and then over levels.
    """
    matching = [problem for problem in problems if criteria.is_satisfied_by(problem)]
    candidates, chosen = random.sample(matching, len(matching)), set[Problem]()
    topic_counts, level_counts = Counter[str](), Counter[int]()
    while candidates and len(chosen) < criteria.count:
        problem = min(
            candidates, key=lambda candidate: (topic_counts[candidate.topic], level_counts[candidate.level])
        )
        candidates.remove(problem)
        chosen.add(problem)
        topic_counts[problem.topic] += 1
        level_counts[problem.level] += 1
    return [problem for problem in matching if problem in chosen]


def find_similar_problem(problem: Problem, candidates: Sequence[Problem], random: Random) -> Problem | None:
    """Return one of `candidates` that has the topic of `problem` and is marked in the same way, or None.

    It prefers a candidate that needs no extra software, then one that also has parts or has none, and then
    the nearest level.
    """
    similar = [
        candidate
        for candidate in random.sample(candidates, len(candidates))
        if candidate.topic == problem.topic
        and candidate.has_manual_part == problem.has_manual_part
        and (get_required_tools(candidate) != "sampler" or get_required_tools(problem) == "sampler")
    ]
    return min(
        similar,
        key=lambda candidate: (
            candidate.needs_software > problem.needs_software,
            candidate.has_parts != problem.has_parts,
            abs(candidate.level - problem.level),
        ),
        default=None,
    )
