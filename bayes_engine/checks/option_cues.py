"""Finds what reveals the right option to a student who has not read the question."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from bayes_engine.problems.variant import RenderedOption

MAX_OPENING_WORDS = 4
# An opening is revealing if the right option has it in this fraction of draws, and at most this fraction of
# the options do.
MIN_REVEALING_DRAW_FRACTION = 0.9
MAX_REVEALING_OPTION_FRACTION = 0.7
_MIN_DRAW_COUNT = 30

_WORD = re.compile(r"[^\W\d_]+")


def iter_winning_strategies(
    options: Sequence[RenderedOption], right: Sequence[RenderedOption]
) -> Iterator[str]:
    """Yield a description of each guessing strategy that selects exactly `right` from `options`."""
    if not right:
        return
    yield f"position {', '.join(option.letter for option in right)}"
    yield f"the text {', '.join(sorted(repr(option.text[:200]) for option in right))}"
    yield f"the option {', '.join(option.id for option in sorted(right, key=lambda option: option.id))}"
    words = {option: set(option.text.casefold().split()) for option in options}
    word_counts = Counter(word for option in options for word in words[option])
    scores: dict[str, dict[RenderedOption, float]] = {
        "longest": {option: len(option.text) for option in options},
        "shortest": {option: -len(option.text) for option in options},
        # Wrong options that each change one thing in the right one leave it with the most common words.
        "most typical": {
            option: fmean([word_counts[word] for word in words[option]] or [0]) for option in options
        },
    }
    for name, score in scores.items():
        min_score = min(score[option] for option in right)
        if all(score[other] < min_score for other in options if other not in right):
            yield f"the {name} option" if len(right) == 1 else f"the {name} {len(right)} options"


def list_openings(
    options: Sequence[RenderedOption], right: Sequence[RenderedOption]
) -> tuple[tuple[str, float], ...]:
    """Return each opening of the only `right` option, with the fraction of `options` that share it."""
    if len(right) != 1:
        return ()
    words = {option: _WORD.findall(option.text)[:MAX_OPENING_WORDS] for option in options}
    openings = (words[right[0]][:count] for count in range(1, len(words[right[0]]) + 1))
    return tuple(
        (" ".join(opening), fmean(words[option][: len(opening)] == opening for option in options))
        for opening in openings
    )


def find_revealing_opening(draws: Sequence[Sequence[tuple[str, float]]]) -> str | None:
    """Return the shortest revealing opening, if any. `draws` holds the `list_openings` of each draw."""
    fractions = defaultdict[str, list[float]](list)
    for openings in draws:
        for opening, fraction in openings:
            fractions[opening].append(fraction)
    revealing = (
        opening
        for opening, values in fractions.items()
        if len(values) >= max(MIN_REVEALING_DRAW_FRACTION * len(draws), _MIN_DRAW_COUNT)
        and fmean(values) <= MAX_REVEALING_OPTION_FRACTION
    )
    return min(revealing, key=len, default=None)
