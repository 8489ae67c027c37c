"""Topic names. A problem may name a built-in topic, by its slug or title, or any topic of its own."""

from collections.abc import Iterable
from typing import Protocol

from bayes_engine.problem_format.spec import TOPICS

_BUILT_IN_KEYS = {title.casefold(): slug for slug, title in TOPICS.items()} | {
    slug.replace("-", " "): slug for slug in TOPICS
}
_BUILT_IN_INDEXES = {slug: index for index, slug in enumerate(TOPICS)}


class HasTopic(Protocol):
    @property
    def topic(self) -> str: ...

    @property
    def topic_title(self) -> str: ...


def to_topic_key(name: str) -> str:
    """Return the key that all spellings of the topic `name` share: a slug in `TOPICS`, or folded text."""
    folded = " ".join(name.split()).casefold()
    return _BUILT_IN_KEYS.get(folded, folded)


def to_topic_title(name: str) -> str:
    """Return the display title of the topic `name`."""
    return TOPICS.get(to_topic_key(name)) or " ".join(name.split())


def get_topic_order(key: str) -> tuple[int, str]:
    """Return a sort key that puts the built-in topics first, in teaching order, and others alphabetically."""
    return _BUILT_IN_INDEXES.get(key, len(TOPICS)), key


def list_topics(problems: Iterable[HasTopic]) -> dict[str, str]:
    """Return the title of each topic of `problems` by its key, sorted by `get_topic_order`."""
    titles: dict[str, str] = {}
    for problem in problems:
        titles.setdefault(problem.topic, problem.topic_title)
    return {key: titles[key] for key in sorted(titles, key=get_topic_order)}
