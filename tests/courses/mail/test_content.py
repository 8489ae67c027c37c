"""What a message contains, what is stored about it, and when it becomes obsolete."""

import pytest
from django.apps import apps
from django.core import serializers
from django.urls import reverse
from django.utils import timezone

from courses.accounts.links import issue_links
from courses.memberships.services import erase_student, join_by_code
from courses.models import Course, Membership, User
from tests.courses.mail.helpers import get_message, get_status_codes, request_links
from tests.factories import make_client


def update_membership(membership, **fields):
    Membership.objects.filter(pk=membership.pk).update(**fields)


CHANGES = {
    "dropped": lambda issuer, membership: update_membership(membership, dropped=True),
    "issuer dropped": lambda issuer, membership: update_membership(issuer, dropped=True),
    "claimed": lambda issuer, membership: update_membership(
        membership, user=User.objects.create_user("claimer")
    ),
    "archived": lambda issuer, membership: Course.objects.update(archived_at=timezone.now()),
    "link downloaded": lambda issuer, membership: issue_links(issuer, [membership], ""),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_waiting_message_is_cancelled_when_it_is_obsolete(
    server, instructor, unclaimed, run_worker, change
):
    request_links(instructor)
    CHANGES[change](instructor, unclaimed)
    run_worker()
    assert (server.messages, get_message(unclaimed).state) == ([], "cancelled")


def test_a_waiting_message_follows_a_corrected_address(server, instructor, unclaimed, run_worker):
    request_links(instructor)
    update_membership(unclaimed, email="corrected@example.edu")
    run_worker()
    assert server.get_recipients() == ["corrected@example.edu"]


def test_a_mailed_link_stops_working_when_the_address_in_the_username_changes(
    server, instructor, unclaimed, run_worker
):
    update_membership(unclaimed, email="", username="Typo@example.edu")
    request_links(instructor)
    run_worker()
    urls = server.get_urls("Typo@example.edu")
    assert get_status_codes(urls) == [200]
    update_membership(unclaimed, username="right@example.edu")
    assert get_status_codes(urls) == [404]


def test_messages_do_not_make_a_merge_conflict(server, instructor, unclaimed, outsider, course, run_worker):
    unconfirmed = join_by_code(outsider, course, "R", "", None)
    make_client(instructor).post(
        reverse("courses:membership-link", args=[course.pk, unconfirmed.pk]), {"mail": ""}
    )
    request_links(instructor)
    run_worker()
    make_client(outsider).post(server.get_urls(unclaimed.email)[0])
    assert [membership.user for membership in course.memberships.exclude(pk=instructor.pk)] == [outsider]


def dump_database():
    return serializers.serialize("json", [row for model in apps.get_models() for row in model.objects.all()])


def test_no_token_is_stored_and_erasure_removes_the_address(server, instructor, student, client, run_worker):
    client.post(reverse("courses:forgotten"), {"login": "student"})
    url = reverse("courses:membership-link", args=[student.course_id, student.pk])
    make_client(instructor).post(url, {"mail": ""})
    run_worker()
    dump = dump_database()
    assert [url.split("/")[-2] in dump for url in server.get_urls(student.email)] == [False, False]
    erase_student(student)
    assert student.email not in dump_database()


def test_a_link_quoted_in_a_reply_is_not_stored(server, instructor, unclaimed, run_worker):
    server.add_replies("BODY", "451 Blocked URL http://testserver/link/Xy7-aB3dE9fG1hJ5kL0mN2pQ4rS6tU8v/ \0")
    request_links(instructor)
    run_worker()
    assert get_message(unclaimed).detail == "451 Blocked URL http://testserver/link/***/"


def test_a_waiting_recovery_message_is_cancelled_when_the_address_changes(
    server, outsider, client, run_worker
):
    client.post(reverse("courses:forgotten"), {"login": "outsider"})
    User.objects.update(email="new@example.edu")
    run_worker()
    assert server.messages == []
