"""Grading the working: turns steps of a problem's solution into parts of their own.

The choice of steps is stored with issued work as text, such as "a_post:integer,mean:number", so that a later
release cannot change it.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.values import Value, Vector, as_vector
from bayes_engine.precision import is_integer
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.elements import Route, Step
from bayes_engine.problem_format.spec import PARTS_KIND, AnswerSpec
from bayes_engine.problem_format.table_layout import compile_table
from bayes_engine.problems.slips import iter_sample_scopes, sample_step_values

# Parts are lettered from a to z.
MAX_PART_COUNT = 26
# The longest list that a student is asked to enter as one step, as a part or in a walkthrough.
MAX_LIST_LENGTH = 12
_LENGTH_SAMPLE_COUNT = 30
FINAL_QUESTION = "Give the final answer to the question above."


def choose_step_parts(problem: ProblemDefinition) -> str:
    """Return the steps of `problem` that can be asked, each with its answer type, or "" if there are none."""
    if problem.sampler or not (samples := sample_step_values(problem)):
        return ""
    visible_texts: list[Formula] = [problem.question]
    visible_texts += [formula for figure in problem.question_figures for formula in figure.iter_formulas()]
    for part in problem.parts:
        visible_texts += [
            part.question,
            part.label,
            *part.table.iter_formulas(),
            *(option.text for option in part.options.values()),
        ]
    excluded = set[str]().union(
        *map(problem.collect_names, visible_texts),
        (name for part in problem.parts for name in (part.name, *part.stated_steps)),
    )
    excluded |= _find_resized_lists(problem)
    asked = [[sample[part.key_step] for sample in samples] for part in problem.parts if part.key_step]
    kinds: dict[str, str] = {}
    # Backwards, because a step's question may print an earlier step, which then cannot be asked.
    for part in reversed(problem.parts):
        needed = () if part.tolerance else part.step_sequence.select_steps([part.key_step]).names
        for step in reversed(part.steps[:-1]):
            if step.name is None or step.name not in needed or step.name in excluded or not step.ask.text:
                continue
            values = [sample[step.name] for sample in samples]
            has_room = len(kinds) + len(problem.parts) < MAX_PART_COUNT
            if has_room and values not in asked and (kind := _choose_kind(values)):
                kinds[step.name] = kind
                asked.append(values)
                excluded |= problem.collect_names(step.ask)
    return ",".join(f"{name}:{kind}" for name, kind in reversed(kinds.items()))


def _find_resized_lists(problem: ProblemDefinition) -> set[str]:
    """Return the list steps whose length a named mistake changes.

    A table for such a step has no cells for that mistake's values, and its row count reveals the true length.
    """
    names = set[str]()
    mistakes = [mistake for part in problem.parts for mistake in part.mistakes]
    budget = OperationBudget(problem.file, problem.operation_limit)
    for scope in iter_sample_scopes(problem, _LENGTH_SAMPLE_COUNT):
        lists = [name for name in problem.all_steps.names if type(scope[name]) is Vector]
        for mistake in mistakes if lists else ():
            with suppress(ProblemError), budget:
                if mistake.is_applicable(scope):
                    values = mistake.step_sequence.evaluate_steps(scope)
                    names.update(name for name in lists if len(as_vector(values[name])) != len(scope[name]))
    return names


def _choose_kind(values: list[Value]) -> str:
    """Return the answer type for a step with the sampled `values`, or "" if it cannot be asked."""
    numbers = [item for value in values for item in as_vector(value)]
    if not all(type(number) is float for number in numbers) or set(numbers) <= {0.0, 1.0}:
        return ""
    if any(type(value) is Vector for value in values):
        is_table = all(type(value) is Vector and 2 <= len(value) <= MAX_LIST_LENGTH for value in values)
        return "table" if is_table else ""
    return "integer" if all(is_integer(number) and abs(number) < 1e6 for number in numbers) else "number"


def add_step_parts[P: ProblemDefinition](problem: P, step_parts: str) -> P:
    """Return a copy of `problem` with a part for each step in `step_parts`, a result of `choose_step_parts`.

    Raise `ProblemError` if `problem` no longer has such a step.
    """
    kinds = dict(item.split(":") for item in step_parts.split(","))
    for name in kinds.keys() - {step.name for part in problem.parts for step in part.steps[:-1]}:
        raise ProblemError(SourceLocation(problem.file, "step"), f"the graded step {name} is missing")
    result = replace(
        problem, step_parts=step_parts, base_problem=problem, **_build_answer_fields(problem, PARTS_KIND)
    )
    for part in problem.parts:
        steps: list[Step] = []
        for step in part.steps:
            steps.append(step)
            if step.name in kinds:
                _add_step_part(result, part, steps, kinds)
                steps = []
        _add_final_part(result, part, steps, kinds)
    return result


def _build_answer_fields(problem: ProblemDefinition, kind: str) -> dict[str, Any]:
    """Return the fields of a definition with a plain answer of `kind`."""
    answer = AnswerSpec.model_validate({"kind": kind})
    return {
        "spec": problem.spec.model_copy(update={"answer": answer, "option": []}),
        "precision": problem.precision if kind == PARTS_KIND else ANSWER_TYPES[kind].get_precision(answer),
        "label": Template("", problem.label.location),
        "table": compile_table(answer, problem.table.location),
        "options": {},
        "routes": (),
        "mistakes": (),
        "exempt": (),
        "tolerance": None,
        "margin": None,
    }


def _redact_text(problem: ProblemDefinition, text: Template, kinds: Mapping[str, str]) -> Template:
    """Return `text`, or an empty template if it prints a step that is now a part's key."""
    return text if problem.collect_names(text).isdisjoint(kinds) else Template("", text.location)


