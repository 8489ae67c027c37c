"""Converts the exceptions of the permission getters and rate limits into responses."""

from urllib.parse import urlsplit

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from courses.permissions import SignInRequiredError
from courses.rate_limits import RateLimitError
from jobs.exceptions import TooManyJobsError


def redirect_to_sign_in(request: HttpRequest) -> HttpResponse:
    """Return a redirect to the sign-in page, with the page that the visitor was viewing as `next`."""
    return_path = request.get_full_path()
    is_htmx = "HX-Request" in request.headers
    if is_htmx or request.method == "POST":
        # The URL of an htmx fragment or of a form's action may not serve a full page.
        page = urlsplit(
            request.headers.get("HX-Current-URL") or request.headers.get("Referer") or return_path
        )
        return_path = page._replace(scheme="", netloc="").geturl()
    response = redirect_to_login(return_path)
    return HttpResponseClientRedirect(response.url) if is_htmx else response


class SignInRedirectMiddleware(MiddlewareMixin):
    """Redirects on `SignInRequiredError`, and returns status 429 for an exceeded rate or job limit."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, SignInRequiredError):
            return redirect_to_sign_in(request)
        if isinstance(exception, RateLimitError | TooManyJobsError):
            context = {"heading": "Please wait a little", "notice": str(exception)}
            response = render(request, "courses/notice.html", context, status=429)
            response["Retry-After"] = exception.retry_after
            return response
        return None
