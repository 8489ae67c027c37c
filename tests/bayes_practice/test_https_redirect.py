"""A site with an https:// address, behind proxies that are set up well or badly."""

from urllib.parse import urlsplit

import pytest
from django.templatetags.static import static
from django.test import RequestFactory
from django.test.client import ClientHandler
from django.urls import reverse
from granian.utils.proxies import wrap_wsgi_with_proxy_headers

pytestmark = pytest.mark.django_db

SITE = "https://bayes.example.edu"
FORWARDED = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}


@pytest.fixture(autouse=True)
def use_https(settings):
    settings.SECURE_SSL_REDIRECT, settings.SECURE_SSL_HOST = True, "bayes.example.edu"


def follow_redirects(url, get_proxy_headers, peer="127.0.0.1"):
    """Return the last URL and response. `get_proxy_headers` takes the scheme that the browser used."""
    handler = ClientHandler()
    application = wrap_wsgi_with_proxy_headers(lambda environ, _: handler(environ), ["127.0.0.1"])
    for _ in range(4):
        parts = urlsplit(url)
        headers = get_proxy_headers(parts.scheme)
        request = RequestFactory().get(f"{parts.path}?{parts.query}", headers=headers, REMOTE_ADDR=peer)
        response = application(request.environ, None)
        if "Location" not in response:
            return url, response
        url = response["Location"]
    pytest.fail(f"Endless redirect at {url}")


@pytest.mark.parametrize("query", ["", "?next=%2Fcourses%2F&q=a+b&empty="])
@pytest.mark.parametrize("http_headers", [{}, FORWARDED | {"X-Forwarded-Proto": "http"}])
def test_a_plain_http_visitor_reaches_the_same_address_over_https(query, http_headers):
    path = reverse("courses:sign-in") + query
    url, response = follow_redirects(
        f"http://bayes.example.edu{path}", lambda scheme: FORWARDED if scheme == "https" else http_headers
    )
    assert (url, response.status_code) == (SITE + path, 200)


@pytest.mark.parametrize("path", ["/", "//elsewhere.example/", static("css/base.css")])
@pytest.mark.parametrize(
    ("headers", "peer", "cause"),
    [
        ({}, "127.0.0.1", "The proxy sends no X-Forwarded-Proto header."),
        ({"X-Forwarded-For": "192.0.2.7"}, "127.0.0.1", "The proxy sends no X-Forwarded-Proto header."),
        ({"X-Forwarded-Proto": "https"}, "127.0.0.1", "The proxy sends no X-Forwarded-For header."),
        (FORWARDED, "10.0.0.5", "10.0.0.5, is not in BAYES_PRACTICE_TRUSTED_PROXIES."),
        (FORWARDED | {"X-Forwarded-Proto": "http"}, "127.0.0.1", "X-Forwarded-Proto: http for an HTTPS"),
        (FORWARDED | {"X-Forwarded-Proto": "<b>"}, "127.0.0.1", "X-Forwarded-Proto: &lt;b&gt; for an HTTPS"),
    ],
)
def test_a_misconfigured_proxy_gets_only_a_page_that_names_the_cause(path, headers, peer, cause):
    url, response = follow_redirects(SITE + path, lambda scheme: headers, peer)
    assert url.startswith(f"{SITE}/")
    assert (response.status_code, response["Cache-Control"], list(response.cookies)) == (500, "no-store", [])
    assert cause in response.text


def test_a_site_without_an_https_address_does_not_redirect(client, settings):
    settings.SECURE_SSL_REDIRECT = False
    assert client.get(reverse("courses:sign-in"), headers=FORWARDED).status_code == 200
