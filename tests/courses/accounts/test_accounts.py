from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore
from django.urls import reverse
from django.utils import timezone

from bayes_practice import settings as site_settings
from bayes_practice.cli import main
from courses.accounts import services, sessions
from courses.accounts.tokens import get_setup_path
from courses.models import SiteSettings, User
from courses.permissions import SignInRequiredError
from courses.rate_limits import RateLimit, RateLimitError
from courses.tasks import prune_expired_rows
from jobs.models import Job
from jobs.testing import run_jobs
from tests.factories import PASSWORD, make_client

pytestmark = pytest.mark.django_db

NEW_PASSWORD = "likelihood times prior"
SIGN_UP_DATA = {"name": "Ana", "username": "Ana", "email": "Ana@Example.edu", "password": NEW_PASSWORD}


def sign_in(client, login, password=PASSWORD, query=""):
    return client.post(reverse("courses:sign-in") + query, {"username": login, "password": password})


def is_signed_in(client):
    return client.get(reverse("courses:account")).status_code == 200


@pytest.fixture
def anonymous_request(rf):
    request = rf.get("/")
    request.user, request.session = AnonymousUser(), SessionStore()
    return request


def test_a_visitor_becomes_one_guest_who_is_not_signed_in(anonymous_request, client, settings):
    guest = sessions.ensure_user(anonymous_request)
    assert sessions.ensure_user(anonymous_request) == guest
    anonymous_request.session.save()
    client.cookies[settings.SESSION_COOKIE_NAME] = anonymous_request.session.session_key
    assert client.get(reverse("courses:sign-up")).context["guest"] == guest
    assert not is_signed_in(client)


def test_the_administrator_can_turn_guest_practice_off(administrator, anonymous_request, guest):
    make_client(administrator).post(reverse("courses:site"), {})
    assert not SiteSettings.get_current().guest_practice
    for anonymous_request.user in (AnonymousUser(), guest):
        with pytest.raises(SignInRequiredError):
            sessions.ensure_user(anonymous_request)


def test_guests_and_sign_ups_stop_at_their_limits(anonymous_request, client, monkeypatch):
    monkeypatch.setattr(services, "NEW_GUEST_LIMIT", RateLimit("none", 0, timedelta(hours=1)))
    monkeypatch.setattr(services, "SIGN_UP_LIMIT", services.NEW_GUEST_LIMIT)
    with pytest.raises(RateLimitError):
        sessions.ensure_user(anonymous_request)
    assert client.post(reverse("courses:sign-up"), SIGN_UP_DATA).status_code == 429
    assert not User.objects.exists()


def test_only_idle_guests_are_pruned(guest, outsider, anonymous_request):
    anonymous_request.user = User.objects.create_user("guest:back", is_guest=True)
    anonymous_request.user.seen_at = timezone.now() - timedelta(days=31)
    User.objects.update(seen_at=anonymous_request.user.seen_at)
    sessions.ensure_user(anonymous_request)
    prune_expired_rows()
    assert set(User.objects.all()) == {outsider, anonymous_request.user}


def test_signing_up_keeps_the_guests_row_and_makes_no_instructor(guest):
    client = make_client(guest)
    client.post(reverse("courses:sign-up"), {**SIGN_UP_DATA, "is_instructor": "on"})
    user = User.objects.get()
    assert (user.pk, user.username, user.is_guest, user.is_instructor) == (guest.pk, "ana", False, False)
    assert is_signed_in(client)


@pytest.mark.parametrize(
    "invalid_data",
    [
        {"username": "OUTSIDER"},
        {"username": "a@example.edu"},
        {"email": "outsider"},
        {"password": "password"},
        {"name": "a\0b"},
    ],
)
def test_an_invalid_sign_up_names_the_field(client, outsider, invalid_data):
    assert (
        client.post(reverse("courses:sign-up"), SIGN_UP_DATA | invalid_data).context["form"].errors.keys()
        == invalid_data.keys()
    )


