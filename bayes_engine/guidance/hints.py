"""Hints: the steps of a solution that may be shown before the problem is solved."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import takewhile

from bayes_engine.composite import Composite
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.formula import Template
from bayes_engine.formulas.phrases import Numeral
from bayes_engine.formulas.values import Value, as_vector, remove_float_error
from bayes_engine.marking_scheme import get_key_numbers
from bayes_engine.problem_format.elements import Step
from bayes_engine.problems.variant import Variant

WITHHELD_WORKING = "The working of this step appears here once the earlier parts are finished."


@dataclass(frozen=True)
class Hint:
    """A step's question and its working, in Markdown. The last hint may be a question alone."""

    ask: str
    show: str = ""


def list_printed_numbers(variant: Variant, template: Template) -> list[float]:
    """Return the numbers that `template` prints for `variant`."""
    parts = template.evaluate_phrase(variant.text_scope).parts
    return [number for part in parts if isinstance(part, Numeral) for number in (part.value, part.scaled)]


def is_key_revealed(variant: Variant, values: Iterable[Value]) -> bool:
    """Return whether `values` include an accepted answer, or an exact endpoint of an interval key."""
    numbers = {remove_float_error(value) for value in values if type(value) is float}

    def contains_key(numbers: set[float]) -> bool:
        in_range = [
            any(accepted_range.measure_distance(number) == 0 for number in numbers)
            for accepted_range in variant.accepted_ranges
        ]
        return bool(in_range) and (all(in_range) or not numbers.isdisjoint(get_key_numbers(variant.key)))

    # Numbers that the question already prints reveal nothing.
    return contains_key(numbers) and contains_key(
        numbers - variant.problem.extract_printed_numbers(variant.scope)
    )


def _does_value_state_key(variant: Variant, value: Value) -> bool:
    """Return whether the key is a distribution or expression, and `value` is a number or a form of it.

    The step says which of the key's numbers it gives, so that counts even if the question prints it too.
    """
    if not isinstance(variant.key, Composite):
        return False
    if type(value) is float:
        return remove_float_error(value) in get_key_numbers(variant.key)
    return type(value) is type(variant.key) and variant.mark(str(value)).outcome == "right"


def list_revealable_steps(variant: Variant) -> tuple[Step, ...]:
    """Return the steps before the first one that reveals the key. The last step is never included."""
    revealed_values: list[Value] = []

    def is_revealable(step: Step) -> bool:
        if step.name and _does_value_state_key(variant, variant.scope[step.name]):
            return False
        revealed_values.extend(as_vector(variant.scope[step.name]) if step.name else ())
        revealed_values.extend(
            [*list_printed_numbers(variant, step.ask), *list_printed_numbers(variant, step.show)]
        )
        return not is_key_revealed(variant, revealed_values)

    with OperationBudget(variant.problem.file):
        return tuple(takewhile(is_revealable, variant.problem.steps[:-1]))


def can_show_working(variant: Variant, closed_parts: Collection[str]) -> bool:
    """Return whether every part before `variant` is in `closed_parts`. Its working can show their keys."""
    return all(part.name in closed_parts for part in variant.problem.root.parts[: variant.part_index])


def build_hints(variant: Variant, closed_parts: Collection[str] = ()) -> tuple[Hint, ...]:
    """Return a hint for each revealable step, then the next step's question unless it reveals the key.

    `closed_parts` names the parts that take no more answers. It does not change the number of hints.
    """
    steps, shows_working = list_revealable_steps(variant), can_show_working(variant, closed_parts)
    hints = [
        Hint(
            variant.render_text(step.ask),
            variant.render_text(step.show) if shows_working else WITHHELD_WORKING,
        )
        for step in steps
        if step.ask.text or step.show.text
    ]
    next_question = variant.problem.steps[len(steps)].ask
    with OperationBudget(variant.problem.file):
        is_new = next_question.text and next_question is not variant.problem.question
        if is_new and not is_key_revealed(variant, list_printed_numbers(variant, next_question)):
            hints.append(Hint(variant.render_text(next_question)))
    return tuple(hints)
