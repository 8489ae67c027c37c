import environ
import pytest
from django.core import mail
from django.core.exceptions import ImproperlyConfigured
from django.urls import path

from bayes_practice.environment import build_mailer, format_allowed_host, parse_public_url

urlpatterns = [path("fail/", lambda request: 1 / 0)]


def build_backend(settings, url):
    settings.MAILERS = {"default": build_mailer(environ.Env.email_url_config(url))}
    return mail.mailers["default"]


@pytest.mark.parametrize(
    ("url", "port", "username", "password", "use_tls", "use_ssl"),
    [
        ("smtp+tls://user:password@mail.example.edu:587", 587, "user", "password", True, False),
        ("smtp+tls://a%40b.edu:p%2Fw+d@mail.example.edu", 587, "a@b.edu", "p/w+d", True, False),
        ("smtp+ssl://user:0123@mail.example.edu", 465, "user", "0123", False, True),
        ("smtp://mail.example.edu", 25, None, None, False, False),
    ],
)
def test_an_email_url_configures_smtp(settings, url, port, username, password, use_tls, use_ssl):
    backend = build_backend(settings, url)
    assert (backend.host, backend.port, backend.timeout) == ("mail.example.edu", port, 20)
    assert (backend.username, backend.password) == (username, password)
    assert (backend.use_tls, backend.use_ssl) == (use_tls, use_ssl)


def test_the_console_and_file_urls_deliver_a_message(settings, tmp_path, capsys):
    for url in ("consolemail://", f"filemail:///{tmp_path}"):
        build_backend(settings, url).send_messages([mail.EmailMessage("Welcome", to=["a@example.edu"])])
    (file,) = tmp_path.iterdir()
    assert "Subject: Welcome" in file.read_text()
    assert "Subject: Welcome" in capsys.readouterr().out


@pytest.mark.parametrize("host", ["Bayes.Example.edu", "bayes.example.edu.:8443", "[2001:db8::1]:8443"])
def test_the_host_of_the_public_url_is_allowed(rf, settings, host):
    settings.ALLOWED_HOSTS = [format_allowed_host(parse_public_url(f"https://{host}"))]
    assert rf.get("/", headers={"Host": host}).get_host() == host


def test_an_smtp_url_without_a_host_is_refused(settings):
    with pytest.raises(ImproperlyConfigured, match="BAYES_PRACTICE_EMAIL_URL has no host"):
        build_backend(settings, "smtp+tls://")


@pytest.mark.django_db
@pytest.mark.urls(__name__)
@pytest.mark.parametrize(("url", "status_code"), [("/fail/", 500), ("/missing/", 404)])
def test_debug_pages_may_use_their_inline_styles(client, settings, url, status_code):
    settings.DEBUG, client.raise_request_exception = True, False
    response = client.get(url, headers={"Accept": "text/html"})
    assert (response.status_code, "<style" in response.text) == (status_code, True)
    assert "Content-Security-Policy" not in response
