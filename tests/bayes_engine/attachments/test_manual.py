"""The examples in docs/author/data.md, with their keys found by other methods."""

import io
import re

import numpy as np
import pytest
from scipy import stats

from bayes_engine import parse_problem
from bayes_engine.checks import check_problem
from bayes_engine.problems.downloads import list_downloads
from tests.practice.authoring.manual import read_page

SPREADSHEET_SOURCE, QUADRATURE_SOURCE, LONG_RUN_SOURCE, _ = re.findall(
    r"```toml\n(.*?)```", read_page("data.md"), re.DOTALL
)


def format_csv(header, *columns):
    buffer = io.BytesIO()
    np.savetxt(buffer, np.column_stack(columns), "%.5f", ",", header=header, comments="")
    return buffer.getvalue()


@pytest.mark.parametrize("seed", range(4))
def test_summaries_of_a_fit_to_the_downloaded_data_are_marked_right(seed):
    variant = parse_problem(QUADRATURE_SOURCE, "calls").draw(seed)
    [download] = list_downloads(variant)
    calls = np.loadtxt(io.StringIO(download.to_csv()), skiprows=1)
    rates = np.arange(0.0005, 20, 0.001)
    density = stats.poisson.pmf(calls[:, None], rates).prod(axis=0) * stats.lognorm.pdf(
        rates, 0.5, scale=np.e
    )
    weights, is_above = density / density.sum(), rates > variant.params["limit"]
    mean = weights @ rates
    expected = [mean, np.sqrt(weights @ (rates - mean) ** 2), weights @ is_above]
    assert [part.key for part in variant.parts] == pytest.approx(expected, rel=2e-4)

    draws = np.random.default_rng(seed).choice(rates, 10_000, p=weights)
    summaries = {
        "post_mean": draws.mean(),
        "post_sd": draws.std(),
        "above": np.mean(draws > variant.params["limit"]),
    }
    verdicts = variant.mark_parts({name: f"{value:.3f}" for name, value in summaries.items()})
    assert [verdict.outcome for verdict in verdicts.values()] == ["right"] * 3
    assert variant.parts[0].mark(f"{mean + expected[1] / 5:.3f}").outcome == "wrong"


def test_quadrature_example_passes_the_checks():
    assert check_problem(parse_problem(QUADRATURE_SOURCE, "calls"), 15).errors == []


def test_long_run_example_accepts_the_closed_form_and_hides_its_draws():
    rng = np.random.default_rng(0)
    light = np.linspace(1, 8, 30)
    height = 2 + 1.5 * light + rng.normal(size=30)
    fit = stats.linregress(light, height)
    files = {
        "seedlings.csv": format_csv("light,height", light, height),
        "draws.csv": format_csv("slope", fit.slope + fit.stderr * rng.standard_t(28, 10_000)),
    }
    problem = parse_problem(LONG_RUN_SOURCE, "seedlings", files=files)
    variant = problem.draw(0)
    assert [download.name for download in list_downloads(variant)] == ["seedlings.csv"]
    outcomes = [variant.parts[0].mark(f"{fit.slope + shift:.2f}").outcome for shift in (0, fit.stderr)]
    assert outcomes == ["right", "wrong"]
    assert check_problem(problem, 3).errors == []


def test_one_slip_costs_one_part_with_a_file_saved_by_excel():
    content = "Date,Herons seen,\r\n1/03/2026,4,\r\n2/03/2026,7,\r\n3/03/2026,12,\r\n,,\r\n".encode(
        "utf-8-sig"
    )
    problem = parse_problem(SPREADSHEET_SOURCE, "herons", files={"herons.csv": content})
    assert check_problem(problem, 30).errors == []
    variant = problem.given(shape=10, rate=5)
    assert variant.parts[1].key == pytest.approx(stats.gamma.ppf(0.9, 33, scale=1 / 8))
    answers = {"posterior": "Gamma(29, 8)", "upper": f"{stats.gamma.ppf(0.9, 29, scale=1 / 8):.3g}"}
    assert [verdict.score for verdict in variant.mark_parts(answers).values()] == [0, 1]
