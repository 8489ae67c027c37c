"""Solves each problem using only the printed text of its table excerpts."""

from collections import Counter
from functools import partial

import pytest
from scipy import stats

from bayes_engine import bank
from bayes_engine.formulas.compiler import LOOKUP_KEY
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.formulas.values import as_vector
from exports.pdf.papers import find_unprintable_reason
from exports.pdf.table_excerpts import build_table_excerpts
from tests.exports.samples import get_problem, make_one_step_problem

CAPTIONS = {
    "beta": "Beta",
    "gamma": "Gamma",
    "t": "$t$",
    "binom": "binomial",
    "pois": "Poisson",
    "norm": "normal",
    "invgamma": "inverse Gamma",
    "chisq": "chi-squared",
    "cauchy": "Cauchy",
    "nbinom": "negative binomial",
    "hyper": "hypergeometric",
    "betabinom": "beta-binomial",
}


def parse_number(cell):
    return float(cell.replace("−", "-"))


def find_nearest(items, distance):
    best = min(items, key=distance)
    assert distance(best) < 1e-3
    return best


def read_excerpt_value(excerpts, function, x, *parameters):
    name = function.name
    if name in ("hpd_tail", "qbeta") and (
        table := next((e for e in excerpts if "Intervals" in e.caption), None)
    ):
        column = table.header.index("Beta({:g}, {:g})".format(*parameters))
        spans = [(parse_number(row[0]), *map(parse_number, row[column].split(" to "))) for row in table.rows]
        tail, low, high = min(spans, key=lambda span: span[2] - span[1])
        return tail if name == "hpd_tail" else low if x < 0.5 else high
    [table] = [
        e
        for e in excerpts
        if CAPTIONS[name[1:]] in e.caption and ("Quantiles" in e.caption) == (name[0] == "q")
    ]
    if name == "pnorm":
        mean, sd = (*parameters, *(0, 1)[len(parameters) :])
        z = f"{abs(x - mean) / sd + 1e-12:.2f}"
        below = parse_number(next(row for row in table.rows if row[0] == z[:-1])[1 + int(z[-1])])
        return below if x >= mean else 1 - below
    sign = -1 if name in ("qnorm", "qt") and x < 0.5 else 1
    probability = x if sign > 0 else 1 - x
    column = find_nearest(
        range(table.label_count, len(table.header)),
        lambda c: abs(parse_number(table.header[c]) - probability),
    )
    if name == "qnorm":
        mean, sd = (*parameters, *(0, 1)[len(parameters) :])
        return mean + sign * sd * parse_number(table.rows[0][column])
    row = find_nearest(
        table.rows,
        lambda row: sum(abs(parse_number(c) / p - 1) for c, p in zip(row, parameters, strict=False)),
    )
    return sign * parse_number(row[column])


def is_table_problem(candidate):
    looks_up = any(FUNCTIONS[name].is_tabulated for name in candidate.step_sequence.functions)
    return candidate.answer_type.is_numeric and looks_up and not find_unprintable_reason(candidate)


def assert_excerpt_answers_are_right(candidate):
    for seed in range(25):
        variant = candidate.draw(seed)
        ends = as_vector(
            candidate.step_sequence.evaluate_result(
                variant.scope | {LOOKUP_KEY: partial(read_excerpt_value, build_table_excerpts(variant))}
            )
        )
        entry = variant.format_answer(tuple(ends) if len(ends) == 2 else ends[0])
        assert variant.mark(entry).outcome == "right", (seed, entry)


def test_working_from_the_excerpt_is_marked_right_throughout_the_bank():
    for candidate in (get_problem("own-interval"), *filter(is_table_problem, bank().values())):
        assert_excerpt_answers_are_right(candidate)


