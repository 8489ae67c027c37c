from random import Random

import numpy as np
import pytest
from scipy import stats

from bayes_engine import ProblemError, bank
from bayes_engine.answers.cells import MAX_CELLS, join_fields, split_fields, split_table_text
from bayes_engine.checks import check_problem
from bayes_engine.guidance import build_hints
from bayes_engine.marking_scheme import MarkingScheme
from tests.bayes_engine.factories import (
    BAYES_TABLE_FIELDS,
    make_bayes_table_problem,
    make_calculation,
    make_steps,
)

PARAMS = {"values": [0.2, 0.5, 0.8], "prior": [0.45, 0.35, 0.2], "x": 3, "n": 7}
PRIOR = np.array(PARAMS["prior"])
LIKELIHOOD = stats.binom.pmf(3, 7, PARAMS["values"])
BAYES_TABLE = make_bayes_table_problem()


def round_cells(column):
    return np.array([float(f"{cell:.3g}") for cell in column])


def round_cells_to_decimals(column):
    return np.array([float(f"{cell:.3f}") for cell in column])


def complete_table(likelihood, prior=PRIOR, round_column=np.asarray):
    product = round_column(prior * round_column(likelihood))
    return np.column_stack([likelihood, product, product / product.sum()])


def format_table(table):
    return join_fields(["" if np.isnan(cell) else f"{cell:.3g}" for cell in np.ravel(table)])


def make_list_variant(cells="[0.1, 0.6, 0.3]", **answer):
    return make_calculation({"kind": "table"} | answer, cells=cells).given()


@pytest.fixture(scope="module")
def variant():
    return BAYES_TABLE.given(**PARAMS)


@pytest.mark.parametrize(
    "text",
    [
        "0.1, 0.6, 0.3",
        "0.1,0.6,0.3",
        "0.1; 0.6; 0.3",
        "0.1 0.6 0.3",
        "0.1\n0.6\r\n0.3\n",
        "0.1, 0.6\n0.3",
        "0.1 0.6; 0.3",
        "0,1; 0,6; 0,3",
        "1/10; 60%; 3/choose(5, 2)",
        "1/10, 6/10, 3/choose(5, 2)",
        "c(0.1, 0.6, 0.3)",
        "[0.1; 0.6; 0.3]",
        "[1] 0.1 0.6 0.3",
    ],
)
def test_cells_may_be_separated_in_any_usual_way(text):
    verdict = make_list_variant().mark(text)
    assert (verdict.outcome, verdict.score, verdict.reading.text) == ("right", 1, "0.1; 0.6; 0.3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "table is empty"),
        ("; ;", "table is empty"),
        ("0.1, 0.6", "takes 3 numbers, not 2"),
        ("0.1; 0.6; 0.3; 0.2", "takes 3 numbers, not 4"),
        ("0.1; abc; 0.3", "In the cell “abc”"),
        ("0.1 0.6; ; 0.3", "In the cell “0.1 0.6”"),
        ("0.1 0.6; 0.3;", "In the cell “0.1 0.6”"),
        ("1;" * 200, "too long"),
    ],
)
def test_an_unreadable_table_is_refused_whatever_the_key(text, message):
    verdicts = {make_list_variant(cells).mark(text) for cells in ("[0.1, 0.6, 0.3]", "[7, 8, -9]")}
    (verdict,) = verdicts
    assert verdict.outcome == "unreadable"
    assert message in verdict.message


@pytest.mark.parametrize("fields", [["0.1", "", ""], ["", "choose(5; 2)", "0,5"], ["", "", "x"]])
def test_joined_fields_split_into_the_same_fields(fields):
    assert split_fields(join_fields(fields)) == split_table_text(join_fields(fields), 3) == fields


def test_a_text_in_another_form_is_still_shown_in_the_cells():
    assert split_table_text("0.1, 0.6, 0.3", 3) == ["0.1", "0.6", "0.3"]
    assert split_table_text("1; 2", 3) == ["1; 2", "", ""]


