"""Finds the texts that print the key of a part while a student can still answer it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from bayes_engine.answer_types.numeric import TRIVIAL_GUESSES
from bayes_engine.checks.texts import iter_feedback_templates
from bayes_engine.composite import Composite
from bayes_engine.errors import ProblemError
from bayes_engine.formulas.formula import Template
from bayes_engine.formulas.phrases import Numeral, extract_numbers
from bayes_engine.problems.variant import Variant

# Prose is full of these, as in "step 2" or "adds up to 1", so typing one reveals no key.
_COMMON_NUMBERS = TRIVIAL_GUESSES | set(range(10))


def find_key_leaks(variant: Variant) -> Iterator[ProblemError]:
    """Yield an error for each text of `variant` that prints an accepted answer to one of its parts.

    In one draw this can be a coincidence, unless the problem is fixed.
    """
    for target in variant.parts:
        if not target.accepted_ranges:
            continue
        cause = f"gives the key of part {target.name} away" if target.name else "gives the key away"
        given_numbers = target.problem.extract_printed_numbers(variant.scope)
        for texts in _iter_text_groups(variant, target):
            if template := _find_revealing_text(variant, target, texts, given_numbers):
                yield ProblemError(template.location, cause)


def _iter_text_groups(variant: Variant, target: Variant) -> Iterator[Sequence[Template]]:
    """Yield the texts that can be shown while `target` is open. Those in one group are read together."""
    yield from ([figure.alt] for figure in variant.problem.question_figures)
    for part in variant.parts:
        problem = part.problem
        yield from ([feedback] for feedback in iter_feedback_templates(part))
        if part is target:
            yield _list_hint_texts(part)
            continue
        options = [problem.options[option.id].text for option in part.options]
        yield [problem.question, problem.label, *options]
        # The working of a later part is withheld until `target` is closed.
        working = [step.show for step in problem.steps] if part.part_index < target.part_index else []
        yield [*(step.ask for step in problem.steps), *working]


def _list_hint_texts(part: Variant) -> list[Template]:
    problem = part.problem
    # Hints end at the first step that the answer states. Any step may be a number of a composite key.
    steps = takewhile(lambda step: step.name not in problem.stated_steps, problem.steps)
    working = [] if isinstance(part.key, Composite) else [step.show for step in steps]
    return [*(step.ask for step in problem.steps), *working]


def _find_revealing_text(
    variant: Variant, target: Variant, texts: Iterable[Template], given_numbers: set[float]
) -> Template | None:
    """Return the first of `texts` after which every number of the key has been printed, or None."""
    hidden_ranges = [
        accepted for accepted in target.accepted_ranges if all(map(accepted.measure_distance, given_numbers))
    ]
    for template in texts if hidden_ranges else ():
        numbers = _extract_inserted_numbers(variant, template)
        hidden_ranges = [
            accepted for accepted in hidden_ranges if all(map(accepted.measure_distance, numbers))
        ]
        if not hidden_ranges:
            return template
    return None


def _extract_inserted_numbers(variant: Variant, template: Template) -> set[float]:
    """Return the numbers that `template` inserts. A fixed question's key can also be typed into the text."""
    phrase = template.evaluate_phrase(variant.text_scope)
    numbers = {part.value for part in phrase.parts if isinstance(part, Numeral)}
    return numbers | (extract_numbers(phrase) - _COMMON_NUMBERS) if variant.problem.is_fixed else numbers
