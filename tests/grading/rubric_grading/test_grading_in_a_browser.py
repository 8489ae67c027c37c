"""The grading page's script: the keyboard, preloading, and saves that fail in the background."""

import pytest
from playwright.sync_api import expect

from grading.models import Grade
from tests.factories import add_students, make_client
from tests.grading.rubric_grading.grading_page import build_queue_url, hand_in_work
from tests.grading.written_factories import (
    make_answer_file,
    make_grade,
    make_written_homework,
    make_written_submission,
)
from tests.live.browser import sign_in
from tests.live.site import wait_until

# Longer than the page's INPUT_DELAY_MS.
READING_TIME_MS = 400


@pytest.fixture
def instances(live_site, page, course, instructor):
    students = add_students(course, 3)
    instances = hand_in_work(make_written_homework(course), students)
    make_written_submission(instances[0], files=[make_answer_file(instances[0])])
    sign_in(page, live_site, make_client(instructor))
    page.goto(live_site.url + build_queue_url(instances[0]))
    expect(page.locator("#remaining-count")).to_contain_text("3 left")
    return instances


def expect_student(page, instance):
    expect(page.locator("#student-name")).to_have_text(instance.assignment_instance.membership.name)


def send_keys(page, *keys):
    page.wait_for_timeout(READING_TIME_MS)
    for key in keys:
        page.keyboard.press(key)


def test_grading_by_keyboard_alone(page, instances):
    first, second, third = instances
    send_keys(page, "r", "1", "2", "2", "c")
    expect(page.locator(".answer-page")).to_have_attribute("data-angle", "90")
    page.keyboard.type("1 fine step")
    expect(page.locator(".rubric-choices :checked")).to_have_count(1)
    send_keys(page, "Escape", "Enter", "Enter")
    expect_student(page, second)
    send_keys(page, "Enter")
    expect(page.locator("#grade-error")).to_contain_text("Select a rubric item")

    send_keys(page, "n")
    expect_student(page, third)
    send_keys(page, "f")
    expect(page.locator("#problem-points")).to_have_text("5")
    send_keys(page, "Enter")
    expect_student(page, second)
    send_keys(page, "0", "Enter")
    expect(page.get_by_text("Nothing more for you to grade")).to_be_visible()
    grades = [instance.grades.get() for instance in instances]
    assert [grade.comment for grade in grades] == ["1 fine step", "", ""]
    assert [grade.items.count() for grade in grades] == [1, 0, len(first.variant.engine_variant.rubric)]


@pytest.mark.parametrize("failure", ["network", "conflict"])
def test_a_failed_save_returns_to_the_grade(page, instances, assistant, failure):
    first, second, _ = instances
    send_keys(page, "c", "x")
    send_keys(page, "Escape", "2")
    if failure == "network":
        page.route(f"**/submissions/{first.pk}/", lambda route: route.abort(), times=1)
    else:
        make_grade(first, assistant, [0])
    send_keys(page, "Enter")
    dialog = page.get_by_role("alertdialog")
    expect(dialog).to_contain_text("is not saved")
    send_keys(page, "Enter")
    expect(dialog).to_be_visible()
    send_keys(page, "Escape")
    expect_student(page, first)
    expect(page.locator("#comment")).to_have_value("x")
    send_keys(page, "Enter")
    expect_student(page, second)
    wait_until(Grade.objects.filter(comment="x").exists, "the grade")


def test_a_new_item_keeps_the_grade_and_reaches_the_preloaded_submission(page, instances):
    send_keys(page, "1")
    send_keys(page, "i")
    page.keyboard.type("No units\n-0.5\n")
    expect(page.locator(".rubric-choices :checked")).to_have_count(2)
    page.set_viewport_size({"width": 360, "height": 740})
    send_keys(page, "Enter")
    expect_student(page, instances[1])
    expect(page.get_by_label("No units")).not_to_be_checked()

    page.get_by_label("Use single-key shortcuts").uncheck()
    send_keys(page, "1")
    expect(page.locator(".rubric-choices :checked")).to_have_count(0)


def test_saving_one_rubric_item_keeps_the_edit_of_another(page, instances, instructor):
    items = make_grade(instances[-1], instructor, [0, 1]).items.order_by("pk")
    page.get_by_role("link", name="Edit the rubric").click()
    points_inputs = page.locator(".rubric-item").get_by_label("Points")
    points_inputs.nth(0).fill("0.25")
    points_inputs.nth(1).fill("0.75")
    for index, expected_badge_count in ((0, 1), (1, 0)):
        points_inputs.nth(index).press("Enter")
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_text("That change is saved")).to_be_visible()
        expect(page.locator(".unsaved-badge:visible")).to_have_count(expected_badge_count)
    assert [item.points for item in items] == [0.25, 0.75]