def test_the_key_lists_the_cells_row_by_row_and_survives_storage(variant):
    assert variant.key == pytest.approx(complete_table(LIKELIHOOD).ravel())
    assert MarkingScheme.from_json(variant.scheme.to_json() | {"key": list(variant.key)}) == variant.scheme
    assert variant.grid.header == (r"$\theta$", "Prior", "Likelihood", "Product", "Posterior")
    assert variant.grid.rows[1] == ("0.5", "0.35", 3, 4, 5)
    assert "| 0.5 | 0.35 |  |  |  |" in variant.question
    assert "| 0.5 | 0.35 | 0.273 | 0.0957 | 0.625 |" in variant.answer_table


def test_each_cell_earns_its_share_and_is_marked_by_a_symbol():
    verdict = make_list_variant().mark("0.1; 0.65;")
    assert (verdict.outcome, verdict.score) == ("wrong", pytest.approx(1 / 3))
    assert "Value is wrong in row 2." in verdict.message
    assert "| 1 | 0.1\xa0✓ |\n| 2 | **0.65\xa0✗** |\n| 3 | **blank** |" in verdict.message


def test_a_zero_cell_accepts_only_zero_and_not_a_blank():
    variant = make_list_variant("[0, 0.002, 0.004]")
    scores = [variant.mark(f"{first}; 0.002; 0.004").score for first in ("0", "0.003", "")]
    assert scores == pytest.approx([1, 2 / 3, 2 / 3])


@pytest.mark.parametrize("round_column", [np.asarray, round_cells])
def test_one_slip_costs_one_cell(round_column):
    rng = Random(0)
    for seed in range(40):
        variant = BAYES_TABLE.draw(seed)
        prior, row = np.array(variant.params["prior"]), rng.randrange(3)
        likelihood = stats.binom.pmf(variant.params["x"], variant.params["n"], variant.params["values"])
        assert variant.mark(format_table(complete_table(likelihood, prior, round_column))).outcome == "right"
        likelihood[row] *= rng.uniform(0.3, 0.9)
        verdict = variant.mark(format_table(complete_table(likelihood, prior, round_column)))
        assert (verdict.outcome, verdict.score) == ("wrong", pytest.approx(8 / 9)), seed


def test_the_unrounded_value_of_a_slip_is_followed_through_two_columns():
    prior, values = np.array([0.3, 0.1, 0.6]), [0.3, 0.4, 0.5]
    table = complete_table(stats.binom.pmf(4, 5, values) * [1, 1.35066, 1], prior)
    variant = BAYES_TABLE.given(values=values, prior=prior, x=4, n=5)
    assert variant.mark(format_table(table)).score == pytest.approx(8 / 9)


@pytest.mark.parametrize("round_column", [np.asarray, round_cells_to_decimals])
def test_one_slip_in_a_small_cell_costs_one_cell_at_fixed_decimals(round_column):
    problem = make_bayes_table_problem(answer=BAYES_TABLE_FIELDS["answer"] | {"decimals": 3})
    values, prior = [0.2, 0.6, 0.8], np.array([0.8, 0.05, 0.15])
    variant = problem.given(values=values, prior=prior, x=5, n=6)
    for row, factor in [(0, 0.2), (0, 3), (0, 5), (1, 0.3), (2, 0.1)]:
        likelihood = stats.binom.pmf(5, 6, values)
        likelihood[row] *= factor
        cells = complete_table(likelihood, prior, round_column).ravel()
        verdict = variant.mark(join_fields([f"{cell:.3f}" for cell in cells]))
        assert verdict.score == pytest.approx(8 / 9), (row, factor)


def test_a_second_slip_costs_a_second_cell(variant):
    table = complete_table(LIKELIHOOD * [1, 0.8, 1])
    table[2, 2] *= 1.05
    assert variant.mark(format_table(table)).score == pytest.approx(7 / 9)


def test_follow_through_passes_over_a_blank_column(variant):
    table = complete_table(LIKELIHOOD * [1, 0.8, 1])
    table[:, 1] = np.nan
    assert variant.mark(format_table(table)).score == pytest.approx(5 / 9)


