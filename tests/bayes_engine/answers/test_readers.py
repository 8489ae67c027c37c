import json
import math
from fractions import Fraction
from pathlib import Path

import pytest

from bayes_engine.answers import KINDS, MAX_LENGTH, Unreadable, read_answer, read_list

CASES = [
    json.loads(line) for line in (Path(__file__).parents[2] / "cases/answers.jsonl").read_bytes().splitlines()
]

READ = {
    "number": {
        0.375: [
            "٠٫٣٧٥",
            "०.३७५",
            "𝟎.𝟑𝟕𝟓",
            "３／８",
            "3⁄8",
            "³⁄₈",
            "⅜",
            "3 out of 8",
            "3 over 8",
            "≈0.375",
            "~ .375",
            "about 0.375",
            "[1] 0.375",
            "37,5 %",
            "37.5 per cent",
            "37 1/2%",
            "37½%",
            "(75/2)%",
            "3,75E-1",
            "3.75 × 10^{-1}",
            "3.75·10⁻¹",
            "[1+2]/[4*2]",
            "(1/2)(3/4)",
            "0.5·0.75",
            "3%/8%",
            "3.75e–1",
            "0。375",
        ],
        -1.7: ["–1.7", "—1.7", "‐1.7", "−\u20091.7", "[1] -1.7", "-1,7", "(0.3 – 2)*1"],
        1234567: ["1,234,567", "1.234.567", "1\u202f234\u202f567", "1'234'567", "12,34,567", "1 234 567,0"],
        120: ["5!", "10C7", "10 choose 3", "C(10,7)", "CHOOSE(10; 7)", "10!/(7!3!)", "factorial(5)"],
        3: [
            "√9",
            "√(4+5)",
            "SQRT(9)",
            "log10(1000)",
            "log₂(8)",
            "log(8,2)",
            "ln(e^3)",
            "abs(-3)",
            "27^(1/3)",
            "2*10-17",
        ],
        0.0005: ["1/2e3"],
        2 * math.pi: ["2π", "2 PI", "2*pi", "8*atan(1)"],
        0.09 * 0.343: ["0.3^2(0.7)^3", "0.3²0.7³", "0.3^2 x 0.7^3"],
        1.25**2000: ["0.5^2000/0.4^2000"],
        math.exp(-2): ["exp(-2)", "Exp[−2]", "e⁻²"],
        0.25: ["25 000/100 000", "1 500/6 000"],
    },
    "probability": {
        0.001: ["1 in 1,000", "1 in 1 000", "1 chance in 1000", "2 out of 2,000"],
        0.95: ["1-5%"],
    },
    "percent": {37.5: ["37,5", "3/8*100", "3/8*100%", "100% - 62.5%", "3 in 8", "75/2"]},
    "integer": {2: ["sqrt(2)^2", "2e0", "ln(e^2)"], 1500: ["1,200 + 300", "1 500"], 10**20 + 1: ["10^20+1"]},
    "odds": {
        3: [
            "odds 3 to 1 in favour",
            "3 to 1 on",
            "3-to-1",
            "(3:1)",
            "75%:25%",
            "0,75 : 0,25",
            "1:3 against",
            "3：1",
        ],
        0.25: ["4/1 against", "Odds of 1 to 4", "0.2/(1-0.2)", "20%/80%"],
        1: ["evens"],
        0: ["0:1"],
    },
    "interval": {
        (0.386, 0.861): [
            "0,386 0,861",
            "(0,386, 0,861)",
            "0.386\t0.861",
            "between 0.386 and 0.861",
            "(0.386, 0.861]",
            "from .386 to .861",
            "38.6% to 86.1%",
            "(38.6, 86.1)%",
            "0.386–0.861",
            "0.386 - 0.861",
            "0.386 < θ < 0.861",
            "c(0.386,0.861)",
            "[1] 0.386 0.861",
            "0.386..0.861",
            "（0.386，0.861）",
            "0.6235 +/- 0.2375",
            "0,6235+-0,2375",
            "62.35% ± 23.75%",
            "3.86e-1,8.61e-1",
            "38,6%-86,1%",
        ],
        (-1.2, -0.4): ["-1.2 -0.4", "−1,2; −0,4", "(-1.2,-0.4)", "-1.2 to -0.4", "-0.8±0.4"],
        (3, 10): [
            "(3,10)",
            "3,10",
            "(sqrt(9),choose(5,2))",
            "[choose(3,1), 2*5]",
            "6.5 ± 7*sqrt(1/4)",
            "(1+2, 11-1)",
        ],
        (100, 200): ["100 200", "(100,200)"],
        (1200, 1400.5): ["1 200 to 1,400.5"],
        (0, 0.05): ["(0, 5%)"],
    },
}

