"""What every registered answer type must provide, and that nothing else needs to know its name."""

import re
from pathlib import Path

import pytest

from bayes_engine import ProblemError, Unreadable, bank
from bayes_engine.answer_types import ANSWER_TYPES
from bayes_engine.answer_types.numeric import NumericAnswer
from practice.templatetags.problems import render_answer_box
from tests.bayes_engine.factories import make_calculation, make_multiple_problem

ROOT = Path(__file__).parents[3]
AUTOMATIC_KINDS = [kind for kind, answer_type in ANSWER_TYPES.items() if answer_type.web_input]


def draw_example(kind):
    problems = (
        problem
        for problem in (*bank().values(), make_multiple_problem())
        if problem.kind == kind and not problem.needs_sampler
    )
    return next(problems).draw(0)


@pytest.mark.parametrize("kind", AUTOMATIC_KINDS)
def test_a_type_marks_its_own_entries(kind):
    variant = draw_example(kind)
    assert variant.mark(variant.format_entry(variant.key)).outcome == "right"
    assert variant.mistakes
    for name, value in variant.mistakes.items():
        verdict = variant.mark(variant.format_entry(value))
        assert (verdict.outcome, verdict.mistake) == ("wrong", name)
        assert verdict.message.startswith(variant.render_feedback(name))


@pytest.mark.parametrize("kind", AUTOMATIC_KINDS)
def test_a_type_describes_its_input_for_web_paper_and_lms(kind):
    variant = draw_example(kind)
    answer_type = variant.answer_type
    assert variant.instruction
    assert 'name="entry"' in render_answer_box(variant, name="entry")
    assert (
        variant.grid or variant.options or any(not isinstance(part, str) for part in answer_type.paper_input)
    )
    assert answer_type.lms_input or answer_type.lms_note


def test_a_manually_graded_type_has_no_key_and_no_input():
    variant = draw_example("paper")
    assert (variant.key, variant.answer, variant.instruction, render_answer_box(variant)) == (
        None,
        "",
        "",
        "",
    )
    with pytest.raises(Unreadable, match="answered on paper"):
        variant.parse_answer("1")


class PositiveAnswer(NumericAnswer):
    kind = "positive"
    web_placeholder = "A positive number"

    def parse_text(self, text):
        reading = super().parse_text(text)
        if reading.value <= 0:
            raise Unreadable("Enter a positive number.")
        return reading


def test_registering_a_class_is_enough_to_load_draw_show_and_mark_a_new_kind(monkeypatch):
    with pytest.raises(ProblemError, match=r"answer\.kind: should be 'probability', .* or 'written'"):
        make_calculation({"kind": "positive"}, key="7.25")
    monkeypatch.setitem(ANSWER_TYPES, "positive", PositiveAnswer())
    variant = make_calculation({"kind": "positive"}, key="7.25").draw(0)
    assert [variant.mark(text).outcome for text in ("7.25", "8", "-1")] == ["right", "wrong", "unreadable"]
    html = render_answer_box(variant, "-1")
    assert "A positive number" in html
    assert "Enter a positive number." in html


def test_only_answer_types_compare_the_kind_with_a_name():
    comparison = re.compile(r"\b(problem|scheme|answer|answer_type)\.kind (==|!=|in|not in) ")
    paths = [
        path
        for package in (
            "bayes_engine",
            "exports",
            "scanning",
            "practice",
            "grading",
            "bayes_practice",
            "templates",
        )
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".html") and "answer_types" not in path.parts
    ]
    assert [path for path in paths if comparison.search(path.read_text(encoding="utf-8"))] == []