@pytest.mark.parametrize(("entry", "cell_count"), [(0.4, 8), (0.5, 7), (1, 7), (2.7, 7), (0, 4), (-0.2, 4)])
def test_a_trivial_or_impossible_cell_is_not_carried(variant, entry, cell_count):
    table = complete_table(np.array([LIKELIHOOD[0], entry, LIKELIHOOD[2]]))
    assert variant.mark(format_table(table)).score == pytest.approx(cell_count / 9)


@pytest.mark.parametrize(
    "table",
    [
        np.zeros(9),
        np.ones(9),
        np.full(9, 1 / 3),
        np.column_stack([PRIOR] * 3),
        np.column_stack([[0.1, 0.7, 0.2]] * 3),
        complete_table(np.full(3, 0.2)),
        complete_table(np.ones(3)),
    ],
)
def test_a_lazy_fill_earns_nothing(variant, table):
    assert variant.mark(format_table(table)).score == 0


def test_a_guessed_column_earns_nothing_for_cells_that_happen_to_match():
    assert make_list_variant("[0, 0, 0.3, 0.7]").mark("0, 0, 0, 0").score == 0
    assert make_list_variant("[0, 0, 0.3, 0.7]").mark("0; 0; ;").score == 0.5
    problem = make_calculation(
        {"kind": "table"}, draw={"prior": "[0.2, 0.5, 0.3]"}, cells="[0.1, prior[2], 0.4]"
    )
    assert problem.given().mark("0.2, 0.5, 0.3").score == 0


def test_a_named_mistake_costs_only_its_column(variant):
    table = np.column_stack([LIKELIHOOD, LIKELIHOOD, LIKELIHOOD / LIKELIHOOD.sum()])
    verdict = variant.mark(format_table(table))
    assert (verdict.mistake, verdict.score) == ("ignores-prior", pytest.approx(2 / 3))
    assert verdict.message.startswith("Use the prior.")


def test_the_key_column_is_carried_to_later_parts(variant):
    def get_step_value(text):
        return variant.answer_type.to_step_value(variant, variant.parse_answer(text))

    assert get_step_value(";; 0.2; ;; 0.7; ;;") == (0.2, 0.7, variant.key[-1])
    assert get_step_value("0.1;;;;;;;;") is None


def test_a_later_part_follows_a_slip_but_not_a_guessed_table():
    parts = [
        {"name": "posterior", "question": "Complete it.", "answer": BAYES_TABLE_FIELDS["answer"]},
        {"name": "mean", "question": "Find the mean.", "answer": {"kind": "probability"}},
    ]
    steps = [*BAYES_TABLE_FIELDS["step"], *make_steps(mean="sum(posterior * values)")]
    variant = make_bayes_table_problem(answer=None, part=parts, step=steps).given(**PARAMS)

    def get_scores(table):
        mean = table[:, 2] @ PARAMS["values"]
        verdicts = variant.mark_parts({"posterior": format_table(table), "mean": f"{mean:.3g}"})
        return [verdict.score for verdict in verdicts.values()]

    assert get_scores(complete_table(LIKELIHOOD * [0.6, 1, 1])) == pytest.approx([8 / 9, 1])
    assert get_scores(np.column_stack([PRIOR] * 3)) == [0, 0]
    assert get_scores(np.column_stack([LIKELIHOOD, PRIOR * LIKELIHOOD, PRIOR])) == pytest.approx([2 / 3, 0])


def test_a_mistake_changes_a_column_that_the_key_does_not_depend_on():
    answer = {"kind": "table", "columns": [{"heading": name, "step": name} for name in ("double", "square")]}
    mistake = [{"name": "halved", "replace": {"double": "xs / 2"}, "feedback": "Multiply."}]
    variant = make_calculation(answer, {"xs": "[3, 7]"}, mistake, double="2 * xs", square="xs^2").given()
    verdict = variant.mark("1.5, 9, 3.5, 49")
    assert (verdict.mistake, verdict.score) == ("halved", 0.5)


