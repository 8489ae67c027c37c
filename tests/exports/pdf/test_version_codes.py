"""Version codes are unique, and a manifest cannot print other content under a code."""

import json
from decimal import Decimal

import pytest

from bayes_engine import bank
from exports.pdf import papers
from exports.pdf.manifest import read_manifest, write_manifest
from exports.pdf.papers import Cover, Paper, Question, generate_version_codes

CODE = "K7Q-F2M"


def test_codes_that_collide_or_are_in_use_are_drawn_again(monkeypatch):
    drawn = iter(["AAA-AAA", "AAA-AAA", "BBB-BBB", "CCC-CCC", "DDD-DDD"])
    monkeypatch.setattr(papers, "derive_version_code", lambda identity: next(drawn))
    codes = generate_version_codes(3, lambda candidates: candidates & {"BBB-BBB"})
    assert sorted(codes) == ["AAA-AAA", "CCC-CCC", "DDD-DDD"]


def write_sample_manifest(path, slugs=("beta-mean",)):
    problems = {slug: bank()[slug] for slug in slugs}
    questions = tuple(Question(problem.draw(1), Decimal("1.50")) for problem in problems.values())
    list(write_manifest(Cover("Midterm"), problems, [Paper(questions, CODE, "Renée")], path))
    return path


def test_an_unedited_manifest_keeps_its_codes_for_every_problem(tmp_path):
    slugs = [slug for slug, problem in bank().items() if not problem.needs_sampler]
    warnings = []
    _, _, [paper] = read_manifest(write_sample_manifest(tmp_path / "manifest.json", slugs), warnings.append)
    assert (paper.code, warnings) == (CODE, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [("Midterm", "Final"), ('"1.50"', '"2"'), ('"a4"', '"letter"'), ("posterior mean", "mean")],
)
def test_an_edited_paper_gets_a_new_code(tmp_path, old, new):
    path, warnings = write_sample_manifest(tmp_path / "manifest.json"), []
    path.write_text(path.read_text().replace(old, new))
    [first], [second] = (read_manifest(path, warnings.append)[2] for _ in range(2))
    assert CODE != first.code == second.code
    assert f"edited since version {CODE} was printed, so it is now version {first.code}" in warnings[0]


def test_a_manifest_without_digests_keeps_its_codes(tmp_path):
    path = write_sample_manifest(tmp_path / "manifest.json")
    data = json.loads(path.read_text())
    del data["papers"][0]["digest"]
    path.write_text(json.dumps(data | {"format": 1}))
    assert read_manifest(path)[2][0].code == CODE
