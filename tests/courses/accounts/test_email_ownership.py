"""An address that nobody has verified reserves nothing, and never blocks its owner."""

import pytest
from django.contrib import auth
from django.urls import reverse

from bayes_practice.cli import main
from courses.accounts.links import issue_links
from courses.accounts.tokens import get_recovery_path
from courses.models import User
from jobs.testing import run_jobs
from tests.factories import PASSWORD, make_client, make_user

pytestmark = pytest.mark.django_db

ADDRESS = "ana@example.edu"
OWNER_PASSWORD = "likelihood times prior"
SIGN_UP_DATA = {"name": "Ana", "username": "ana", "email": "Ana@Example.edu", "password": OWNER_PASSWORD}
NEW_PASSWORD_DATA = {"password": "a different password", "again": "a different password"}


@pytest.fixture
def other_user():
    """An account that typed the owner's address first."""
    return make_user("other", email=ADDRESS)


@pytest.fixture
def receive_urls(settings, mailoutbox):
    """Turn mail on. The returned function delivers the outbox, and returns the URLs in the new messages."""
    settings.EMAIL_CONFIGURED = True

    def get_urls():
        mailoutbox.clear()
        run_jobs()
        return [word for message in mailoutbox for word in message.body.split() if word.startswith("http")]

    return get_urls


def sign_up(client):
    client.post(reverse("courses:sign-up"), SIGN_UP_DATA)
    return User.objects.get(username="ana")


def sign_in(login, password):
    """Return the username that a new browser is signed in to, or an empty string."""
    client = make_client(None)
    client.post(reverse("courses:sign-in"), {"username": login, "password": password})
    return auth.get_user(client).get_username()


def request_recovery(login):
    make_client(None).post(reverse("courses:forgotten"), {"login": login})


def get_verified_email(username="ana"):
    return User.objects.get(username=username).verified_email


def create_users(prefix, count):
    for index in range(count):
        make_user(f"{prefix}{index}", email=ADDRESS)


def test_without_a_mail_server_the_password_selects_the_account(other_user, client):
    sign_up(client)
    usernames = [sign_in(ADDRESS, password) for password in (OWNER_PASSWORD, PASSWORD, "x")]
    assert usernames == [
        "ana",
        "other",
        "",
    ]


def test_an_account_can_change_to_an_address_that_another_typed(other_user, outsider):
    data = {"name": "N", "username": "outsider", "email": ADDRESS, "current_password": PASSWORD}
    make_client(outsider).post(reverse("courses:account"), data)
    assert User.objects.get(pk=outsider.pk).email == ADDRESS


@pytest.mark.parametrize(("earlier_count", "later_count"), [(30, 0), (0, 30)])
def test_many_accounts_with_the_address_do_not_block_its_owner(client, earlier_count, later_count):
    create_users("earlier", earlier_count)
    sign_up(client)
    create_users("later", later_count)
    assert sign_in(ADDRESS, OWNER_PASSWORD) == "ana"


def test_a_verified_account_comes_before_any_number_of_others(client, receive_urls):
    create_users("earlier", 30)
    owner = sign_up(client)
    create_users("later", 30)
    client.post(*receive_urls())
    assert sign_in(ADDRESS, OWNER_PASSWORD) == "ana"
    request_recovery(ADDRESS)
    assert [int(url.split("/")[-3]) for url in receive_urls()] == [owner.pk]


def test_the_browsers_last_account_comes_before_any_number_of_others(client):
    create_users("earlier", 30)
    sign_up(client)
    create_users("later", 30)
    client.post(reverse("courses:sign-out"))
    client.post(reverse("courses:sign-in"), {"username": ADDRESS, "password": OWNER_PASSWORD})
    assert auth.get_user(client).get_username() == "ana"


def test_another_accounts_lockout_does_not_block_the_owner(other_user, client):
    sign_up(client)
    for _ in range(10):
        sign_in("other", "wrong")
    assert (sign_in("other", PASSWORD), sign_in(ADDRESS, OWNER_PASSWORD)) == ("", "ana")


