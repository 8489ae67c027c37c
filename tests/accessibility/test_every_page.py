"""Audits every URL, except those listed as not being pages."""

import pytest
from django.urls import reverse

from tests.access.test_every_url import RULES, FixtureLookup
from tests.factories import make_client

# Actions, redirects, downloads and pieces of pages.
NON_PAGE_URLS = {
    f"{app}:{name}"
    for app, names in {
        "courses": "apply-roster change-membership change-students delete-section join-code "
        "membership-link send-verification sign-out",
        "grading": "anonymous-grading grading-claims missing-work answer-file answer-page "
        "assignment-state class-time copy-set delete-set draft export-course "
        "export-submissions quiz-state scan-image "
        "review-claims upload-scans "
        "lab-data practice-sheet-file resolve-outage search-problems set-file trial "
        "upload-scans use-problem-marks",
        "jobs": "download progress retry",
        "practice": "continue delete-problem download-revision lab-data lab-draws lab-preset preview "
        "preview-text publish-revision release-problem restore-revision start",
    }.items()
    for name in names.split()
}
# With the arguments of their rules these refuse, redirect or download. Other tests here open them.
SEPARATELY_AUDITED_URLS = {"courses:recover", "courses:setup", "courses:join", "grading:export-marks"}
VIEWERS = ("visitor", "instructor", "student", "administrator")


def get_viewer_and_url(name, request):
    rule, fixtures = RULES[name], FixtureLookup(request)
    viewer = getattr(fixtures, next(role for role in VIEWERS if role in rule.allowed))
    return viewer, reverse(name, kwargs=rule.args(fixtures), query=rule.query(fixtures))


@pytest.mark.parametrize("name", sorted(RULES.keys() - NON_PAGE_URLS - SEPARATELY_AUDITED_URLS))
def test_the_page_is_accessible(name, request, auditor):
    viewer, url = get_viewer_and_url(name, request)
    auditor.sign_in_as(viewer)
    auditor.audit_paths(url)
    assert auditor.page.url.endswith(url), "This leads elsewhere, so its own page was not audited"


@pytest.mark.parametrize("name", sorted(NON_PAGE_URLS))
def test_what_is_left_out_is_no_page(name, request, db):
    viewer, url = get_viewer_and_url(name, request)
    response = make_client(viewer).get(url)
    assert response.status_code in (200, 204, 302, 303, 405)
    assert b"<html" not in response.getvalue()
