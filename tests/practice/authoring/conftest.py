import pytest

from practice.authoring import checks


@pytest.fixture(autouse=True)
def fewer_draws(monkeypatch):
    monkeypatch.setattr(checks, "FULL_DRAW_COUNT", 60)
