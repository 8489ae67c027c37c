from dataclasses import replace
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from courses.accounts import passwords
from courses.request_data import get_client_address
from tests.factories import PASSWORD


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    return now


def try_sign_in(login, password=PASSWORD, address="192.0.2.1", client=None):
    data = {"username": login, "password": password}
    return (client or Client()).post(reverse("courses:sign-in"), data, REMOTE_ADDR=address).status_code == 302


def guess_password(login, attempt_count, **options):
    for _ in range(attempt_count):
        try_sign_in(login, "wrong", **options)


def test_guessing_pauses_one_account_at_one_address_for_five_minutes(student, classmate, clock):
    guess_password("student", 5)
    guess_password("STUDENT@example.edu", 5)
    assert not try_sign_in("student")
    assert try_sign_in("classmate")
    assert try_sign_in("student", address="192.0.2.2")
    clock[0] += timedelta(minutes=5)
    assert try_sign_in("student")


def test_correct_passwords_are_not_counted(student):
    assert all(try_sign_in("student") for _ in range(12))


def test_guessing_from_many_addresses_is_stopped_but_not_the_students_own_browser(student, monkeypatch):
    monkeypatch.setattr(passwords, "ACCOUNT_LIMIT", replace(passwords.ACCOUNT_LIMIT, max_count=3))
    own = Client()
    try_sign_in("student", client=own)
    own.post(reverse("courses:sign-out"))
    for n in range(3):
        guess_password("student", 1, address=f"198.51.100.{n}")
    assert not try_sign_in("student")
    assert try_sign_in("student", client=own)


def test_an_address_over_its_limit_gets_fewer_attempts_but_is_never_denied_access(
    student, classmate, monkeypatch
):
    monkeypatch.setattr(passwords, "ADDRESS_LIMIT", replace(passwords.ADDRESS_LIMIT, max_count=2))
    guess_password("classmate", 3)
    assert not try_sign_in("classmate")
    assert try_sign_in("student")


def test_an_ipv6_network_counts_as_one_address(rf):
    texts = ["2001:db8::1", "2001:db8::2", "::ffff:192.0.2.1"]
    addresses = [get_client_address(rf.get("/", REMOTE_ADDR=text)) for text in texts]
    assert addresses == ["2001:db8::/64", "2001:db8::/64", "192.0.2.1"]
