"""The `expression` answer type. `bayes_engine.expressions.comparison` decides what is equivalent."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from bayes_engine.answer_types.accepted_ranges import evaluate_valid_routes
from bayes_engine.answer_types.base import (
    CORRECT_MESSAGE,
    INCORRECT_MESSAGE,
    TRIVIAL_GUESS_REASON,
    Preview,
    VariantContext,
)
from bayes_engine.answer_types.fields import PaperField
from bayes_engine.answer_types.numeric import NumericAnswer
from bayes_engine.answers import Reading, Unreadable
from bayes_engine.answers.readers import read_expression
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.expressions.comparison import MAX_VARIABLES, Variable, are_equivalent, find_undefined_point
from bayes_engine.expressions.expression import Expression
from bayes_engine.expressions.notation import format_variable
from bayes_engine.expressions.tree import iter_leaves, normalize_names
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.phrases import format_number
from bayes_engine.formulas.values import Scope, Value, remove_float_error
from bayes_engine.marking_scheme import AcceptedRange, Key, MarkingScheme, Verdict
from bayes_engine.precision import Precision
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_format.spec import AnswerSpec, ProblemSpec

WRONG_CONSTANT_MESSAGE = "That has the right form, but its constant factor is not right."

_VARIABLE_NAME = re.compile(r"[A-Za-z]{1,20}[0-9]{0,2}")
_MAX_DOMAIN_END = 1e12
# The operations charged for each number or variable in a comparison.
_LEAF_COST = 15


class ExpressionAnswer(NumericAnswer):
    """A formula in the problem's `answer.variables`.

    The accepted ranges hold the key's drawn numbers, for hints and checks. Marking does not read them.
    """

    kind = "expression"
    notation = "expression"
    has_variables = True
    instruction = "Give powers and whole numbers exactly, and other constants to at least {precision}."
    has_working_advice = False
    web_placeholder = "A formula, with ^ for powers"
    paper_input = (22,)
    lms_input = None  # type: ignore[assignment]
    lms_note = "Left out: an LMS cannot mark a formula."

    def validate_spec(self, spec: ProblemSpec, root: SourceLocation) -> None:
        super().validate_spec(spec, root)
        try:
            _parse_variables(spec.answer.variables)
        except ValueError as error:
            raise ProblemError(root / "answer" / "variables", str(error)) from None
        for name in ("tolerance", "margin", "exempt"):
            if getattr(spec.answer, name):
                raise ProblemError(root / "answer" / name, "does not apply to an expression")

    # The marking scheme

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        if not isinstance(value, Expression):
            raise ValueError("the key must be an expression, such as expression(theta^x, theta)")
        answer = problem.spec.answer
        variables = _parse_variables(answer.variables)
        if unknown := value.used_names - {variable.name for variable in variables}:
            raise ValueError(f"the variable {min(unknown)} is not in answer.variables")
        key = replace(
            value.map_numbers(remove_float_error), variables=variables, is_proportional=answer.proportional
        )
        leaves = list(iter_leaves(key.tree))
        charge_operations(_LEAF_COST * len(leaves))
        if point := find_undefined_point(key.tree, variables):
            location = ", ".join(f"{name} = {number:.4g}" for name, number in point.items())
            raise ValueError(f"the expression has no value at {location}; narrow answer.variables")
        # A key with nothing drawn is identified by its literal numbers, or by the implicit factor 1.
        literals = tuple(leaf for leaf in leaves if isinstance(leaf, float))
        return replace(key, numbers=key.numbers or literals or (1.0,))

    def build_accepted_ranges(
        self,
        problem: ProblemDefinition,
        scope: Scope,
        key_numbers: tuple[float, ...],
        rounded_results: Sequence[Sequence[Value]],
    ) -> tuple[AcceptedRange, ...]:
        return tuple(AcceptedRange(number, number) for number in key_numbers)

    def find_rejection_reason(
        self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme
    ) -> str | None:
        key, precision = _as_expression(scheme.key), scheme.precision
        for result in {key, *(value for _, value in evaluate_valid_routes(problem, scope))}:
            if not isinstance(result, Expression) or not _is_equivalent(
                result.map_numbers(precision.round_step), key, precision
            ):
                return "a route, or intermediate rounding, gives an expression that differs from the key"
        mistakes = {name: _as_expression(value) for name, value in scheme.mistakes.items()}
        entries = {name: mistake.map_numbers(precision.round_step) for name, mistake in mistakes.items()}
        for name, entry in entries.items():
            if _is_equivalent(entry, key, precision):
                return f"the mistake {name} is too near the key"
        # Marking reports the first mistake that matches.
        for earlier, later in combinations(mistakes, 2):
            if _is_equivalent(entries[later], mistakes[earlier], precision):
                return f"the mistakes {' and '.join(sorted((earlier, later)))} give the same answer"
        return TRIVIAL_GUESS_REASON if _is_equivalent(replace(key, tree=1.0), key, precision) else None

    # Marking

    def parse_answer(self, variant: VariantContext, text: str) -> Reading:
        return read_expression(text, _parse_variables(variant.problem.spec.answer.variables))

    def get_preview_settings(self, answer: AnswerSpec) -> str:
        return " ".join(f"{name}:{low!r}:{high!r}" for name, (low, high) in answer.variables.items())

    def build_preview(self, text: str, settings: str = "") -> Preview:
        reading = read_expression(text, _parse_settings(settings)) if settings else self.parse_text(text)
        latex = _as_expression(reading.value).format_latex(lambda number: format_number(number, latex=True))
        return Preview(reading.text, latex=latex)

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        scheme = variant.scheme
        if self.is_close(variant, reading, scheme.key):
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        for name, value in scheme.mistakes.items():
            if self.is_close(variant, reading, value):
                return Verdict("wrong", self.render_feedback(variant, name), name, reading)
        has_right_form = self.is_close(
            variant, reading, replace(_as_expression(scheme.key), is_proportional=True)
        )
        return Verdict(
            "wrong", WRONG_CONSTANT_MESSAGE if has_right_form else INCORRECT_MESSAGE, None, reading
        )

    def is_close(self, variant: VariantContext, reading: Reading, value: Key) -> bool:
        return _is_equivalent(_as_expression(reading.value), _as_expression(value), variant.scheme.precision)

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        """Carry an expression unless it is constant. Its variables take the order that later steps expect."""
        entry = _as_expression(reading.value)
        step_value = _as_expression(variant.scope[variant.problem.step_sequence.names[-1]])
        if not entry.used_names or entry.used_names - {variable.name for variable in step_value.variables}:
            return None
        numbers = tuple(map(float, reading.exact))
        return Expression(entry.tree, step_value.variables, numbers)

    # Formatting

    def build_instruction(self, variant: VariantContext) -> str:
        answer, precision = variant.problem.spec.answer, variant.scheme.precision
        variables = " and ".join(map(_describe_variable, _parse_variables(answer.variables)))
        factor = "Constant factors may be left out." if answer.proportional else "Include constant factors."
        return f"Give a formula in {variables}. {factor} {self.instruction.format(precision=precision)}"

    def list_paper_fields(self, variant: VariantContext) -> tuple[PaperField, ...]:
        return ()

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        return (
            _as_expression(value).map_numbers(variant.scheme.precision.round_step).format_text(format_number)
        )

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        key = _as_expression(variant.scheme.key)
        relation = "proportional" if key.is_proportional else "equal"
        return f"any formula {relation} to {self.format_answer(variant, key)}"


def _as_expression(value: object) -> Expression:
    assert isinstance(value, Expression)
    return value


def _is_equivalent(entry: Expression, key: Expression, precision: Precision) -> bool:
    if entry.tree == key.tree:
        return True
    charge_operations(_LEAF_COST * len([*iter_leaves(entry.tree), *iter_leaves(key.tree)]))
    return entry.used_names <= {variable.name for variable in key.variables} and are_equivalent(
        entry.tree, key.tree, key.variables, precision, key.is_proportional
    )


def _parse_variables(domains: Mapping[str, Sequence[float]]) -> tuple[Variable, ...]:
    """Return the variables of an `answer.variables` table. Raise `ValueError` if it is invalid."""
    if not 1 <= len(domains) <= MAX_VARIABLES:
        raise ValueError(f"name 1 to {MAX_VARIABLES} variables with their ranges, as in {{ theta = [0, 1] }}")
    variables = tuple(Variable(normalize_names(name), low, high) for name, (low, high) in domains.items())
    for name, low, high in variables:
        if not _VARIABLE_NAME.fullmatch(name):
            raise ValueError(f"{name} is not a variable's name: use letters, then any digits, as in theta1")
        if not low < high or any(_MAX_DOMAIN_END < abs(end) < math.inf for end in (low, high)):
            raise ValueError(f"the range of {name} must be [low, high], each end inf, -inf or within ±10^12")
    if len({variable.name.lower() for variable in variables}) < len(variables):
        raise ValueError("two names differ only in case, which entries ignore")
    return variables


def _parse_settings(settings: str) -> tuple[Variable, ...]:
    """Return the variables in a result of `get_preview_settings`. Raise `Unreadable` for any other text."""
    try:
        items = (item.split(":") for item in settings.split())
        return _parse_variables({name: (float(low), float(high)) for name, low, high in items})
    except ValueError:
        raise Unreadable("The preview is not available. Reload the page.") from None


def _describe_variable(variable: Variable) -> str:
    """Return `variable` with its spelling and domain, such as "θ (theta), for 0 < θ < 1"."""
    name, low, high = variable
    symbol = format_variable(name)
    if math.isfinite(high):
        domain = f"{f'{format_number(low)} < ' if math.isfinite(low) else ''}{symbol} < {format_number(high)}"
    else:
        domain = f"{symbol} > {format_number(low)}" if math.isfinite(low) else ""
    remarks = "; ".join(filter(None, (f"or “{name}”" if symbol != name else "", domain)))
    return f"{symbol} ({remarks})" if remarks else str(symbol)
