"""Excerpts of the statistical tables that a printed problem needs.

An excerpt contains the entries for the key, those for the named mistakes, and neighbouring entries. The
correct entry has a random index. The generator is seeded with the variant's parameters, so a reprint has the
same table.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import chain, islice, product
from math import ceil, inf, isfinite
from random import Random

from bayes_engine import Variant
from bayes_engine.errors import EvaluationError
from bayes_engine.expressions.expression import Expression
from bayes_engine.families import Distribution
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.distributions import NUMERIC_FAMILIES
from bayes_engine.formulas.functions.distributions import TABLE_LOOKUPS, pnorm, qbeta, qnorm
from bayes_engine.formulas.functions.registry import FUNCTIONS, FormulaFunction
from bayes_engine.formulas.phrases import format_number
from bayes_engine.formulas.values import get_components, remove_float_error
from bayes_engine.precision import calculate_magnitude, round_decimals, round_figures
from bayes_engine.problems.table_lookups import TableLookup, list_table_lookups
from exports.pdf.carried_answers import iter_carried_answers

STANDARD_PROBABILITIES = (0.9, 0.95, 0.975, 0.99, 0.995)
DIGIT_COUNTS = (4, 5, 6, 8)
# How many named mistakes of earlier parts get their entries in a part's excerpt.
MAX_CARRIED_ANSWERS = 4


@dataclass(frozen=True)
class TableExcerpt:
    """A table whose first `label_count` columns label the rows.

    `caption` and the headings of those columns are Markdown. Everything else is plain text.
    """

    caption: str
    label_count: int
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    def split_columns(self, max_characters: int) -> list[TableExcerpt]:
        """Return tables that are at most `max_characters` wide. Only the first has the caption."""
        column_count = len(self.header) - self.label_count
        column_width = 2 + max(
            len(cell) for row in (self.header, *self.rows) for cell in row[self.label_count :]
        )
        columns_per_part = ceil(column_count / ceil(column_count / max(max_characters // column_width, 1)))

        def build_part(start: int) -> TableExcerpt:
            header, *rows = (
                r[: self.label_count] + r[start : start + columns_per_part] for r in (self.header, *self.rows)
            )
            return TableExcerpt(
                self.caption if start == self.label_count else "", self.label_count, header, tuple(rows)
            )

        return [build_part(start) for start in range(self.label_count, len(self.header), columns_per_part)]


_CDF_CAPTION = r"$P(X \le x)$ for {}. Columns give $x$."
_QUANTILE_CAPTION = "Quantiles of {}. Columns give the probability below."
# By family, where its own title and parameter names are not what a table needs: a description, and headings.
_TABLE_LABELS = {
    "beta": (r"$\operatorname{Beta}(a, b)$", ("$a$", "$b$")),
    "t": ("Student's $t$", ("df",)),
    "binom": ("the binomial distribution", ("$n$", "$p$")),
    "pois": ("the Poisson distribution", ("mean",)),
    "nbinom": ("the negative binomial number of failures before $r$ successes", ("$r$", "$p$")),
    "hyper": ("the hypergeometric number of white balls among those drawn", ("white", "black", "drawn")),
    "betabinom": ("the beta-binomial distribution", ("$n$", "$a$", "$b$")),
}
# By the number of parameters, how many values of each a table shows.
_AXIS_LENGTHS = {1: 5, 2: 3, 3: 2}
# A table of three parameters omits rows at random beyond this many.
_MAX_THREE_PARAMETER_ROWS = 12


def build_table_excerpts(variant: Variant) -> list[TableExcerpt]:
    """Return one excerpt for each table function that the key of the one-part `variant` depends on."""
    return _build_excerpts(variant, _list_lookups(variant), extra_count=0)


def build_part_excerpts(parts: Sequence[Variant]) -> list[list[TableExcerpt]]:
    """Return the excerpts to print with each of a problem's `parts`.

    An entry's parameters may answer an earlier part. So the entries that follow from that part's named
    mistakes are included on equal terms, and the neighbouring entries surround a random one of them.
    """
    if not parts[0].name:
        return [build_table_excerpts(parts[0])]
    excerpts, printed_lookups = [], set[TableLookup]()
    for part in parts:
        lookups = _list_lookups(part)
        functions = {
            lookup.function for lookup in lookups if lookup.for_key and lookup not in printed_lookups
        }
        # The table of intervals has the quantiles, and their own table would reveal the tail probability.
        if any(lookup.function == "hpd_tail" for lookup in lookups):
            functions.discard("qbeta")
        carried_answers = islice(iter_carried_answers(part, parts), MAX_CARRIED_ANSWERS if functions else 0)
        groups = [lookups, *(_list_lookups(carried.variant) for carried in carried_answers)]
        Random(repr(sorted(part.params.items()))).shuffle(groups)
        new_lookups = [
            lookup
            for lookup in dict.fromkeys(chain.from_iterable(groups))
            if lookup.function in functions and lookup not in printed_lookups
        ]
        excerpts.append(_build_excerpts(part, new_lookups, extra_count=int(bool(part.problem.earlier_parts))))
        printed_lookups.update(lookup for lookup in new_lookups if lookup.for_key)
    return excerpts


def _list_lookups(variant: Variant) -> list[TableLookup]:
    if not any(FUNCTIONS[name].is_tabulated for name in variant.problem.step_sequence.functions):
        return []
    # A paper task's other lookups only illustrate its solution, and their tables would reveal it.
    return [
        lookup
        for lookup in list_table_lookups(variant)
        if variant.answer_type.is_numeric or lookup.function in ("pnorm", "qnorm")
    ]


def _build_excerpts(variant: Variant, lookups: list[TableLookup], extra_count: int) -> list[TableExcerpt]:
    """Return the excerpts for `lookups`. One or two parameters each get `extra_count` more neighbours."""
    if not lookups:
        return []
    function_names = dict.fromkeys(lookup.function for lookup in lookups if lookup.for_key)
    digits = next(
        (d for d in DIGIT_COUNTS if not variant.accepted_ranges or _is_precise_enough(variant, d)),
        DIGIT_COUNTS[-1],
    )
    rng = Random(repr([lookup.arguments for lookup in lookups]))
    if "hpd_tail" in function_names:
        function_names.pop("qbeta", None)
    excerpts = []
    for name in function_names:
        calls = [lookup for lookup in lookups if lookup.function == name]
        if name == "pnorm":
            excerpts.append(_build_normal_cdf_table(calls, rng))
        elif name == "qnorm":
            excerpts.append(_build_normal_quantile_table(calls, rng))
        elif name == "hpd_tail":
            excerpts += [_build_interval_table(call, calls, digits, rng) for call in calls if call.for_key]
        else:
            excerpts.append(_build_distribution_table(name, calls, digits, extra_count, rng))
    return excerpts


def _is_precise_enough(variant: Variant, digits: int) -> bool:
    """Return whether an answer from tables of `digits` digits is marked right, both rounded and unrounded."""
    problem, scope = variant.problem, variant.scope | {LOOKUP_KEY: partial(_read_table_value, digits)}
    try:
        result = problem.extract_result(problem.step_sequence.evaluate_steps(scope))
    except EvaluationError:  # such as a division by an entry that is rounded to 0
        return False
    if isinstance(result, Distribution | Expression):
        return all(
            variant.mark(text).outcome == "right" for text in (str(result), variant.format_entry(result))
        )
    rounded, endpoints = variant.scheme.precision.round_answer, get_components(result)
    return all(
        accepted_range.measure_distance(endpoint) == accepted_range.measure_distance(rounded(endpoint)) == 0
        for accepted_range, endpoint in zip(variant.accepted_ranges, endpoints, strict=True)
    )


def _read_table_value(digits: int, function: FormulaFunction, *arguments: float) -> float:
    """Return the value that an excerpt of `digits` digits gives for this call."""
    if function.name in ("pnorm", "qnorm"):
        return TABLE_LOOKUPS[function.name](*arguments)
    if function.name == "hpd_tail":
        return round_decimals(function.call(*arguments), digits - 1)
    value = function.call(*(_round_heading(argument, digits) for argument in arguments))
    return round_decimals(value, _count_decimals(function.name, value, digits))


def _round_heading(argument: float, digits: int) -> float:
    """Return `argument` unchanged if it has at most 6 significant figures, and else rounded to `digits`."""
    exact = remove_float_error(argument)
    return exact if exact == round_figures(argument, 6) else round_figures(argument, digits)


def _count_decimals(name: str, value: float, digits: int) -> int:
    if name == "qt":
        return digits - 1
    if name.startswith("p") or not isfinite(value):
        return digits
    return (
        0 if NUMERIC_FAMILIES[name[1:]].is_discrete else max(digits, digits - 2 - calculate_magnitude(value))
    )


def _is_valid_parameter(heading: str, value: float) -> bool:
    return heading == "location" or 0 < value < (1 if heading == "$p$" else inf)


def _build_distribution_table(
    name: str, calls: list[TableLookup], digits: int, extra_count: int, rng: Random
) -> TableExcerpt:
    family, is_quantile = NUMERIC_FAMILIES[name[1:]], name.startswith("q")
    description, headings = _TABLE_LABELS.get(name[1:], (family.title, family.get_parameter_names()))

    def list_arguments(for_key: bool) -> list[tuple[float, ...]]:
        complete = []
        for x, *parameters in (call.arguments for call in calls if call.for_key == for_key):
            with suppress(ValueError):  # a mistake's parameters may be invalid
                complete.append((x, *family(*parameters).parameters))
        return [tuple(_round_heading(value, digits) for value in arguments) for arguments in complete]

    required, distractors = list_arguments(True), list_arguments(False)

    def build_axis(index: int, count: int, is_valid: Callable[[float], bool]) -> list[float]:
        values = ([arguments[index] for arguments in group] for group in (required, distractors))
        return _add_neighbours(next(values), next(values), count, is_valid, rng)

    axes = [
        build_axis(
            index,
            _AXIS_LENGTHS[len(headings)] + extra_count * (len(headings) < 3),
            partial(_is_valid_parameter, heading),
        )
        for index, heading in enumerate(headings, 1)
    ]
    if is_quantile:
        probabilities = _add_neighbouring_probabilities([p for p, *_ in required], rng)
        columns = _choose_probabilities(
            probabilities, (p for p, *_ in distractors), include_lower=name != "qt"
        )
    else:
        low, high = family(*required[0][1:]).support
        columns = build_axis(0, 5, lambda x: 0 < x < 1 if name == "pbeta" else min(low, 0) <= x <= high)

    def format_entry(column: float, parameters: tuple[float, ...]) -> str:
        value = FUNCTIONS[name].call(column, *parameters)
        return _format_fixed(value, _count_decimals(name, value, digits))

    members = list(product(*axes))
    if len(axes) > 2 and len(members) > _MAX_THREE_PARAMETER_ROWS:
        needed = {arguments[1:] for arguments in required}
        others = [member for member in members if member not in needed]
        members = sorted([*needed, *rng.sample(others, max(_MAX_THREE_PARAMETER_ROWS - len(needed), 0))])
    rows = []
    for member in members:
        with suppress(ValueError, ArithmeticError):  # such as more balls drawn than there are
            rows.append((*map(format_number, member), *(format_entry(x, member) for x in columns)))
    caption = (_QUANTILE_CAPTION if is_quantile else _CDF_CAPTION).format(description)
    return TableExcerpt(caption, len(axes), (*headings, *map(format_number, columns)), tuple(rows))


def _add_neighbours(
    required: Sequence[float],
    distractors: Iterable[float],
    count: int,
    is_valid: Callable[[float], bool],
    rng: Random,
) -> list[float]:
    """Return `required` and some `distractors`, padded to `count` with neighbouring values and sorted."""
    wrong_values = [
        value for value in dict.fromkeys(distractors) if value not in required and is_valid(value)
    ]
    chosen = {*required, *wrong_values[: count // 2]}
    exponent = Decimal(repr(float(required[0]))).normalize().as_tuple().exponent
    step = 10.0 ** min(int(exponent), 0)
    if required[0]:
        # Closer neighbours would give much the same answer as the right entry.
        step = max(step, min(10.0 ** (calculate_magnitude(required[0]) - (abs(required[0]) < 2)), 1))
    missing_count = max(count - len(chosen), 1)
    below_count = rng.randint(0, missing_count)
    offsets = [*range(-below_count, 0), *range(1, 2 * count), *range(-below_count - 1, -2 * count, -1)]
    neighbours = [remove_float_error(round(required[0] + offset * step, 12)) for offset in offsets]
    return sorted(
        [*chosen, *[value for value in neighbours if is_valid(value) and value not in chosen][:missing_count]]
    )


def _add_neighbouring_probabilities(required: Sequence[float], rng: Random) -> list[float]:
    """Return `required`, with two neighbours if it has just one non-standard probability below 0.95.

    That probability may be a step of the solution, which a single non-standard column would reveal.
    """
    upper_probabilities = {remove_float_error(round(max(p, 1 - p), 12)) for p in required}
    non_standard = [p for p in upper_probabilities if 0.5 < p < 0.95 and p not in (0.8, 0.9)]
    if len(non_standard) != 1:
        return list(required)
    step, first_offset = 0.05 if non_standard[0] < 0.9 else 0.02, rng.randint(-2, 0)
    offsets = [offset for offset in range(first_offset, first_offset + 3) if offset]
    return [*required, *(round(non_standard[0] + step * offset, 12) for offset in offsets)]


def _choose_probabilities(
    required: Iterable[float], distractors: Iterable[float], include_lower: bool
) -> list[float]:
    """Return the column probabilities of a quantile table. A symmetric distribution needs no lower tail."""
    upper = dict.fromkeys(remove_float_error(max(p, 1 - p)) for p in required)
    candidates = [
        remove_float_error(max(p, 1 - p))
        for p in (*distractors, *STANDARD_PROBABILITIES[1:], STANDARD_PROBABILITIES[0])
        if 0 < p < 1
    ]
    unused = [p for p in dict.fromkeys(candidates) if p not in upper]
    chosen = {*upper, *unused[: max((3 if include_lower else 5) - len(upper), 1)]}
    return sorted(chosen | {remove_float_error(round(1 - p, 12)) for p in chosen if include_lower})


def _build_normal_quantile_table(calls: list[TableLookup], rng: Random) -> TableExcerpt:
    required = [round(max(call.arguments[0], 1 - call.arguments[0]), 6) for call in calls if call.for_key]
    columns = sorted({0.8, *STANDARD_PROBABILITIES, *_add_neighbouring_probabilities(required, rng)})
    row = ("z", *(_format_fixed(qnorm(p), 3) for p in columns))
    header = (r"$P(Z \le z)$", *map(format_number, columns))
    return TableExcerpt("Quantiles of the standard normal distribution.", 1, header, (row,))


def _build_normal_cdf_table(calls: list[TableLookup], rng: Random) -> TableExcerpt:
    def get_row_index(x: float, mean: float = 0.0, sd: float = 1.0) -> float:
        return float(round(abs(round_decimals((x - mean) / sd, 2)) * 100) // 10)

    required = [min(get_row_index(*call.arguments), 39.0) for call in calls if call.for_key]
    distractors = [get_row_index(*call.arguments) for call in calls if not call.for_key]
    tenths = _add_neighbours(sorted(required), distractors, 5, lambda tenth: 0 <= tenth < 40, rng)
    rows = tuple(
        (
            _format_fixed(tenth / 10, 1),
            *(_format_fixed(pnorm(tenth / 10 + last / 100), 4) for last in range(10)),
        )
        for tenth in tenths
    )
    caption = r"Standard normal probabilities $\Phi(z) = P(Z \le z)$. Recall that $\Phi(-z) = 1 - \Phi(z)$."
    return TableExcerpt(caption, 1, ("$z$", *(f".0{last}" for last in range(10))), rows)


def _build_interval_table(
    call: TableLookup, calls: list[TableLookup], digits: int, rng: Random
) -> TableExcerpt:
    """Return intervals of equal probability for four Beta distributions, among which is the HPD interval."""
    level, a, b = call.arguments
    total_tail = remove_float_error(1 - level)
    hpd_tail = _read_table_value(digits, FUNCTIONS["hpd_tail"], level, a, b)
    # Distractors have as many digits as `hpd_tail`, and differ enough to give visibly longer intervals.
    gap = round_decimals(total_tail * rng.choice((0.16, 0.18, 0.22)), digits - 1)
    distractors = [remove_float_error(round(hpd_tail + gap * offset, 12)) for offset in range(-6, 7)]
    tails = sorted({hpd_tail, total_tail / 2, *(tail for tail in distractors if 0 <= tail <= total_tail)})
    shapes = [
        _add_neighbours([call.arguments[index]], (c.arguments[index] for c in calls), 2, lambda v: v > 0, rng)
        for index in (1, 2)
    ]
    betas = sorted([(a, b), *rng.sample(sorted(set(product(*shapes)) - {(a, b)}), 3)])

    def format_interval(tail: float, a: float, b: float) -> str:
        return " to ".join(_format_fixed(qbeta(min(p, 1.0), a, b), digits) for p in (tail, tail + level))

    rows = tuple(
        (_format_fixed(tail, digits - 1), *(format_interval(tail, *beta) for beta in betas)) for tail in tails
    )
    header = ("below", *(f"Beta({format_number(a)}, {format_number(b)})" for a, b in betas))
    caption = (
        f"Intervals that hold probability {format_number(level)}, by the probability that lies below them."
    )
    return TableExcerpt(caption, 1, header, rows)


def _format_fixed(value: float, decimals: int) -> str:
    return f"{round_decimals(value, decimals):.{decimals}f}".replace("inf", "∞").replace("-", "−")