def test_signing_in_brings_the_guests_rows_and_typed_work_along(guest, outsider):
    job = Job.objects.create(name="any", owner=guest)
    client = make_client(guest)
    session = client.session
    session["typed"] = "0.64"
    session.save()
    sign_in(client, "outsider")
    assert Job.objects.get(pk=job.pk).owner == outsider
    assert not User.objects.filter(is_guest=True).exists()
    assert client.session["typed"] == "0.64"
    assert client.session.session_key != session.session_key


@pytest.mark.parametrize("login", ["outsider", " OUTSIDER ", "Outsider@Example.EDU"])
def test_sign_in_takes_a_username_or_address_in_any_case(client, outsider, login):
    sign_in(client, login)
    assert is_signed_in(client)
    client.post(reverse("courses:sign-out"))
    assert not is_signed_in(client)


@pytest.mark.parametrize(
    ("next_url", "expected_url"), [("/join/", "/join/"), ("//example.org/", "/"), ("admin", "/")]
)
def test_sign_in_leads_only_to_paths_of_this_site(client, outsider, next_url, expected_url):
    assert sign_in(client, "outsider", query=f"?next={next_url}").url == expected_url


def test_an_htmx_request_is_sent_to_sign_in_and_back_to_its_page(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/courses/?a=1"}
    response = client.post(reverse("courses:account"), headers=headers)
    assert response["HX-Redirect"] == "/sign-in/?next=/courses/%3Fa%3D1"


def test_a_password_change_needs_the_old_one_and_signs_other_devices_out(outsider):
    current_client, other_client = make_client(outsider), make_client(outsider)
    change = {"password": NEW_PASSWORD, "again": NEW_PASSWORD}
    current_client.post(reverse("courses:password"), {**change, "current_password": "wrong"})
    assert is_signed_in(other_client)
    current_client.post(reverse("courses:password"), {**change, "current_password": PASSWORD})
    assert (is_signed_in(current_client), is_signed_in(other_client)) == (True, False)


def test_a_new_address_needs_the_password(outsider):
    details = {"name": "N", "username": "outsider", "email": "new@example.edu"}
    client = make_client(outsider)
    assert "current_password" in client.post(reverse("courses:account"), details).context["form"].errors
    client.post(reverse("courses:account"), {**details, "current_password": PASSWORD})
    assert User.objects.get().email == "new@example.edu"


def test_the_setup_link_makes_one_instructor(client):
    path = get_setup_path()
    assert client.post("/setup/guess/", SIGN_UP_DATA).status_code == 404
    client.post(path, SIGN_UP_DATA)
    assert User.objects.filter(is_instructor=True, is_administrator=True).count() == 1
    assert get_setup_path() is None
    assert make_client(None).post(path, {**SIGN_UP_DATA, "username": "b", "email": ""}).status_code == 404


def test_the_setup_link_also_promotes_an_existing_account(outsider):
    make_client(outsider).post(get_setup_path())
    assert User.objects.get().is_administrator


def test_the_operators_link_recovers_any_account_once(client, instructor, capsys):
    assert main(["recover-account", "Instructor"]) == 0
    path = capsys.readouterr().out.split()[-1]
    client.post(path, {"password": NEW_PASSWORD, "again": NEW_PASSWORD})
    assert is_signed_in(client)
    assert make_client(None).get(path).status_code == 404
    assert main(["recover-account", "nobody"]) == 1


def test_a_recovery_mail_goes_to_the_account_and_the_page_gives_nothing_away(
    client, outsider, settings, mailoutbox
):
    settings.EMAIL_CONFIGURED = True
    known, unknown = (
        client.post(reverse("courses:forgotten"), {"login": login}) for login in ("outsider", "x")
    )
    run_jobs()
    assert known.text == unknown.text
    [message] = mailoutbox
    assert message.to == [outsider.email]
    [url] = [word for word in message.body.split() if word.startswith("http")]
    assert client.get(url).status_code == 200


def test_passwords_are_stored_as_argon2id(settings, client):
    settings.PASSWORD_HASHERS = site_settings.PASSWORD_HASHERS
    assert User.objects.create_user("ana", PASSWORD).password.startswith(
        "argon2$argon2id$v=19$m=19456,t=2,p=1$"
    )
    sign_in(client, "ana")
    assert is_signed_in(client)
