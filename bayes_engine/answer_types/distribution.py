"""The `distribution` answer type."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from string import ascii_uppercase

from bayes_engine.answer_types.accepted_ranges import build_enclosing_range
from bayes_engine.answer_types.base import (
    CORRECT_MESSAGE,
    INCORRECT_MESSAGE,
    LmsInput,
    Preview,
    VariantContext,
)
from bayes_engine.answer_types.density_plots import build_density_plot
from bayes_engine.answer_types.fields import AnswerField, MenuField, NumberField, UnusedField
from bayes_engine.answer_types.numeric import NEAR_MISS_MESSAGE, NumericAnswer, format_range, format_rounded
from bayes_engine.answer_types.rounding_errors import describe_rounding_error
from bayes_engine.answers import Reading
from bayes_engine.answers.readers import DistributionReading
from bayes_engine.families import FAMILIES, Distribution
from bayes_engine.formulas.phrases import format_number
from bayes_engine.formulas.values import Scope, Value, is_equal, remove_float_error
from bayes_engine.marking_scheme import (
    NEAR_MISS_UNITS,
    AcceptedRange,
    Key,
    MarkingScheme,
    Verdict,
    get_key_numbers,
)
from bayes_engine.precision import Precision, is_integer
from bayes_engine.problem_format.definition import ProblemDefinition

# How far an entry may lie from an integer parameter: 107.99 is 108, but 1200.5 is not 1200.
MAX_INTEGER_ERROR = 0.05
# Caps every other tolerance around an integer, so that its neighbours are told apart from it at any size.
_MAX_INTEGER_TOLERANCE = 0.2

# An LMS accepts one form of an answer, so its menu omits the families that another one contains.
_CONTAINED_FAMILIES = frozenset({"Bernoulli", "Cauchy", "ChiSquared", "Exponential", "Geometric"})
_MENU_FAMILIES = tuple(family for name, family in FAMILIES.items() if name not in _CONTAINED_FAMILIES)
# The most parameters that a family of one variable has.
_MIN_BOX_COUNT = 3


class DistributionAnswer(NumericAnswer):
    """A family and its parameters. Each parameter of the key has an accepted range."""

    kind = "distribution"
    notation = "distribution"
    # The same for every key, so that it does not reveal the family.
    instruction = (
        "Name the distribution with its parameters, as in Beta(a, b), Gamma(shape, rate), N(mean, variance) "
        "or t(df, location, scale); other families follow R. Give whole numbers exactly, and others to "
        "{precision}."
    )
    web_placeholder = "Family(parameters)"
    cell_instruction = (
        "Fill in the cell of the family, and give its parameters in the order shown: whole numbers exactly, "
        "and others to {precision}. Leave any row that it does not need empty. Give a special case in its "
        "listed family, such as Exponential(2) as Gamma(1, 2)."
    )
    paper_input = (22,)
    lms_input = LmsInput.FIELDS
    lms_instruction = (
        "Choose the family, and give its parameters in the order shown: whole numbers exactly, and others as "
        "decimals to {precision}. Enter 0 in any box that it does not need."
    )
    lms_note = "It is answered in one of the listed families, so Exponential(2) must be given as Gamma(1, 2)."

    # The marking scheme

    def to_key(self, problem: ProblemDefinition, value: Value) -> Key:
        if not isinstance(value, Distribution):
            raise ValueError("the key must be a distribution, such as Beta(a, b) or Normal(mean, variance)")
        return value.map_numbers(remove_float_error)

    def list_result_numbers(self, result: Value, exact_result: Value) -> Sequence[Value]:
        converted = result.convert_like(exact_result) if isinstance(result, Distribution) else None
        return converted.components if converted else ()

    def build_accepted_range(
        self, key: float, route_results: Sequence[float], precision: Precision
    ) -> AcceptedRange:
        if not is_integer(key):
            return super().build_accepted_range(key, route_results, precision)
        error = min(precision.calculate_unit(key) / 2, MAX_INTEGER_ERROR)
        rounded_results = (_round_parameter(result, precision) for result in route_results)
        return build_enclosing_range(key - error, key + error, *route_results, *rounded_results)

    def calculate_tolerance(self, precision: Precision, units: float, number: float) -> float:
        return _cap_tolerance(super().calculate_tolerance(precision, units, number), number)

    def calculate_mistake_tolerance(self, scheme: MarkingScheme, value: float) -> float:
        return _cap_tolerance(super().calculate_mistake_tolerance(scheme, value), value)

    def find_rejection_reason(
        self, problem: ProblemDefinition, scope: Scope, scheme: MarkingScheme
    ) -> str | None:
        """Screen the mistakes family by family, both exact and rounded: 120.4 becomes the integer 120."""
        key = _as_distribution(scheme.key)
        try:
            rounded_mistakes = {
                name: _as_distribution(value).map_numbers(
                    partial(_round_parameter, precision=scheme.precision)
                )
                for name, value in scheme.mistakes.items()
            }
        except ValueError:
            return "rounding makes a mistake an impossible distribution"
        rounded = replace(scheme, mistakes=rounded_mistakes)
        for mistake in rounded_mistakes.values():
            if mistake.convert_like(key) is None and (
                names := self._find_confusable_mistakes(_convert_mistakes(rounded, mistake))
            ):
                return f"the mistakes {' and '.join(names)} give the same answer"
        if rounded != scheme and (
            reason := self._screen_mistakes(problem, scope, _convert_mistakes(rounded, key))
        ):
            return reason
        return super().find_rejection_reason(problem, scope, _convert_mistakes(scheme, key))

    # Marking

    def build_preview(self, text: str, settings: str = "") -> Preview:
        reading = self.parse_text(text)
        return Preview(reading.text, plot=build_density_plot(_as_distribution(reading.value)))

    def mark_answer(self, variant: VariantContext, reading: Reading) -> Verdict:
        scheme = variant.scheme
        numbers = _align_entry(reading, scheme.key, scheme.precision)
        if numbers and all(
            accepted.contains(Fraction(repr(number)))
            for accepted, number in zip(scheme.accepted_ranges, numbers, strict=True)
        ):
            return Verdict("right", CORRECT_MESSAGE, reading=reading)
        distances = {
            name: self._measure_distance(scheme, reading, value) for name, value in scheme.mistakes.items()
        }
        mistake = min(distances, key=distances.__getitem__, default=None)
        if mistake is not None and distances[mistake] <= 1:
            return Verdict("wrong", self.render_feedback(variant, mistake), mistake, reading)
        if numbers is None:
            return Verdict("wrong", INCORRECT_MESSAGE, None, reading)
        pairs = zip(numbers, get_key_numbers(scheme.key), strict=True)
        has_wrong_integer = any(
            is_integer(number) and is_integer(key) and number != key for number, key in pairs
        )
        if not has_wrong_integer and (message := describe_rounding_error(variant, numbers)):
            return Verdict("wrong", message, None, reading, is_rounding_error=True)
        is_near_miss = self._is_near_key(scheme, numbers, NEAR_MISS_UNITS)
        return Verdict("wrong", NEAR_MISS_MESSAGE if is_near_miss else INCORRECT_MESSAGE, None, reading)

    def is_close(self, variant: VariantContext, reading: Reading, value: Key) -> bool:
        return self._measure_distance(variant.scheme, reading, value) <= 1

    def _measure_distance(self, scheme: MarkingScheme, reading: Reading, value: Key) -> float:
        """Return the distance from `reading` to `value`, as a multiple of a mistake's tolerance."""
        numbers = _align_entry(reading, value, scheme.precision)
        if numbers is None:
            return float("inf")
        return self._measure_mistake_distance(scheme, numbers, _as_distribution(value).components)

    def to_step_value(self, variant: VariantContext, reading: Reading) -> Value | None:
        """Carry only a member of the key's family, since later steps rely on what its parameters mean."""
        return _as_distribution(reading.value).convert_like(_as_distribution(variant.scheme.key))

    # Formatting

    def format_answer(self, variant: VariantContext, value: Key) -> str:
        precision = variant.scheme.precision
        return _as_distribution(value).format_call(lambda number: _format_parameter(number, precision))

    def list_fields(self, variant: VariantContext) -> tuple[AnswerField, ...]:
        """Return a menu of families and boxes for parameters, which look the same for every family."""
        scheme = variant.scheme
        key = _as_distribution(scheme.key)
        ranges = dict(zip(key.components, scheme.accepted_ranges, strict=True))
        if key.family not in _MENU_FAMILIES:
            key = key.to_general_form()
        mistakes = _convert_mistakes(scheme, key).mistakes
        usages = tuple(family.usage for family in _MENU_FAMILIES)
        fields: list[AnswerField] = [MenuField(usages, _MENU_FAMILIES.index(key.family), "Family")]
        for index, number in enumerate(key.components):
            values = {name: _as_distribution(value).components[index] for name, value in mistakes.items()}
            accepted = ranges.get(number) or self.build_accepted_range(number, [number], scheme.precision)
            fields.append(NumberField(number, accepted, values, f"parameter {index + 1}"))
        unused_indexes = range(len(key.components), _MIN_BOX_COUNT)
        return *fields, *(UnusedField(f"parameter {index + 1}") for index in unused_indexes)

    def join_paper_fields(self, variant: VariantContext, texts: Sequence[str]) -> str:
        letters, *parameters = texts
        menu = zip(ascii_uppercase, _MENU_FAMILIES, strict=False)
        names = [family.name for letter, family in menu if letter in letters]
        while parameters and not parameters[-1]:
            parameters.pop()
        return f"{' or '.join(names) if letters.isalpha() else letters}({', '.join(parameters)})"

    def describe_accepted_answers(self, variant: VariantContext, full_precision: bool) -> str:
        scheme, descriptions = variant.scheme, []
        key = _as_distribution(scheme.key)
        for number, accepted in zip(key.components, scheme.accepted_ranges, strict=True):
            if is_integer(number) and accepted.high - accepted.low <= 2 * _MAX_INTEGER_TOLERANCE:
                descriptions.append(format_number(number))
            else:
                low, high = accepted.exact_bounds
                descriptions.append(format_range(low, high, None if full_precision else scheme.precision))
        return f"{key.family.name}({', '.join(descriptions)}), or an equivalent form"


