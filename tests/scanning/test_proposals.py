import pytest

from bayes_engine import bank
from benchmarks.simulation.answers import format_field_texts
from exports.pdf.papers import find_unprintable_reason
from scanning.proposals import ACCEPTANCE_THRESHOLD, AnswerProposal, propose_answer
from scanning.readings import Candidate, FieldReading


def build_field(*candidates):
    return FieldReading(tuple(Candidate(*candidate) for candidate in candidates))


def build_certain_fields(*texts):
    return [build_field((text, 1.0)) for text in texts]


@pytest.fixture(scope="module")
def study():
    """Its keys are Beta(9, 5), 9/14 and (0.386, 0.861)."""
    return bank()["beta-binomial-study"].given(a=2, b=2, x=7, n=10, m=5, level=0.95).parts


@pytest.mark.slow
def test_the_key_of_every_printable_part_fits_its_cells_and_is_accepted():
    problems = [problem for problem in bank().values() if not find_unprintable_reason(problem)]
    parts = [part for problem in problems for part in problem.draw(3).parts]
    scannable = [(part, fields) for part in parts if (fields := part.answer_type.list_paper_fields(part))]
    assert len(scannable) > 150
    for part, fields in scannable:
        texts = format_field_texts(part)
        assert all(len(text) <= field.cell_count for text, field in zip(texts, fields, strict=True))
        assert propose_answer(part, build_certain_fields(*texts)).is_accepted, (part.problem.slug, texts)


def test_readings_that_are_all_right_add_up(study):
    field = build_field(("0.6428", 0.5), ("0.6429", 0.48), ("0.6928", 0.02))
    assert propose_answer(study[1], [field]) == ("0.6428", pytest.approx(0.98))


def test_an_answer_is_not_accepted_if_its_best_reading_is_wrong(study):
    assert propose_answer(study[1], [build_field(("0.693", 0.51), ("0.643", 0.49))]) == AnswerProposal(
        "0.693"
    )


@pytest.mark.parametrize("margin", [-0.001, 0.001])
def test_the_least_certain_field_decides(study, margin):
    fields = [build_field(("0.386", 0.95)), build_field(("0.861", ACCEPTANCE_THRESHOLD + margin))]
    proposal = propose_answer(study[2], fields)
    assert (proposal.text, proposal.is_accepted) == ("(0.386, 0.861)", margin > 0)


@pytest.mark.parametrize(
    "texts",
    [
        ("", "9", "5", ""),
        ("AB", "9", "5", ""),
        ("A?", "9", "5", ""),
        ("A", "9", "", "5"),
        ("A", "9", "5", "1"),
    ],
)
def test_an_incomplete_or_ambiguous_distribution_needs_a_person(study, texts):
    assert propose_answer(study[0], build_certain_fields("A", "9", "5", "")) == ("Beta(9, 5)", 1)
    assert not propose_answer(study[0], build_certain_fields(*texts)).is_accepted


def test_blank_cells_propose_a_blank(study):
    assert propose_answer(study[2], build_certain_fields("", "")) == AnswerProposal("")