def test_sharing_an_address_gives_no_free_password_guesses(client):
    sign_up(client)
    make_user("other", email=ADDRESS)
    assert {sign_in(ADDRESS, PASSWORD) for _ in range(10)} == {"other"}
    assert sign_in("ana", OWNER_PASSWORD) == ""


def test_recovery_by_a_shared_address_names_each_account(other_user, client, receive_urls, mailoutbox):
    sign_up(client)
    receive_urls()
    request_recovery(ADDRESS)
    _, owner_url = receive_urls()
    [message] = mailoutbox
    assert f'Username "ana":\n{owner_url}' in message.body
    make_client(None).post(owner_url, NEW_PASSWORD_DATA)
    assert sign_in(ADDRESS, NEW_PASSWORD_DATA["password"]) == "ana"
    assert (get_verified_email(), get_verified_email("other")) == (ADDRESS, "")


def test_another_account_cannot_exhaust_the_owners_recovery_limit(other_user, client, receive_urls):
    owner = sign_up(client)
    for _ in range(5):
        request_recovery("other")
    receive_urls()
    request_recovery(ADDRESS)
    assert owner.pk in [int(url.split("/")[-3]) for url in receive_urls()]


def test_only_the_account_that_asked_can_use_a_verification_link(outsider, client, receive_urls):
    sign_up(client)
    [url] = receive_urls()
    assert make_client(None).post(url).url.startswith(reverse("courses:sign-in"))
    assert make_client(outsider).post(url).status_code == 404
    assert client.get(url).status_code == 200
    assert (get_verified_email(), get_verified_email("outsider")) == ("", "")
    client.post(url)
    assert get_verified_email() == ADDRESS


def test_a_new_address_is_unverified_and_the_old_link_does_not_verify_it(client, receive_urls):
    sign_up(client)
    [old_url] = receive_urls()
    client.post(old_url)
    data = SIGN_UP_DATA | {"email": "new@example.edu", "current_password": OWNER_PASSWORD}
    client.post(reverse("courses:account"), data)
    assert (client.post(old_url).status_code, get_verified_email()) == (404, "")
    client.post(*receive_urls())
    assert get_verified_email() == "new@example.edu"


def test_a_verification_link_expires(client, receive_urls, settings):
    sign_up(client)
    [url] = receive_urls()
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert client.post(url).status_code == 404


def test_verification_messages_are_rate_limited(outsider, receive_urls):
    counts = []
    for _ in range(4):
        make_client(outsider).post(reverse("courses:send-verification"))
        counts.append(len(receive_urls()))
    assert counts == [1, 1, 1, 0]


def test_the_operators_recovery_link_verifies_nothing(other_user, client):
    assert client.post(get_recovery_path(other_user), NEW_PASSWORD_DATA).status_code == 302
    assert get_verified_email("other") == ""


@pytest.mark.parametrize(("typed", "expected"), [("ro3@example.edu", "ro3@example.edu"), (ADDRESS, "")])
def test_a_mailed_sign_in_link_verifies_the_address_it_went_to(
    instructor, unclaimed, client, receive_urls, typed, expected
):
    make_client(instructor).post(reverse("courses:links", args=[instructor.course_id]), {"mail": ""})
    client.post(*receive_urls(), SIGN_UP_DATA | {"email": typed})
    assert get_verified_email() == expected


def test_a_downloaded_sign_in_link_verifies_nothing(instructor, unclaimed, client):
    client.post(issue_links(instructor, [unclaimed], "")[0].url, SIGN_UP_DATA | {"email": unclaimed.email})
    assert get_verified_email() == ""


def test_the_operator_must_choose_among_accounts_that_share_an_address(other_user, client, capsys):
    sign_up(client)
    assert main(["recover-account", ADDRESS]) == 1
    assert "other, ana" in capsys.readouterr().err
