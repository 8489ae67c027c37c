import pytest
from django.urls import reverse

from practice.search import search_problems
from practice.selectors import get_practice_problems
from tests.factories import make_client
from tests.practice.samples import CHOICE, PAPER, SCREENING

PROBLEMS = get_practice_problems(None).values()


def search_slugs(query):
    return [problem.slug for problem in search_problems(query, PROBLEMS)]


@pytest.mark.parametrize(
    ("queries", "first_slug", "max_count"),
    [
        (["R-hat", "rhat", "r hat", "R̂", "Gelman–Rubin"], "r-hat", 10),
        (["HPD", "HDI", "highest posterior density"], "beta-hpd", 6),
        (["shrinkage", "partial pooling"], "shrinkage", 15),
        (["WAIC", "waic?"], "waic", 6),
        (["Wilson", "wilso", "willson", "Wilson's"], "wilson", 4),
        (["Bayes' rule", "Bayes theorem", "Bayes’s law"], "disease-after-positive", 10),
        (["PPV", "positive predictive value", "how do I find the PPV?"], "disease-after-positive", 2),
        (["NPV", "negative predictive value"], "disease-after-negative", 2),
    ],
)
def test_every_spelling_finds_the_same_few_problems_with_the_best_first(queries, first_slug, max_count):
    slugs, *other_results = map(search_slugs, queries)
    assert slugs[0] == first_slug
    assert len(slugs) <= max_count
    assert all(set(result) == set(slugs) for result in other_results)


def test_linear_regression_finds_the_regression_topic():
    expected = {problem.slug for problem in PROBLEMS if problem.topic == "regression"}
    assert set(search_slugs("linear regression")[: len(expected)]) == expected


def test_case_studies_finds_every_problem_with_parts():
    assert set(search_slugs("case studies")) >= {
        problem.slug for problem in PROBLEMS if len(problem.parts) > 1
    }


def test_a_phrase_in_the_title_ranks_first():
    matches = search_problems("credible intervals", PROBLEMS)
    in_title = ["credible interval" in problem.title.lower() for problem in matches]
    assert in_title[:3] == [True] * 3
    assert in_title == sorted(in_title, reverse=True)
    assert len(matches) < len(PROBLEMS) / 5


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("?! the", [SCREENING, CHOICE, PAPER]),
        ("kernels", []),
        ("ill positive ratio", []),
        ("conj", [CHOICE, PAPER]),
    ],
)
def test_punctuation_is_ignored_and_solutions_are_not_searched(query, expected):
    assert search_problems(query, [SCREENING, CHOICE, PAPER]) == expected


def test_the_library_and_the_picker_give_the_same_results(instructor):
    client, query = make_client(instructor), {"q": "R-hat", "course": instructor.course_id}
    rows = client.get(reverse("practice:library"), query).context["rows"]
    picker_slugs = client.get(reverse("grading:search-problems"), query).json()["slugs"]
    assert [row.problem.slug for row in rows] == picker_slugs == search_slugs("R-hat")
