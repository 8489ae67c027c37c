import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from bayes_engine import ProblemError, bank, parse_problem
from bayes_engine.attachments.images import decode_image
from bayes_engine.attachments.names import MAX_ATTACHMENT_COUNT
from grading.course.services import purge_course
from practice.authoring import services
from practice.models import ProblemVersion, StoredFile, load_file_content, load_problem_version
from tests.bayes_engine.attachments.samples import (
    ATTACHED_SOURCE,
    ILLUSTRATED_FILES,
    ILLUSTRATED_SOURCE,
    TREES_CSV,
    parse_attached,
    parse_illustrated,
)
from tests.factories import make_client
from tests.grading.factories import get_problem_instance, make_assignment
from tests.live.browser import sign_in
from tests.practice.authoring.samples import build_problem_url, create_draft, publish_source
from tests.practice.samples import issue_variant, rekey_issued_variant

OTHER_CSV = TREES_CSV.replace(b"12.5", b"13.5")


@pytest.fixture
def problem(instructor):
    return services.create_problem(instructor, "Trees", ILLUSTRATED_SOURCE, "", ILLUSTRATED_FILES)


def post_editor(membership, problem, source, files=(), **data):
    uploads = [SimpleUploadedFile(name, content) for name, content in dict(files).items()]
    data = {"source": source, "base": problem.last_number, "files": uploads, **data}
    response = make_client(membership).post(problem.get_absolute_url(), data, follow=True)
    problem.refresh_from_db()
    return response


def test_attaching_replacing_and_removing_save_the_text_as_versions(instructor):
    problem = create_draft(instructor)
    page = post_editor(instructor, problem, ATTACHED_SOURCE, {"trees.csv": TREES_CSV}, action="attach")
    assert (problem.title, page.context["preview"].errors) == ("Tree heights", [])
    assert "4 rows of species, Height_m, age" in page.text
    post_editor(instructor, problem, ATTACHED_SOURCE, {"trees.csv": OTHER_CSV}, action="attach")
    post_editor(instructor, problem, ATTACHED_SOURCE + "# edited", action="save")
    page = post_editor(instructor, problem, ATTACHED_SOURCE + "# unsaved", remove_file="trees.csv")
    assert "No attached file has this name" in page.text
    assert problem.latest_revision.source.endswith("# unsaved")
    files = [revision.load_files().get("trees.csv") for revision in problem.revisions.order_by("number")]
    assert files == [None, TREES_CSV, OTHER_CSV, OTHER_CSV, None]
    client = make_client(instructor)
    assert "trees.csv was replaced." in client.get(build_problem_url("revision", problem, 3)).text
    client.post(build_problem_url("restore-revision", problem, 2))
    assert problem.revisions.get(number=6).load_files() == {"trees.csv": TREES_CSV}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"plot.svg": b"<svg/>"}, "Export the image as PNG"),
        ({"page.png": b"<script>alert(1)</script>"}, "page.png: This is not a PNG"),
        ({f"{index}.csv": TREES_CSV + b"a,1,2" for index in range(MAX_ATTACHMENT_COUNT)}, "at most 20 files"),
        ({}, "Choose a file to attach"),
    ],
)
def test_rejected_file_is_not_stored_but_the_text_is(instructor, problem, files, expected):
    assert expected in post_editor(instructor, problem, "unsaved text", files, action="attach").text
    assert problem.latest_revision.source == "unsaved text"
    assert problem.latest_revision.load_files() == ILLUSTRATED_FILES
    assert StoredFile.objects.count() == len(ILLUSTRATED_FILES)


def test_downloaded_archive_uploads_as_the_same_problem(instructor, problem):
    client = make_client(instructor)
    download = client.get(build_problem_url("download-revision", problem, 1))
    assert download["Content-Type"] == "application/zip"
    upload = {"upload": "yes", "file": SimpleUploadedFile("trees.zip", download.content)}
    client.post(reverse("practice:new-problem", args=[instructor.course_id]), upload)
    copy = instructor.course.problems.exclude(pk=problem.pk).get()
    assert (copy.title, copy.latest_revision.source) == ("Tree heights", ILLUSTRATED_SOURCE)
    assert copy.latest_revision.load_files() == ILLUSTRATED_FILES
    assert StoredFile.objects.count() == len(ILLUSTRATED_FILES)


