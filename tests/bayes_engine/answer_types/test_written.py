"""Problem files with a written answer."""

import pytest

from bayes_engine import ProblemError, bank, parse_problem
from bayes_engine.checks import check_problem

HEADER = 'title = "Essay"\nquestion = "Why use a prior?"\nclosing = "It carries what was known."\n'
RUBRIC = 'rubric = [{ points = 2, text = "Mentions earlier knowledge." }]\n'
WRITTEN = 'answer = { kind = "written" }\n'
WRITTEN_PART = f'[[part]]\nname = "why"\nquestion = "Explain."\n{WRITTEN}'
NUMBER_PART = '[[part]]\nname = "mean"\nquestion = "Find it."\nanswer = { kind = "number", key = "2 / 3" }\n'


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(WRITTEN + RUBRIC, id="alone"),
        pytest.param(WRITTEN + RUBRIC + '[draw]\nn = "integer(1, 9)"', id="with-a-draw"),
        pytest.param(NUMBER_PART + WRITTEN_PART + RUBRIC, id="after-a-key"),
        pytest.param(WRITTEN_PART + RUBRIC + NUMBER_PART, id="before-a-key"),
        pytest.param(WRITTEN_PART + RUBRIC + WRITTEN_PART.replace("why", "how") + RUBRIC, id="two-parts"),
    ],
)
def test_a_written_answer_needs_no_steps(body):
    problem = parse_problem(HEADER + body, "essay")
    assert check_problem(problem, draws=5).errors == []
    variant = problem.draw(0)
    assert variant.solution.endswith("It carries what was known.")
    for part in variant.parts:
        if part.problem.kind == "written":
            assert (part.key, part.rubric) == (None, ((2, "Mentions earlier knowledge."),))
        else:
            assert part.mark("0.667").outcome == "right"


def test_consecutive_written_parts_divide_the_steps_without_values():
    parts = WRITTEN_PART + RUBRIC + WRITTEN_PART.replace("why", "how") + RUBRIC
    steps = "".join(f'[[step]]\nshow = "{text}"\n' for text in "ABC")
    variant = parse_problem(HEADER + parts + steps, "essay").draw(0)
    assert [[step.show for step in part.steps] for part in variant.parts] == [["A"], ["B", "C"]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (WRITTEN, "rubric: is missing; a written answer needs a rubric"),
        (WRITTEN_PART, "part[1].rubric: is missing"),
        ('answer = { kind = "written", key = "Because." }\n' + RUBRIC, "answer.key: a written answer has no"),
        ('answer = { kind = "number", key = 1 }\n' + RUBRIC, "only a written or paper answer has a rubric"),
        (WRITTEN_PART + RUBRIC + '[[step]]\nname = "x"\nvalue = 1', "part[1]: has no model answer"),
        (WRITTEN_PART + RUBRIC + NUMBER_PART.replace("2 / 3", "2 /"), "part[2].answer.key: "),
    ],
    ids=range(6),
)
def test_an_invalid_file_is_explained(body, message):
    with pytest.raises(ProblemError) as error:
        parse_problem(HEADER + body, "essay")
    assert message in str(error.value)


def test_follow_through_never_carries_a_written_answer():
    body = (
        WRITTEN_PART
        + RUBRIC
        + NUMBER_PART.replace(', key = "2 / 3"', "")
        + '[[step]]\nname = "why"\nvalue = "0.21"\n[[step]]\nname = "mean"\nvalue = "3 * why"'
    )
    variant = parse_problem(HEADER + body, "essay").draw(0)
    verdicts = variant.mark_parts({"why": "0.22", "mean": "0.660"})
    assert (verdicts["why"].outcome, verdicts["mean"].outcome) == ("unreadable", "wrong")
    assert variant.parts[1].problem.earlier_parts == ()


def test_a_written_part_is_never_a_graded_step():
    problem = bank()["report-prior-sensitivity"]
    assert problem.grade_working() is problem
