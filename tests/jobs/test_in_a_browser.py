import pytest
from django.urls import reverse
from pypdf import PdfReader

from jobs.services import enqueue_job
from tests.factories import make_client
from tests.live.browser import sign_in, wait_for_job


@pytest.mark.parametrize("javascript", [True, False])
def test_the_page_follows_a_job_to_its_download(live_site, browser, student, tmp_path, javascript):
    job = enqueue_job("sample", {"wait_for": str(tmp_path / "go")}, owner=student.user, title="A chain")
    with browser.new_context(java_script_enabled=javascript) as context:
        page = context.new_page()
        sign_in(page, live_site, make_client(student))
        page.goto(live_site.url + job.get_absolute_url())
        wait_for_job(page, page.get_by_label("Sampling… 25%"))
        (tmp_path / "go").touch()
        wait_for_job(page, link := page.get_by_role("link", name="draws é.csv"))
        with page.expect_download() as download:
            link.click()
        assert download.value.path().read_bytes() == b"0.5\n"


@pytest.mark.parametrize("javascript", [True, False])
def test_one_click_downloads_a_practice_sheet(live_site, browser, javascript):
    with browser.new_context(java_script_enabled=javascript) as context:
        page = context.new_page()
        page.goto(live_site.url + reverse("grading:practice-sheet"))
        page.get_by_role("button", name="Make the sheet").click()
        page.wait_for_url("**seed=*")
        sheet_url = page.url
        with page.expect_download(timeout=90_000) as solutions:
            page.get_by_role("link", name="Download the solutions").click()
        assert "Solutions" in PdfReader(solutions.value.path()).pages[0].extract_text()
        with page.expect_download() as problems:
            page.get_by_role("link", name="problems.pdf").click()
        expected_name = solutions.value.suggested_filename.replace("solutions", "problems")
        assert problems.value.suggested_filename == expected_name
        page.get_by_role("link", name="Go back").click()
        page.wait_for_url(sheet_url)
