import pytest
from django.urls import reverse

from jobs.testing import run_jobs
from tests.factories import make_client
from tests.fixed_questions import FAIR_COIN_SOURCE
from tests.practice.authoring.samples import create_published_problem

TOPIC_KEY = "coins & dice"
ESCAPED_TITLE = "Coins &amp; dice"


@pytest.fixture(autouse=True)
def problems(instructor):
    other_source = FAIR_COIN_SOURCE.replace("A fair coin", "Another coin").replace(
        "Coins & dice", "COINS & DICE"
    )
    return [
        create_published_problem(instructor, source, released=True)
        for source in (FAIR_COIN_SOURCE, other_source)
    ]


def test_the_library_groups_and_filters_every_spelling(student, outsider):
    page = make_client(student).get(reverse("practice:library"), {"topic": "Coins & Dice"})
    assert [(title, len(rows)) for _, title, rows in page.context["groups"]] == [("Coins & dice", 2)]
    assert ESCAPED_TITLE not in make_client(outsider).get(reverse("practice:library")).text


def test_the_tutor_stays_in_the_topic_and_progress_reports_it(student, instructor, course):
    client = make_client(student)
    url = client.post(reverse("practice:continue"), {"topic": TOPIC_KEY}).url
    assert "Continue in this topic" in client.post(url, {"answer": "0.5"}, follow=True).text
    pages = [
        client.get(reverse("practice:home")),
        client.get(reverse("practice:progress")),
        make_client(instructor).get(reverse("grading:class-progress", args=[course.pk])),
    ]
    assert all(ESCAPED_TITLE in page.text for page in pages)


def test_a_set_can_be_generated_from_the_topic(instructor, course):
    client, url = make_client(instructor), reverse("grading:new-course-set", args=[course.pk])
    assert f"<legend>{ESCAPED_TITLE}</legend>" in client.get(url).text
    client.post(url, {"way": "generate", "count": 2, "topics": TOPIC_KEY, "tools": "by-hand"})
    assert (course.sets.get().title, course.sets.get().problem_count) == ("Coins & dice", 2)


def test_a_practice_sheet_can_be_printed_on_the_topic(student):
    options = {"topic": TOPIC_KEY, "count": 2, "size": "a4", "seed": 1}
    make_client(student).get(reverse("grading:practice-sheet-file", args=["problems"]), options)
    run_jobs()
    job = student.user.jobs.get()
    assert job.title == "Practice sheet: Coins & dice"
    assert [file.name.startswith("coins-dice-") for file in job.files.all()] == [True, True]
