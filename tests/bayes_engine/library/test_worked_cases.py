import json
from pathlib import Path

import pytest

from bayes_engine import bank
from bayes_engine.checks.texts import find_rendering_errors

CASES = [
    json.loads(line) for line in (Path(__file__).parents[2] / "cases/worked.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=[case["slug"] for case in CASES])
def test_the_key_agrees_with_scipy_and_the_text_is_clean(case):
    variant = bank()[case["slug"]].given(**case["given"])
    assert variant.key == pytest.approx(case["key"], rel=1e-6)
    assert variant.mark(variant.answer).outcome == "right"
    assert [str(error) for error in find_rendering_errors(variant)] == []
