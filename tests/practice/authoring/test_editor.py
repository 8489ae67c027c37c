from html import escape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from bayes_engine import bank
from practice.authoring import services
from practice.authoring.presenters import build_problem_preview
from tests.factories import PASSWORD, make_client
from tests.practice.authoring.samples import SEEDS_SOURCE, build_problem_url, create_draft

HTMX = {"HX-Request": "true"}


def post_source(client, problem, source, action="save", base=1, **options):
    return client.post(
        problem.get_absolute_url(), {"source": source, "action": action, "base": base}, **options
    )


def post_new_problem(membership, **data):
    response = make_client(membership).post(
        reverse("practice:new-problem", args=[membership.course_id]), data
    )
    return response, membership.course.problems.last()


@pytest.mark.parametrize("origin", ["", "blank-with-parts", "beta-mean"])
def test_a_new_problem_has_its_title_and_a_working_preview(instructor, origin):
    response, problem = post_new_problem(instructor, title='A "new" \\1 one', start=origin)
    page = make_client(instructor).get(response.url)
    assert (problem.title, problem.slug) == ('A "new" \\1 one', f"a-new-1-one-{problem.pk}")
    assert page.context["preview"].errors == []
    assert all(part in page.text for part in ("Hints", "Worked solution", "Accepted", "Mistakes"))


def test_every_built_in_problem_previews_without_an_error():
    errors = {slug: build_problem_preview(problem.source, slug).errors for slug, problem in bank().items()}
    assert {slug: slug_errors for slug, slug_errors in errors.items() if slug_errors} == {}


def test_no_slug_is_shared_or_could_be_a_built_in_one(instructor, other_instructor):
    slugs = {
        post_new_problem(membership, title="Beta mean")[1].slug
        for membership in (instructor, instructor, other_instructor)
    }
    assert len(slugs) == 3
    assert not [slug for slug in bank() if slug.rpartition("-")[2].isdigit()]


def test_a_file_from_windows_comes_back_as_the_same_text(instructor):
    file = SimpleUploadedFile("<b>.toml", SEEDS_SOURCE.replace("\n", "\r\n").encode("utf-8-sig"))
    _, problem = post_new_problem(instructor, upload="yes", file=file)
    assert problem.title == "Sprouting seeds"
    assert (
        make_client(instructor).get(build_problem_url("download-revision", problem, 1)).text == SEEDS_SOURCE
    )
    assert (
        "Uploaded &lt;b&gt;.toml" in make_client(instructor).get(build_problem_url("revisions", problem)).text
    )


@pytest.mark.parametrize(
    ("data", "expected_message"), [(b"\xff\xfe", "not UTF-8"), (b"#" * 64_001, "at most 64,000 bytes")]
)
def test_an_unusable_file_is_refused_with_the_reason(instructor, data, expected_message):
    response, problem = post_new_problem(instructor, upload="yes", file=SimpleUploadedFile("a.toml", data))
    assert expected_message in response.text
    assert problem is None


@pytest.mark.parametrize("text", ["", "\ntitle = ", "</textarea><script>", "#" * 100_000], ids=len)
def test_any_text_can_be_saved_as_a_draft(instructor, text):
    problem = create_draft(instructor)
    page = post_source(make_client(instructor), problem, text, follow=True)
    assert f">\n{escape(text)}</textarea>" in page.text
    assert page.context["preview"].errors
    assert list(problem.revisions.order_by("number").values_list("source", flat=True)) == [SEEDS_SOURCE, text]


def test_a_text_too_long_to_save_stays_in_the_box(instructor):
    problem, text = create_draft(instructor), "x" * (services.MAX_DRAFT_CHARACTERS + 1)
    page = post_source(make_client(instructor), problem, text).text
    assert text in page
    assert "cannot be saved" in page


def test_previewing_and_saving_the_same_text_make_no_version(instructor):
    problem, client = create_draft(instructor), make_client(instructor)
    assert (
        "seedlings"
        in post_source(client, problem, SEEDS_SOURCE.replace("seeds", "seedlings"), "preview").text
    )
    post_source(client, problem, SEEDS_SOURCE.replace("\n", "\r\n"))
    assert problem.revisions.count() == 1


def test_two_people_editing_at_once_lose_nothing_and_see_a_warning(instructor, assistant):
    problem = create_draft(instructor)
    post_source(make_client(assistant), problem, SEEDS_SOURCE + "# theirs")
    assert (
        "has saved version 2"
        in post_source(make_client(instructor), problem, SEEDS_SOURCE, "preview", headers=HTMX).text
    )
    page = post_source(make_client(instructor), problem, SEEDS_SOURCE + "# mine", "publish", follow=True)
    assert "Version 2 was saved while version 3 was being written" in page.text
    assert [revision.source[-6:] for revision in problem.revisions.order_by("number")[1:]] == [
        "theirs",
        "# mine",
    ]
    assert not problem.revisions.exclude(job=None)


def test_a_save_after_the_sign_in_ended_is_in_the_box_after_signing_in(instructor):
    problem, client = create_draft(instructor), Client()
    assert "sign-in has ended" in post_source(client, problem, "typing", "preview", headers=HTMX).text
    sign_in = post_source(client, problem, "an hour of work").url
    page = client.post(sign_in, {"username": instructor.user.username, "password": PASSWORD}, follow=True)
    assert "an hour of work</textarea>" in page.text
    assert "data-unsaved" in page.text


def test_history_shows_what_changed_and_restores_as_a_new_version(instructor):
    problem, client = create_draft(instructor), make_client(instructor)
    post_source(client, problem, SEEDS_SOURCE.replace("level = 1", "level = 2"))
    page = client.get(build_problem_url("revision", problem, 2)).text
    assert "<del>− level = 1</del>" in page
    assert "<ins>+ level = 2</ins>" in page
    client.post(build_problem_url("restore-revision", problem, 1))
    assert problem.revisions.get(number=3).source == SEEDS_SOURCE


@pytest.mark.parametrize(
    ("old", "new", "field", "cause"),
    [
        ('value = "b + n - x"', 'value = "b + m - x"', "step[2].value", "m is not defined"),
        ('n = "integer(12, 40)"', 'n = "intger(12, 40)"', "draw.n", "did you mean integer"),
        ("level = 1", "level = one", "", "not valid TOML"),
        ("figures = 3 }", "figures = 30 }", "answer.figures", "less than or equal to 8"),
        ('{ centre = "x / n" }', '{ centre = "x / k" }', "mistake[1].replace.centre", "k is not defined"),
        ("Add the failures: $", "Add the failures: $\\frakk ", "step[2].show", "cannot be typeset"),
        ("require = [", 'require = ["x > n", ', "draw", "the condition x > n fails"),
    ],
)
def test_an_error_names_its_field_cause_and_line(old, new, field, cause):
    source = SEEDS_SOURCE.replace(old, new)
    (error,) = build_problem_preview(source, "seeds").errors
    assert error.field == field
    assert cause in error.cause
    assert ("[draw]" if field == "draw" else new) in source.split("\n")[error.line - 1]


def test_the_editor_still_opens_when_the_preview_breaks(instructor, monkeypatch):
    monkeypatch.setattr("practice.authoring.presenters.check_single_draw", lambda *_: 1 / 0)
    page = make_client(instructor).get(create_draft(instructor).get_absolute_url())
    assert page.context["source"] == SEEDS_SOURCE
    assert "cannot be previewed" in page.text
