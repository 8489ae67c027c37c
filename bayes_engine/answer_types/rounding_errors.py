"""Recognises a wrong answer that comes from rounding the steps to three significant figures."""

from collections.abc import Iterator
from contextlib import suppress

from bayes_engine.answer_types.base import VariantContext
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.values import Value, get_components
from bayes_engine.marking_scheme import get_key_numbers
from bayes_engine.precision import is_integer, round_figures
from bayes_engine.problem_format.step_sequence import StepSequence, make_step_rounder

# An answer further than this fraction from the key is not examined.
MAX_RELATIVE_ERROR = 0.25
# Only this many of the last steps are rounded one at a time, because each one evaluates all those after it.
MAX_EXAMINED_STEPS = 20

_round_to_three_figures = make_step_rounder(
    lambda number: number if is_integer(number) else round_figures(number, 3)
)


def describe_rounding_error(variant: VariantContext, numbers: tuple[float, ...]) -> str:
    """Return the feedback if working at three figures gives the wrong answer `numbers`, or else ""."""
    problem, key = variant.problem, get_key_numbers(variant.scheme.key)
    max_error = MAX_RELATIVE_ERROR * max(map(abs, key))
    if problem.sampler or problem.tolerance or _measure_error(numbers, key) > max_error:
        return ""
    round_answer = variant.scheme.precision.round_answer
    rounded_answer = list(map(round_answer, numbers))
    # A route can give a distribution with other parameters, and rounding can make one impossible.
    with suppress(ValueError), OperationBudget(problem.file, problem.operation_limit):
        routes = [route.step_sequence for route in problem.routes if route.is_applicable(variant.scope)]
        for sequence in (problem.step_sequence, *routes):
            for step_name, result in _generate_rounded_results(variant, sequence, key):
                if list(map(round_answer, result)) == rounded_answer:
                    return (
                        f"This comes from rounding to three figures {_describe_step(variant, step_name)} "
                        "Keep at least four significant figures until the end."
                    )
    return ""


def _measure_error(numbers: tuple[Value, ...], key: tuple[float, ...]) -> float:
    return float(max(abs(number - expected) for number, expected in zip(numbers, key, strict=True)))


def _generate_rounded_results(
    variant: VariantContext, sequence: StepSequence, key: tuple[float, ...]
) -> Iterator[tuple[str, tuple[float, ...]]]:
    """Yield each step's name with the result of rounding it alone, then the result of rounding every step.

    The last result is attributed to the step whose rounding has the largest effect.
    """
    scope, result_name = variant.scope, sequence.names[-1]
    exact = scope if sequence is variant.problem.step_sequence else sequence.evaluate_steps(scope)
    results: dict[str, tuple[float, ...]] = {}
    # A route can define a name twice, and the later value is the one in `exact`.
    for name, index in {name: index for index, name in enumerate(sequence.names)}.items():
        is_examined = name != result_name and len(sequence.names) - index <= MAX_EXAMINED_STEPS
        if is_examined and (rounded := _round_to_three_figures(exact[name])) != exact[name]:
            later_steps = StepSequence(sequence.formulas[index + 1 :])
            results[name] = get_components(later_steps.evaluate_result(exact | {name: rounded}))
    yield from results.items()
    if results:
        worst_step = max(results, key=lambda name: _measure_error(results[name], key))
        yield worst_step, get_components(sequence.evaluate_result(scope, _round_to_three_figures))


def _describe_step(variant: VariantContext, name: str) -> str:
    """Identify step `name` by its question, unless that prints the value of a step."""
    problem = variant.problem
    part, step = next(
        ((part, step) for part in problem.root.parts for step in part.steps if step.name == name),
        (None, None),
    )
    if part is None or step is None:
        return f"when you calculate the {name.replace('_', ' ')}."
    location = f"step {part.steps.index(step) + 1}"
    if part.part_index != problem.part_index:
        location = f"part ({part.letter})" if name == part.key_step else f"{location} of part ({part.letter})"
    if step.ask.text and problem.collect_names(step.ask).isdisjoint(problem.all_steps.names):
        return f"in {location}: “{variant.render_text(step.ask)}”"
    return f"in {location}."
