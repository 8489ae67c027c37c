"""Resending and retrying messages from the course's status page."""

from django.urls import reverse

from courses.models import Membership
from jobs.testing import run_jobs
from tests.courses.mail.helpers import get_addresses, get_message, get_states, request_links
from tests.factories import make_client
from tests.live.smtp import DISCONNECT


def test_the_instructor_resends_once_to_a_corrected_address(server, instructor, students, run_worker):
    server.add_replies("RCPT", None, "550 No such user")
    request_links(instructor)
    run_worker()
    Membership.objects.filter(pk=students[1].pk).update(email="corrected@example.edu")
    data = {"resend": get_message(students[1]).pk}
    for _ in range(2):
        make_client(instructor).post(reverse("courses:mail", args=[instructor.course_id]), data)
        run_worker()
    assert server.get_recipients()[5:] == ["corrected@example.edu"]
    assert get_states(instructor) == dict.fromkeys(students, "sent")


def test_resending_all_failed_messages_skips_uncertain_ones(server, instructor, students, run_worker):
    server.add_replies("BODY", "550 No", DISCONNECT, "550 No")
    request_links(instructor)
    run_worker()
    make_client(instructor).post(reverse("courses:mail", args=[instructor.course_id]), {"resend_failed": ""})
    run_worker()
    assert sorted(server.get_recipients()) == get_addresses(students)


def test_a_message_of_another_course_cannot_be_resent(
    server, instructor, other_instructor, unclaimed, run_worker
):
    request_links(instructor)
    run_worker()
    url = reverse("courses:mail", args=[other_instructor.course_id])
    make_client(other_instructor).post(url, {"resend": get_message(unclaimed).pk})
    run_worker()
    assert server.get_recipients() == [unclaimed.email]


def test_the_instructor_can_retry_at_once(server, instructor, unclaimed, run_worker):
    server.add_replies("AUTH", "535 Wrong password")
    request_links(instructor)
    run_worker()
    make_client(instructor).post(reverse("courses:mail", args=[instructor.course_id]), {"retry": ""})
    run_jobs()
    assert server.get_recipients() == [unclaimed.email]


def test_repeating_a_request_while_it_waits_sends_one_message(server, instructor, students, run_worker):
    request_links(instructor, who="all")
    request_links(instructor, who="all")
    run_worker()
    assert server.get_recipients() == get_addresses(students)


def test_using_the_link_confirms_an_uncertain_message(server, instructor, unclaimed, outsider, run_worker):
    server.add_replies("BODY", DISCONNECT)
    request_links(instructor)
    run_worker()
    links_url = reverse("courses:links", args=[instructor.course_id])
    assert make_client(instructor).get(links_url).context["failure_count"] == 1
    make_client(outsider).post(*server.get_urls(unclaimed.email))
    assert get_message(unclaimed).state == "sent"