def test_version_digest_covers_files_and_is_unchanged_without_them(db):
    plain = bank()["beta-mean"]
    expected = hashlib.sha256(f"beta-mean\n{plain.source}".encode()).hexdigest()[:32]
    assert ProblemVersion.from_problem(plain).digest == expected
    first, second = (
        ProblemVersion.from_problem(parse_attached(content)) for content in (TREES_CSV, OTHER_CSV)
    )
    load_problem_version.cache_clear()
    load_file_content.cache_clear()
    assert [version.problem.attached_values["Height_m"][0] for version in (first, second)] == [12.5, 13.5]


def test_files_are_copied_with_a_course_and_deleted_with_their_last_user(
    instructor, other_instructor, problem
):
    ProblemVersion.from_problem(parse_problem(ILLUSTRATED_SOURCE, problem.slug, files=ILLUSTRATED_FILES))
    services.copy_problems(instructor.course, other_instructor.course)
    services.delete_draft(problem)
    copy = other_instructor.course.problems.get()
    assert copy.latest_revision.load_files() == ILLUSTRATED_FILES
    purge_course(other_instructor.course)
    assert not StoredFile.objects.exists()


def test_practice_page_shows_the_data_and_withholds_the_solution_image(student):
    issued_variant, client = issue_variant(student.user, parse_illustrated()), make_client(student)
    question_url, solution_url = (
        decode_image(ILLUSTRATED_FILES[name]).data_url for name in ("map.png", "working.png")
    )
    page = client.get(issued_variant.get_absolute_url()).text
    assert all(text in page for text in (question_url, "trees.csv: 4 rows", "9.25", "read.csv"))
    assert solution_url not in page
    assert (
        solution_url
        in client.post(issued_variant.get_absolute_url(), {"action": "solution"}, follow=True).text
    )


def test_student_downloads_the_assigned_file_but_no_hidden_one(instructor, student, classmate):
    source = ATTACHED_SOURCE + '[[data]]\nfile = "draws.csv"\nhidden = true'
    files = {"trees.csv": TREES_CSV, "draws.csv": b"theta\n0.123456"}
    problem = services.create_problem(instructor, "Trees", source, "", files)
    publish_source(instructor, problem, source)
    assignment = make_assignment(instructor.course, problems=[problem.slug])
    services.save_revision(instructor, problem, source, file_changes={"trees.csv": OTHER_CSV})
    publish_source(instructor, problem, source)
    url = reverse("grading:lab-data", args=[get_problem_instance(assignment, student).variant_id])
    response = make_client(student).get(url, {"name": "trees.csv"})
    assert response.content.splitlines() == TREES_CSV.splitlines()
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == (
        "text/csv; charset=utf-8",
        "nosniff",
    )
    assert response["Content-Disposition"] == 'attachment; filename="trees.csv"'
    assert make_client(student).get(url, {"name": "draws.csv"}).status_code == 404
    assert make_client(classmate).get(url, {"name": "trees.csv"}).status_code == 403


def test_regrade_cannot_replace_data_that_students_have_downloaded(student):
    issued_variant = issue_variant(student.user, parse_attached())
    with pytest.raises(ProblemError, match=r"differs from the trees\.csv that students were given"):
        rekey_issued_variant(issued_variant, ProblemVersion.from_problem(parse_attached(OTHER_CSV)))
    semicolons = ProblemVersion.from_problem(parse_attached(TREES_CSV.replace(b",", b";")))
    assert (
        rekey_issued_variant(issued_variant, semicolons).engine_variant.key
        == issued_variant.engine_variant.key
    )


@pytest.mark.slow
def test_attaching_in_a_browser_keeps_the_text(page, live_site, instructor):
    problem = create_draft(instructor)
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + problem.get_absolute_url())
    page.get_by_label("The problem’s text").fill(ILLUSTRATED_SOURCE)
    files = [
        {"name": name, "mimeType": "text/plain", "buffer": data} for name, data in ILLUSTRATED_FILES.items()
    ]
    page.get_by_label("Files to attach").set_input_files(files)
    expect(page.get_by_role("img", name="The working")).to_be_visible(timeout=30_000)
    expect(page.locator("#save-state")).to_have_text("Saved")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download trees.csv").click()
    assert download.value.path().read_bytes().splitlines() == TREES_CSV.splitlines()
    page.get_by_role("button", name="Remove map.png").click()
    expect(page.locator("#save-state")).to_have_text("Saved, 1 error", timeout=30_000)
    expect(page.get_by_label("The problem’s text")).to_have_value(ILLUSTRATED_SOURCE)
    assert problem.revisions.get(number=3).load_files().keys() == {"trees.csv", "working.png"}
