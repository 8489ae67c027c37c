"""Web processes never import or call Typst, which holds the GIL while it runs."""

import subprocess
import sys
from unittest.mock import Mock

import pytest
from django.db import transaction
from django.urls import reverse

from exports.pdf import typesetting
from tests.access.test_every_url import RULES, FixtureLookup
from tests.factories import make_client

VIEWERS = ("instructor", "student", "administrator", "visitor")


@pytest.mark.slow
def test_loading_the_site_does_not_import_typst_or_opencv():
    script = (
        "import sys, bayes_practice.server.preload;"
        "print('grading.urls' in sys.modules, 'typst' in sys.modules or 'cv2' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]


@pytest.mark.parametrize("name", sorted(RULES))
def test_no_request_calls_typst(name, request, db, monkeypatch):
    get_compiler = Mock(side_effect=AssertionError(f"{name} calls Typst"))
    monkeypatch.setattr(typesetting, "_get_compiler", get_compiler)
    rule, fixtures = RULES[name], FixtureLookup(request)
    viewer = getattr(fixtures, next((role for role in VIEWERS if role in rule.allowed), "visitor"))
    url, data = reverse(name, kwargs=rule.args(fixtures), query=rule.query(fixtures)), rule.data(fixtures)
    client = make_client(viewer)
    with transaction.atomic():
        client.get(url)
        transaction.set_rollback(True)
    client.post(url, data)
    get_compiler.assert_not_called()
