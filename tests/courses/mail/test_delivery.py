"""How each SMTP reply and network failure is recorded and retried."""

import logging
from datetime import timedelta

import pytest
from django.urls import reverse

from courses.accounts.links import issue_links
from courses.models import Membership, SignInLink
from tests.courses.mail.helpers import (
    get_addresses,
    get_message,
    get_states,
    get_status_codes,
    get_status_page,
    request_links,
)
from tests.factories import make_client
from tests.live.smtp import DISCONNECT, NO_REPLY, SmtpServer, configure_mailer


@pytest.mark.parametrize("stage", ["RCPT", "DATA", "BODY"])
def test_a_permanent_refusal_names_the_student_and_stops_nobody_else(
    server, instructor, students, run_worker, stage
):
    refused = students.pop(1)
    server.add_replies(stage, "550 5.1.1 <b>No such user</b>", recipient=refused.email)
    request_links(instructor)
    run_worker()
    run_worker(hours=1)
    assert server.get_recipients() == get_addresses(students)
    assert get_states(instructor) == {refused: "failed"} | dict.fromkeys(students, "sent")
    page = get_status_page(instructor, state="failed")
    assert [message.membership for message in page.context["page"]] == [refused]
    assert refused.name in page.text
    assert "550 5.1.1 &lt;b&gt;No such user&lt;/b&gt;" in page.text
    assert {link.membership for link in SignInLink.objects.all()} == set(students)


@pytest.mark.parametrize(
    ("stage", "reply"),
    [
        *((stage, "451 4.7.1 Greylisted") for stage in ("RCPT", "DATA", "BODY")),
        *((stage, "421 4.3.2 Shutting down") for stage in ("RCPT", "DATA", "BODY")),
        ("RCPT", DISCONNECT),
        ("DATA", DISCONNECT),
        ("DATA", NO_REPLY),
    ],
)
def test_a_temporary_failure_is_retried_and_stops_nobody_else(
    server, instructor, students, run_worker, stage, reply
):
    deferred = students.pop(1)
    server.add_replies(stage, reply, recipient=deferred.email)
    request_links(instructor)
    run_worker()
    run_worker(minutes=2)
    assert server.get_recipients() == get_addresses([*students, deferred])
    assert get_status_codes(server.get_urls(deferred.email)) == [200]
    assert set(get_states(instructor).values()) == {"sent"}


def test_retries_back_off_and_end_without_blaming_the_address(server, instructor, unclaimed, run_worker):
    server.add_replies("RCPT", *["451 4.3.0 Try later"] * 20)
    request_links(instructor)
    delay, delays = timedelta(), []
    for _ in range(8):
        run_worker(seconds=delay.total_seconds())
        run_worker(seconds=5)
        message = get_message(unclaimed)
        delay = message.next_attempt_at - message.attempted_at
        delays.append(round(delay.total_seconds()))
    assert delays == [30, 60, 120, 240, 480, 960, 1800, 1800]
    assert (server.connection_count, message.state) == (8, "waiting")
    run_worker(days=3)
    message = get_message(unclaimed)
    assert message.state == "failed"
    assert message.detail == (
        "It could not be sent within 3 days. The mail server's last error: 451 4.3.0 Try later"
    )


@pytest.mark.parametrize("reply", [NO_REPLY, DISCONNECT, "unreadable"])
def test_a_lost_acknowledgement_leaves_a_working_link_and_sends_no_duplicate(
    server, instructor, students, run_worker, reply
):
    server.add_replies("BODY", reply, recipient=students[1].email)
    request_links(instructor)
    run_worker()
    run_worker(hours=2)
    assert get_status_codes(server.get_urls(students[1].email)) == [200]
    request_links(instructor)
    run_worker()
    assert server.get_recipients() == get_addresses(students)
    assert get_states(instructor) == dict.fromkeys(students, "sent") | {students[1]: "uncertain"}


@pytest.mark.parametrize(
    ("stage", "reply"),
    [
        ("CONNECT", "421 4.3.2 Too busy"),
        ("CONNECT", "554 5.7.1 Your host is blocked"),
        ("AUTH", "535 5.7.8 Wrong password"),
        ("MAIL", "550 5.7.1 Sender is not allowed"),
        ("MAIL", "451 4.7.0 Rate limit"),
        ("RCPT", "530 5.7.0 Authentication required"),
        ("RCPT", "553 5.7.1 Sender address rejected: not owned by user"),
        ("BODY", "554 5.2.252 SendAsDenied"),
    ],
)
def test_a_site_error_is_reported_once_and_the_messages_wait(
    server, instructor, administrator, students, run_worker, caplog, stage, reply
):
    server.add_replies(stage, reply, reply)
    request_links(instructor)
    run_worker()
    run_worker(minutes=1)
    assert server.connection_count == 2
    assert get_states(instructor) == dict.fromkeys(students, "waiting")
    assert get_status_page(instructor).text.count(reply) == 1
    assert make_client(administrator).get(reverse("courses:site-mail")).text.count(reply) == 1
    assert [reply in record.message for record in caplog.records if record.levelno >= logging.ERROR] == [True]
    run_worker(minutes=2)
    assert sorted(server.get_recipients()) == get_addresses(students)
    assert get_status_page(instructor).context["site_error"] == ""


