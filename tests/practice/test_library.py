import re
from itertools import product

import pytest
from django.urls import reverse

from bayes_engine import TOPICS, bank
from courses.models import SiteSettings, User
from courses.rate_limits import RateLimit
from practice import services
from practice.forms import LibraryFilterForm
from practice.models import IssuedVariant
from practice.selectors import get_variant_partition
from tests.factories import PASSWORD
from tests.practice.samples import CHOICE, PAPER, SCREENING

pytestmark = pytest.mark.django_db

START = reverse("practice:start", args=["beta-mean"])
CONTINUE = reverse("practice:continue")


def test_reading_pages_stores_nothing(client):
    for url in (
        "/",
        "/problems/",
        "/problems/beta-mean/",
        "/progress/",
        "/progress/history/",
        "/calculator/",
    ):
        assert client.get(url).status_code == 200
    assert [client.get(url).status_code for url in (START, CONTINUE)] == [405, 405]
    assert not User.objects.exists()
    assert not client.session.keys()


def test_one_click_on_a_topic_gives_a_visitor_a_question_from_the_practice_partition(client):
    text = client.post(CONTINUE, {"topic": "conjugate-updates"}, follow=True).text
    issued_variant = IssuedVariant.objects.get()
    assert (issued_variant.problem.topic, issued_variant.problem.level, issued_variant.owner.is_guest) == (
        "conjugate-updates",
        1,
        True,
    )
    assert get_variant_partition(graded=False).contains_variant(
        issued_variant.problem, issued_variant.engine_variant.scope
    )
    assert 'name="answer"' in text
    assert 'name="topic" value="conjugate-updates"' in text


def test_starting_twice_gives_the_same_numbers_unless_new_ones_are_asked_for(client):
    first = client.post(START).url
    assert client.post(START, {"after": "not-an-id"}).url == first
    after = {"after": IssuedVariant.objects.get().pk}
    assert first != client.post(START, after).url == client.post(START, after).url


def test_skipping_moves_on_to_another_problem(client):
    client.post(CONTINUE)
    skipped = IssuedVariant.objects.get()
    client.post(CONTINUE, {"after": skipped.pk})
    assert IssuedVariant.objects.latest("issued_at").problem is not skipped.problem


def test_nobody_can_start_problems_without_limit(client, monkeypatch):
    monkeypatch.setattr(
        services, "NEW_VARIANT_RATE_LIMIT", RateLimit("test", 1, services.NEW_VARIANT_RATE_LIMIT.window)
    )
    client.post(START)
    assert client.post(START, {"after": IssuedVariant.objects.get().pk}).status_code == 429


def test_unknown_problems_and_topics_are_not_found(client):
    assert client.post(reverse("practice:start", args=["no-such"])).status_code == 404
    assert client.post(CONTINUE, {"topic": "astrology"}).status_code == 404


def test_with_guest_practice_off_even_an_existing_guest_must_sign_in(client):
    page = client.post(START).url
    site = SiteSettings.get_current()
    site.guest_practice = False
    site.save()
    responses = [
        client.get(page),
        client.post(START),
        client.post(CONTINUE),
        client.get("/problems/beta-mean/"),
    ]
    assert all(response.url.startswith(reverse("courses:sign-in")) for response in responses)
    assert "Sign in to practise" in client.get("/").text


def test_signing_in_keeps_a_guests_work(client, outsider):
    page = client.post(START).url
    client.post(page, {"answer": "0"})
    client.post(reverse("courses:sign-in"), {"username": outsider.username, "password": PASSWORD})
    assert (outsider.variants.count(), outsider.submissions.count()) == (1, 1)
    assert "1 attempt" in client.get(reverse("practice:history")).text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [SCREENING, CHOICE, PAPER]),
        ({"topic": "conjugate-updates", "level": "2"}, [PAPER]),
        ({"tools": "hand"}, [SCREENING, CHOICE]),
        ({"q": "BINOMIAL  prior"}, [CHOICE]),
        ({"q": "reversed conditional"}, [SCREENING]),
        ({"q": "unicorn"}, []),
        ({"level": "9", "tools": "paper"}, [PAPER]),
    ],
)
def test_the_library_filters_and_searches(query, expected):
    assert LibraryFilterForm(query).filter_problems([SCREENING, CHOICE, PAPER]) == expected


def test_the_library_lists_every_problem_once_and_says_when_nothing_matches(client):
    slugs = re.findall(r'formaction="/problems/([\w-]+)/start/', client.get("/problems/").text)
    assert sorted(slugs) == sorted(bank())
    assert "No problem matches" in client.get("/problems/", {"q": "unicorn"}).text


@pytest.mark.parametrize("topic", TOPICS)
def test_every_problem_renders_from_question_to_solution(client, topic):
    for slug, problem in bank().items():
        if problem.topic == topic and not problem.sampler:
            page = client.post(reverse("practice:start", args=[slug])).url
            for part, action in product(problem.parts, ("hint:1", "walk", "show-step:1", "solution")):
                suffix = f"-{part.letter}" if part.letter else ""
                text = client.post(page, {"action": action + suffix}).text
                assert " style=" not in text, slug
            assert "Worked solution" in text, slug


@pytest.mark.parametrize("topic", TOPICS)
def test_each_topic_has_notes_with_real_headings_that_its_problems_link_to(client, topic):
    url = reverse("practice:note", args=[topic])
    assert all(part in client.get(url).text for part in ("<h2>", "<math", "<svg"))
    assert url in client.get(reverse("practice:notes")).text
    assert url in client.post(CONTINUE, {"topic": topic}, follow=True).text
