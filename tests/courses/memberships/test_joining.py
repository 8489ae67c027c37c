from django.urls import reverse

from courses.memberships.selectors import get_confirmation_key, get_unconfirmed_students
from courses.memberships.services import join_by_code
from courses.models import Membership, User
from courses.selectors import requires_confirmation
from tests.factories import make_client, make_user


def post_join_form(user, code, **details):
    return make_client(user).post(reverse("courses:join", query={"code": code}), {"name": "Ana", **details})


def post_confirmation(instructor, keys=None):
    keys = keys or [get_confirmation_key(student) for student in get_unconfirmed_students(instructor.course)]
    url = reverse("courses:confirm", args=[instructor.course_id])
    return make_client(instructor).post(url, {"confirm": keys}, follow=True)


def test_a_code_in_any_spelling_makes_one_student_membership(course, outsider):
    for _ in range(2):
        post_join_form(outsider, f" {course.formatted_join_code.lower()} ")
    assert outsider.memberships.get().is_student


def test_a_closed_or_replaced_code_lets_nobody_in(course, instructor, outsider):
    for action in ("close", "renew"):
        make_client(instructor).post(reverse("courses:join-code", args=[course.pk]), {"action": action})
        assert "No course is open" in post_join_form(outsider, course.join_code).text


def test_guessing_codes_is_cut_off(course, outsider):
    assert 429 in [post_join_form(outsider, "WRONG").status_code for _ in range(42)]


def test_a_code_does_not_undo_a_drop(course, student):
    Membership.objects.update(dropped=True)
    assert post_join_form(student, course.join_code).status_code == 403


def test_giving_somebody_elses_details_takes_nothing_of_theirs(course, unclaimed):
    user = make_user("ro3", email=unclaimed.email)
    post_join_form(
        user, course.join_code, name=unclaimed.name, student_id="10419", section=unclaimed.section_id
    )
    assert Membership.objects.get(pk=unclaimed.pk).user is None
    assert (user.memberships.get().email, user.memberships.get().student_id) == ("", "")


def test_confirming_gives_the_matching_membership_or_adds_the_details(
    course, instructor, unclaimed, outsider
):
    join_by_code(outsider, course, "Renee", "010419", None)
    join_by_code(make_user("ana"), course, "Ana", "7", None)
    post_confirmation(instructor)
    students = course.memberships.filter(role="student", unconfirmed=False)
    assert set(students.values_list("user__username", "name", "student_id", "email")) == {
        ("outsider", unclaimed.name, "10419", unclaimed.email),
        ("ana", "Ana", "7", "ana@example.edu"),
    }


def test_a_claimed_membership_cannot_be_confirmed_away(course, instructor, student, outsider):
    join_by_code(outsider, course, "Student", student.student_id, None)
    post_confirmation(instructor)
    assert outsider.memberships.get().unconfirmed


def test_two_claims_to_one_membership_confirm_nobody(course, instructor, unclaimed, outsider):
    for user in (outsider, make_user("other")):
        join_by_code(user, course, "Renée", "10419", None)
    assert "Select only one" in post_confirmation(instructor).text
    assert course.memberships.filter(unconfirmed=True).count() == 2


def test_details_changed_after_the_instructor_looked_are_not_confirmed(
    course, instructor, unclaimed, outsider
):
    join_by_code(outsider, course, "Ana", "", None)
    displayed_keys = [get_confirmation_key(student) for student in get_unconfirmed_students(course)]
    User.objects.filter(pk=outsider.pk).update(email=unclaimed.email)
    post_confirmation(instructor, displayed_keys)
    assert outsider.memberships.get().unconfirmed


def test_a_namesake_with_another_id_is_not_offered_the_membership(course, unclaimed, outsider):
    join_by_code(outsider, course, unclaimed.name, "555", None)
    assert get_unconfirmed_students(course)[0].roster_entry is None


def test_a_known_id_under_another_name_is_pointed_out(course, unclaimed, outsider):
    join_by_code(outsider, course, "Mallory", "10419", None)
    join_by_code(make_user("renee"), course, "ONEIL, Renee", "10419", None)
    assert [student.name_differs for student in get_unconfirmed_students(course)] == [True, False]


def test_confirmation_is_required_only_in_a_course_with_a_roster(course, instructor, outsider):
    student = join_by_code(outsider, course, "Ana", "", None)
    assert not requires_confirmation(student)
    Membership.objects.create(course=course, name="Ben")
    assert requires_confirmation(student)


def test_checking_a_confirmed_membership_makes_no_query(student, django_assert_num_queries):
    with django_assert_num_queries(0):
        assert not requires_confirmation(student)
