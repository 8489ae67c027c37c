"""The order in which workers take jobs, as requested through the lab's pages."""

import pytest
from django.test import Client
from django.urls import reverse

from courses.models import Membership
from jobs import leases
from jobs.models import Job
from jobs.services import enqueue_job
from tests.factories import make_client, make_user
from tests.grading.factories import get_problem_instance, make_assignment
from tests.practice.lab.test_lab import SHORT_RUN, TARGET_URL

pytestmark = pytest.mark.django_db

CAMPUS, HOME = "192.0.2.1", "192.0.2.2"


def request_run(client, address=CAMPUS, url=TARGET_URL, data=SHORT_RUN):
    """Start a lab run from `address`, and return its job."""
    assert client.post(url, data, REMOTE_ADDR=address).status_code == 302
    return Job.objects.latest("queued_at")


def claim_jobs(count):
    return [leases.claim_next_job("interactive", "worker") for _ in range(count)]


def test_graded_work_goes_first_then_course_members_then_accounts_then_guests(student, classmate, outsider):
    problem_instance = get_problem_instance(
        make_assignment(student.course, problems=["tune-the-proposal"]), student
    )
    graded_url = reverse("grading:lab-problem", args=[problem_instance.variant_id])
    jobs = [
        request_run(Client()),
        request_run(make_client(outsider)),
        request_run(make_client(classmate)),
        request_run(make_client(student), url=graded_url, data={"scale": "1"}),
    ]
    assert claim_jobs(4) == jobs[::-1]


def test_a_visitor_who_drops_their_cookie_does_not_delay_a_student(student):
    for _ in range(20):
        request_run(Client())
    assert [request_run(make_client(student))] == claim_jobs(1)


@pytest.mark.parametrize("people", [("student", "classmate"), ("visitor", "visitor")])
def test_owners_of_one_priority_are_served_round_robin(request, people):
    first, second = (
        make_client(None if name == "visitor" else request.getfixturevalue(name)) for name in people
    )
    first_jobs = [request_run(first) for _ in range(3)]
    second_jobs = [request_run(second) for _ in range(2)]
    assert claim_jobs(5) == [first_jobs[0], second_jobs[0], first_jobs[1], second_jobs[1], first_jobs[2]]


def test_all_guests_at_one_address_are_one_round_robin_client():
    for _ in range(10):
        request_run(Client())
    job = request_run(Client(), HOME)
    assert claim_jobs(2)[1] == job


def test_new_guests_at_the_same_address_do_not_starve_a_guest_who_was_served_before():
    client = Client()
    request_run(client)
    job = request_run(client)
    claim_jobs(1)
    request_run(Client())
    assert claim_jobs(1) == [job]


def test_throwaway_accounts_delay_no_student_and_only_briefly_a_guest(student):
    for number in range(30):
        request_run(make_client(make_user(f"throwaway{number}")))
    guest_job, student_job = request_run(Client(), HOME), request_run(make_client(student))
    order = claim_jobs(32)
    assert (order.index(student_job), order.index(guest_job)) == (0, 11)


@pytest.mark.parametrize("changes", [{"dropped": True}, {"unconfirmed": True}])
def test_a_dropped_or_unconfirmed_student_has_account_priority(student, classmate, changes):
    Membership.objects.filter(pk=classmate.pk).update(**changes)
    jobs = [request_run(make_client(classmate)), request_run(make_client(student))]
    assert claim_jobs(2) == jobs[::-1]


def test_jobs_without_an_owner_keep_their_order_and_are_one_client(student):
    ownerless = [enqueue_job("sample") for _ in range(3)]
    owned = enqueue_job("sample", owner=student.user)
    assert claim_jobs(4) == [ownerless[0], owned, *ownerless[1:]]


def test_the_progress_panel_counts_only_the_jobs_that_go_first(student):
    client = Client()
    guest_job = request_run(client)
    student_job = request_run(make_client(student))
    assert "Waiting to start…" in make_client(student).get(student_job.get_absolute_url()).text
    assert "Waiting to start, behind 1 other…" in client.get(guest_job.get_absolute_url()).text