def test_a_site_error_for_some_recipients_does_not_block_the_queue(server, instructor, students, run_worker):
    for blocked in students[:2]:
        server.add_replies("RCPT", *["530 5.7.0 Authentication required"] * 9, recipient=blocked.email)
    request_links(instructor)
    for _ in range(3):
        run_worker(minutes=2)
    assert server.get_recipients() == get_addresses(students[2:])


def test_messages_wait_for_a_server_that_is_down(settings, instructor, students, run_worker):
    with SmtpServer() as server:
        configure_mailer(settings, server.port)
    request_links(instructor)
    run_worker()
    with SmtpServer(server.port) as server:
        run_worker(minutes=1)
    assert sorted(server.get_recipients()) == get_addresses(students)


@pytest.mark.parametrize("reply", ["421 4.7.0 Too many messages on this connection", DISCONNECT])
def test_a_limit_on_messages_per_connection_causes_no_delay(server, instructor, students, run_worker, reply):
    server.add_replies("MAIL", None, None, None, reply)
    request_links(instructor)
    run_worker()
    assert (server.get_recipients(), server.connection_count) == (get_addresses(students), 2)


def test_an_error_at_quit_changes_no_result(server, instructor, students, run_worker):
    server.add_replies("QUIT", "5" * 10_000)
    request_links(instructor)
    run_worker()
    assert get_states(instructor) == dict.fromkeys(students, "sent")


def test_a_missing_or_invalid_address_fails_for_that_student_only(server, instructor, students, run_worker):
    Membership.objects.filter(pk=students[0].pk).update(email="")
    Membership.objects.filter(pk=students[1].pk).update(email="", username="a@example.edu, b@example.edu")
    Membership.objects.filter(pk=students[2].pk).update(email="", username='"@[')
    Membership.objects.filter(pk=students[3].pk).update(email="", username="renée@example.edu")
    request_links(instructor)
    run_worker()
    assert server.get_recipients() == get_addresses(students[4:])
    assert [get_message(student).state for student in students] == ["failed"] * 4 + ["sent"] * 2


def test_an_invalid_sender_is_a_site_error(server, settings, instructor, unclaimed, run_worker):
    settings.DEFAULT_FROM_EMAIL = "a@example.edu, b@example.edu"
    request_links(instructor)
    run_worker()
    assert "BAYES_PRACTICE_EMAIL_FROM" in get_status_page(instructor).context["site_error"]


def test_the_text_arrives_unchanged_in_seven_bits(server, instructor, unclaimed, run_worker):
    Membership.objects.filter(pk=unclaimed.pk).update(name="Renée\n.\n.O'Neil")
    request_links(instructor)
    run_worker()
    [(_, message)] = server.messages
    assert message.get_content().splitlines()[:3] == ["Hello Renée", ".", ".O'Neil,"]
    assert message.as_bytes().isascii()


@pytest.mark.parametrize("stage", ["RCPT", "BODY"])
@pytest.mark.parametrize("reply", ["550 No", "451 Later"])
def test_a_message_that_was_not_accepted_leaves_the_earlier_link_working(
    server, instructor, unclaimed, run_worker, stage, reply
):
    [earlier] = issue_links(instructor, [unclaimed], "")
    server.add_replies(stage, reply)
    request_links(instructor, who="all")
    run_worker()
    assert get_status_codes([earlier.url]) == [200]


@pytest.mark.parametrize(
    ("stage", "reply"), [("RCPT", "451 Later"), ("CONNECT", "421 Busy"), ("BODY", NO_REPLY)]
)
def test_a_recovery_message_arrives_once_despite_a_failure(
    server, outsider, client, run_worker, stage, reply
):
    server.add_replies(stage, reply)
    client.post(reverse("courses:forgotten"), {"login": "outsider"})
    run_worker()
    run_worker(minutes=10)
    assert get_status_codes(server.get_urls(outsider.email)) == [200]