def test_working_at_three_figures_is_recognised():
    variant = make_calculation({"kind": "table"}, ratios="[1.0149, 1.2349]", powers="ratios^9").given()
    verdict = variant.mark(f"{1.01**9:.3g}, {1.23**9:.3g}")
    assert (verdict.outcome, verdict.is_rounding_error) == ("wrong", True)


def test_a_graded_step_keeps_the_rows_and_given_columns():
    variant = bank()["discrete-posterior"].grade_working().given(**PARAMS)
    assert variant.parts[0].grid.rows == (("0.2", "0.45", 0), ("0.5", "0.35", 1), ("0.8", "0.2", 2))
    table = complete_table(LIKELIHOOD * [0.6, 1, 1])
    texts = [
        format_table(table[:, 0]),
        format_table(table[:, 1]),
        f"{table[:, 1].sum():.4g}",
        format_table(table[:, 2]),
    ]
    verdicts = variant.mark_parts(dict(zip([part.name for part in variant.parts], texts, strict=True)))
    assert [verdict.score for verdict in verdicts.values()] == pytest.approx([2 / 3, 1, 1, 1])


def test_hints_stop_before_the_first_column(variant):
    assert [hint.show for hint in build_hints(variant)] == [""]
    hints = build_hints(bank()["discrete-posterior"].given(**PARAMS))
    assert [bool(hint.show) for hint in hints] == [True, True, True, False]


def test_the_checks_pass_and_compare_examples():
    examples = [
        {"given": PARAMS, "key": complete_table(LIKELIHOOD).ravel().tolist()},
        {"given": PARAMS, "key": [0.1]},
    ]
    report = check_problem(make_bayes_table_problem(example=examples), draws=30)
    assert [error.field for error in report.errors] == ["example[2].key"]


def test_the_length_of_a_list_may_vary_between_draws():
    draw = {"counts": "sample(seq(11, 99), integer(1, 4))"}
    problem = make_calculation({"kind": "table"}, draw, question="<<counts>>", shares="counts / 107")
    assert check_problem(problem, draws=30).errors == []
    assert {len(problem.draw(seed).key) for seed in range(30)} == {1, 2, 3, 4}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"columns": [{"heading": "A"}]}, r"columns\[1\]: give either step"),
        ({"columns": [{"heading": "A", "step": "postrior"}]}, "postrior is not a step.*posterior"),
        ({"columns": [{"heading": "A", "step": "product"}]}, "needs a column for the key"),
        ({"columns": [{"heading": "A", "step": "posterior"}] * 2}, "posterior is in 2 columns"),
        ({"rows": "product"}, "rows: the step product cannot be used here"),
        ({"rows": "[1, 2]"}, "rows: has 2 items, but the table has 3 rows"),
        (
            {"columns": [{"heading": name, "step": name} for name in ("evidence", "posterior")]},
            "lengths: 1 and 3",
        ),
        ({"kind": "number"}, "rows: only a table has this field"),
    ],
)
def test_an_invalid_layout_names_its_cause(answer, message):
    with pytest.raises(ProblemError, match=message):
        make_bayes_table_problem(answer=BAYES_TABLE_FIELDS["answer"] | answer).given(**PARAMS)


def test_feedback_may_not_print_a_column():
    mistake = {"name": "slip", "replace": {"posterior": "product"}, "feedback": "Use <<likelihood>>."}
    with pytest.raises(ProblemError, match="the step likelihood cannot be used here"):
        make_bayes_table_problem(mistake=[mistake])


def test_the_number_of_cells_is_limited():
    variant = make_list_variant(f"seq(1, {MAX_CELLS}) / 7")
    assert variant.mark(", ".join(map(str, variant.key))).outcome == "right"
    with pytest.raises(ProblemError, match=f"at most {MAX_CELLS} cells"):
        make_list_variant(f"seq(0, {MAX_CELLS}) / 7")
