import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_engine import ProblemError
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.budget import OperationBudget
from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.functions.registry import CALCULATOR_FUNCTIONS, FUNCTIONS
from bayes_engine.formulas.values import Vector, to_plain

LOCATION = SourceLocation("f.toml", "step[1].value")
SCOPE = {"x": 3.0, "xs": Vector((1.0, 2.0, 3.0)), "sign": "+"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 + 3 * x^2", 29),
        ("-x^2", -9),
        ("2^3^2", 512),
        ("0.1 + 0.2 == 0.3", 1),
        ("0.3 - 0.1 - 0.2", 0),
        ("log(0.1 * 3 / 0.3)", 0),
        ("ceiling(0.1 * 3 / 0.1)", 3),
        ("round(0.075, 2)", 0.08),
        ("round(-2.5)", -3),
        ("signif(0.012345, 4)", 0.01235),
        ("1 < x <= 3 and not x == 2", 1),
        ('1 if sign == "+" else 1 / 0', 1),
        ("xs * 2 + xs", [3, 6, 9]),
        ("xs[1]", 1),
        ("xs[[3, 1]]", [3, 1]),
        ("sum(xs * (xs > 1))", 5),
        ("keep(xs, xs != 2)", [1, 3]),
        ('ifelse(letters("+-") == "+", 5, 7)', [5, 7]),
        ("seq(0.1, 0.3, 0.1)", [0.1, 0.2, 0.3]),
        ("concat(head(xs, 1), rev(drop(xs, 1)), 9)", [1, 3, 2, 9]),
        ("[var(xs), which_max(xs), match(7, xs), mod(7, x), gcd(12, 18)]", [1, 3, 0, 1, 6]),
        ("diff(cumsum(xs)) * cumprod([1, 2])", [2, 6]),
        ("metropolis_states([1, 2, 3], [2, 0.5, 1], [0.9, 0.3, 0.4], 0, 1)", [1, 1, 3]),
        ("x +\n  1", 4),
    ],
)
def test_a_formula_has_its_textbook_value(text, expected):
    assert to_plain(Formula(text, LOCATION)(SCOPE)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os')", "no function __import__"),
        ("x.real", "not part of the formula language"),
        ("[y for y in xs]", "not part of the formula language"),
        ("(lambda: 1)()", "not part of the formula language"),
        ("f'{x}'", "not part of the formula language"),
        ("x # 2", "cannot read"),
        ("qbetta(0.5, 1, 1)", "did you mean qbeta"),
        ("qbeta(0.5)", r"qbeta\(p, shape1, shape2\)"),
        ("-" * 100 + "1", "nested"),
        ("1+" * 1500 + "1", "at most 2000 characters"),
        ("9^9^9^9", "too large"),
        ("sign * 1000", "wrong type"),
        ("sign + sign", "wrong type"),
        ("rep(rep(1, 400), 400)", "at most 10000 items"),
        ("seq(1, 1e12)", "0 to 10000 items"),
        ("[xs]", "cannot hold another list"),
        ("xs + [1, 2]", "different lengths: 2 and 3"),
        ("xs[0]", "positions run from 1 to 3"),
        ("1 if xs else 2", "use all"),
        ("1 / (x - 3)", "division by zero"),
        ("(-8)^0.5", "undefined"),
        ("factorial(1e9)", "0 to 170"),
    ],
)
def test_an_error_names_its_file_field_and_cause(text, cause):
    with pytest.raises(ProblemError, match=rf"^f\.toml: step\[1\]\.value: .*{cause}"):
        Formula(text, LOCATION)(SCOPE)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.data())
def test_no_call_raises_anything_but_a_problem_error(data):
    name = data.draw(
        st.sampled_from(sorted(name for name, function in FUNCTIONS.items() if not function.is_random))
    )
    values = st.sampled_from(
        ["0", "1", "-1", "0.5", "1e200", "xs", "[]", "sign", '""', "percent(x)", "1e200*1e200"]
    )
    arguments = data.draw(st.lists(values, max_size=4))
    try:
        with OperationBudget("f.toml"):
            assert isinstance(Template(f"<<{name}({', '.join(arguments)})>>", LOCATION).render(SCOPE), str)
    except ProblemError:
        return


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<<0.1 + 0.2>>", "0.3"),
        ("<<-x>> and $<<-x>>$", "−3 and $-3$"),
        ("<<0.035 | percent>>, $<<0.035 | percent>>$", r"3.5%, $3.5\%$"),
        (r"\$<<-x>>", r"\$−3"),
        ("<<3.2e-9>> $<<3.2e-9>>$", r"3.2 × 10⁻⁹ $3.2 \times 10^{-9}$"),
        ("<<25000>> $$<<25000>>$$ <<2500>>", "25\u202f000 $$25\\,000$$ 2500"),
        ("<<0.625 | fixed(2)>> <<0.075 | fixed(2)>> <<-0.001 | fixed(2)>>", "0.63 0.08 0.00"),
        ("<<0.09996 | figures(3)>> <<12345 | figures(2)>>", "0.100 12\u202f000"),
        ('<<count(1, "trial")>>, <<count(x, "mouse", "mice")>>', "1 trial, 3 mice"),
        ("<<0.8 | percent | an>>, <<0.95 | percent | an | capital>>", "an 80%, A 95%"),
        ("<<listed(xs)>>; <<spelled(x)>>", "1, 2 and 3; three"),
        (r'$<<join(fill("#1 \times #2", xs, x), " + ")>>$', r"$1 \times 3 + 2 \times 3 + 3 \times 3$"),
        ("$1 <<signed(-x)>> <<bracket(-x)>>$", "$1 - 3 (-3)$"),
        ('<<rows("k", [1, 2], "p", [0.5, 0.25])>>', "| k | 1 | 2 |\n| :-- | --: | --: |\n| p | 0.5 | 0.25 |"),
    ],
)
def test_numbers_are_written_for_their_surroundings(text, expected):
    assert Template(text, LOCATION).render(SCOPE) == expected


def test_the_calculator_has_nothing_that_solves_a_problem():
    assert {"qbeta", "pnorm", "dbinom"} <= CALCULATOR_FUNCTIONS.keys()
    assert {function.group for function in CALCULATOR_FUNCTIONS.values()} == {"Numbers", "Distributions"}


def test_a_function_is_called_by_its_registered_name_and_not_its_python_name():
    assert FUNCTIONS["sum"].call.__name__ == "sum_items"
    assert Formula("sum(xs)", LOCATION)(SCOPE) == 6
    with pytest.raises(ProblemError, match="there is no function sum_items"):
        Formula("sum_items(xs)", LOCATION)
