"""Values that views read from a request: arrival time, client address, POST data and redirect target."""

import ipaddress
from datetime import datetime

from django.conf import settings
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

# A WSGI environ key. It has no HTTP_ prefix, so a client cannot set it.
RECEIVED_AT_KEY = "bayes_practice.received_at"


def get_received_at(request: HttpRequest) -> datetime:
    """Return when the server had received the whole body, before any queueing.

    Deadlines are compared with this time. Under another WSGI server, return the current time.
    """
    received_at: datetime = request.META.get(RECEIVED_AT_KEY) or timezone.now()
    return received_at


def get_client_address(request: HttpRequest) -> str:
    """Return the client's IPv4 address, or its IPv6 /64 network, all of which one client controls."""
    text: str = request.META.get("REMOTE_ADDR", "")
    try:
        address = ipaddress.IPv6Address(text)
    except ValueError:
        return text
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def get_post_data(request: HttpRequest) -> QueryDict | None:
    """Return the data of a POST request, or None so that a form stays unbound."""
    return request.POST if request.method == "POST" else None


def get_return_url(url: str, default: str) -> str:
    """Return `url` if it is a path on this site, and otherwise `default`."""
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else default


def get_next_path(request: HttpRequest) -> str:
    """Return the `next` query parameter if it is a path on this site, or else an empty string."""
    return get_return_url(request.GET.get("next", ""), "")


def get_site_url(request: HttpRequest) -> str:
    """Return the site's base URL without a trailing slash: `PUBLIC_URL`, or else the request's origin."""
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def is_script_request(request: HttpRequest) -> bool:
    """Return whether `sendRequest` in static/js/script-requests.js made `request`."""
    return request.headers.get("Accept") == "application/json"


def is_xhr_request(request: HttpRequest) -> bool:
    """Return whether `request` has the `SCRIPT_HEADERS` of static/js/uploads.js."""
    return request.headers.get("X-Requested-With") == "XMLHttpRequest"
