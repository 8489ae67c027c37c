"""Files with nothing to draw, files with no steps, and topics that are not built in."""

import pytest

from bayes_engine import ProblemError, VariantPartition, bank, parse_problem
from bayes_engine.answer_types.base import TRIVIAL_GUESS_REASON
from bayes_engine.checks import check_problem
from bayes_engine.guidance import build_hints
from bayes_engine.problems.screening import is_reason_screened
from exports.pdf.papers import Cover, Paper, Question
from exports.pdf.renderer import render_solutions_pdf
from tests.bayes_engine.factories import make_calculation, make_problem, make_steps
from tests.exports.samples import extract_text
from tests.fixed_questions import FAIR_COIN_SOURCE, TRUE_FALSE_SOURCE, TWO_PART_SOURCE

PARTITIONS = [VariantPartition("secret", is_graded) for is_graded in (False, True)]


def test_a_true_false_question_needs_only_a_key_and_options():
    problem = parse_problem(TRUE_FALSE_SOURCE, "statement")
    variant = problem.draw(1)
    assert problem.is_fixed
    assert [variant.mark(letter).outcome for letter in "AB"] == ["wrong", "right"]
    assert variant.solution == "**Answer:** B. False\n\nIt is a statement about the procedure."
    assert build_hints(variant) == ()
    assert check_problem(problem).errors == []


@pytest.mark.parametrize("key", [0, 0.5, 1, 0.37])
@pytest.mark.parametrize("draw", [None, {"p": 0.37}])
def test_a_trivial_or_printed_key_is_drawn_at_once_in_both_partitions(key, draw):
    question = "The chance is <<p>>." if draw else "The chance is 0.37."
    problem = make_calculation(
        {"kind": "probability"}, draw, question=question, key=f"{key}{' + 0 * p' * bool(draw)}"
    )
    rejections = []
    variants = [problem.draw(1, partition, rejections.append) for partition in PARTITIONS]
    assert [(variant.key, variant.mark(str(key)).outcome) for variant in variants] == [(key, "right")] * 2
    assert rejections == []
    assert check_problem(problem).errors == []


def test_a_fixed_question_may_have_parts():
    problem = parse_problem(TWO_PART_SOURCE, "two-parts")
    verdicts = problem.draw(1).mark_parts({"chance": "1/2", "is_fair": "B"})
    assert [verdict.outcome for verdict in verdicts.values()] == ["right", "wrong"]
    assert problem.is_fixed
    assert check_problem(problem).errors == []


def test_a_question_on_an_attached_data_set_is_fixed_and_needs_software_for_a_tolerance():
    source = """
        title = "Heights"
        question = "Estimate the mean height."
        answer = { kind = "number", key = "mean(height)", tolerance = 0.5 }
        data = [{ file = "heights.csv", columns = ["height"] }]
    """
    problem = parse_problem(source, "heights", files={"heights.csv": b"height\n170\n175\n186\n"})
    assert (problem.is_fixed, problem.needs_software, problem.draw(1).key) == (True, True, 177)
    assert check_problem(problem).errors == []


def test_a_random_parameter_or_a_second_story_makes_a_problem_vary():
    fields = {"question": "Find it.", "draw": None, "mistake": None, "step": make_steps(key="0.3")}
    assert make_problem(**fields, story=[{"name": "one"}]).is_fixed
    assert not make_problem(**fields, story=[{"name": "one"}, {"name": "two"}]).is_fixed
    assert not any(problem.is_fixed for problem in bank().values())


def test_a_mistake_that_would_be_marked_right_still_fails_the_draw():
    source = f"{FAIR_COIN_SOURCE}[[mistake]]\nname = 'slip'\nreplace = {{ key = 0.5001 }}\nfeedback = 'No.'"
    with pytest.raises(ProblemError, match="cannot be issued, because the mistake slip is too near the key"):
        parse_problem(source, "coin").draw(1)


def test_a_problem_whose_every_key_is_a_trivial_guess_is_issued():
    problem = make_calculation({"kind": "number"}, {"n": "integer(10, 99)"}, question="<<n>>", key="n")
    variant = problem.draw(1, PARTITIONS[1])
    assert variant.key == variant.params["n"]


