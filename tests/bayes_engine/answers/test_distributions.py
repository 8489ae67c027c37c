import pytest

from bayes_engine import Unreadable, read_answer
from bayes_engine.families import FAMILIES


@pytest.mark.parametrize(
    ("expected", "entries"),
    [
        (
            "Beta(9, 5)",
            [
                "beta(9,5)",
                "Be(9;5)",
                "theta|x ~ Beta(2+7, 5)",
                "θ | x ∼ Beta(α=9, β=5)",
                "Beta(b=5, 9)",
                "p(θ|x) = Beta(θ | 9, 5)",
                r"\text{Beta}(9, 5)",
                "The posterior is a Beta(9, 5) distribution.",
                "Beta(2+7, 2+3) = Beta(9, 5)",
                "Ｂｅｔａ（９，５）",
            ],
        ),
        ("Beta(7.5, 3.5)", ["Beta(7,5; 3,5)", "Beta(7,5, 3,5)", "Beta(7.5,3.5)", "Beta(7 1/2, 7/2)"]),
        ("Gamma(3, 2)", ["Gamma(shape=3, rate=2)", "Gamma(3, scale=0.5)", "Ga(rate=2, shape=3)", "Γ(3,2)"]),
        (
            "Normal(108, 4.84)",
            ["N(108, sd=2.2)", "N(108, 2.2^2)", "N(108, 2.2²)", "𝒩(μ=108, σ²=4.84)", "N(108, σ = 2.2)"],
        ),
        ("Normal(-1, 4)", ["N(−1, precision=0.25)", "Gaussian(mean=-1, var=choose(4,1))"]),
        ("InvGamma(3, 2)", ["Inv-Gamma(3, 2)", "IG(3,2)", "inverse gamma(shape=3, scale=2)"]),
        ("Exponential(0.25)", ["Exp(1/4)", "Exp(mean=4)", "exp(0,25)"]),
        ("ChiSquared(5)", ["χ²(5)", "χ²₅", "chi^2_5", "chisq(df=5)"]),
        ("StudentT(9, 0, 1)", ["t(9)", "t_9", "t9", "t(9,0,1)", "Student's t(df=9)"]),
        ("StudentT(9, 3, 2)", ["t_9(3, 2)", "t₉(3, scale^2=4)", "t(9, scale=2, location=3)"]),
        ("Uniform(0, 1)", ["U[0,1]", "Unif(min=0, max=1)"]),
        ("Binomial(10, 0.3)", ["Bin(10, 30%)", "binom(size=10, prob=.3)", "Bin(10; 0,3)"]),
        ("BetaBinomial(5, 9, 5)", ["Beta-Binomial(5,9,5)", "BetaBin(n=5, alpha=9, beta=5)"]),
        ("NegBinomial(3, 0.4)", ["NB(3, 0.4)", "negative binomial(r=3, p=2/5)"]),
        ("Poisson(2.5)", ["Po(2,5)", "Pois(λ=2.5)"]),
        ("Dirichlet(1, 2, 3)", ["Dir(1,2,3)", "Dirichlet(1; 2; 3)"]),
    ],
)
def test_each_spelling_gives_the_distribution(expected, entries):
    assert [str(read_answer(entry, "distribution").value) for entry in entries] == [expected] * len(entries)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("Gamma(3, scale=0.5)", "Gamma with shape 3 and rate 2"),
        ("N(108, 4)", "normal with mean 108 and variance 4 (SD 2)"),
        ("Geom(0.2)", "geometric with success probability 0.2, counting failures"),
        ("t(9, 1, 2)", "Student’s t with 9 degrees of freedom, location 1 and scale 2"),
    ],
)
def test_the_reading_spells_out_the_convention(entry, expected):
    assert read_answer(entry, "distribution").text == expected


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("9, 5", "name of a family"),
        ("Beta(9, 5) * 2", "name of a family"),
        ("Beta(9, 5", "never closed"),
        ("Bta(9, 5)", "Did you mean Beta"),
        ("Weibull(1, 2)", "The families are"),
        ("B(9, 5)", "Beta or Binomial"),
        ("Beta(9)", r"as in Beta\(a, b\)"),
        ("Beta(9, )", r"as in Beta\(a, b\)"),
        ("Beta(1,5,2,5)", "semicolons"),
        ("Beta(1,200; 5)", "could mean 1.200 or 1200"),
        ("Dir(1,5, 2)", "which commas"),
        ("Beta(a + x, 5)", "“a” is not understood"),
        ("Beta(0, 5)", "a must be above zero"),
        ("N(0, -1)", "variance must be above zero"),
        ("N(0, sd=-1)", "must be above zero"),
        ("N(0, sd=1e200)", "too large"),
        ("N(0, tau=2)", "“tau” is not a parameter"),
        ("Gamma(rate=2, scale=3)", "rate twice"),
        ("Bin(2.5, 0.5)", "whole number"),
        ("Bin(10, 1.2)", "from 0 to 1"),
        ("Geom(0)", "above 0"),
        ("U(2, 1)", "lower must be below upper"),
        ("t(9, 0, 2^2)", "scale or its square"),
        (f"Dir({'1, ' * 20}1)", "2 to 20"),
    ],
)
def test_an_unclear_or_impossible_entry_is_refused_with_its_cause(entry, message):
    with pytest.raises(Unreadable, match=message):
        read_answer(entry, "distribution")


@pytest.mark.parametrize("family", [family for family in FAMILIES.values() if not family.is_multivariate])
def test_every_parameter_can_be_given_by_its_name(family):
    numbers = {"p": 0.25, "lower": 1, "upper": 3}
    arguments = [(parameter.name, numbers.get(parameter.name, 2)) for parameter in family.parameters]
    entry = f"{family.name}({', '.join(f'{name}={number}' for name, number in reversed(arguments))})"
    distribution = read_answer(entry, "distribution").value
    assert (distribution.family, distribution.components) == (family, tuple(dict(arguments).values()))
