"""Checks that the key, the mistakes and the `[[example]]` tables are marked as intended."""

from collections.abc import Iterator
from typing import Any

from bayes_engine.answer_types.accepted_ranges import evaluate_valid_routes
from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.composite import Composite
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.compiler import suggest_name
from bayes_engine.marking_scheme import get_key_numbers, get_key_options
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.variant import Variant


def _list_entries(variant: Variant, value: Any) -> set[str]:
    if isinstance(variant.key, Composite) or not variant.answer_type.is_numeric:
        return {variant.format_entry(value)}
    rounded = map(variant.scheme.precision.round_answer, get_key_numbers(value))
    return {variant.format_answer(value), "; ".join(map(repr, rounded))}


def find_marking_errors(variant: Variant) -> Iterator[ProblemError]:
    """Yield an error for each valid route of one part that is not marked right, and each mistake that is."""
    problem, root = variant.problem, SourceLocation(variant.problem.file)
    if variant.answer_type.is_manually_graded:
        return
    correct_values: list[tuple[str, Any]] = [("the key", variant.key)]
    if variant.answer_type.is_numeric and not problem.tolerance:
        correct_values += evaluate_valid_routes(problem, variant.scope)
    names_by_entry = {text: name for name, value in correct_values for text in _list_entries(variant, value)}
    for text, name in names_by_entry.items():
        if (verdict := variant.mark(text)).outcome != "right":
            yield ProblemError(
                problem.location / "answer", f"{name} gives {text}, which is marked {verdict.outcome}"
            )
    for name, value in variant.mistakes.items():
        for text in _list_entries(variant, value):
            verdict = variant.mark(text)
            if verdict.outcome == "right":
                yield ProblemError(root / "mistake" / name, f"gives {text}, which is marked right")
            elif verdict.mistake != name:
                yield AdvisoryError(
                    root / "mistake" / name, f"gives {text}, which is not recognised as this mistake"
                )
    for option in () if problem.is_fixed else variant.options:
        feedback = problem.options[option.id].feedback
        if option.id not in get_key_options(variant.key) and not feedback.text:
            yield AdvisoryError(feedback.location, "is missing, and this option can be wrong")


def find_example_errors(problem: Problem) -> Iterator[ProblemError]:
    """Yield an error for each `[[example]]` whose key differs from the computed one."""
    for index, example in enumerate(problem.spec.example):
        location = SourceLocation(problem.file) / "example" / index
        try:
            variant = problem.given(**example.given)
        except ProblemError as error:
            yield ProblemError(location / "given", f"{error.field}: {error.cause}")
            continue
        yield from _compare_example_keys(variant, example.key, location / "key")


def _compare_example_keys(variant: Variant, keys: Any, location: SourceLocation) -> Iterator[ProblemError]:
    if isinstance(keys, dict) != variant.problem.has_parts:
        table_cause = f"must be a table with a key for each part, such as {{ {variant.parts[0].name} = … }}"
        yield ProblemError(
            location, table_cause if variant.problem.has_parts else "is a table, but there are no parts"
        )
        return
    parts = {part.name: part for part in variant.parts}
    for name, key in keys.items() if isinstance(keys, dict) else [("", keys)]:
        key_location = location / name if name else location
        if name not in parts:
            yield ProblemError(key_location, f"is not a part{suggest_name(name, parts)}")
        elif not _is_example_key_correct(parts[name], key):
            yield ProblemError(key_location, f"is {key}, but the steps give {parts[name].key}")


def _is_example_key_correct(variant: Variant, expected: float | str | list[float] | list[str]) -> bool:
    """Return whether `expected` equals the key to the digits that it gives, and is in the accepted range."""
    if isinstance(variant.key, Composite):
        return variant.mark(str(expected)).outcome == "right"
    items = expected if isinstance(expected, list) else [expected]
    if variant.answer_type.has_options:
        return set(items) == set(get_key_options(variant.answer_type.get_key(variant.problem, variant.scope)))
    numbers = [item for item in items if not isinstance(item, str)]
    if len(numbers) < len(items) or not variant.answer_type.is_numeric:
        return expected == variant.key
    keys = get_key_numbers(variant.key)
    if len(numbers) != len(keys) or any(
        accepted.measure_distance(number)
        for accepted, number in zip(variant.accepted_ranges, numbers, strict=True)
    ):
        return False
    return bool(variant.problem.tolerance) or all(
        abs(number - key) <= max(_calculate_half_unit(number), 1e-6 * abs(number))
        for number, key in zip(numbers, keys, strict=True)
    )


def _calculate_half_unit(number: float) -> float:
    digits, _, power = repr(float(number)).partition("e")
    return 0.500001 * 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
