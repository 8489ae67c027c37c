from playwright.sync_api import expect

from tests.factories import make_client
from tests.grading.marks_helpers import build_url
from tests.grading.scans.batches.helpers import build_tiff
from tests.live.browser import sign_in


def build_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_files_are_uploaded_and_read_without_a_reload(live_site, page, exam, instructor):
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + build_url("scans", exam))
    file_input, summary = page.get_by_label("Choose files"), page.locator("[data-received]")
    stack = build_tiff(2)
    contents = {"stack.tif": stack, "notes.txt": b"Notes", "copy.tif": stack, "cut.pdf": b"%PDF-1.7"}
    file_input.set_input_files([build_file(name, content) for name, content in contents.items()])
    expect(summary).to_have_text(
        "Uploaded 2 files. copy.tif was uploaded before, and changed nothing. 1 file not uploaded."
    )
    expect(page.get_by_text("2 pages need a person")).to_be_visible()
    expect(page.get_by_text("1 file could not be read")).to_be_visible()
    # The refusal is still there, so the finished job has not reloaded the page.
    expect(page.locator("[data-uploads] > li")).to_contain_text("notes.txt Not uploaded.")

    session_cookies = page.context.cookies()
    page.context.clear_cookies(name="sessionid")
    file_input.set_input_files(build_file("rest.tif", build_tiff(1, "B")))
    expect(page.locator("[data-uploads]")).to_contain_text("You are signed out.")
    page.context.add_cookies(session_cookies)
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("3 pages need a person")).to_be_visible()
