"""The Weights page: names, the preview, and stale tabs."""

from decimal import Decimal

import pytest

from grading.models import Category
from grading.scores.totals import insert_weights
from tests.factories import make_client
from tests.grading.gradebook.test_gradebook import build_categories_data
from tests.grading.marks_helpers import build_url, create_override, extract_main_text, make_paper_assignment
from tests.grading.previews.helpers import find_preview_token, get_course_total, post_and_confirm


@pytest.fixture
def ids(course):
    weights = {"A": 50, "B": 50, "C": 0}
    return [course.categories.create(name=name, weight=weight).pk for name, weight in weights.items()]


def build_data(ids, names="ABC", weights=(50, 50, 0), **fields):
    rows = ({"id": pk, "name": n, "weight": w} for pk, n, w in zip(ids, names, weights, strict=True))
    return build_categories_data(*rows) | fields


def get_names(course):
    return "".join(course.categories.values_list("name", flat=True))


@pytest.mark.parametrize("names", ["BAC", "BCA", "BCD"])
def test_names_can_be_swapped_rotated_and_shifted(course, instructor, ids, names):
    make_client(instructor).post(build_url("categories", course), build_data(ids, names))
    assert get_names(course) == names


def test_the_name_of_a_removed_category_can_be_taken_in_the_same_save(course, instructor, ids):
    data = build_data(ids, "CBC", **{"categories-2-DELETE": "on"})
    make_client(instructor).post(build_url("categories", course), data)
    assert get_names(course) == "CB"


def test_a_new_category_can_take_the_name_of_a_renamed_one(course, instructor, ids):
    new_row = {"categories-TOTAL_FORMS": 4, "categories-3-name": "A", "categories-3-weight": 0}
    data = build_data(ids, "DBC", **new_row, **{"categories-3-drop_lowest": 0})
    make_client(instructor).post(build_url("categories", course), data)
    assert get_names(course) == "DBCA"


@pytest.mark.parametrize("change", ["rename", "delete", "add"])
def test_a_stale_tab_saves_nothing_and_repeats_what_was_typed(course, instructor, ids, change):
    client = make_client(instructor)
    version = client.get(build_url("categories", course)).context["version"]
    if change == "add":
        course.categories.create(name="D")
    elif change == "delete":
        course.categories.filter(name="C").delete()
    else:
        course.categories.filter(name="C").update(name="D")
    expected = get_names(course)
    response = client.post(build_url("categories", course), build_data(ids, "DBC", version=version))
    assert "changed in another tab" in extract_main_text(response)
    assert "D: weight 50%" in extract_main_text(response)
    assert get_names(course) == expected


def test_a_category_of_another_course_is_not_changed(course, other_course, instructor, ids):
    foreign = other_course.categories.create(name="X")
    make_client(instructor).post(build_url("categories", course), build_data([*ids[:2], foreign.pk], "ABY"))
    assert (get_names(course), get_names(other_course)) == ("ABC", "X")


@pytest.mark.parametrize(
    ("weights", "drop_count", "expected"), [((20, 80, 0), 0, "44.00"), ((50, 50, 0), 1, "70.00")]
)
def test_weights_and_drops_are_previewed(course, instructor, student, ids, weights, drop_count, expected):
    for pk, points in ((ids[0], 10), (ids[0], 2), (ids[1], 4)):
        create_override(make_paper_assignment(course, category=Category.objects.get(pk=pk)), student, points)
    data = build_data(ids, weights=weights, **{"categories-0-drop_lowest": drop_count})
    client = make_client(instructor)
    assert f"50.00% → {expected}%" in extract_main_text(client.post(build_url("categories", course), data))
    assert get_course_total(student) == 50
    post_and_confirm(client, build_url("categories", course), data)
    assert get_course_total(student) == Decimal(expected)


def test_a_confirmation_expires_when_a_mark_changes(course, instructor, student, ids):
    first, second = (make_paper_assignment(course, category=Category.objects.get(pk=pk)) for pk in ids[:2])
    create_override(first, student, 10)
    create_override(second, student, 4)
    client, data = make_client(instructor), build_data(ids, weights=(20, 80, 0))
    token = find_preview_token(client.post(build_url("categories", course), data))
    create_override(second, student, 0)
    assert "50.00% → 20.00%" in extract_main_text(
        client.post(build_url("categories", course), data | {"preview_token": token})
    )
    assert get_course_total(student) == 50


def test_a_weight_that_is_set_to_zero_counts_as_a_decision(course, instructor, ids):
    make_client(instructor).post(build_url("categories", course), build_data(ids, weights=(100, 0, 0)))
    assert list(course.categories.values_list("is_ungraded", flat=True)) == [False, True, False]
    make_client(instructor).post(build_url("categories", course), build_data(ids))
    assert not course.categories.filter(is_ungraded=True).exists()


@pytest.mark.parametrize(
    ("weights", "expected"),
    [(("60", "40"), ("48", "32")), (("33.33", "33.33", "33.33"), ("26.67", "26.67", "26.66"))],
)
def test_the_other_weights_shrink_in_proportion_and_add_up(weights, expected):
    result = insert_weights(dict(enumerate(map(Decimal, weights))), {9: Decimal(20)})
    assert result == {**dict(enumerate(map(Decimal, expected))), 9: 20}
