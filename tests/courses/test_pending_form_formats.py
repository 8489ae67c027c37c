"""Sessions outlive an upgrade, so the key of pending form data identifies its format.

A new format needs a new key: data under the old key is then ignored instead of being misread.
"""

import re
from pathlib import Path
from types import SimpleNamespace

from courses.pending_forms import PendingFormData


def test_the_session_keys_are_unchanged():
    root = Path(__file__).parents[2]
    sources = (path.read_text() for app in ("grading", "practice") for path in (root / app).rglob("*.py"))
    keys = {key for source in sources for key in re.findall(r'PendingFormData\("(.+?)"\)', source)}
    assert keys == {
        "problem text",
        "question form",
        "typed answer",
        "paper answers",
        "typed marks",
        "typed quiz entries",
        "rubric grade",
        "typed regrade reply",
        "typed regrade request",
    }


def test_the_stored_layout_is_unchanged():
    request, pending = SimpleNamespace(session={}), PendingFormData("sample")
    pending.store_data(request, "/work/", ["0.5", ""])
    assert request.session == {"sample": ["/work/", ["0.5", ""]]}
    pending.store_data(request, "/work/", ["0.5", ""], "7")
    assert request.session == {"sample": ["/work/", ["0.5", ""], "7"]}
