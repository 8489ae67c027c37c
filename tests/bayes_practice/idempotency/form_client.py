"""A test client that checks CSRF tokens and can send one form several times, as a browser does."""

from copy import deepcopy
from http.cookies import SimpleCookie

from django.test import Client

from tests.access.forms import CSRF_FIELD, parse_forms
from tests.factories import make_client


def create_browser(person=None):
    browser = Client(enforce_csrf_checks=True, headers={"Accept": "text/html"})
    browser.cookies = make_client(person).cookies
    return browser


def clone_browser(browser):
    """Return a client with a copy of the cookies. What it receives never reaches `browser`."""
    clone = create_browser()
    clone.cookies = SimpleCookie(deepcopy(dict(browser.cookies)))
    return clone


def load_form(browser, page_url, action_url=None, **values):
    """Return the POST data of the page's form that posts to `action_url`, by default `page_url`."""
    forms = parse_forms(browser.get(page_url))
    form = next(form for form in forms if (form.method, form.url) == ("post", action_url or page_url))
    return form.fields | {CSRF_FIELD: form.csrf_token} | values


def post_twice(browser, url, data, **options):
    """Post twice with the same cookies, discard the first response, and return the second."""
    clone_browser(browser).post(url, data)
    return browser.post(url, data, **options)
