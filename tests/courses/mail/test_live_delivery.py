"""Mail through the real server and workers."""

import os
import signal
from datetime import timedelta

from django.db.models import F
from django.urls import reverse
from playwright.sync_api import expect

from courses.models import OutgoingMessage
from tests.factories import add_students, make_client
from tests.live.browser import sign_in
from tests.live.fixtures import create_site_on_test_database
from tests.live.smtp import SmtpServer


def test_the_page_follows_a_refusal_a_killed_worker_and_a_resend(transactional_db, instructor, course, page):
    students = add_students(course, 4)
    with (
        SmtpServer() as server,
        create_site_on_test_database(EMAIL_URL=f"smtp://127.0.0.1:{server.port}") as site,
    ):
        site.env["BAYES_PRACTICE_URL"] = site.url
        site.start_server("--web-processes", 1)
        server.add_replies(
            "BODY",
            None,
            "550 5.7.1 Refused",
            lambda: os.kill(site.get_pids("bulk worker")[-1], signal.SIGKILL),
        )
        sign_in(page, site, make_client(instructor))
        page.goto(site.url + reverse("courses:links", args=[course.pk]))
        page.get_by_role("button", name="E-mail the links").click()
        expect(page.get_by_role("link", name="Sent (2)")).to_be_visible(timeout=90_000)
        OutgoingMessage.objects.update(attempted_at=F("attempted_at") - timedelta(minutes=3))
        expect(page.get_by_role("link", name="Uncertain (1)")).to_be_visible(timeout=60_000)
        refused_row = page.get_by_role("listitem").filter(has_text=students[1].name)
        expect(refused_row).to_contain_text("550 5.7.1 Refused")
        refused_row.get_by_role("button", name="Resend").click()
        expect(page.get_by_role("link", name="Sent (3)")).to_be_visible(timeout=60_000)
        assert server.get_recipients() == [students[index].email for index in (0, 2, 3, 1)]
        assert page.goto(*server.get_urls(students[2].email)).status == 200
