"""Students who join by code: who confirms them, and what happens to their work and terms."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse
from django.utils import timezone

from courses.accounts.links import issue_links
from courses.memberships.selectors import get_confirmation_key, get_unconfirmed_students
from courses.memberships.services import join_by_code
from courses.models import Membership, Role, User
from grading.models import AssignmentInstance, Extension
from grading.scores.selectors import get_score
from tests.courses.rosters.helpers import post_roster_import, post_roster_preview
from tests.factories import make_client, make_user
from tests.grading.factories import get_assignment_url, get_problem_instance, make_assignment, make_submission


def get_confirm_url(course):
    return reverse("courses:confirm", args=[course.pk])


def confirm_all(staff):
    keys = [get_confirmation_key(self_enrolled) for self_enrolled in get_unconfirmed_students(staff.course)]
    return make_client(staff).post(get_confirm_url(staff.course), {"confirm": keys}, follow=True)


def use_link(user, instructor, membership):
    [link] = issue_links(instructor, [membership], "")
    return make_client(user).post(link.url)


def solve_first_problem(assignment, membership):
    problem_instance = get_problem_instance(assignment, membership)
    AssignmentInstance.objects.filter(pk=problem_instance.assignment_instance_id).update(
        started_at=timezone.now()
    )
    make_submission(problem_instance)


def get_points(assignment, user):
    return get_score(assignment, user.memberships.get(dropped=False), timezone.now()).points


@pytest.mark.parametrize("route", ["confirm", "match", "link"])
def test_a_roster_student_who_joins_by_code_keeps_their_terms(
    route, course, instructor, unclaimed, section_b, outsider
):
    Membership.objects.filter(pk=unclaimed.pk).update(time_multiplier=Decimal("1.5"))
    quiz, homework = make_assignment(course, "quiz", minutes=40), make_assignment(course)
    due_at = quiz.due_at + timedelta(days=2)
    Extension.objects.create(membership=unclaimed, assignment=quiz, due_at=due_at)
    Extension.objects.create(membership=unclaimed, assignment=homework, excused=True)
    student_id = "10491" if route == "match" else "10419"
    self_enrolled = join_by_code(outsider, course, "Renée O'Neil", student_id, section_b)
    if route == "confirm":
        confirm_all(instructor)
    elif route == "match":
        url = reverse("courses:match-student", args=[course.pk, self_enrolled.pk])
        make_client(instructor).post(url, {"place": unclaimed.pk})
    else:
        use_link(outsider, instructor, unclaimed)
    membership = course.memberships.get(role=Role.STUDENT)
    assert (membership.user, membership.section.name, membership.unconfirmed) == (outsider, "A", False)
    assert get_score(quiz, membership, timezone.now()).dates.time_allowed == timedelta(minutes=60)
    assert membership.extensions.get(assignment=quiz).due_at == due_at
    assert get_score(homework, membership, timezone.now()).state == "excused"


@pytest.mark.parametrize("route", ["confirm", "link"])
def test_importing_a_dropped_self_enrolled_student_brings_their_work_back(
    route, course, instructor, outsider
):
    homework = make_assignment(course)
    self_enrolled = join_by_code(outsider, course, "Ana Ruiz", "77", None)
    solve_first_problem(homework, self_enrolled)
    Membership.objects.filter(pk=self_enrolled.pk).update(dropped=True)
    page = post_roster_preview(instructor, "Name,ID\nAna Ruiz,77")
    assert "joined by code: Ana Ruiz" in page.text
    assert post_roster_import(instructor, page).url == get_confirm_url(course)
    assert (
        get_confirm_url(course)
        in make_client(instructor).get(reverse("courses:people", args=[course.pk])).text
    )
    if route == "confirm":
        confirm_all(instructor)
    else:
        use_link(outsider, instructor, course.memberships.get(student_id="77"))
    assert course.memberships.get(role=Role.STUDENT).student_id == "77"
    assert get_points(homework, outsider) == 1


def test_importing_a_confirmed_self_enrolled_student_under_their_university_address_finds_them(
    course, instructor, outsider
):
    self_enrolled = join_by_code(outsider, course, "Ana Ruiz", "", None)
    confirm_all(instructor)
    Membership.objects.filter(pk=self_enrolled.pk).update(dropped=True)
    post_roster_import(
        instructor, post_roster_preview(instructor, "Name,Email,ID\nAna Ruiz,ar@uni.example,77"), restore="on"
    )
    assert list(course.memberships.filter(role=Role.STUDENT).values_list("pk", "email", "dropped")) == [
        (self_enrolled.pk, "ar@uni.example", False)
    ]


@pytest.mark.parametrize("role", [Role.ASSISTANT, Role.INSTRUCTOR])
@pytest.mark.parametrize("state", ["unconfirmed", "confirmed", "dropped"])
def test_staff_who_used_the_code_can_accept_an_invitation(role, state, course, instructor, outsider):
    homework = make_assignment(course)
    self_enrolled = join_by_code(outsider, course, "Tom", "", None)
    solve_first_problem(homework, self_enrolled)
    if state == "confirmed":
        confirm_all(instructor)
    Membership.objects.filter(pk=self_enrolled.pk).update(dropped=state == "dropped")
    invitation = Membership.objects.create(course=course, name="Tom", role=role)
    assert use_link(outsider, instructor, invitation).url == course.get_absolute_url()
    assert outsider.memberships.get() == invitation
    assert User.objects.get(pk=outsider.pk).is_instructor == (role == Role.INSTRUCTOR)
    self_enrolled.refresh_from_db()
    assert (self_enrolled.dropped, get_unconfirmed_students(course)) == (True, [])
    assert get_score(homework, self_enrolled, timezone.now()).points == 1


def test_a_roster_student_cannot_use_a_staff_link(course, instructor, student):
    invitation = Membership.objects.create(course=course, name="Tom", role=Role.ASSISTANT)
    assert use_link(student.user, instructor, invitation).status_code == 404
    assert student.user.memberships.get() == student


def test_an_assistant_confirms_only_their_sections_and_is_recorded(
    course, instructor, assistant, other_assistant, unclaimed, section_b, outsider
):
    self_enrolled = join_by_code(outsider, course, "Renée O'Neil", "10419", section_b)
    assert unclaimed.email not in confirm_all(other_assistant).text
    match_url = reverse("courses:match-student", args=[course.pk, self_enrolled.pk])
    assert make_client(other_assistant).post(match_url, {"place": unclaimed.pk}).status_code == 404
    assert outsider.memberships.get().unconfirmed
    confirm_all(assistant)
    assert outsider.memberships.get().confirmed_by == assistant.user
    assert list(make_client(instructor).get(get_confirm_url(course)).context["confirmed"]) == [self_enrolled]


def test_an_assistant_cannot_restore_a_dropped_self_enrolled_student(course, assistant, unclaimed, outsider):
    join_by_code(outsider, course, "Renée O'Neil", "10419", None)
    outsider.memberships.update(dropped=True)
    confirm_all(assistant)
    assert outsider.memberships.get().dropped


def test_a_self_enrolled_student_cannot_be_matched_to_a_student_who_has_signed_in(
    course, instructor, student, outsider
):
    self_enrolled = join_by_code(outsider, course, "Ana", "", None)
    url = reverse("courses:match-student", args=[course.pk, self_enrolled.pk])
    assert make_client(instructor).post(url, {"place": student.pk}).context["form"].errors.keys() == {"place"}
    assert (student.user.memberships.get(), outsider.memberships.get().unconfirmed) == (student, True)


def test_possible_second_accounts_are_flagged_for_individual_confirmation(
    course, instructor, student, unclaimed
):
    Membership.objects.create(course=course, name="Ben Cho", student_id="5")
    for username, name, student_id in [
        ("plain", "Ben Cho", "5"),
        ("namesake", student.name, ""),
        ("first", "Renée O'Neil", "10419"),
        ("second", "Renée O'Neil", ""),
    ]:
        join_by_code(make_user(username), course, name, student_id, None)
    flagged = {
        self_enrolled.membership.user.username
        for self_enrolled in get_unconfirmed_students(course)
        if self_enrolled.needs_review
    }
    assert flagged == {"namesake", "first", "second"}
    assert make_client(instructor).get(get_confirm_url(course)).text.count("data-select-individually") == 3


def test_a_verified_address_outweighs_a_typed_student_id(course, student, unclaimed):
    user = make_user("ro3", email=unclaimed.email, verified_email=unclaimed.email)
    join_by_code(user, course, "Renée O'Neil", student.student_id, None)
    assert get_unconfirmed_students(course)[0].roster_entry == unclaimed


def test_work_in_two_accounts_is_reported_when_a_link_merges_them(course, instructor, unclaimed, outsider):
    homework = make_assignment(course)
    solve_first_problem(homework, unclaimed)
    solve_first_problem(homework, join_by_code(outsider, course, "Renée", "", None))
    use_link(outsider, instructor, unclaimed)
    page = make_client(instructor).get(reverse("courses:people", args=[course.pk]))
    assert list(page.context["duplicates"]) == [unclaimed]
    assert reverse("courses:membership", args=[course.pk, unclaimed.pk]) in page.text


def test_the_self_enrolled_student_and_staff_see_a_notice_before_a_quiz(
    course, instructor, assistant, unclaimed, outsider
):
    quiz = make_assignment(course, "quiz", opens_at=timezone.now() + timedelta(hours=5))
    join_by_code(outsider, course, "Renee ONeil", "10419", None)
    assert "You are not confirmed yet" in make_client(outsider).get(course.get_absolute_url()).text
    for staff in (instructor, assistant):
        for url in (course.get_absolute_url(), get_assignment_url(quiz, "assignment")):
            text = make_client(staff).get(url).text
            assert "until confirmed: Renee ONeil" in text
            assert get_confirm_url(course) in text


def test_two_new_students_with_one_address_are_not_both_added(course, instructor):
    for username in ("ana", "ben"):
        join_by_code(make_user(username, email="shared@example.edu"), course, username, "", None)
    assert "Select only one" in confirm_all(instructor).text
    assert course.memberships.filter(unconfirmed=True).count() == 2


def test_an_unverified_address_does_not_take_its_owners_row(course, instructor):
    join_by_code(make_user("mallory", email="ana@example.edu"), course, "Mallory", "", None)
    confirm_all(instructor)
    page = post_roster_preview(instructor, "Name,Email,ID\nAna Ruiz,ana@example.edu,77")
    assert "Mallory" in " ".join(page.context["errors"])
    assert "plan" not in page.context


def test_a_site_with_mail_adds_only_verified_addresses_to_the_roster(course, instructor, settings):
    settings.EMAIL_CONFIGURED = True
    join_by_code(make_user("ana", verified_email="ana@example.edu"), course, "Ana", "", None)
    join_by_code(make_user("ben"), course, "Ben", "", None)
    confirm_all(instructor)
    students = course.memberships.filter(role=Role.STUDENT, unconfirmed=False)
    assert dict(students.values_list("name", "email")) == {"Ana": "ana@example.edu", "Ben": ""}
