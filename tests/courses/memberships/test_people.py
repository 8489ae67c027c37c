from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from courses.memberships.services import join_by_code
from courses.models import Membership, User
from courses.selectors import get_visible_students
from courses.services import copy_course
from tests.factories import add_students, make_client, make_user


def post_as(actor, name, /, *args, **data):
    return make_client(actor).post(reverse(f"courses:{name}", args=[actor.course_id, *args]), data)


def list_students(actor, **query):
    page = make_client(actor).get(reverse("courses:people", args=[actor.course_id]), query)
    return list(page.context["students"])


def test_each_role_sees_its_own_students(instructor, assistant, student, classmate):
    assert list(get_visible_students(instructor)) == [classmate, student]
    assert list(get_visible_students(assistant)) == [student]
    assert list(get_visible_students(classmate)) == [classmate]
    assistant.limited_to.clear()
    assert list(get_visible_students(assistant)) == [classmate, student]


def test_search_ignores_case_accents_and_order(instructor, student, unclaimed):
    assert list_students(instructor, q="oneil RENEE") == [unclaimed]
    assert list_students(instructor, q="417") == [student]
    assert list_students(instructor, q="", section="x", show="y", page="z") == [unclaimed, student]


@pytest.mark.parametrize("name", ["people", "confirm", "links", "settings"])
def test_queries_do_not_grow_with_the_class(name, instructor, assistant, course, section_a):
    client, counts = make_client(instructor), []
    for size in (2, 12):
        add_students(course, size * 10, section_a)
        for n in range(size):
            join_by_code(make_user(f"joiner{size}{n}"), course, "Joiner", "", section_a)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(reverse(f"courses:{name}", args=[course.pk])).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_editing_sets_section_and_extra_time(instructor, student, section_b):
    post_as(instructor, "membership", student.pk, name="S", section=section_b.pk, time_multiplier="1.5")
    student.refresh_from_db()
    assert (student.section, student.time_multiplier) == (section_b, Decimal("1.5"))


def test_an_edit_refuses_a_taken_id_a_foreign_section_and_less_time(
    instructor, student, classmate, other_course
):
    foreign = other_course.sections.create(name="X")
    page = post_as(
        instructor,
        "membership",
        student.pk,
        name="S",
        student_id="418",
        section=foreign.pk,
        time_multiplier="0.5",
    )
    assert page.context["form"].errors.keys() == {"student_id", "section", "time_multiplier"}


def test_a_membership_in_another_course_is_out_of_reach(other_instructor, student):
    for name in ("membership", "change-membership", "membership-link", "erase"):
        assert post_as(other_instructor, name, student.pk, action="drop", word="erase").status_code == 404
    post_as(other_instructor, "change-students", action="drop", students=[student.pk])
    assert not Membership.objects.get(pk=student.pk).dropped


def test_an_absurd_number_in_a_url_is_not_found(instructor):
    assert make_client(instructor).get(reverse("courses:people", args=[10**30])).status_code == 404
    assert post_as(instructor, "membership", 10**30).status_code == 404


def test_a_dropped_student_is_denied_access_until_restored(instructor, student, course):
    for action, status in (("drop", 404), ("restore", 200)):
        post_as(instructor, "change-students", action=action, students=[student.pk])
        assert make_client(student).get(course.get_absolute_url()).status_code == status


def test_an_instructor_cannot_drop_themselves(instructor):
    post_as(instructor, "change-membership", instructor.pk, action="drop")
    assert not Membership.objects.get().dropped


def test_a_section_that_limits_an_assistant_cannot_be_deleted(instructor, assistant, section_a, section_b):
    for section in (section_a, section_b):
        post_as(instructor, "delete-section", section.pk)
    assert list(instructor.course.sections.all()) == [section_a]


def test_section_names_differ_by_more_than_case(instructor, section_a):
    assert post_as(instructor, "new-section", name=" a ").context["form"].errors


def test_a_new_course_belongs_to_its_creator(administrator):
    make_client(administrator).post(reverse("courses:new"), {"title": "T", "time_zone": "Europe/Zurich"})
    membership = administrator.memberships.get()
    assert (membership.is_instructor, membership.course.zone.key) == (True, "Europe/Zurich")


def test_a_copy_has_the_sections_and_instructors_only(instructor, assistant, student, classmate):
    membership = copy_course(instructor, "STAT 310", "Autumn 2027")
    assert list(membership.course.memberships.all()) == [membership]
    assert [section.name for section in membership.course.sections.all()] == ["A", "B"]
    assert membership.course.time_zone == "America/Chicago"
    assert membership.course.join_code != instructor.course.join_code


def test_erasing_needs_the_word_and_takes_the_account_too(instructor, student):
    post_as(instructor, "erase", student.pk, word="yes")
    assert Membership.objects.filter(pk=student.pk).exists()
    post_as(instructor, "erase", student.pk, word="Erase")
    assert (Membership.objects.get(), User.objects.get()) == (instructor, instructor.user)


def test_erasing_keeps_an_account_that_is_in_another_course(instructor, student, other_course):
    other_membership = other_course.memberships.create(user=student.user, name="S")
    post_as(instructor, "erase", student.pk, word="erase")
    assert list(student.user.memberships.all()) == [other_membership]


def test_erasing_takes_what_a_model_names_as_erased_with_it(instructor, student, section_b, monkeypatch):
    monkeypatch.setattr(Membership, "erased_with", ("section",), raising=False)
    post_as(instructor, "erase", student.pk, word="erase")
    assert list(instructor.course.sections.all()) == [section_b]
