import math
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_engine.answers import KINDS, Unreadable, calculate, read_answer, read_list

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

PIECES = [
    *"0129.,;:+-*/^%!()[] e√π½²–±x",
    "10",
    "999",
    "1e308",
    "sqrt(",
    "ln(",
    "choose(",
    " to ",
    " in ",
    "against",
]
texts = st.text(st.characters(exclude_categories=())) | st.lists(st.sampled_from(PIECES), max_size=12).map(
    "".join
)
decimals = st.builds(
    lambda digits, decimals: Decimal(digits).scaleb(-decimals),
    st.integers(-(10**9), 10**9),
    st.integers(0, 9),
)
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
ARABIC = str.maketrans("0123456789.", "٠١٢٣٤٥٦٧٨٩٫")
SPELLINGS = [
    lambda x: f"{x:f}",
    lambda x: f"={x:+f}",
    lambda x: f"{x:e}",
    lambda x: f"{x:e}".replace("e", " × 10^").replace("-", "−"),
    lambda x: f"{x:f}".translate(FULL_WIDTH),
    lambda x: f"{x:f}".translate(ARABIC),
    lambda x: f"{x:,.9f}",
    lambda x: f"{x:,.9f}".translate(str.maketrans(",.", ".,")),
    lambda x: f"{x:,.9f}".translate(str.maketrans(",.", "\u00a0,")),
    lambda x: str(Fraction(x)),
]
spellings = st.sampled_from(SPELLINGS)
OPERATIONS = {"+": Fraction.__add__, "-": Fraction.__sub__, "*": Fraction.__mul__}
expressions = st.recursive(
    st.fractions(-99, 99, max_denominator=99).map(lambda value: (f"({value})", value)),
    lambda inner: st.builds(
        lambda left, sign, right: (f"({left[0]} {sign} {right[0]})", OPERATIONS[sign](left[1], right[1])),
        inner,
        st.sampled_from(list(OPERATIONS)),
        inner,
    ),
    max_leaves=8,
)


@settings(seeded, max_examples=600)
@given(texts)
def test_any_text_is_read_as_finite_numbers_or_refused_in_storable_words(text):
    for kind in KINDS:
        try:
            reading = read_answer(text, kind)
            shown = reading.text
            assert all(math.isfinite(end) for end in reading.exact)
        except Unreadable as error:
            shown = str(error)
        assert shown.encode()
        assert "\x00" not in shown
    with suppress(Unreadable):
        assert read_list(text)
    with suppress(Unreadable):
        assert math.isfinite(calculate(text, {}))


@seeded
@given(decimals, spellings)
def test_a_number_reads_back_as_itself_however_it_is_written(number, spell):
    assert read_answer(spell(number), "number").exact == (Fraction(number),)
    assert read_answer(f"{number * 100:f}%", "number").exact == (Fraction(number),)


@seeded
@given(
    decimals, decimals, spellings, st.sampled_from(["({}, {})", "[{}; {}]", "{} to {}", "between {} and {}"])
)
def test_an_interval_reads_back_as_itself_however_it_is_written(first, second, spell, layout):
    ends = sorted([first, second])
    typed = layout.format(*(spell(end).lstrip("=") for end in ends))
    assert read_answer(typed, "interval").exact == tuple(map(Fraction, ends))


@seeded
@given(expressions)
def test_rational_arithmetic_is_exact(expression):
    typed, value = expression
    assert read_answer(typed, "number").exact == (value,)
