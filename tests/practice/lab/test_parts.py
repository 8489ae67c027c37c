"""A sampler problem with parts."""

import re

import pytest

from bayes_engine import parse_problem
from jobs.testing import run_jobs
from practice.lab.services import claim_pregenerated_variant, pregenerate_variants
from practice.models import ProblemVersion, Submission
from practice.services import start_practice
from tests.factories import make_client

SAMPLED = parse_problem(
    """
title = "A sampler in two parts"
topic = "monte-carlo"
level = 1
question = "The target is normal, with mean <<centre>> and SD 2."
draw = { centre = "grid(20, 90, 0.1)" }
sampler = { posterior = "normal_target(centre, 2)" }
step = [
    { name = "upper", value = "centre + 1.96 * 2", show = "It is <<upper>>." },
    { name = "lower", value = "centre - 1.96 * 2", show = "It is <<lower>>." },
]
part = [
    { name = "upper", question = "Find the upper limit.", answer = { kind = "number" } },
    { name = "lower", question = "Find the lower limit.", answer = { kind = "number" } },
]
""",
    "two-part-sampler",
)


def test_a_job_issues_every_part_and_they_share_one_lab(outsider):
    client, job_url = make_client(outsider), start_practice(outsider, SAMPLED, None, "", "")
    run_jobs()
    url = client.get(job_url).url
    response = client.get(url)
    (lab_url,) = re.findall(r'href="(/lab/problem/[^"]+)"', response.text)
    lab_text = client.get(lab_url).text
    assert all(text in lab_text for text in ("The target is normal", "Find the lower limit", url))
    lower = response.context["page"].issued_variant.params["centre"] - 3.92
    client.post(url, {"action": "answer-b", "answer-b": f"{lower:.2f}"})
    assert Submission.objects.get(variant__part="lower").correct


@pytest.mark.django_db
def test_a_pregenerated_variant_is_claimed_with_all_its_parts():
    version = ProblemVersion.from_problem(SAMPLED)
    pregenerate_variants(version, 1)
    run_jobs()
    assert [row.part for row in claim_pregenerated_variant(version)] == ["upper", "lower"]
    assert claim_pregenerated_variant(version) == []
