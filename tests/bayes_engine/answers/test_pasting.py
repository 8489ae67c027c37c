import pytest

from bayes_engine import bank
from bayes_engine.answers import Unreadable, read_answer, read_list


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("np.float32(0.64)", 0.64),
        ("numpy.float64(7.6e-05)", 7.6e-5),
        ("np.int64(12)", 12),
        ("np.float64(-2.0)**2", 4),
        ("1 - np.float64(0.25)", 0.75),
        ("array(0.64)", 0.64),
        ("array([0.64])", 0.64),
        ("Array(0.64, dtype=float32, weak_type=True)", 0.64),
        ("tensor(0.6400)", 0.64),
        ("Fraction(3, 8)", 0.375),
        ("Decimal('0.64')", 0.64),
        ("#> [1] -1.7", -1.7),
        ('[1] "0.642"', 0.642),
        ("Out[12]: np.float64(0.64)", 0.64),
        ("ans =\n\n    0.6429", 0.6429),
        ("0.1666…", 1 / 6),
        ("0,333...", 1 / 3),
        ("0.2727...", 3 / 11),
        ("33.333...%", 1 / 3),
        ("0.6428...", 0.6428),
        ("0.10^2", 0.01),
        ("0.5(0.5)", 0.25),
        ("(0.2) (0.7)", 0.14),
        ("0.5 (1 - 0.3)", 0.35),
        ("10 (0.5)^2", 2.5),
        ("۰٫۳۷۵", 0.375),
        ("۳ ÷ ۸", 0.375),
        ("0 ÷ 5", 0),
    ],
)
def test_a_value_is_read(text, expected):
    assert read_answer(text, "number").value == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        "[0.39 0.86]",
        "## [1] 0.39 0.86",
        "## [1] 0.39\n## [1] 0.86",
        "np.array([0.39, 0.86])",
        "array([0.39, 0.86], dtype=float32)",
        "[np.float64(0.39), np.float64(0.86)]",
        "np.float64(0.39) np.float64(0.86)",
        "(array(0.39), array(0.86))",
        "(array([0.39]), array([0.86]))",
        "ConfidenceInterval(low=np.float64(0.39), high=np.float64(0.86))",
        "]0.39, 0.86]",
        "[0,39 ; 0,86[",
        "0.39...0.86",
        "(0.39..., 0.86...)",
    ],
)
def test_an_interval_is_read(text):
    assert read_answer(text, "interval").value == (0.39, 0.86)


def test_an_array_is_read_as_a_list():
    assert read_list("array([1. , 2.5, 4. ])") == (1, 2.5, 4)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("number", "5.10^-3", "decimal point or a product"),
        ("number", "12.10⁻⁴", "decimal point or a product"),
        ("number", "5.10-3", "decimal point or a product"),
        ("number", "۰/۳۷۵", "decimal mark or a division"),
        ("number", "۱۲/۵", "decimal mark or a division"),
        ("number", "0/375", "decimal mark or a division"),
        ("interval", "(0/391; 0/862)", "decimal mark or a division"),
        ("probability", "0.643 (64.3%)", "remark or a factor"),
        ("probability", "0.643(64.3 %)", "remark or a factor"),
        ("probability", "0.643 [9/14]", "remark or a factor"),
        ("probability", "0.643(9/14)", "remark or a factor"),
        ("probability", "1 in 4 (25%)", "remark or a factor"),
        ("probability", "0.643 (0.02)", "remark or a factor"),
        ("number", "sqrt(2) (1.414)", "remark or a factor"),
        ("odds", "1:4 (0.25)", "remark or a factor"),
        ("interval", "0.39 to 0.86 (95%)", "remark or a factor"),
        ("number", "[3] 0.64", "line index or a factor"),
        ("number", "array([0.39, 0.86])", "takes one value"),
        ("number", "[1] 0.642\n[1] 0.642", "takes one value"),
        ("number", "## [1] -0.39 -0.16", "takes one value"),
        ("number", "[1] 100 120", "takes one value"),
        ("number", "array([0.5 -0.2])", "takes one value"),
        ("number", "np.float64(nan)", "not understood"),
    ],
)
def test_an_entry_with_two_meanings_is_refused(kind, text, cause):
    with pytest.raises(Unreadable, match=cause):
        read_answer(text, kind)


@pytest.mark.parametrize("text", ["5.10^-3", "۰/۳۷۵", "0.643 (64.3%)"])
def test_an_ambiguous_entry_is_not_a_wrong_answer(text):
    assert bank()["beta-mean"].draw().mark(text).outcome == "unreadable"
