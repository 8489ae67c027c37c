"""`answer.key`, with which a file that has no steps states its key directly."""

from collections.abc import Callable

from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.problem_format.spec import AnswerSpec, ProblemSpec, StepSpec

# The name of the step that `answer.key` defines in a problem without parts. A part's has the part's name.
KEY_STEP = "key"


def list_key_locations(spec: ProblemSpec, root: SourceLocation) -> list[SourceLocation]:
    """Return the location of every answer's key, or none if no answer of `spec` has one."""
    answers = _list_answers(spec, root)
    has_key = any(answer.key is not None for _, answer, _, _ in answers)
    return [location for *_, location in answers] if has_key else []


def add_key_steps(
    spec: ProblemSpec, root: SourceLocation, is_keyless: Callable[[AnswerSpec], bool]
) -> ProblemSpec:
    """Return `spec` with one step for each answer, if it has no steps.

    An answer that `is_keyless` gets an empty step. Raise `ProblemError` unless `spec` has either
    steps or a key in every other answer.
    """
    answers = _list_answers(spec, root)
    key_locations = [location for _, answer, _, location in answers if answer.key is not None]
    if spec.step and key_locations:
        raise ProblemError(
            key_locations[0], "cannot be combined with [[step]] tables, which calculate the key"
        )
    if spec.step:
        return spec
    if not key_locations and not any(is_keyless(answer) for _, answer, _, _ in answers):
        raise ProblemError(root / "step", "is missing; write the steps of the solution, or a key in answer")
    steps = []
    for name, answer, has_options, location in answers:
        if answer.key is None and is_keyless(answer):
            steps.append(StepSpec())
            continue
        if answer.key is None:
            raise ProblemError(location, "is missing; without [[step]] tables, every part needs one")
        formula = _format_key(answer.key, has_options, location)
        if answer.variables:
            formula = f"expression({formula}, {', '.join(answer.variables)})"
        steps.append(StepSpec(name=name, value=formula))
    return spec.model_copy(update={"step": steps})


def _list_answers(
    spec: ProblemSpec, root: SourceLocation
) -> list[tuple[str, AnswerSpec, bool, SourceLocation]]:
    """Return the name of each answer's step, the answer, whether it has options, and its key's location."""
    if not spec.part:
        return [(spec.answer.step or KEY_STEP, spec.answer, bool(spec.option), root / "answer" / "key")]
    return [
        (
            part.answer.step or part.name,
            part.answer,
            bool(part.option),
            root / "part" / index / "answer" / "key",
        )
        for index, part in enumerate(spec.part)
    ]


def _format_key(key: str | list[str], has_options: bool, location: SourceLocation) -> str:
    """Return `key` as a formula. With options it holds their ids, and otherwise formulas."""
    if isinstance(key, list):
        return f"[{', '.join(_format_key(item, has_options, location) for item in key)}]"
    if not key.strip() or (has_options and "'" in key):
        raise ProblemError(
            location, f"must be {'the id of an option' if has_options else 'a number or a formula'}"
        )
    return f"'{key}'" if has_options else key
