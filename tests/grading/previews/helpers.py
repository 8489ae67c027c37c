"""Confirm a grade preview as an instructor would."""

import re

from grading.previews.views import TOKEN_FIELD
from grading.scores.gradebook import Gradebook


def find_preview_token(response):
    """Return the token on the page's confirm button, or None if the page shows no preview."""
    match = re.search(rf'name="{TOKEN_FIELD}" value="(\w+)"', response.text)
    return match and match[1]


def post_and_confirm(client, url, data=None, **options):
    """POST `data` and, if the response is a preview, POST it again with that preview's token."""
    response = client.post(url, data or {}, **options)
    if token := find_preview_token(response):
        return client.post(url, {**(data or {}), TOKEN_FIELD: token}, **options)
    return response


def get_course_total(student):
    """Return the percentage that the instructor's gradebook shows."""
    course = student.course
    [row] = Gradebook(course).load_rows(course.memberships.filter(pk=student.pk))
    return row.totals.overall
