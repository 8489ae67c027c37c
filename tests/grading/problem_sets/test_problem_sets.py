from random import Random

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from bayes_engine import bank
from bayes_engine.problem_sets import parse_set
from grading.models import SavedSet
from grading.problem_sets.rules import ProblemCriteria, choose_problems
from practice.selectors import get_variant_partition
from tests.factories import make_client
from tests.grading.factories import SLUGS, make_assignment, make_set

THREE_SLUGS = [*SLUGS, "mcse"]


def submit_set_form(client, problem_set, action="", **changes):
    form = client.get(problem_set.get_absolute_url()).context["form"]
    data = {field.name: field.value() for field in form}
    return client.post(problem_set.get_absolute_url(), {**data, "action": action, **changes}, follow=True)


def get_pools(problem_set):
    problem_set.refresh_from_db()
    return [" ".join(entry.pool) for entry in problem_set.entries]


def test_an_instructor_without_a_course_picks_problems(administrator, other_instructor):
    data = {"way": "pick", "title": "Mine", "problems": THREE_SLUGS}
    page = make_client(administrator).post(reverse("grading:new-set"), data, follow=True)
    problem_set = page.context["problem_set"]
    assert (problem_set.title, get_pools(problem_set)) == ("Mine", THREE_SLUGS)
    assert make_client(other_instructor).get(problem_set.get_absolute_url()).status_code == 404


def test_a_request_is_met_evenly_and_without_software():
    topics = ["conjugate-updates", "monte-carlo"]
    chosen = choose_problems(ProblemCriteria(4, topics, [1, 2], "by-hand"), bank().values(), Random(1))
    assert sorted(problem.topic for problem in chosen) == sorted(topics * 2)
    assert not any(problem.needs_software or problem.needs_sampler or problem.level > 2 for problem in chosen)


def test_a_request_that_cannot_be_met_in_full_says_so(instructor):
    data = {"way": "generate", "count": 200, "topics": "monte-carlo", "tools": "any"}
    page = make_client(instructor).post(reverse("grading:new-set"), data, follow=True)
    assert f"Only {page.context['problem_set'].problem_count} of the 200" in page.text
    assert "cannot be printed" in page.text


@pytest.mark.parametrize(
    ("action", "order"),
    [
        ("up:2", [0, 2, 1]),
        ("down:0", [1, 0, 2]),
        ("up:0", [0, 1, 2]),
        ("remove:1", [0, 2]),
        ("up:9", [0, 1, 2]),
    ],
)
def test_a_button_rearranges_the_set_and_keeps_what_was_typed(course, instructor, action, order):
    problem_set = make_set(course, THREE_SLUGS)
    submit_set_form(make_client(instructor), problem_set, action, points_2="2.5", title="Renamed")
    assert get_pools(problem_set) == [THREE_SLUGS[index] for index in order]
    assert (problem_set.title, problem_set.entries[order.index(2)].points) == ("Renamed", 2.5)


def test_a_swap_brings_another_problem_of_the_topic_for_the_same_points(course, instructor):
    problem_set = make_set(course, [{"problem": "mcse", "points": 3}])
    submit_set_form(make_client(instructor), problem_set, "swap:0")
    (slug,) = get_pools(problem_set)
    assert (slug != "mcse", bank()[slug].topic, problem_set.entries[0].points) == (True, "monte-carlo", 3)


def test_a_problem_becomes_a_pool_and_back(course, instructor):
    problem_set, client = make_set(course, SLUGS[:1]), make_client(instructor)
    picker = submit_set_form(client, problem_set, "pool:0").redirect_chain[-1][0]
    client.post(picker, {"problems": THREE_SLUGS})
    assert "less than or equal to 3" in submit_set_form(client, problem_set, pick_0=4).text
    submit_set_form(client, problem_set, "remove:0:mcse", pick_0=3)
    assert (get_pools(problem_set), problem_set.problem_count) == ([" ".join(SLUGS)], 2)


