"""Loading, drawing and showing problems with parts."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

from bayes_engine import MarkingScheme, ProblemError, VariantPartition, bank
from bayes_engine.checks import check_problem
from bayes_engine.guidance import build_hints, has_walkthrough
from bayes_engine.problem_format.spec import MAX_PARTS
from bayes_engine.problem_sets import split_points
from tests.parts import STUDY_PARAMS, STUDY_SOURCE, parse_study


def test_each_part_has_its_own_key_points_and_mistakes():
    variant = parse_study().given(**STUDY_PARAMS)
    assert [(part.letter, part.name, part.key, part.points) for part in variant.parts] == [
        ("a", "mean", 0.6, 2),
        ("b", "odds", 1.5, 1),
        ("c", "bet", "yes", 1),
    ]
    assert [list(part.mistakes) for part in variant.parts] == [["ignores-prior"], ["inverted"], ["no"]]
    assert {part.scenario for part in variant.parts} == {variant.statement}
    assert [bool(part.closing) for part in variant.parts] == [False, False, True]


def test_a_file_without_parts_is_its_own_only_part():
    variant = bank()["beta-mean"].draw(1)
    assert variant.parts == (variant,)
    assert variant.mark_parts({"": variant.answer})[""].score == 1
    assert "parts" not in variant.scheme.to_json()


def test_a_stored_variant_is_restored_with_its_parts():
    problem = parse_study()
    variant = problem.draw(3)
    params, scheme = json.loads(json.dumps([variant.params, variant.scheme.to_json()]))
    restored = problem.restore_variant(params, MarkingScheme.from_json(scheme))
    assert (restored.scheme, restored.solution) == (variant.scheme, variant.solution)


def test_an_unknown_part_name_is_an_error():
    with pytest.raises(KeyError, match="no part 'median'"):
        parse_study().draw(1).mark_parts({"median": "0.5"})


@pytest.mark.parametrize(
    ("old", "new", "field", "cause"),
    [
        ("level = 1", 'level = 1\nanswer = { kind = "number" }', "answer", "belongs in a [[part]]"),
        (
            '{ kind = "number" }',
            '{ kind = "number", step = "odd" }',
            "part[2].answer.step",
            "did you mean odds",
        ),
        (
            '{ kind = "number" }',
            '{ kind = "number", step = "total" }',
            "part[2].answer.step",
            "after the previous",
        ),
        ('{ kind = "number" }', '{ kind = "parts" }', "part[2].answer.kind", "should be"),
        ('name = "odds"\nquestion', 'name = "mean"\nquestion', "part", "defined twice"),
        (
            'name = "inverted"',
            'name = "inverted"\npart = "bet"',
            "mistake[2].part",
            "not a part with a typed",
        ),
        ('name = "inverted"', 'name = "inverted"\npart = "mean"', "mistake[2].replace.odds", "has no effect"),
        ("the likelier result?", "likelier, at <<mean>>?", "part[3].question", "gives the answer away"),
        ("the odds against.", "not from <<mean>>.", "mistake[2].feedback", "gives the answer away"),
        ("chance of a failure?", "rest of <<mean>>?", "step[3].ask", "gives the answer away"),
        ("The mean is <<mean>>.", "The odds are <<odds>>.", "step[2].show", "gives the answer away"),
        ("<<x>> successes.", "<<total>> in all.", "question", "gives the answer away"),
        ("[[mistake]]", '[[step]]\nshow = "Done."\n[[mistake]]', "step[6]", "after the last part's key"),
        ("points = 2", "points = 0", "part[1].points", "greater than 0"),
    ],
)
def test_an_error_names_its_field(old, new, field, cause):
    assert old in STUDY_SOURCE
    with pytest.raises(ProblemError) as raised:
        parse_study(STUDY_SOURCE.replace(old, new, 1))
    assert (raised.value.field, cause in raised.value.cause) == (field, True), raised.value


def test_too_many_parts_are_refused():
    extra = '[[part]]\nname = "more"\nquestion = "More?"\nanswer = { kind = "number" }\n'
    with pytest.raises(ProblemError, match=f"at most {MAX_PARTS}"):
        parse_study(STUDY_SOURCE + extra * MAX_PARTS)


def test_a_part_can_be_marked_by_a_person():
    task = """
[[part]]
name = "comment"
question = "Comment on the prior."
answer = { kind = "paper" }
rubric = [{ points = 1, text = "Mentions its weight." }]

[[step]]
show = "The prior is worth <<a + b>> trials."
"""
    variant = parse_study(STUDY_SOURCE + task).given(**STUDY_PARAMS)
    variant.render_all()
    assert variant.parts[3].solution.startswith("The prior is worth 10 trials.")
    assert variant.mark_parts({"mean": "0.7", "comment": "weak"})["comment"].outcome == "unreadable"


def test_working_is_withheld_while_an_earlier_part_is_open():
    odds = parse_study().given(**STUDY_PARAMS).parts[1]
    withheld, shown = build_hints(odds), build_hints(odds, closed_parts={"mean"})
    assert [hint.ask for hint in withheld] == [hint.ask for hint in shown]
    assert ("0.6" in shown[0].show, "0.6" in str(withheld)) == (True, False)
    assert (has_walkthrough(odds), has_walkthrough(odds, {"mean"})) == (False, True)


def test_practice_never_has_the_numbers_of_a_graded_first_part():
    problem = bank()["beta-binomial-study"]

    def draw_inputs(is_graded):
        variants = (problem.draw(seed, VariantPartition("secret", is_graded)) for seed in range(300))
        return {tuple(variant.params[name] for name in "abxn") for variant in variants}

    assert not draw_inputs(True) & draw_inputs(False)


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        ("4", ["2", "1", "1"]),
        ("1", ["0.5", "0.25", "0.25"]),
        ("0.1", ["0.05", "0.02", "0.03"]),
        ("0", ["0"] * 3),
    ],
)
def test_points_are_split_in_proportion_and_sum_to_the_total(total, expected):
    assert list(split_points(parse_study(), Decimal(total)).values()) == list(map(Decimal, expected))


def test_the_example_in_the_manual_passes_the_checks():
    manual = (Path(__file__).parents[3] / "docs/author/parts.md").read_text()
    problem = parse_study(manual.split("```toml\n")[1].split("```")[0])
    assert (len(problem.parts), check_problem(problem, draws=20).errors) == (3, [])
