import pytest
from django.urls import reverse
from django.utils import timezone

from bayes_engine.tables import read_table
from courses.accounts.links import issue_links
from courses.accounts.tokens import get_recovery_path
from courses.memberships.services import detach_account, join_by_code
from courses.models import Membership, Role, SignInLink, User
from tests.factories import PASSWORD, make_client

SIGN_UP_DATA = {"name": "Renée", "username": "renee", "email": "", "password": "likelihood times prior"}


def create_link_url(instructor, membership):
    return issue_links(instructor, [membership], "")[0].url


def get_account(membership):
    return Membership.objects.get(pk=membership.pk).user


def test_a_visit_leaves_a_link_valid_and_a_post_consumes_it(instructor, unclaimed, client):
    url = create_link_url(instructor, unclaimed)
    assert url.split("/")[-2] not in str(SignInLink.objects.values())
    assert client.get(url).status_code == 200
    assert client.post(url, {**SIGN_UP_DATA, "password": "short"}).status_code == 200
    assert client.post(url, SIGN_UP_DATA).url == unclaimed.course.get_absolute_url()
    assert (get_account(unclaimed).username, get_account(unclaimed).is_instructor) == ("renee", False)
    assert make_client(None).post(url, SIGN_UP_DATA).status_code == 404


def test_a_link_adds_the_membership_to_the_account_that_is_signed_in(instructor, unclaimed, outsider):
    make_client(outsider).post(create_link_url(instructor, unclaimed))
    assert get_account(unclaimed) == outsider


def test_a_link_never_opens_the_account_that_has_the_rosters_address(instructor, unclaimed, other_instructor):
    User.objects.filter(pk=other_instructor.user_id).update(email=unclaimed.email)
    client = make_client(None)
    client.post(create_link_url(instructor, unclaimed), SIGN_UP_DATA)
    assert client.get(reverse("courses:people", args=[other_instructor.course_id])).status_code == 404


def test_a_link_merges_with_the_membership_that_the_student_made_by_code(
    instructor, unclaimed, outsider, course
):
    joined = join_by_code(outsider, course, "R", "", None)
    make_client(outsider).post(create_link_url(instructor, unclaimed))
    membership = course.memberships.get(role=Role.STUDENT)
    assert (membership.pk, membership.student_id, membership.unconfirmed) == (joined.pk, "10419", False)


INVALIDATING_CHANGES = {
    "expired": lambda issuer, roster_entry: SignInLink.objects.update(expires_at=timezone.now()),
    "replaced": create_link_url,
    "dropped": lambda issuer, roster_entry: Membership.objects.filter(pk=roster_entry.pk).update(
        dropped=True
    ),
    "issuer removed": lambda issuer, roster_entry: Membership.objects.filter(pk=issuer.pk).update(
        dropped=True
    ),
    "detached": lambda issuer, roster_entry: detach_account(roster_entry),
    "became an instructor": lambda issuer, roster_entry: User.objects.update(is_instructor=True),
}


@pytest.mark.parametrize("change", INVALIDATING_CHANGES)
def test_a_link_is_checked_again_when_it_is_used(instructor, student, client, change):
    url = create_link_url(instructor, student)
    INVALIDATING_CHANGES[change](instructor, student)
    assert client.post(url, SIGN_UP_DATA).status_code == 404
    assert User.objects.get(pk=student.user_id).check_password(PASSWORD)


@pytest.mark.parametrize("dropped", [False, True])
def test_no_link_reaches_an_account_with_a_membership_elsewhere(
    instructor, student, other_course, client, dropped
):
    earlier = create_link_url(instructor, student)
    other_course.memberships.create(user=student.user, name="S", dropped=dropped)
    assert client.post(earlier, SIGN_UP_DATA).status_code == 404
    url = reverse("courses:membership-link", args=[student.course_id, student.pk])
    assert "role outside the course" in make_client(instructor).post(url, follow=True).text


def test_staff_who_use_a_link_keep_no_way_in_once_the_student_is_back(instructor, student):
    own, staff = make_client(student), make_client(None)
    staff.post(create_link_url(instructor, student), {**SIGN_UP_DATA, "email": "planted@example.edu"})
    assert own.get(reverse("courses:account")).status_code == 302
    recovery_path = get_recovery_path(get_account(student))
    url = create_link_url(instructor, Membership.objects.get(pk=student.pk))
    assert "planted" not in own.get(url).text
    own.post(url, {**SIGN_UP_DATA, "password": "my very own again"})
    assert (get_account(student).pk, get_account(student).email) == (student.user_id, "")
    assert staff.get(reverse("courses:account")).status_code == 302
    assert staff.get(recovery_path).status_code == 404


@pytest.mark.parametrize(("role", "is_instructor"), [("instructor", True), ("assistant", False)])
def test_an_invitation_gives_its_role(instructor, course, client, role, is_instructor):
    staff = make_client(instructor)
    page = staff.post(reverse("courses:invite", args=[course.pk]), {"name": "Renée", "role": role})
    client.post(staff.post(page.url + "link/").context["link"].url, SIGN_UP_DATA)
    membership = course.memberships.get(user__username="renee")
    assert (membership.role, membership.user.is_instructor, membership.user.is_administrator) == (
        role,
        is_instructor,
        False,
    )


def test_the_download_has_inert_rows_for_the_unclaimed_and_keeps_earlier_links(
    instructor, student, unclaimed
):
    Membership.objects.filter(pk=unclaimed.pk).update(name="=Renée")
    url = reverse("courses:links", args=[student.course_id])
    _, row = read_table(make_client(instructor).post(url, {"who": "new"}).content).rows
    assert row[:3] == ("'=Renée", "ro3@example.edu", "10419")
    make_client(instructor).post(url, {"who": "new"})
    assert make_client(None).get(row[5]).status_code == 200
