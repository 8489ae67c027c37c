import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
from django.urls import reverse

from bayes_engine import bank
from practice.templatetags.problems import render_answer_box


def get_preview(client, slug, text):
    """Request the preview as the problem's own input does."""
    url = unescape(re.search(r'hx-get="([^"]+)"', render_answer_box(bank()[slug].draw(0)))[1])
    path, _, query = url.partition("?")
    return client.get(path, query_params=[*parse_qsl(query), ("answer", text)]).text


def test_a_distribution_is_spelled_out_and_drawn(client):
    html = get_preview(client, "beta-posterior", "Gamma(3, scale=0.5)")
    assert "Gamma with shape 3 and rate 2" in html
    assert 'aria-label="Its density. The median is 1.337' in html
    assert "style=" not in html


def test_a_distribution_that_cannot_be_drawn_is_still_read(client):
    html = get_preview(client, "beta-posterior", "N(1e50, 1)")
    assert "normal with mean 1e50" in html
    assert "<svg" not in html


def test_an_expression_is_typeset(client):
    html = get_preview(client, "write-the-kernel", "theta^8/2")
    assert "<mfrac>" in html
    assert "θ" in html


def test_an_unknown_variable_is_refused_by_name_with_and_without_javascript(client):
    message = "“p” is not known here. Use theta (θ)"
    assert message in get_preview(client, "write-the-kernel", "p^8")
    assert message in render_answer_box(bank()["write-the-kernel"].draw(0), "p^8")


def test_an_expression_too_deep_to_typeset_is_still_read(client):
    assert "Read as" in get_preview(client, "write-the-kernel", "sqrt(1+" * 18 + "theta" + ")" * 18)


@pytest.mark.parametrize(
    "settings", ["t", "t:1:0", "t:nan:1", "(:0:1", "<b>:0:1", "a:0:1 b:0:1 c:0:1 d:0:1 f:0:1"]
)
def test_invalid_settings_are_refused(client, settings):
    url = reverse("practice:preview", args=["expression"])
    assert "preview is not available" in client.get(url, {"settings": settings, "answer": "t"}).text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("So $p = 0.2$.", "<mn>0.2</mn>"),
        (r"$\thetaa$", r"$\thetaa$ is shown as typed."),
        pytest.param("x" * 20_001, "has 20,001 characters; the limit is 20,000.", id="too-long"),
    ],
)
def test_written_text_is_previewed_without_the_database(client, text, expected):
    assert expected in client.post(reverse("practice:preview-text"), {"text": text}).text


def test_plain_written_text_has_no_preview(client):
    assert client.post(reverse("practice:preview-text"), {"text": "It costs $5."}).text == ""
