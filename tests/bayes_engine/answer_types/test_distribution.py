import json

import pytest
from scipy import stats

from bayes_engine import MarkingScheme, ProblemError, bank, read_answer
from bayes_engine.answer_types.density_plots import build_density_plot
from bayes_engine.checks import check_problem
from bayes_engine.checks.marking import find_example_errors
from bayes_engine.guidance import Walkthrough, build_hints
from bayes_engine.plots.svg import to_svg
from bayes_engine.problems.table_lookups import list_table_lookups
from tests.bayes_engine.factories import make_calculation, make_problem, make_steps

DISTRIBUTION = {"kind": "distribution"}
SCIPY_EQUIVALENTS = {
    "Beta(9, 5)": stats.beta(9, 5),
    "Gamma(3, 2)": stats.gamma(3, scale=0.5),
    "Normal(1, 4)": stats.norm(1, 2),
    "InvGamma(5, 2)": stats.invgamma(5, scale=2),
    "Exponential(4)": stats.expon(scale=0.25),
    "ChiSquared(5)": stats.chi2(5),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "StudentT(9, 3, 2)": stats.t(9, 3, 2),
    "Cauchy(3, 2)": stats.cauchy(3, 2),
    "Bernoulli(0.4)": stats.bernoulli(0.4),
    "Binomial(10, 0.3)": stats.binom(10, 0.3),
    "BetaBinomial(5, 9, 5)": stats.betabinom(5, 9, 5),
    "Poisson(2.5)": stats.poisson(2.5),
    "Geometric(0.2)": stats.geom(0.2, loc=-1),
    "NegBinomial(3, 0.4)": stats.nbinom(3, 0.4),
}


def make_mistakes(**formulas):
    return [{"name": name, "replace": {"key": value}, "feedback": "No."} for name, value in formulas.items()]


def evaluate_formula(formula):
    return make_calculation({"kind": "number"}, value=formula, key="1").given().scope["value"]


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("Beta(9, 5)", ["Beta(9.0, 10/2)"], ["Beta(5, 9)", "Beta(9.01, 5)", "Gamma(9, 5)", "Dir(9, 5, 1)"]),
        ("Beta(1200, 5)", ["Beta(1200, 5)"], ["Beta(1201, 5)", "Beta(1199, 5)", "Beta(1200.5, 5)"]),
        ("Beta(1, 1)", ["U(0, 1)"], ["U(0, 2)", "U(1, 2)"]),
        ("Uniform(0, 1)", ["Beta(1, 1)"], ["Beta(1, 2)"]),
        ("Gamma(1, 3/7)", ["Exp(0.429)", "Exp(mean=2.33)", "Exp(1/2.33)"], ["Exp(2.33)", "Exp(0.44)"]),
        ("Exponential(0.5)", ["Gamma(1, 0.5)", "χ²(2)"], ["Gamma(2, 0.5)", "χ²(3)"]),
        ("ChiSquared(7)", ["Gamma(3.5, 0.5)", "Gamma(3.5, scale=2)"], ["Gamma(3.5, 2)", "Gamma(7, 0.5)"]),
        ("Cauchy(3, 2)", ["t(1, 3, 2)"], ["t(2, 3, 2)"]),
        ("Bernoulli(9/14)", ["Bin(1, 0.643)", "BetaBin(1, 9, 5)"], ["Bin(2, 0.643)", "Geom(0.643)"]),
        ("Geometric(0.2)", ["NB(1, 0.2)"], ["NB(2, 0.2)"]),
        (
            "Normal(325/3, 100/21)",
            ["N(108, 4.76)", "N(108.33, sd=2.18)", "N(108.3, 2.18^2)", "N(108, precision=0.21)"],
            ["N(108, 2.18)", "N(108, sd=4.76)", "N(108, sd=2.2)", "N(106, 4.76)", "N(108, 4.8)"],
        ),
        ("Normal(0, 122)", ["N(0, sd=11.0)", "N(0, 11.05^2)"], ["N(0, 121)", "N(0, sd=11.2)", "N(0.1, 122)"]),
        ("Gamma(3, 1200)", ["Gamma(3, scale=0.000833)"], ["Gamma(3, scale=1/1201)", "Gamma(3, 1/1200)"]),
        ("Dirichlet([1, 2], 3)", ["Dir(1, 2, 3)"], ["Dir(1, 2)", "Dir(3, 2, 1)"]),
    ],
)
def test_equivalent_and_rounded_forms_are_right_and_others_are_wrong(key, right, wrong):
    variant = make_calculation(DISTRIBUTION, key=key).given()
    expected = dict.fromkeys([variant.answer, *right], "right") | dict.fromkeys(wrong, "wrong")
    assert {entry: variant.mark(entry).outcome for entry in expected} == expected


