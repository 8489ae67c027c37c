"""The compiled stories, steps, routes and options that a `ProblemDefinition` holds."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from string import ascii_uppercase

from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.values import Scope, Value
from bayes_engine.problem_format.step_sequence import StepSequence


@dataclass(frozen=True)
class Story:
    """One scenario for the calculation. `draws` and `words` include those that the whole file shares."""

    name: str
    draws: Mapping[str, Formula]
    words: Mapping[str, Template]


class TextScope(dict[str, Value]):
    """The scope of a template. It evaluates a story's words on first use."""

    def __init__(self, values: Scope, story: Story) -> None:
        super().__init__(values)
        self._words = story.words

    def __missing__(self, name: str) -> Value:
        self[name] = self._words[name](self)
        return self[name]


@dataclass(frozen=True)
class Step:
    """The texts of a step. `name` is None if the step has no value."""

    name: str | None
    ask: Template
    show: Template


@dataclass(frozen=True)
class Route:
    """An alternative calculation: a valid one, or a named mistake if it has `feedback`."""

    name: str
    replacements: Mapping[str, Formula]
    step_sequence: StepSequence
    when: Formula | None
    feedback: Template | None = None

    @property
    def has_effect(self) -> bool:
        """Whether the result depends on a replacement."""
        return any(formula is self.replacements.get(name) for name, formula in self.step_sequence.formulas)

    def is_applicable(self, scope: Scope) -> bool:
        """Return whether the `when` condition, if there is one, is true in `scope`."""
        return self.when is None or self.when.is_true(scope)


@dataclass(frozen=True)
class Option:
    """An option of a choice. `mistake` is the name recorded when it is chosen wrongly."""

    id: str
    text: Template
    feedback: Template
    mistake: str
    when: Formula | None

    def is_offered(self, scope: Scope) -> bool:
        """Return whether it may be shown as a wrong option in `scope`."""
        return self.when is None or self.when.is_true(scope)


def assign_option_letters(option_ids: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each of a variant's `option_ids` with its letter."""
    return zip(option_ids, ascii_uppercase, strict=False)