@pytest.mark.parametrize(
    "value",
    [
        "1 - pbeta(0.85, n, 4)",
        "pgamma(n / 3, n, 2.5)",
        "qgamma(0.025, n)",
        "qt(0.05, n) * 3",
        "pt(-1.3, n)",
        "pbinom(2, n, 0.15)",
        "ppois(4, n / 4)",
        "pnorm(n / 17, 1, 0.7)",
        "qnorm(0.93, n, 2)",
        "pgamma(n, shape=n, scale=1.25, lower.tail=FALSE)",
        "qnorm(0.07, sd=n, lower.tail=FALSE)",
        "ppois(4, lambda=n / 4, log.p=TRUE)",
        "qinvgamma(0.975, n, 7)",
        "pchisq(7.5, n)",
        "qcauchy(0.9, -n, 2)",
        "pnbinom(6, size=4, mu=n / 2)",
        "phyper(2, n, 9, 9)",
        "pbetabinom(3, 10, n, 12) - pbetabinom(1, 10, n, 12)",
        "qbinom(0.95, n, 0.7) / 7.3",
        "qbetabinom(0.95, 40, n, 12) / 7.3",
        "qbeta(hpd_tail(0.9, 3, n + 2) + 0.9, 3, n + 2)",
        "pbeta(0.301, n, 40) - pbeta(0.3, n, 40)",
    ],
)
def test_each_distribution_has_a_table_that_is_fine_enough(value):
    assert_excerpt_answers_are_right(make_one_step_problem(value))


def test_a_closed_form_needs_no_table_and_a_numerical_method_needs_a_computer():
    closed_form = make_one_step_problem("pexp(0.1, n) * pgeom(2, 0.3)")
    assert (build_table_excerpts(closed_form.given(n=3)), find_unprintable_reason(closed_form)) == ([], "")
    integral = make_one_step_problem("integrate(pnorm(x), x, 0, n)")
    assert integral.needs_software
    assert "computer, for the numerical method integrate" in find_unprintable_reason(integral)


@pytest.mark.parametrize(
    "value", ["n + qpois(0, n)", "n + qgamma(0, n)", "1 / ppois(0, 10 * n)", "n + phyper(-1, 0, n, n)"]
)
def test_a_lookup_at_the_edge_of_a_distribution_has_a_table(value):
    [table] = build_table_excerpts(make_one_step_problem(value).given(n=5))
    assert {len(row) for row in table.rows} == {len(table.header)}


def test_entries_are_correct_and_include_the_distractor_row():
    variant = get_problem("own-interval").given(a=3, x=2, n=14)
    [table] = build_table_excerpts(variant)
    assert {("5", "14"), ("2", "12")} <= {row[:2] for row in table.rows}
    assert {"0.05", "0.1", "0.9", "0.95"} <= set(table.header)
    for a, b, *cells in table.rows:
        expected = stats.beta(float(a), float(b)).ppf([float(p) for p in table.header[2:]])
        assert [float(cell) for cell in cells] == pytest.approx(expected, abs=5.1e-5)


def test_for_large_print_a_wide_table_is_split_without_losing_an_entry():
    [table] = build_table_excerpts(make_one_step_problem("pnorm(n / 17)").given(n=9))
    left, right = table.split_columns(45)
    assert [first + second[1:] for first, second in zip(left.rows, right.rows, strict=True)] == list(
        table.rows
    )
    assert table.split_columns(90) == [table]


def test_the_right_row_has_a_random_index_and_a_reprint_has_the_same_table():
    quantile_problem = make_one_step_problem("qt(0.975, n)", draw="n = 'integer(10, 400)'")
    variants = [quantile_problem.given(n=n) for n in range(10, 210)]
    index_counts = Counter(
        [row[0] for row in build_table_excerpts(v)[0].rows].index(f"{v.params['n']:g}") for v in variants
    )
    assert len(index_counts) == 5
    assert max(index_counts.values()) < 60
    assert build_table_excerpts(variants[0]) == build_table_excerpts(quantile_problem.given(n=10))


@pytest.mark.parametrize("story", ["grout", "lift-repairs", "rebate"])
def test_a_non_standard_probability_has_neighbours_and_a_random_index(story):
    indices = set()
    for under in range(101, 117):
        variant = bank()["asymmetric-loss"].given(story=story, a=12, b=5, under=under, over=40)
        (excerpt,) = build_table_excerpts(variant)
        columns = [p for p in map(parse_number, excerpt.header[excerpt.label_count :]) if 0.6 < p < 0.85]
        columns = [p for p in columns if p != 0.8]
        assert len(columns) == 3
        indices.add(columns.index(pytest.approx(under / (under + 40), abs=1e-4)))
    assert indices == {0, 1, 2}
