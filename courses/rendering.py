"""Response helpers that the views of this app and of later apps share."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import slugify

from courses.models import Course, Membership
from jobs.rendering import build_attachment_response


def render_course_page(
    request: HttpRequest, membership: Membership, template_name: str, tab: str = "people", **context: Any
) -> HttpResponse:
    """Render a page of the course of `membership`, the requesting user's, with `tab` as the current tab."""
    return render(request, template_name, {"membership": membership, "tab": tab, **context})


def build_file_name(course: Course, suffix: str) -> str:
    """Return a download's file name: the slug of the course title, a hyphen and `suffix`."""
    return f"{slugify(course.title) or 'course'}-{suffix}"


def build_download_response(course: Course, suffix: str, content: bytes, content_type: str) -> HttpResponse:
    """Return `content` as an attachment that is named by `build_file_name`."""
    return build_attachment_response(build_file_name(course, suffix), content, content_type)


def render_notice(request: HttpRequest, heading: str, text: str, status: int = 200) -> HttpResponse:
    """Render a page that has only `heading` and the paragraph `text`."""
    return render(request, "courses/notice.html", {"heading": heading, "notice": text}, status=status)