@pytest.mark.parametrize(
    ("action", "data", "expected_pools", "expected_index"),
    [
        ("add", {}, ["mcse", "beta-sd", "beta-map"], 1),
        ("add", {"as-pool": ""}, ["mcse", "beta-sd beta-map"], 1),
        ("pool:0", {}, ["mcse beta-sd beta-map"], 0),
        ("replace:0", {}, ["beta-sd beta-map"], 0),
    ],
)
def test_picked_problems_are_appended_pooled_or_substituted(
    course, instructor, action, data, expected_pools, expected_index
):
    problem_set, client = make_set(course, ["mcse"]), make_client(instructor)
    picker_url = submit_set_form(client, problem_set, action).redirect_chain[-1][0]
    response = client.post(picker_url, {"problems": ["beta-sd", "beta-map"], **data})
    assert get_pools(problem_set) == expected_pools
    assert response.url.endswith(f"#entry-{expected_index}")


def test_only_a_copy_within_the_same_course_is_renamed(course, instructor):
    url = reverse("grading:copy-set", args=[make_set(course, title="Week 1").pk])
    responses = [make_client(instructor).post(url, data, follow=True) for data in ({"course": course.pk}, {})]
    copies = [response.context["problem_set"] for response in responses]
    assert [(copy.title, copy.course) for copy in copies] == [("Week 1 (copy)", course), ("Week 1", None)]


def test_a_set_cannot_be_deleted_while_a_draft_uses_it(course, instructor):
    draft, client = make_assignment(course, published=False), make_client(instructor)
    url = reverse("grading:delete-set", args=[draft.problem_set_id])
    assert "Publish or delete the draft first" in client.post(url, follow=True).text
    draft.delete()
    client.post(url)
    assert not SavedSet.objects.exists()


def test_a_stale_page_does_not_remove_the_wrong_problem(course, instructor):
    problem_set, client = make_set(course, THREE_SLUGS), make_client(instructor)
    for _ in range(2):
        page = submit_set_form(client, problem_set, "remove:0", revision=1)
    assert "changed in another tab" in page.text
    assert get_pools(problem_set) == THREE_SLUGS[1:]


@pytest.mark.parametrize(
    "saved_as", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")]
)
def test_a_set_is_saved_and_loaded_as_the_file_that_print_takes(course, instructor, saved_as):
    problem_set = make_set(
        course, ["mcse", {"pool": SLUGS, "points": "2.5"}], title="Wöche & 1", instructions="Use $x$."
    )
    client = make_client(instructor)
    data = client.get(reverse("grading:set-file", args=[problem_set.pk])).content
    assert parse_set(data, "set.toml") == problem_set.content
    client.post(
        reverse("grading:new-set"), {"way": "load", "file": SimpleUploadedFile("a.toml", saved_as(data))}
    )
    assert SavedSet.objects.get(course=None).content == problem_set.content


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        (b'title = "A"\nproblems = ["beta-meen"]', "did you mean"),
        (b'title = "A"\nproblems = ["../secret.toml"]', "there is no problem"),
        (b'title = "A\\u0000"\nproblems = ["beta-mean"]', "null character"),
        (b"%PDF-1.7 \xff", "not UTF-8"),
    ],
)
def test_an_invalid_file_is_rejected_with_its_cause(instructor, data, expected_message):
    upload = SimpleUploadedFile("week.toml", data)
    assert (
        expected_message
        in make_client(instructor).post(reverse("grading:new-set"), {"way": "load", "file": upload}).text
    )
    assert not SavedSet.objects.exists()


def test_a_preview_shows_any_graded_variant_with_its_key_or_as_a_student(course, assistant):
    client, url = make_client(assistant), reverse("grading:preview-set", args=[make_set(course).pk])
    pages = [client.get(url, query) for query in ({"seed": 5}, {"seed": 5, "as": "student"}, {"seed": 6})]
    variants = [[preview.variant for preview in page.context["previews"]] for page in pages]
    params = [[variant.params for variant in page_variants] for page_variants in variants]
    assert params[0] == params[1] != params[2]
    assert ["Accepted" in page.text for page in pages] == [True, False, True]
    assert all(
        get_variant_partition(graded=True).contains_variant(variant.problem, variant.scope)
        for variant in variants[0]
    )


def test_a_set_whose_problem_has_gone_still_opens_and_says_so(course, instructor):
    problem_set, client = make_set(course, ["beta-mean", "long-gone"]), make_client(instructor)
    assert "No such problem" in client.get(problem_set.get_absolute_url()).text
    for name in ("preview-set", "print-set"):
        assert "any more" in client.get(reverse(f"grading:{name}", args=[problem_set.pk])).text