def test_working_at_four_figures_is_right_and_at_three_is_diagnosed():
    variant = make_calculation(DISTRIBUTION, third="1 / 3", key="Normal((third - 0.3) * 3.7, 2)").given()
    assert variant.mark("N(0.1232, 2)").outcome == "right"
    verdict = variant.mark("N(0.1221, 2)")
    assert (verdict.outcome, verdict.is_rounding_error) == ("wrong", True)
    assert not variant.mark("N(0.1221, 3)").is_rounding_error


def test_a_mistake_is_recognised_in_any_form_and_family():
    mistakes = make_mistakes(scale="Gamma(1, 1 / 7)", family="Poisson(7)", impossible="Gamma(0, 7)")
    variant = make_calculation(DISTRIBUTION, mistake=mistakes, key="Gamma(1, 7)").draw(0)
    entries = ["Gamma(1, 0.143)", "Exp(mean=7)", "Poisson(7)", "Poisson(8)"]
    assert [variant.mark(entry).mistake for entry in entries] == ["scale", "scale", "family", None]
    assert list(variant.mistakes) == ["scale", "family"]


@pytest.mark.parametrize(
    ("key", "mistakes", "reason"),
    [
        ("Exponential(7)", {"same": "Gamma(1, 7)"}, "too near the key"),
        ("Beta(120, 7)", {"rounds": "Beta(120.4, 7)"}, "too near the key"),
        ("Beta(9, 7)", {"one": "Exponential(4)", "two": "Gamma(1, 4)"}, "give the same answer"),
        ("0.3", {}, "must be a distribution"),
    ],
)
def test_a_draw_that_cannot_be_marked_fairly_is_rejected(key, mistakes, reason):
    with pytest.raises(ProblemError, match=reason):
        make_calculation(DISTRIBUTION, mistake=make_mistakes(**mistakes), key=key).draw(0)


def test_neighbouring_large_integers_are_distinct_mistakes():
    mistakes = make_mistakes(above="Beta(1201, 7)", below="Beta(1199, 7)")
    variant = make_calculation(DISTRIBUTION, mistake=mistakes, key="Beta(1200, 7)").draw(0)
    assert [variant.mark(f"Beta({a}, 7)").mistake for a in (1199, 1201, 1202)] == ["below", "above", None]


def test_the_scheme_survives_json():
    scheme = bank()["beta-posterior"].draw(3).scheme
    assert MarkingScheme.from_json(json.loads(json.dumps(scheme.to_json()))) == scheme


def test_the_instruction_is_the_same_for_every_family():
    instructions = {make_calculation(DISTRIBUTION, key=key).given().instruction for key in SCIPY_EQUIVALENTS}
    assert len(instructions) == 1


def test_hints_and_the_walkthrough_stop_before_a_parameter_of_the_key():
    variant = bank()["beta-posterior"].given(a=4, b=6, x=13, n=21)
    hints = build_hints(variant)
    assert [bool(hint.show) for hint in hints] == [True, False]
    walkthrough = Walkthrough(variant, ["21"])
    entries = ["Beta(17, 27)", "Beta(17, 26)", "Poisson(17)"]
    outcomes = [walkthrough.is_follow_through(variant.parse_answer(entry)) for entry in entries]
    assert outcomes == [True, False, False]


def test_checks_find_a_wrong_example_a_leak_and_a_guessable_key():
    problem = make_problem(
        answer=DISTRIBUTION,
        step=make_steps(first="100 + 0 * (a + x)", second="200 + 0 * (b + n)", key="Beta(first, second)"),
        mistake=[{"name": "swapped", "replace": {"first": "7"}, "feedback": "<<first>>, <<second>>"}],
        example=[{"given": {}, "key": key} for key in ("Beta(100, 200)", "Beta(100, 201)")],
    )
    assert [error.field for error in find_example_errors(problem)] == ["example[2].key"]
    messages = " ".join(map(str, check_problem(problem, draws=20).errors))
    assert "gives the key away" in messages
    assert "the key is the same for every student" in messages