def _redact_steps(
    problem: ProblemDefinition, steps: Iterable[Step], kinds: Mapping[str, str]
) -> tuple[Step, ...]:
    return tuple(replace(step, ask=_redact_text(problem, step.ask, kinds)) for step in steps)


def _redact_mistakes(
    problem: ProblemDefinition, mistakes: Iterable[Route], kinds: Mapping[str, str]
) -> tuple[Route, ...]:
    return tuple(
        replace(mistake, feedback=mistake.feedback and _redact_text(problem, mistake.feedback, kinds))
        for mistake in mistakes
    )


def _has_key_length(part: ProblemDefinition, name: str) -> bool:
    """Return whether step `name` has as many items as the key step of `part` in every sampled draw."""
    samples = sample_step_values(part.root)
    return all(len(as_vector(sample[name])) == len(as_vector(sample[part.key_step])) for sample in samples)


def _add_step_part[P: ProblemDefinition](
    result: P, part: P, steps: list[Step], kinds: Mapping[str, str]
) -> None:
    """Add the part that asks for the last of `steps`, with the mistakes of `part` that first change it."""
    name = str(steps[-1].name)
    earlier_keys = [earlier.key_step for earlier in result.parts if earlier.parent]
    mistakes = []
    for mistake in part.mistakes:
        own = replace(mistake, step_sequence=part.replace_steps(mistake.replacements, name))
        if replace(own, step_sequence=own.step_sequence.remove_steps(earlier_keys, [name])).has_effect:
            mistakes.append(own)
    fields = _build_answer_fields(part, kinds[name]) | {"mistakes": _redact_mistakes(part, mistakes, kinds)}
    # The printed columns of a table are part of the question, so a list of the same length needs them.
    if kinds[name] == "table" and part.table.printed_lists and _has_key_length(part, name):
        fields["table"] = part.table.replace_inputs(name)
    result.add_part(
        part,
        name=name,
        is_step_part=True,
        part_points=Decimal(1),
        options_parameter="",
        question=steps[-1].ask,
        steps=(*_redact_steps(part, steps[:-1], kinds), steps[-1]),
        step_sequence=part.all_steps.select_steps([step.name for step in steps if step.name]),
        **fields,
    )


def _add_final_part[P: ProblemDefinition](
    result: P, part: P, steps: list[Step], kinds: Mapping[str, str]
) -> None:
    """Add `part` with only its remaining `steps`. Its key, range and mistakes are unchanged."""
    # The question of a problem without parts has become the scenario.
    question = part.question if part.parent else Template(FINAL_QUESTION, part.question.location)
    result.add_part(
        part,
        name=part.name or part.key_step,
        question=question,
        steps=_redact_steps(part, steps, kinds),
        mistakes=_redact_mistakes(part, part.mistakes, kinds),
        options={
            option.id: replace(option, feedback=_redact_text(part, option.feedback, kinds))
            for option in part.options.values()
        },
    )