def _as_distribution(value: object) -> Distribution:
    assert isinstance(value, Distribution)
    return value


def _cap_tolerance(tolerance: float, number: float) -> float:
    return min(tolerance, _MAX_INTEGER_TOLERANCE) if is_integer(number) else tolerance


def _select_precision(number: float, precision: Precision) -> Precision:
    """Return `precision`, or significant figures if it would round `number` to an impossible zero."""
    return precision if precision.round_answer(number) else Precision()


def _round_parameter(number: float, precision: Precision) -> float:
    return number if is_integer(number) else _select_precision(number, precision).round_answer(number)


def _format_parameter(number: float, precision: Precision) -> str:
    if is_integer(number):
        return format_number(number)
    return format_rounded(number, _select_precision(number, precision))


def _convert_mistakes(scheme: MarkingScheme, reference: Distribution) -> MarkingScheme:
    """Return `scheme` with only the mistakes that the family of `reference` contains, converted to it."""
    converted = {
        name: _as_distribution(value).convert_like(reference) for name, value in scheme.mistakes.items()
    }
    return replace(scheme, mistakes={name: value for name, value in converted.items() if value})


def _align_entry(reading: Reading, value: Key, precision: Precision) -> tuple[float, ...] | None:
    """Return the parameters of `reading` in the family of `value`, or None if that family lacks it.

    A parameter that was entered through a transform, such as an SD for a variance, takes its value from
    `value` if it is a valid rounding of that on the scale on which it was entered.
    """
    assert isinstance(reading, DistributionReading)
    entry, target = _as_distribution(reading.value), _as_distribution(value)
    if counterpart := target.convert_like(entry):
        numbers = list(entry.components)
        for index, transform in enumerate(reading.transforms):
            if transform and min(numbers[index], expected := counterpart.components[index]) > 0:
                entered, exact = map(transform.from_parameter, (numbers[index], expected))
                # 1/1201 is within a unit of 1/1200, but is another integer and not a rounding.
                if is_equal(entered, precision.round_answer(exact)) or (
                    abs(entered - exact) <= precision.calculate_unit(exact) and not is_integer(numbers[index])
                ):
                    numbers[index] = expected
        try:
            entry = Distribution(entry.family, tuple(numbers))
        except ValueError:  # the ends of a uniform distribution have crossed
            return None
    aligned = entry.convert_like(target)
    return tuple(map(remove_float_error, aligned.components)) if aligned else None
