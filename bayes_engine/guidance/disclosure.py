"""Decides whether the feedback, the help or the solution of one part would reveal the key of another."""

from collections.abc import Iterable, Sequence

from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.formula import Template
from bayes_engine.guidance.hints import is_key_revealed, list_printed_numbers
from bayes_engine.problems.variant import Variant


def does_feedback_reveal_key(part: Variant, mistake_name: str, other_parts: Iterable[Variant]) -> bool:
    """Return whether the feedback of `part` on `mistake_name` shows the key of one of `other_parts`."""
    problem = part.problem
    templates = [
        route.feedback for route in problem.mistakes if route.feedback and route.name == mistake_name
    ]
    templates += [option.feedback for option in problem.options.values() if option.mistake == mistake_name]
    return _does_any_text_reveal_key(part, templates, other_parts)


def does_solution_reveal_key(part: Variant, other_parts: Iterable[Variant]) -> bool:
    """Return whether the steps or the rubric of `part` show the key of one of `other_parts`."""
    templates = [template for step in part.problem.steps for template in (step.ask, step.show)]
    return _does_any_text_reveal_key(
        part, [*templates, *(text for _, text in part.problem.rubric)], other_parts
    )


def find_revealing_step(part: Variant, other_parts: Sequence[Variant]) -> int | None:
    """Return the index of the first step of `part` that shows the key of one of `other_parts`, or None."""
    for index, step in enumerate(part.problem.steps):
        if _does_any_text_reveal_key(part, (step.ask, step.show), other_parts):
            return index
    return None


def _does_any_text_reveal_key(
    part: Variant, templates: Sequence[Template], other_parts: Iterable[Variant]
) -> bool:
    other_parts = list(other_parts)
    if not other_parts:
        return False
    names = set[str]().union(*map(part.problem.collect_names, templates))
    with OperationBudget(part.problem.file):
        numbers = [number for template in templates for number in list_printed_numbers(part, template)]
        return any(
            not names.isdisjoint(other.problem.answer_step_names) or is_key_revealed(other, numbers)
            for other in other_parts
        )
