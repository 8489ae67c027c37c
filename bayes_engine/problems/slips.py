"""Recognises a student's wrong value as a plausible slip, and as neither trivial nor impossible.

Walkthroughs and practice carry only such values forward. If they carried any value, they could check the
answer to any other variant, including a graded one.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import ROUND_DOWN, ROUND_HALF_UP, ROUND_UP, Context, Decimal
from functools import lru_cache, partial
from itertools import product
from random import Random

from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.answer_types.base import VariantContext
from bayes_engine.answer_types.numeric import TRIVIAL_GUESSES
from bayes_engine.errors import EvaluationError, ProblemError
from bayes_engine.formulas.budget import OperationBudget, charge_operations
from bayes_engine.formulas.values import Scope, Value, Vector, as_vector, remove_float_error
from bayes_engine.precision import WORKING_FIGURES, is_integer, round_figures
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.step_sequence import require_finite
from bayes_engine.problems.drawing import DrawRejectedError, draw_parameters, evaluate_problem

type Matcher = Callable[[Value, Value], bool]
type Transform = Callable[[float], float]

# The relative error that rounding inside one step can cause, as with 0.33 for 1/3.
MAX_ROUNDING_ERROR = 0.01

_SAMPLE_DRAW_COUNT = 200


def _calculate_complement(number: float) -> float:
    if not 0 < number < 1:
        raise ValueError(f"{number} is not a probability strictly between 0 and 1")
    return 1 - number


_RESULT_ERRORS: tuple[Transform, ...] = (
    _calculate_complement,
    math.sqrt,
    lambda number: number * number,
    lambda number: 1 / number,
    *(partial(float.__mul__, factor) for factor in (-1.0, 0.5, 2.0, 0.01, 0.1, 10.0, 100.0)),
)
# An operand complemented, an SD confused with a variance, or a term or factor omitted.
_OPERAND_ERRORS: tuple[Transform, ...] = (
    _calculate_complement,
    math.sqrt,
    lambda number: number * number,
    lambda _: 0.0,
    lambda _: 1.0,
)


def is_systematic_error(
    variant: VariantContext, student_values: Scope, name: str, typed: Value, matches: Matcher
) -> bool:
    """Return whether `typed` is step `name` coarsely rounded, or as one of the named mistakes computes it.

    `student_values` holds the earlier steps. `matches(typed, candidate)` compares with a rounding tolerance.
    """
    with suppress(EvaluationError):
        expected = variant.problem.step_sequence.evaluate_steps(variant.scope, fixed=student_values)[name]
        if _count_unexplained(typed, expected, matches, _is_rounded) == 0:
            return True
    mistakes = [mistake for mistake in variant.problem.mistakes if name in mistake.step_sequence.names]
    # The student may work from the values as typed, or from unrounded ones in a calculator.
    for mistake, fixed in product(mistakes, (student_values, {})):
        with suppress(EvaluationError):
            if mistake.is_applicable(variant.scope) and matches(
                typed, mistake.step_sequence.evaluate_steps(variant.scope, fixed=fixed)[name]
            ):
                return True
    return False


def is_isolated_slip(
    variant: VariantContext, student_values: Scope, name: str, typed: Value, matches: Matcher
) -> bool:
    """Return whether one typing or arithmetic error turns step `name` into `typed`."""
    try:
        scope = variant.problem.step_sequence.evaluate_steps(variant.scope, fixed=student_values)
    except EvaluationError:
        return False
    if any(matches(typed, candidate) for candidate in _generate_miscalculations(variant, scope, name)):
        return True
    return has_one_slip(typed, scope[name], matches)


def has_one_slip(typed: Value, expected: Value, matches: Matcher) -> bool:
    """Return whether exactly one number of `typed` differs from `expected`, by one plausible error."""

    def is_item_slip(typed_item: float, expected_item: float) -> bool:
        return (
            _is_imprecise(typed_item, expected_item)
            or typed_item in _generate_typos(expected_item)
            or any(
                matches(typed_item, candidate)
                for candidate in _apply_transforms(_RESULT_ERRORS, expected_item)
            )
        )

    return _count_unexplained(typed, expected, matches, lambda *_: False) == 1 and (
        _count_unexplained(typed, expected, matches, is_item_slip) == 0
    )


def _count_unexplained(
    typed: Value, expected: Value, matches: Matcher, explains: Callable[[float, float], bool]
) -> float:
    """Count the items of `typed` that neither match `expected` nor satisfy `explains`."""
    typed_items, expected_items = as_vector(typed), as_vector(expected)
    if len(typed_items) != len(expected_items) or not all(type(item) is float for item in expected_items):
        return math.inf
    return sum(
        not (matches(*pair) or explains(*pair)) for pair in zip(typed_items, expected_items, strict=True)
    )


def _is_rounded(typed: float, expected: float) -> bool:
    """Whether `typed` is `expected` rounded in either direction to at most three significant figures."""
    return not is_integer(expected) and any(
        typed == float(Context(figures, rounding).create_decimal(repr(remove_float_error(expected))))
        for figures in range(1, WORKING_FIGURES)
        for rounding in ((ROUND_DOWN, ROUND_UP) if figures > 1 else (ROUND_HALF_UP,))
    )


def _is_imprecise(typed: float, expected: float) -> bool:
    return not is_integer(expected) and abs(typed - expected) <= MAX_ROUNDING_ERROR * abs(expected)


def _generate_typos(number: float) -> Iterator[float]:
    """Yield `number` with two adjacent digits transposed, or one digit dropped, doubled or off by one."""
    rounded_values = (
        {number} if is_integer(number) else {round_figures(number, figures) for figures in (3, 4)}
    )
    for rounded in rounded_values:
        text = format(Decimal(repr(remove_float_error(abs(rounded)))).normalize(), "f")
        charge_operations(20 * len(text))
        for index, digit in enumerate(text):
            if digit == ".":
                continue
            before, after = text[:index], text[index + 1 :]
            typos = [before + after, before + 2 * digit + after]
            typos += [
                f"{before}{int(digit) + change}{after}" for change in (-1, 1) if 0 <= int(digit) + change <= 9
            ]
            if after[:1].isdigit():
                typos.append(before + after[0] + digit + after[1:])
            yield from (math.copysign(float(typo), number) for typo in typos if typo)
    if is_integer(number):
        yield from (round(number) - 1.0, round(number) + 1.0)


def _generate_miscalculations(variant: VariantContext, scope: Scope, name: str) -> Iterator[Value]:
    """Yield step `name` with one error in its result, or in one operand of its formula."""
    yield from _apply_transforms(_RESULT_ERRORS, scope[name])
    if type(scope[name]) is Vector:
        yield Vector(reversed(scope[name]))
    formula = dict(variant.problem.step_sequence.formulas)[name]
    for operand in sorted(formula.names):
        for wrong_value in _apply_transforms(_OPERAND_ERRORS, scope[operand]):
            charge_operations(formula.cost)
            with suppress(EvaluationError):
                yield formula(scope | {operand: wrong_value}, require_finite)


def _apply_transforms(transforms: tuple[Transform, ...], value: Value) -> Iterator[Value]:
    """Yield each transform of a number, or of every item of a list, where it is defined and finite."""
    items = as_vector(value)
    if not all(type(item) is float for item in items):
        return
    charge_operations(len(transforms) * len(items))
    for transform in transforms:
        with suppress(ArithmeticError, ValueError):
            yield require_finite(Vector(map(transform, items)) if type(value) is Vector else transform(value))


def iter_sample_scopes(problem: ProblemDefinition, draw_count: int) -> Iterator[Scope]:
    """Yield the parameters and steps of up to `draw_count` draws of `problem`, the same on every call."""
    rng, budget = Random(0), OperationBudget(problem.file)
    for _ in range(draw_count):
        try:
            with budget:
                scope = draw_parameters(problem, rng, {}, strict=True)
                evaluate_problem(problem, scope, {}, strict=False)
        except DrawRejectedError, ProblemError:
            continue
        yield scope


@lru_cache(maxsize=256)
def sample_step_values(problem: ProblemDefinition) -> tuple[Scope, ...]:
    """Return the step values of up to `_SAMPLE_DRAW_COUNT` draws of `problem`."""
    scopes = iter_sample_scopes(problem, _SAMPLE_DRAW_COUNT)
    return tuple({name: scope[name] for name in problem.all_steps.names} for scope in scopes)


def infer_step_bounds(variant: VariantContext, name: str) -> tuple[float, float]:
    """Return the bounds of step `name`: [0, 1], [0, inf] or unbounded, whichever the sampled values fit."""
    scopes = (variant.scope, *sample_step_values(variant.problem.root))
    observed = [item for scope in scopes for item in as_vector(scope[name]) if type(item) is float]
    if min(observed) < 0:
        return -math.inf, math.inf
    return 0.0, 1.0 if max(observed) <= 1 else math.inf


def _is_trivial(value: Value, correct_value: Value, trivial_numbers: frozenset[float]) -> bool:
    pairs = zip(as_vector(value), as_vector(correct_value), strict=False)
    return any(
        type(item) is float and item != correct_item and abs(item) in trivial_numbers
        for item, correct_item in pairs
    )


def list_trivial_numbers(part: VariantContext) -> frozenset[float]:
    """Return the numbers that take no calculation to write: 0, 0.5, 1 and those that the question prints."""
    return TRIVIAL_GUESSES | part.problem.extract_printed_numbers(part.scope)


def can_carry_forward(variant: VariantContext, student_values: Scope, name: str) -> bool:
    """Return whether later steps can be marked on `student_values`, whose latest entry is step `name`.

    They cannot if that value is trivial or out of bounds, or makes a later step trivial or undefined.
    """
    problem, correct_values, value = variant.problem, variant.scope, student_values[name]
    low, high = infer_step_bounds(variant, name)
    if _is_trivial(value, correct_values[name], TRIVIAL_GUESSES) or not all(
        low <= item <= high for item in as_vector(value)
    ):
        return False
    try:
        with OperationBudget(problem.file):
            carried = problem.step_sequence.evaluate_steps(correct_values, fixed=student_values)
            ANSWER_TYPES[problem.kind].get_key(problem, carried)
    except ProblemError:
        return False
    later_steps = [step for step in problem.step_sequence.names if step not in student_values]
    return not any(
        _is_trivial(carried[step], correct_values[step], frozenset({0.0, 1.0})) for step in later_steps
    )
