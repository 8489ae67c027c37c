"""Compiled formulas and text templates, whose errors name their field in the problem file."""

import re
from collections.abc import Callable, Collection
from copy import copy
from functools import cached_property

from bayes_engine.documents.delimiters import strip_comments
from bayes_engine.errors import EvaluationError, ProblemError, SourceLocation, UndefinedNameError
from bayes_engine.formulas.budget import charge_operations
from bayes_engine.formulas.compiler import Compiler, suggest_name
from bayes_engine.formulas.operation_rounding import compile_with_rounding
from bayes_engine.formulas.phrases import Phrase, make_phrase, render_phrase
from bayes_engine.formulas.values import Evaluator, Scope, Value, remove_float_error, to_bool

_PLACEHOLDER = re.compile(r"<<((?:(?!<<|>>).)*)>>", re.DOTALL)
# Only the functions that make a distribution start with a capital.
_FLAT_CALL = re.compile(r"(?:[A-Z]\w*\(|\[)([^][()]*)[])]")
# Characters that PostgreSQL, XML or the fonts reject.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EVALUATION_ERRORS = (ArithmeticError, ValueError, TypeError, IndexError, AttributeError, RecursionError)


def _describe_error(error: Exception) -> str:
    match error:
        case ZeroDivisionError():
            return "division by zero"
        case OverflowError():
            return "a number is too large, or undefined"
        case TypeError() | AttributeError():
            return "a value is of the wrong type, such as text or a list where one number is needed"
        case RecursionError():
            return "the text is nested too deep"
        case ValueError() if "math domain" in str(error):
            return "the root, power or logarithm is undefined"
    return str(error)


def validate_printable(text: str, location: SourceLocation) -> None:
    """Raise `ProblemError` at `location` if `text` contains a control character."""
    if _UNPRINTABLE.search(text):
        raise ProblemError(location, "contains a control character; put backslashes in 'single quotes'")


class Formula:
    """A formula that is compiled once and evaluated many times. Invalid `text` raises `ProblemError`."""

    def __init__(self, text: str, location: SourceLocation) -> None:
        compiler = Compiler()
        validate_printable(text, location)
        try:
            self._evaluate = self._compile_text(text, compiler)
        except ValueError as error:
            raise ProblemError(location, str(error)) from None
        self.text, self.location, self.cost = text, location, compiler.cost
        self.names, self.functions = frozenset(compiler.names), frozenset(compiler.functions)

    def _compile_text(self, text: str, compiler: Compiler) -> Evaluator:
        return compiler.compile_formula(text)

    def __call__(self, scope: Scope, converter: Callable[[Value], Value] | None = None) -> Value:
        """Evaluate the formula in `scope` and apply `converter`. Raise `EvaluationError` if either fails."""
        try:
            value = self._evaluate(scope)
            return value if converter is None else converter(value)
        except ProblemError:
            raise
        except _EVALUATION_ERRORS as error:
            raise EvaluationError(self.location, _describe_error(error)) from None

    @cached_property
    def with_rounded_operations(self) -> Formula:
        """A copy that applies its scope's `ROUNDING_KEY` to inner operations, or itself if it has none."""
        if not (evaluate := compile_with_rounding(self.text)):
            return self
        formula = copy(self)
        formula._evaluate = evaluate
        return formula

    def convert_value(self, value: Value, converter: Callable[[Value], Value]) -> Value:
        """Apply `converter` to `value`, a result of this formula. Raise `EvaluationError` if it fails."""
        try:
            return converter(value)
        except ProblemError:
            raise
        except _EVALUATION_ERRORS as error:
            raise EvaluationError(self.location, _describe_error(error)) from None

    def list_arguments(self) -> list[str]:
        """Return the items of a formula like `[low, high]` or `Beta(a, b)`, and [] for any other."""
        match = _FLAT_CALL.fullmatch(self.text.strip())
        return [argument.strip() for argument in match[1].split(",")] if match else []

    def compile_arguments(self) -> list[Formula]:
        """Return the formula of each item of `list_arguments`, or [] if one is not a formula by itself."""
        try:
            return [Formula(argument, self.location) for argument in self.list_arguments()]
        except ProblemError:
            return []

    def is_true(self, scope: Scope) -> bool:
        """Evaluate the formula as a condition."""
        return bool(self(scope, to_bool))

    def require_names(self, known_names: Collection[str]) -> None:
        """Raise `ProblemError` if the formula uses a name that is not in `known_names`."""
        for name in sorted(self.names):
            if name not in known_names:
                error = UndefinedNameError(
                    self.location, f"{name} is not defined here{suggest_name(name, known_names)}"
                )
                error.name = name
                raise error


class Template(Formula):
    """Markdown with formulas between ``<<`` and ``>>``. A comment is removed with the formulas in it."""

    def _compile_text(self, text: str, compiler: Compiler) -> Evaluator:
        pieces = _PLACEHOLDER.split(strip_comments(text).strip())
        if any("<<" in piece for piece in pieces[::2]):
            raise ValueError("a << is never closed by >>")
        if len(pieces) == 1:
            return lambda scope: pieces[0]
        slots = [compiler.compile_formula(piece) for piece in pieces[1::2]]

        def evaluate_template(scope: Scope) -> Phrase:
            charge_operations(compiler.cost)
            filled: list[Value] = list(pieces)
            filled[1::2] = [slot(scope) for slot in slots]
            return make_phrase(*[piece for piece in filled if type(piece) is not str or piece])

        return evaluate_template

    def replace_formulas(self, replacement: str) -> str:
        """Return the Markdown with `replacement` instead of each formula."""
        return replacement.join(_PLACEHOLDER.split(strip_comments(self.text).strip())[::2])

    def evaluate_phrase(self, scope: Scope) -> Phrase:
        """Evaluate the placeholders in `scope`, and leave their numbers unformatted."""
        value = self(scope)
        return value if type(value) is Phrase else make_phrase(value)

    def render(self, scope: Scope, rounding: Callable[[float], float] = remove_float_error) -> str:
        """Return the Markdown for `scope`. `rounding` applies to numbers without their own format."""
        return str(
            self.convert_value(self.evaluate_phrase(scope), lambda text: render_phrase(text, rounding))
        ).strip()
