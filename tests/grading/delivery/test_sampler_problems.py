"""Sampler problems as homework and in a quiz, through the students' own pages."""

import csv
import io
import re
import statistics
from datetime import timedelta

import pytest

from grading.models import ProblemInstance
from grading.scores.selectors import get_score
from grading.scores.services import finalize_and_get_score
from jobs.testing import run_jobs
from practice.models import LabRun, PregeneratedVariant
from tests.factories import make_client
from tests.grading.delivery.test_quiz import QuizTab
from tests.grading.factories import (
    get_assignment_url,
    get_correct_answer,
    get_problem_instance,
    make_assignment,
)

SLUGS = ["tune-the-proposal", "chain-file-interval", "run-logistic"]


def find_lab_urls(page):
    return re.findall(r'href="(/lab/graded/[^"]+/)"', page.text)


def find_csv_urls(page):
    return re.findall(r'href="([^"]+\.csv)"', page.text)


def calculate_interval(download, params):
    rows = csv.DictReader(io.StringIO(download.text))
    draws = [float(row["theta"]) for row in rows if int(row["iteration"]) > params["burn_in"]]
    cuts = statistics.quantiles(draws, n=round(2 / (1 - params["level"])), method="inclusive")
    return f"({cuts[0]:.6g}, {cuts[-1]:.6g})"


def run_tuned_sampler(client, lab, problem_instance):
    """Run the sampler with a proposal SD that suits the hidden target."""
    client.post(lab, {"scale": problem_instance.variant.engine_variant.key})
    run_jobs()
    return str(problem_instance.variant.engine_variant.key)


@pytest.fixture
def quiz(clock, course, student):
    quiz = make_assignment(course, "quiz", SLUGS, minutes=20, due_at=clock.now + timedelta(hours=1))
    run_jobs()
    return quiz


def test_homework_is_done_with_the_chains_that_were_run_at_publishing(course, student):
    homework, client = make_assignment(course, problems=SLUGS), make_client(student)
    assert not ProblemInstance.objects.exists()
    run_jobs()
    assert (ProblemInstance.objects.count(), PregeneratedVariant.objects.count()) == (3, 0)
    urls = [get_assignment_url(homework, "problem", number) for number in (1, 2, 3)]
    tuning, chains, logistic = (get_problem_instance(homework, student, number) for number in (1, 2, 3))
    assert (
        "You have no lab run with that SD"
        in client.post(urls[0], {"answer": get_correct_answer(tuning)}).text
    )
    client.post(urls[0], {"answer": run_tuned_sampler(client, find_lab_urls(client.get(urls[0]))[0], tuning)})
    download = client.get(find_csv_urls(client.get(urls[1]))[0])
    client.post(urls[1], {"answer": calculate_interval(download, chains.variant.params)})
    assert client.get(find_csv_urls(client.get(urls[2]))[0]).status_code == 200
    client.post(urls[2], {"answer": get_correct_answer(logistic)})
    assert [(score.solved, len(score.attempts)) for score in get_score(homework, student).problems] == [
        (True, 1)
    ] * 3


def test_a_quiz_says_when_an_sd_was_never_run_and_marks_it_once_it_is(quiz, student, clock):
    tab = QuizTab(quiz, student, clock)
    page, (tuning, chains, logistic) = (
        tab.load_page(),
        (get_problem_instance(quiz, student, number) for number in (1, 2, 3)),
    )
    assert (
        "You have no lab run" in tab.post_draft(get_correct_answer(tuning)).json()["entries"]["1"]["message"]
    )
    assert "You have no lab run" in tab.post_action("review").text
    run_tuned_sampler(tab.client, find_lab_urls(page)[0], tuning)
    assert "You have no lab run" not in tab.load_page().text
    tab.post_draft(calculate_interval(tab.client.get(find_csv_urls(page)[0]), chains.variant.params), 2)
    tab.post_draft(get_correct_answer(logistic), 3)
    clock.advance(minutes=21)
    assert finalize_and_get_score(quiz, student).points == 3


def test_the_lab_and_data_are_open_only_while_the_quiz_is_and_after_release(quiz, student, clock):
    client, tuning = make_client(student), get_problem_instance(quiz, student)
    lab = f"/lab/graded/{tuning.variant_id}/"
    addresses = [lab, f"/lab/graded/{get_problem_instance(quiz, student, 2).variant_id}/data.csv"]

    def get_status_codes():
        return {client.get(address).status_code for address in addresses}

    assert get_status_codes() == {404}
    tab = QuizTab(quiz, student, clock)
    assert get_status_codes() == {200}
    tab.post_action("hand-in")
    assert get_status_codes() == {404}
    clock.advance(hours=2)
    assert find_lab_urls(tab.load_page())[0] == lab
    assert get_status_codes() == {200}
    assert "only while it is open" in client.post(lab, {"scale": 1}).text
    student.dropped = True
    student.save()
    assert get_status_codes() == {404}


def test_staff_see_the_runs_that_decide_a_mark_but_cannot_add_one(quiz, student, instructor, clock):
    tab, staff = QuizTab(quiz, student, clock), make_client(instructor)
    lab = find_lab_urls(tab.load_page())[0]
    run_tuned_sampler(tab.client, lab, get_problem_instance(quiz, student))
    assert "only its student" in staff.post(lab, {"scale": 1}).text
    assert staff.get(lab).context["runs"] == [LabRun.objects.get()]