def test_a_wrong_distribution_is_carried_only_within_its_family():
    parts = [
        {"name": name, "question": "Find it.", "answer": {"kind": kind}}
        for name, kind in (("posterior", "distribution"), ("middle", "number"))
    ]
    steps = make_steps(shape="a + x", posterior="Gamma(shape, b + n)", middle="median(posterior) * shape")
    variant = make_problem(answer=None, mistake=None, part=parts, step=steps).given(a=2, b=3, x=7, n=10)
    carried = f"{stats.gamma.median(8, scale=1 / 13) * 8:.4f}"
    for entry, expected in {"Gamma(8, scale=1/13)": True, "Beta(8, 13)": False}.items():
        assert (
            variant.mark_parts({"posterior": entry, "middle": carried})["middle"].is_follow_through
            == expected
        )


@pytest.mark.parametrize(("call", "reference"), SCIPY_EQUIVALENTS.items())
def test_summaries_agree_with_scipy(call, reference):
    density = reference.pmf if hasattr(reference, "pmf") else reference.pdf
    expected = {
        "quantile({}, 0.9)": reference.ppf(0.9),
        "median({})": reference.median(),
        "cdf({}, 0.7)": reference.cdf(0.7),
        "density({}, 1)": density(1),
    }
    if not call.startswith("Cauchy"):
        expected |= {"mean({})": reference.mean(), "var({})": reference.var(), "sd({})": reference.std()}
    assert {form: evaluate_formula(form.format(call)) for form in expected} == pytest.approx(expected)


def test_summaries_can_be_lists():
    assert evaluate_formula("quantile(Beta(9, 5), [0.025, 0.975])") == pytest.approx(
        (0.3857, 0.8614), abs=1e-4
    )
    assert evaluate_formula("sd(Dirichlet(1, 2, 3))") == pytest.approx(stats.dirichlet.var([1, 2, 3]) ** 0.5)
    assert evaluate_formula("parameters(Normal(1, 4))") == (1, 4)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mean(Cauchy(0, 1))", "no finite mean"),
        ("cdf([1, 2], 1)", "needs a distribution"),
        ("Beta(0, 1)", "a must be above zero"),
        ("Beta(1, 1) + 1", "wrong type"),
        ("median(Dirichlet(1, 2))", "several variables"),
    ],
)
def test_an_invalid_use_names_its_cause(formula, message):
    with pytest.raises(ProblemError, match=message):
        evaluate_formula(formula)


def test_a_quantile_of_a_distribution_is_a_table_lookup():
    problem = make_calculation({"kind": "number"}, posterior="Beta(9, 5)", key="quantile(posterior, 0.9)")
    [lookup] = list_table_lookups(problem.given())
    assert (problem.needs_software, lookup.function, lookup.arguments) == (True, "qbeta", (0.9, 9, 5))


def test_a_distribution_prints_in_prose_and_in_maths():
    step = {"name": "key", "ask": "Which?", "value": "Normal(-1 / 3, 2)", "show": "<<key>>, $<<key>>$"}
    variant = make_problem(answer=DISTRIBUTION, step=[step], mistake=None).given()
    assert variant.steps[0].show == r"Normal(−0.3333, 2), $\text{Normal}(-0.3333, 2)$"


@pytest.mark.parametrize(("call", "reference"), SCIPY_EQUIVALENTS.items())
def test_the_preview_plots_the_density(call, reference):
    layer, *_ = build_density_plot(read_answer(call, "distribution").value).panels[0].layers
    density = reference.pmf if hasattr(reference, "pmf") else reference.pdf
    assert layer.y == pytest.approx(density(layer.x))
    assert layer.x[0] <= reference.median() <= layer.x[-1]


@pytest.mark.parametrize("number", ["1e-100", "1e-9", "0.01", "1", "1e9", "1e100"])
def test_extreme_parameters_give_a_finite_plot_or_none(number):
    calls = ["Beta({}, 2)", "Beta({0}, {0})", "Gamma({}, 2)", "IG(2, {})", "N({}, 1)", "N(0, {})", "t({})"]
    for call in (*calls, "Poisson({})", "NB({}, 0.5)", "BetaBin(100000, {}, 2)", "Dir({}, 1, 2)", "U(0, {})"):
        plot = build_density_plot(read_answer(call.format(number), "distribution").value)
        if plot is not None:
            svg = to_svg(plot, "web")
            assert "nan" not in svg
            assert len(svg) < 20_000


def test_a_route_may_give_an_equivalent_form_but_no_other_family():
    def draw_with_route(formula):
        extra = {"route": [{"name": "other", "replace": {"key": formula}}]}
        return make_calculation(DISTRIBUTION, extra=extra, key="Gamma(1, 3 / 7)").given()

    assert draw_with_route("Exponential(0.4305)").mark("Gamma(1, 0.431)").outcome == "right"
    with pytest.raises(ProblemError, match="another kind"):
        draw_with_route("Poisson(3 / 7)")