def test_trivial_guesses_are_still_screened_where_other_draws_exist():
    problem = make_calculation({"kind": "probability"}, {"n": "integer(2, 3)"}, question="<<n>>", key="1 / n")
    assert {problem.draw(seed).params["n"] for seed in range(20)} == {3}
    assert is_reason_screened(problem, TRIVIAL_GUESS_REASON)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (", key = 0.5", "", "step: is missing; write the steps"),
        ("key = 0.5", "key = 1.5", "answer.key: 1.5 cannot be an answer of kind probability"),
        ("key = 0.5", "key = ''", "answer.key: must be a number or a formula"),
        ("key = 0.5 }", "key = 0.5 }\nstep = [{ name = 'k', value = 1 }]", "answer.key: cannot be combined"),
    ],
)
def test_an_error_in_a_literal_key_names_the_field(old, new, message):
    with pytest.raises(ProblemError, match=message):
        parse_problem(FAIR_COIN_SOURCE.replace(old, new), "coin").draw(1)


@pytest.mark.parametrize(
    ("name", "key", "title"),
    [
        ("Bayes-Factors", "bayes-factors", "Bayes factors"),
        ("point estimates and  INTERVALS", "intervals", "Point estimates and intervals"),
        (" Week 3:  Régression ", "week 3: régression", "Week 3: Régression"),
        (None, "other", "Other"),
    ],
)
def test_a_topic_has_one_key_for_all_its_spellings(name, key, title):
    problem = make_problem(topic=name)
    assert (problem.topic, problem.topic_title) == (key, title)


def test_a_printed_solution_has_the_answer_of_a_question_without_steps():
    paper = Paper((Question(parse_problem(FAIR_COIN_SOURCE, "coin").draw(1)),), code="A")
    assert "Answer: 0.500" in extract_text(render_solutions_pdf(Cover("Week 1"), paper))


STORIES = [{"name": name, "draw": {"p": value}} for name, value in [("coin", "0.5"), ("die", "1 / 6")]]
OPTIONS = [{"id": "yes", "text": "Yes"}, {"id": "no", "text": "No"}]
NUMERIC_OPTIONS = [{"id": "yes", "text": "<<n>>"}, {"id": "no", "text": "<<n + 1>>"}]
CHOICE = {"kind": "choice", "key": "yes"}
RANDOM_DRAW = {"n": "integer(2, 90)"}


def make_part(name, key):
    return {"name": name, "question": "Find it.", "answer": {"kind": "number", "key": key}}


def make_written_part(rubric_text):
    rubric = [{"points": 1, "text": rubric_text}]
    return {"name": "why", "question": "Explain.", "answer": {"kind": "written"}, "rubric": rubric}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"story": STORIES, "draw": {"p": "0"}, "answer": {"kind": "number", "key": "1 - p"}}, True),
        (
            {
                "story": STORIES,
                "draw": RANDOM_DRAW | {"p": "0"},
                "answer": {"kind": "number", "key": "n * p"},
            },
            False,
        ),
        ({"draw": RANDOM_DRAW | {"p": "0.3"}, "answer": {"kind": "number", "key": "1 - p"}}, True),
        ({"draw": RANDOM_DRAW | {"p": "1 / n"}, "answer": {"kind": "number", "key": "1 - p"}}, False),
        ({"draw": RANDOM_DRAW, "answer": CHOICE, "option": OPTIONS}, True),
        ({"draw": RANDOM_DRAW, "answer": CHOICE, "option": NUMERIC_OPTIONS}, False),
        ({"draw": RANDOM_DRAW, "part": [make_part("a", "n / 7"), make_part("b", "3 / 7")]}, True),
        ({"draw": RANDOM_DRAW, "part": [make_part("a", "n / 7"), make_part("b", "a + 1")]}, False),
        ({"draw": RANDOM_DRAW, "part": [make_part("a", "n / 7"), make_written_part("Says why.")]}, True),
        ({"draw": RANDOM_DRAW, "part": [make_part("a", "n / 7"), make_written_part("Uses <<a>>.")]}, False),
    ],
)
def test_a_key_is_shared_unless_a_random_number_affects_it(fields, expected):
    defaults = {"question": "Consider this.", **dict.fromkeys(["answer", "draw", "step", "mistake"])}
    assert make_problem(**defaults | fields).has_shared_key == expected
