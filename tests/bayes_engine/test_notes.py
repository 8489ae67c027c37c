import numpy as np
import pytest
from scipy import optimize, stats

from bayes_engine import TOPICS
from bayes_engine.documents import check_markdown, list_figure_names, to_html
from bayes_engine.notes import note


@pytest.mark.parametrize("topic", TOPICS)
def test_every_topic_has_formulas_a_figure_and_the_usual_mistakes(topic):
    page = note(topic)
    check_markdown(page.markdown)
    assert page.title == TOPICS[topic]
    assert "## The usual mistakes" in page.markdown
    assert list_figure_names(page.markdown) == tuple(page.plots)
    html = to_html(page.markdown, page.figure)
    assert "<math" in html
    assert "<svg" in html


@pytest.mark.parametrize("name", ["astrology", "../library/monte-carlo/mcse", ""])
def test_only_a_topic_has_notes(name):
    with pytest.raises(KeyError):
        note(name)


def find_shortest_interval(distribution):
    tail = optimize.minimize_scalar(
        lambda p: distribution.ppf(p + 0.95) - distribution.ppf(p), bounds=(0, 0.05)
    ).x
    return distribution.ppf([tail, tail + 0.95])


def test_the_numbers_in_the_examples_agree_with_scipy():
    skewed, forecast = stats.beta(3, 12), stats.betabinom(10, 6, 4)
    fair, flat = stats.binom(10, 0.5), stats.betabinom(10, 1, 1)
    printed = [
        ("diagnostic-tests", f"= {0.02 * 0.9 / (0.02 * 0.9 + 0.98 * 0.05):.3f}$"),
        ("conjugate-updates", f"= {stats.beta(4 + 14, 8 + 6).mean()}$"),
        ("intervals", "({:.3f}, {:.3f})".format(*skewed.interval(0.95))),
        ("intervals", "({:.3f}, {:.3f})".format(*find_shortest_interval(skewed))),
        ("prediction", f"variance {forecast.var():.2f}"),
        ("prediction", f"probability {forecast.pmf(10):.3f}"),
        ("prediction", f"says {stats.binom.pmf(10, 10, 0.6):.3f}"),
        ("bayes-factors", f"{{01}} = {fair.pmf(5) / flat.pmf(5):.2f}"),
        ("bayes-factors", f"{{10}} = {flat.pmf(9) / fair.pmf(9):.2f}"),
        ("monte-carlo", f"worth {19_000 / (1 + 2 * sum(0.9**lag for lag in range(1, 999))):,.0f}"),
    ]
    assert [text for topic, text in printed if text not in note(topic).markdown] == []


def test_the_traces_look_as_their_titles_say():
    tiny, good, huge = (np.array(panel.layers[0].y) for panel in note("monte-carlo").figure("f1").panels)
    assert np.mean(np.diff(tiny) != 0) > 0.8
    assert tiny[:50].min() > 2
    assert abs(good[20:].mean()) < 0.3
    assert np.mean(np.diff(huge) != 0) < 0.08
