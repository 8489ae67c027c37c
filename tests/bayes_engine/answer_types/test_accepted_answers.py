import re
from itertools import product

import pytest

from bayes_engine import bank

NUMERIC_SLUGS = [
    slug for slug, problem in bank().items() if problem.answer_type.is_numeric and not problem.needs_sampler
]


def list_boundary_entries(variant, text):
    text, kind = text.removesuffix(", ends included").removesuffix(" %"), variant.problem.kind
    if kind == "integer":
        return [text.removeprefix("exactly ")]
    if kind == "expression":
        return [text.partition(" to ")[2]]
    if kind == "distribution":
        family, parameters = re.match(r"(\w+)\((.*)\)", text).groups()
        corners = product(*(part.split("\xa0to\xa0") for part in parameters.split(", ")))
        return [f"{family}({'; '.join(corner)})" for corner in corners]
    ranges = [part.split("\xa0to\xa0") for part in re.split("; |, or 1:x with x ", text)]
    if kind == "table":
        return ["; ".join(bounds) for bounds in zip(*ranges, strict=True)]
    if kind == "interval":
        return [f"({low}; {high})" for low in ranges[0] for high in ranges[1]]
    return [*ranges[0], *(f"1:{x}" for inverted in ranges[1:] for x in inverted)]


@pytest.mark.parametrize("full_precision", [False, True])
def test_every_bound_that_is_shown_is_marked_right(full_precision):
    variants = [bank()[slug].draw(seed) for slug in NUMERIC_SLUGS for seed in range(5)]
    rejected = [
        (variant.problem.slug, entry)
        for variant in variants
        for entry in list_boundary_entries(
            variant, variant.describe_accepted_answers(full_precision=full_precision)
        )
        if variant.mark(entry).outcome != "right"
    ]
    assert rejected == []


def test_a_tuning_problem_describes_no_accepted_range():
    assert bank()["tune-the-proposal"].draw(1).describe_accepted_answers().startswith("any SD whose run")


def test_odds_bounds_have_no_floating_point_noise():
    slugs = [slug for slug in NUMERIC_SLUGS if bank()[slug].kind == "odds"]
    texts = [
        bank()[slug].draw(seed).describe_accepted_answers(full_precision=True)
        for slug in slugs
        for seed in range(20)
    ]
    assert any("1:x" in text for text in texts)
    assert [text for text in texts if re.search(r"\.\d*(9{6}|0{6})", text)] == []
