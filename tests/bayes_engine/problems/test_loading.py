import re

import pytest

from bayes_engine import ProblemError, load_problem, parse_problem
from tests.bayes_engine.factories import VALID_FIELDS, make_problem, make_source, make_steps


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"title": None}, "title: is missing"),
        ({"title": None, "titel": "x"}, "titel: is not a field here; did you mean title?"),
        ({"parts": [{"name": "mean"}]}, "parts: is not a field here; did you mean part?"),
        (
            {"answer": {"kind": "number", "decimal": 2}},
            "answer.decimal: is not a field here; did you mean decimals?",
        ),
        (
            {"figure": [{"alt": "x", "url": "x"}]},
            "figure[1].url: is not a field here; the fields are place, alt,",
        ),
        (
            {"figure": [{"alt": "x", "closing": "x"}]},
            "figure[1].closing: is not a field here (fields without a",
        ),
        (
            {"data": {"file": "x.csv"}},
            "data: must be a list; as a heading, it needs double brackets: [[data]]",
        ),
        (
            {"figure": [{"alt": "x", "image": "map.png"}]},
            "figure[1].image: map.png: No attached file has this name; attach it under",
        ),
        (
            {"step": make_steps(mean="gamma(a, b)")},
            "step[1].value: wrong number of arguments: the function is gamma(x); did you mean Gamma(shape",
        ),
        ({"level": 7}, "level: should be less than or equal to 3"),
        ({"topic": "x" * 61}, "topic: String should have at most 60 characters"),
        ({"answer": {"kind": "essay"}}, "answer.kind: should be 'probability'"),
        ({"answer": {"kind": "number", "figures": 3, "decimals": 2}}, "answer: give figures or decimals"),
        ({"question": "<<aa>>"}, "question: aa is not defined here; did you mean a?"),
        ({"question": "<<a"}, "question: a << is never closed"),
        ({"question": "$2^<<n>>$"}, "question: write ^{"),
        ({"question": "$\theta$"}, "question: contains a control character"),
        ({"question": "<<top>>"}, "question: the step top cannot be used here"),
        ({"question": "<<w>>", "words": {"w": "<<mean>>"}}, "question: the step mean cannot be used here"),
        ({"words": {"v": "<<w>>", "w": "<<v>>"}}, "words: words depend on each other in a cycle"),
        ({"draw": {"x": "integer(1, n)", "n": 9, "a": 1, "b": 1}}, "draw.x: n is not defined here"),
        ({"step": make_steps(mean="a +")}, "step[1].value: cannot read the formula"),
        ({"step": make_steps(mean="grid(0, 1, 0.1)")}, "step[1].value: grid is random"),
        ({"step": make_steps(a="1", mean="a")}, "the name a is defined twice"),
        ({"step": [{"show": "x", "ask": "y"}]}, "step: the last step needs a value"),
        ({"story": [{"name": "one", "draw": {"m": 1}}]}, "story[1].draw.m: must also be in [draw]"),
        (
            {"mistake": [{"name": "slip", "replace": {"maen": "1"}, "feedback": "No."}]},
            "mistake[1].replace.maen: has no effect",
        ),
        (
            {"mistake": [{"name": "slip", "replace": {"mean": "1"}, "feedback": "It is <<mean>>."}]},
            "mistake[1].feedback: the step mean cannot be used here",
        ),
        (
            {"figure": [{"alt": "x", "layers": [{"y": "axis"}]}]},
            "figure[1].layers[1]: a layer of kind line needs x",
        ),
    ],
)
def test_an_error_is_reported_with_file_field_and_cause(changes, message):
    with pytest.raises(ProblemError, match=re.escape(f"sample.toml: {message}")):
        make_problem(**changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title = ", "not valid TOML"),
        ("a = " + "[" * 20_000, "nested too deep"),
        ("#" * 70_000, "at most 64,000 bytes"),
    ],
    ids=["syntax", "nesting", "size"],
)
def test_a_file_that_is_not_a_problem_is_refused(text, cause):
    with pytest.raises(ProblemError, match=cause):
        parse_problem(text, "sample")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(make_source().replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_problem(path).slug == "mine"
    assert load_problem(path).draw(3).question == make_problem().draw(3).question


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ProblemError, match=r"none\.toml: cannot be read"):
        load_problem(tmp_path / "none.toml")


def test_a_figure_is_worked_out_from_the_variant():
    figure = {"alt": "Up to [<<n>>]", "range": "[0, n]", "place": "question", "layers": [{"y": "a * axis"}]}
    variant = make_problem(figure=[figure]).given(a=2, b=2, x=7, n=10)
    layer = variant.render_figure("f1").panels[0].layers[0]
    assert (layer.x[-1], layer.y[-1]) == (10, 20)
    assert "![Up to &lsqb;10&rsqb;](figure:f1)" in variant.question


def test_the_question_states_its_precision():
    assert make_problem().draw(1).question.endswith("Give your answer to 3 significant figures.")
    assert (
        "1 decimal place." in make_problem(answer=VALID_FIELDS["answer"] | {"decimals": 1}).given().question
    )


def test_keywords_may_be_in_any_case():
    problem = make_problem(topic="Intervals", answer={"kind": "Probability"})
    assert (problem.topic, problem.kind) == ("intervals", "probability")
