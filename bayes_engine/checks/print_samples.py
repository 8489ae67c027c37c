"""Selects, from all draws of a problem, the few texts that a test print needs to cover."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bayes_engine.checks.texts import render_texts
from bayes_engine.errors import SourceLocation
from bayes_engine.problem_format.definition import STORY
from bayes_engine.problems.variant import Variant


@dataclass(frozen=True)
class TextSample:
    """One field of one draw. `text` is Markdown, or the labels of the figure `figure_name`."""

    location: SourceLocation
    text: str
    variant: Variant
    seed: int
    figure_name: str | None = None


# Returns why a sample cannot be printed, or None. `exports` implements it, and the engine cannot import that.
type PrintCheck = Callable[[TextSample], str | None]


class SampleSelector:
    """Keeps each field's longest text in each story, and every text that brings a new character."""

    def __init__(self) -> None:
        self._longest: dict[tuple[SourceLocation, str], TextSample] = {}
        self._with_new_characters: list[TextSample] = []
        self._characters: set[str] = set()

    def add_variant(self, variant: Variant, seed: int) -> None:
        """Consider each text of `variant`, which `seed` produced."""
        for sample in _iter_samples(variant, seed):
            key = sample.location, variant.params.get(STORY, "")
            if key not in self._longest or len(sample.text) > len(self._longest[key].text):
                self._longest[key] = sample
            if not sample.text.isascii() and not self._characters.issuperset(sample.text):
                self._characters.update(sample.text)
                self._with_new_characters.append(sample)

    def get_samples(self) -> list[TextSample]:
        """Return the selected samples, without duplicates."""
        samples = (*self._longest.values(), *self._with_new_characters)
        return list({(sample.location, sample.text): sample for sample in samples}.values())


def _iter_samples(variant: Variant, seed: int) -> Iterator[TextSample]:
    root = SourceLocation(variant.problem.file)
    yield TextSample(root / "title", variant.problem.title, variant, seed)
    yield from (TextSample(location, text, variant, seed) for location, text in render_texts(variant) if text)
    for index, name in enumerate(variant.problem.figures):
        yield TextSample(
            root / "figure" / index, " ".join(variant.render_figure(name).iter_labels()), variant, seed, name
        )
