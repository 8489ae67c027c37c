import pytest

from tests.accessibility.audit import DESKTOP, Auditor


@pytest.fixture(scope="module")
def shared_page(browser):
    """One profile for a whole module, so that style sheets and fonts are fetched once."""
    with browser.new_context(reduced_motion="reduce") as context:
        yield context.new_page()


@pytest.fixture
def auditor(shared_page, live_server):
    """The server has no worker, so a job stays in progress until the test calls `run_jobs`."""
    auditor = Auditor(shared_page, live_server)
    auditor.sign_in_as(None)
    shared_page.set_viewport_size(DESKTOP)
    yield auditor
    shared_page.goto("about:blank")
