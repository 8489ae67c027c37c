"""Checks follow-through: a named mistake costs only its own part, and a trivial answer earns nothing later.

The later answers are computed from the problem's steps, without the code that marks them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from bayes_engine.answer_types.numeric import TRIVIAL_GUESSES
from bayes_engine.answers import Unreadable
from bayes_engine.composite import Composite
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.values import Scope, get_components
from bayes_engine.marking_scheme import Key, get_key_numbers
from bayes_engine.problem_format.elements import Route
from bayes_engine.problems.slips import list_trivial_numbers
from bayes_engine.problems.variant import Variant

# Each case marks every part again, so later draws check only one case each, in rotation.
EXHAUSTIVE_DRAW_COUNT = 20

type Case = Callable[[], Iterator[ProblemError]]


def find_follow_through_errors(variant: Variant, seed: int) -> Iterator[ProblemError]:
    """Yield an error for each part of `variant`, the draw `seed`, that follow-through grades wrongly."""
    cases = _list_cases(variant)
    for check_case in cases if seed < EXHAUSTIVE_DRAW_COUNT or not cases else [cases[seed % len(cases)]]:
        yield from check_case()


def _list_cases(variant: Variant) -> Sequence[Case]:
    cases: list[Case] = []
    for part in variant.parts[:-1]:
        cases += [partial(_check_mistake, variant, part, mistake) for mistake in part.problem.mistakes]
        if get_key_numbers(part.key):
            cases += [
                partial(_check_trivial_answer, variant, part, guess) for guess in sorted(TRIVIAL_GUESSES)
            ]
    return cases


def _check_mistake(variant: Variant, part: Variant, mistake: Route) -> Iterator[ProblemError]:
    problem, value = variant.problem, part.mistakes.get(mistake.name)
    with OperationBudget(problem.file, problem.operation_limit):
        if value is None or not mistake.is_applicable(variant.scope) or _is_copied(part, value):
            return
        values = _evaluate_mistake(variant, part, mistake)
    answers = _build_answers(variant, part, part.format_entry(value), values)
    for name, verdict in variant.mark_parts(answers).items():
        if name != part.name and verdict.outcome != "right":
            yield ProblemError(
                SourceLocation(problem.file) / "mistake" / mistake.name,
                f"also costs part {name}: {answers[name]} follows from {answers[part.name]} in part "
                f"{part.name}, but is marked {verdict.outcome}",
            )


def _is_copied(part: Variant, value: Key) -> bool:
    """Return whether `value` takes no work to write, so that follow-through may refuse to carry it."""
    numbers = set(get_key_numbers(value))
    return bool(numbers) and numbers <= list_trivial_numbers(part)


def _evaluate_mistake(variant: Variant, part: Variant, mistake: Route) -> Scope:
    """Return the values from which a student who made `mistake` in `part`, and no other, continues."""
    scope, names = mistake.step_sequence.evaluate_steps(variant.scope), set(mistake.step_sequence.names)
    for earlier in variant.problem.parts[: part.part_index]:
        # That part was right, so a value that it needs was replaced for this part's answer only.
        if not mistake.replacements.keys().isdisjoint([*earlier.step_sequence.names, *earlier.key_inputs]):
            names &= part.problem.stated_steps
    return {name: scope[name] for name in names}


def _add_components(part: Variant, values: Scope) -> Scope:
    """Return `values` with the steps that the answer lists, such as `low` and `high` for `[low, high]`."""
    answer, key = (get_components(scope[part.problem.key_step]) for scope in (values, part.scope))
    return values | {
        name: answer[index]
        for index, name in part.problem.component_steps.items()
        if index < len(answer) == len(key) and key[index] == part.scope[name]
    }


def _build_answers(variant: Variant, part: Variant, text: str, values: Scope) -> dict[str, str]:
    """Return `text` as the answer to `part`, the keys before it, and the answers that `values` give after it.

    A later part is left out if its steps fail or its answer cannot be entered.
    """
    answers, values = {part.name: text}, _add_components(part, values)
    for other in variant.parts:
        if other is part or other.answer_type.is_manually_graded:
            continue
        budget = OperationBudget(other.problem.file, other.problem.operation_limit)
        with suppress(EvaluationError, Unreadable), budget:
            key = other.key
            if other.part_index > part.part_index:
                scope = other.problem.step_sequence.evaluate_steps(variant.scope | values, fixed=values)
                key = other.answer_type.get_key(other.problem, scope)
            entry = other.format_entry(key)
            other.parse_answer(entry)
            answers[other.name] = entry
    return answers


def _check_trivial_answer(variant: Variant, part: Variant, guess: float) -> Iterator[ProblemError]:
    if not (text := _format_guess(part, guess)):
        return
    verdict = part.mark(text)
    if verdict.outcome != "wrong" or verdict.mistake or verdict.reading is None:
        return
    if (value := part.answer_type.to_step_value(part, verdict.reading)) is None:
        return
    columns = part.answer_type.to_column_values(part, verdict.reading)
    answers = _build_answers(variant, part, text, {part.problem.key_step: value, **columns})
    # Each later part is marked alone, because the other later answers are not trivial and may be carried.
    for later in variant.parts[part.part_index + 1 :]:
        if (entry := answers.get(later.name)) and later.mark(entry, {part.name: text}).is_follow_through:
            cause = f"the trivial answer {text} earns credit for {entry} in part {later.name}"
            yield ProblemError(part.problem.location, cause)


def _format_guess(part: Variant, guess: float) -> str:
    """Return the answer to `part` in which every number is `guess`, or "" if there is no such answer."""
    key = part.key
    with suppress(ValueError):
        if isinstance(key, Composite):
            return part.format_entry(key.map_numbers(lambda _: guess))
        return part.format_entry((guess,) * len(key) if isinstance(key, tuple) else guess)
    return ""