REFUSED = [
    ("number", "7.6e^-4", "constant e"),
    ("number", "e-4", "before “e”"),
    ("number", "1e2.5", "whole power"),
    ("number", "7.6x10-4", "lost its"),
    ("number", "3×10^-4/2×10^-3", "under the line"),
    ("number", "1/2π", "under the line"),
    ("number", "10!/7!3!", "under the line"),
    ("number", "e^-0.5(2)^2", "power ends"),
    ("number", "√2π", "root covers"),
    ("number", "2 100/300", "could mean"),
    ("number", "2 5/4", "mixed number"),
    ("number", "1/2 1/4", "mixed number"),
    ("number", "25\t000", "side by side"),
    ("number", "0 375", "not one number"),
    ("number", "1,234,56", "not one number"),
    ("number", "0.3…0.4", "one value"),
    ("number", "0,1(6)", "repeating digits"),
    ("interval", "10 ± 2 + 1", "cannot follow"),
    ("number", "2 1/4e-3", "before “e”"),
    ("number", "(1/2)e-3", "before “e”"),
    ("number", "0x10", "0x"),
    ("number", "5!!", "doubled"),
    ("number", "①", "not understood"),
    ("number", "2₃", "not understood"),
    ("number", "sqrt(0,09)", "comma separates"),
    ("number", "ln 12", "needs brackets"),
    ("number", "(1+2]", "matching pair"),
    ("number", "1+2)", "never opened"),
    ("number", "0^0", "no value"),
    ("number", "(-8)^(1/3)", "not a real"),
    ("number", "ln(0)", "above zero"),
    ("number", "2.5!", "whole number"),
    ("number", "choose(3,10)", "comes first"),
    ("number", "p = 0.3", "value alone"),
    ("number", r"\frac{3}{8}", "LaTeX"),
    ("number", "qbeta(0.025, 9, 5)", "calculator"),
    ("number", "1\x002", "U\\+0000"),
    ("number", "\ud800", "U\\+D800"),
    ("number", "\u200b", "empty"),
    ("number", "(" * 21 + "1" + ")" * 21, "too deeply"),
    ("number", "99999999!", "0 to 1000"),
    ("number", "choose(10^6, 500000)", "too large"),
    ("number", "1e99999999999", "too large"),
    ("number", "exp(-10^9)", "close to zero"),
    ("number", "0." + "0" * 400 + "1", "close to zero"),
    ("probability", "1 in 1,645", "could mean"),
    ("probability", "8 out of 3", "between 0 and the second"),
    ("percent", "100 - 5%", "already in percent"),
    ("integer", "40*1,125", "could mean"),
    ("integer", "1200%", "not a share"),
    ("odds", "1 in 5", "not odds"),
    ("odds", "3-1", "colon"),
    ("odds", "-1:-4", "negative"),
    ("odds", "1:2:3", "cannot follow"),
    ("interval", "0,386", "semicolon"),
    ("interval", "25 000", "semicolon"),
    ("interval", "0,386,0,861", "semicolon"),
    ("interval", "(1,200, 1,400)", "could mean"),
    ("interval", "38.6 to 86.1%", "on both"),
    ("interval", "50 ± 5%", "on both"),
    ("interval", "5 ± -1", "negative"),
    ("interval", "(1, 2, 3)", "two ends"),
    ("interval", "-1.2-0.4", "two ends"),
    ("choice", " ", "Choose"),
    ("choice", "a\x00", "not one of the options"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case["typed"]))
def test_each_sample_entry_is_read_or_refused_as_labelled(case):
    if case["value"] is None:
        with pytest.raises(Unreadable):
            read_answer(case["typed"], case["kind"])
    else:
        assert read_answer(case["typed"], case["kind"]).value == pytest.approx(
            case["value"], rel=1e-14, abs=0
        )


@pytest.mark.parametrize(
    ("kind", "typed", "value"),
    [(kind, typed, value) for kind in READ for value, entries in READ[kind].items() for typed in entries],
)
def test_other_ways_of_writing_a_value_are_read(kind, typed, value):
    assert read_answer(typed, kind).value == pytest.approx(value, rel=1e-14, abs=0)


@pytest.mark.parametrize(("kind", "typed", "cause"), REFUSED, ids=lambda value: ascii(value)[:30])
def test_a_refusal_names_its_cause(kind, typed, cause):
    with pytest.raises(Unreadable, match=cause):
        read_answer(typed, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_an_entry_past_the_length_limit_is_refused(kind):
    with pytest.raises(Unreadable, match="too long"):
        read_answer("0" * (MAX_LENGTH + 1), kind)


@pytest.mark.parametrize(
    ("kind", "typed", "exact", "text"),
    [
        ("probability", "9/14", (Fraction(9, 14),), "0.6428571429"),
        ("number", "0.1+0.2", (Fraction(3, 10),), "0.3"),
        ("number", "sqrt(0.1296)", (Fraction(36, 100),), "0.36"),
        ("number", "3.2×10⁻⁹", (Fraction(32, 10**10),), "3.2e-9"),
        ("number", "-0.0", (0,), "0"),
        ("percent", "7%", (7,), "7%"),
        ("integer", "25,000", (25000,), "25000"),
        ("odds", "4 to 1 against", (Fraction(1, 4),), "1:4 in favour (0.25)"),
        ("interval", "108 ± 4.38", (Fraction("103.62"), Fraction("112.38")), "103.62 to 112.38"),
        ("choice", " Prior-Mean ", (), "Prior-Mean"),
    ],
)
def test_a_reading_is_exact_and_says_what_was_read(kind, typed, exact, text):
    reading = read_answer(typed, kind)
    assert (reading.exact, reading.text) == (exact, text)


@pytest.mark.parametrize(
    "typed",
    ["0.2,0.3,0.5", "0.2 0.3 0.5", "0,2; 0,3; 0,5", "0,2 0,3 0,5", "c(1/5, 30%, .5)", "0.2, 0.3, and 0.5"],
)
def test_a_list_is_read_with_any_separator(typed):
    assert read_list(typed) == (Fraction(1, 5), Fraction(3, 10), Fraction(1, 2))


@pytest.mark.parametrize("typed", ["0,5", "0,2,0,8", "1 000 2 000", "1,,2", ""])
def test_a_list_with_unclear_separators_is_refused(typed):
    with pytest.raises(Unreadable):
        read_list(typed)
