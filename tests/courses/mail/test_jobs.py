"""The jobs that send mail: crashes, concurrent workers, queues and the migration of old jobs."""

import smtplib
from contextlib import closing
from importlib import import_module
from unittest.mock import patch

import pytest
from django.urls import reverse
from django.utils import timezone

from courses.accounts.emails import CONTENT_CLASSES
from courses.accounts.links import get_link_membership, issue_links
from courses.mail.delivery import DeliveryAttempt
from courses.mail.services import LINK_JOB, get_queue, queue_sign_in_links
from courses.mail.smtp import MailConnection, TemporaryError
from courses.models import OutgoingMessage
from jobs import leases
from jobs.models import Job
from jobs.testing import run_jobs
from tests.courses.mail.helpers import get_addresses, get_message, get_status_codes, request_links
from tests.historical_models import get_historical_apps
from tests.live.smtp import DISCONNECT


def send_with_interruption(reply_code):
    """Run the jobs, and stop the worker abruptly when it receives `reply_code`."""
    original = smtplib.SMTP.getreply

    def call_and_exit(client):
        reply = original(client)
        if reply[0] == reply_code:
            client.close()
            raise SystemExit
        return reply

    with patch.object(smtplib.SMTP, "getreply", call_and_exit), pytest.raises(SystemExit):
        run_jobs()
    leases.recover_jobs(Job.objects.filter(state="running"))


@pytest.mark.parametrize(("reply_code", "expected_state"), [(354, "sent"), (252, "uncertain")])
def test_a_worker_that_dies_sends_each_message_once(
    server, instructor, students, run_worker, reply_code, expected_state
):
    server.add_replies("BODY", "252 Accepted")
    request_links(instructor)
    send_with_interruption(reply_code)
    run_worker()
    run_worker(minutes=3)
    assert server.get_recipients() == get_addresses(students)
    assert get_message(students[0]).state == expected_state
    assert get_status_codes(server.get_urls(students[0].email)) == [200]


def test_two_workers_with_one_message_send_it_once(server, instructor, unclaimed):
    request_links(instructor)
    queue = get_queue(LINK_JOB)
    for attempt in [DeliveryAttempt(queue.get(), queue, CONTENT_CLASSES) for _ in range(2)]:
        with closing(MailConnection()) as connection:
            attempt.send_message(connection)
    assert get_status_codes(server.get_urls(unclaimed.email)) == [200]
    assert get_message(unclaimed).state == "sent"


def test_mail_leaves_the_interactive_workers_during_a_site_error(server, outsider, client):
    server.add_replies("CONNECT", DISCONNECT)
    for _ in range(2):
        client.post(reverse("courses:forgotten"), {"login": "outsider"})
        run_jobs()
    queue_names = list(Job.objects.order_by("queued_at").values_list("queue_name", flat=True))
    assert (queue_names, len(server.messages)) == (["interactive", "bulk", "interactive"], 2)


def test_a_job_yields_the_worker_between_batches(server, instructor, students, monkeypatch):
    monkeypatch.setattr("courses.mail.delivery.BATCH_SECONDS", 0)
    request_links(instructor)
    assert run_jobs() == 6
    assert server.get_recipients() == get_addresses(students)


def test_the_migration_moves_unfinished_mail_jobs_to_the_outbox(server, instructor, students, outsider):
    old_jobs = get_historical_apps().get_model("jobs", "Job").objects
    asked_at = timezone.now()
    issue_links(instructor, students[:1], "")
    payload = {
        "issuer": instructor.pk,
        "holder": None,
        "site": "http://old",
        "asked_at": asked_at.isoformat(),
    }
    for state, memberships in [("queued", students[:3]), ("failed", students[3:4]), ("done", students[4:])]:
        legacy_payload = {"places": [membership.pk for membership in memberships]}
        old_jobs.create(name="mail-links", lane="bulk", state=state, payload=payload | legacy_payload)
    old_jobs.create(name="mail-recovery", lane="interactive", payload={"user": outsider.pk, "site": ""})
    import_module("courses.migrations.0005_convert_mail_jobs").convert_mail_jobs(get_historical_apps(), None)
    run_jobs()
    assert sorted(server.get_recipients()) == [outsider.email, *get_addresses(students[1:3])]
    assert get_message(students[3]).state == "failed"


def test_a_retry_keeps_a_link_that_was_handed_out_during_sending(instructor, unclaimed):
    queue_sign_in_links(instructor, [unclaimed], "http://testserver")
    links = []

    class DeferringConnection:
        def send_message(self, recipient, claim_message):
            claim_message()
            links.extend(issue_links(instructor, [unclaimed], ""))
            raise TemporaryError("451 Try later")

    class AcceptingConnection:
        def send_message(self, recipient, claim_message):
            claim_message()

    for connection in (DeferringConnection(), AcceptingConnection()):
        DeliveryAttempt(OutgoingMessage.objects.get(), get_queue(LINK_JOB), CONTENT_CLASSES).send_message(
            connection
        )
    assert get_link_membership(links[0].url.strip("/").rpartition("/")[2]) == unclaimed
