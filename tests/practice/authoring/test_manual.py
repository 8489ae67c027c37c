import re
import subprocess
import sys
from itertools import accumulate

import pytest
from scipy import integrate, stats

from bayes_engine import parse_problem
from bayes_engine.checks import check_problem
from bayes_engine.errors import SourceLocation
from bayes_engine.formulas.formula import Formula, Template
from bayes_engine.formulas.values import from_plain
from practice.authoring.forms import STARTERS
from practice.authoring.presenters import build_problem_preview
from tests.practice.authoring import manual

STAGES = list(accumulate(manual.find_code_blocks("toml"), lambda so_far, more: f"{so_far}\n{more}"))
VALUES = {
    **{
        "a": 2,
        "b": 3,
        "x": 4,
        "n": 7,
        "p": 0.035,
        "lr": 4,
        "result": "-",
        "weights": [3, 2, 1],
        "level": 0.8,
    },
    **{"word": "coin", "m": 3, "d": -3, "xs": [1, 2, 3], "ps": [0.2, 0.8], "qs": [0.5, 0.1]},
    **{"names": ["A", "B"], "priors": [0.2, 0.8], "good_news": "Good", "bad_news": "Bad"},
}
SCOPE = {name: from_plain(value) for name, value in VALUES.items()}


def find_examples(heading):
    table = re.findall(
        r"^\|.*", manual.read_page("reference.md").split(f"## {heading}\n")[1].split("\n## ")[0], re.MULTILINE
    )
    return [
        example.replace("\\|", "|")
        for example in re.findall("`(.*?)`", "\n".join(table))
        if "…" not in example
    ]


def test_the_table_of_functions_is_up_to_date():
    assert manual.read_page("functions.md") == manual.build_functions_page(), (
        "Run python -m tests.practice.authoring.manual"
    )


@pytest.mark.parametrize("source", STAGES, ids=len)
def test_the_tutorial_previews_cleanly_at_each_stage(source):
    assert build_problem_preview(source, "pumps").errors == []


@pytest.mark.parametrize(
    "source",
    [
        STAGES[-1],
        manual.read_page("questions.md").split("```toml")[1].split("```")[0],
        *(path.read_text(encoding="utf-8") for _, path in STARTERS.values()),
    ],
    ids=["tutorial", "fixed question", "blank", "blank with parts"],
)
def test_what_a_newcomer_starts_from_passes_every_check(source):
    assert check_problem(parse_problem(source, "first")).errors == []


def test_the_tutorials_key_is_the_posterior_mean_by_integration():
    variant = parse_problem(STAGES[-1], "pumps").given(a=3, b=5, n=4, total=20)

    def calculate_integrand(rate, power):
        return rate**power * stats.gamma.pdf(rate, 3, scale=1 / 5) * stats.expon.pdf(5, scale=1 / rate) ** 4

    first, zeroth = (integrate.quad(calculate_integrand, 0, 5, (power,), epsabs=0)[0] for power in (1, 0))
    assert variant.key == pytest.approx(first / zeroth)


def test_the_commands_run_on_the_tutorials_problem(tmp_path):
    (tmp_path / "my-problem.toml").write_text(STAGES[-1], encoding="utf-8")
    for line in "".join(manual.find_code_blocks("console")).splitlines():
        command = [sys.executable, manual.ROOT / "manage.py", *line.split()[1:]]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout


def test_each_example_of_a_formula_has_its_value():
    *exact, quantile, piped, called = (
        Formula(example, SourceLocation(""))(SCOPE) for example in find_examples("Formulas")
    )
    assert exact == [0.5, 0.035**2, pytest.approx(3.14159, abs=1e-5), 0, 1, 0, 0.25, (3, 4, 3), 3, 6]
    assert quantile == pytest.approx(stats.beta.ppf(0.975, 2, 3))
    assert piped == called


def test_each_example_of_a_text_gives_what_the_page_says():
    assert [
        Template(example, SourceLocation("")).render(SCOPE)
        for example in find_examples("Text")
        if "<<" in example
    ] == [
        *("3.5%", "0.04", "0.035", "7 trials", "are", "an 80%", "Coin", "$x - 3$", "$(-3)^2$"),
        *("$p^{7}$", "1, 2 and 3", r"0.2 \times 0.5 + 0.8 \times 0.1"),
        *("| Coin | Prior |\n| :-- | --: |\n| A | 0.2 |\n| B | 0.8 |", "Bad"),
    ]


def test_each_example_of_a_calculation_has_the_stated_value():
    examples = re.findall(
        r"^\| `(.*?)` \| (-?[0-9][-0-9.e]*) \|", manual.read_page("calculations.md"), re.MULTILINE
    )
    assert len(examples) > 10
    actual = [(text, f"{Formula(text, SourceLocation(''))({}):.4g}") for text, _ in examples]
    assert actual == examples
