"""The sample course's accounts have printed passwords, so they must have no power outside it."""

import pytest
from django.urls import reverse

from courses.accounts.links import issue_links
from courses.accounts.tokens import get_setup_path
from courses.memberships.services import join_by_code
from courses.models import Course, Membership, Role, SignInLink, User
from grading.demo.services import create_empty_sample_course
from jobs.models import Job
from tests.factories import PASSWORD, make_client


@pytest.fixture
def sample_instructor(db):
    return create_empty_sample_course()


def use_link(user, issuer, membership):
    [link] = issue_links(issuer, [membership], "")
    return make_client(user).post(link.url)


def test_the_setup_link_survives_the_demo_and_never_promotes_a_sample_account(sample_instructor):
    client = make_client(sample_instructor)
    assert client.get(reverse("courses:site")).status_code == 403
    assert client.post(get_setup_path()).status_code == 200
    client.post(get_setup_path(), {"name": "Olga", "username": "olga", "password": PASSWORD})
    assert User.objects.get(is_administrator=True).username == "olga"


def test_the_sample_instructor_cannot_create_or_copy_a_course(sample_instructor):
    for url in (reverse("courses:new"), reverse("grading:copy", args=[sample_instructor.course_id])):
        assert make_client(sample_instructor).post(url, {"title": "T", "time_zone": "UTC"}).status_code == 403
    assert Course.objects.count() == 1


def test_an_invitation_to_the_sample_course_makes_no_site_instructor(sample_instructor, outsider):
    membership = Membership.objects.create(course=sample_instructor.course, name="Eve", role=Role.INSTRUCTOR)
    use_link(outsider, sample_instructor, membership)
    assert outsider.memberships.get() == membership
    assert not User.objects.filter(is_instructor=True).exists()


def test_a_real_instructors_copy_of_the_sample_course_has_no_sample_accounts(
    sample_instructor, administrator
):
    course = sample_instructor.course
    Membership.objects.create(course=course, user=administrator, name="Olga", role=Role.INSTRUCTOR)
    make_client(administrator).post(reverse("grading:copy", args=[course.pk]), {"title": "Real"})
    assert [membership.user for membership in Course.objects.get(is_sample=False).memberships.all()] == [
        administrator
    ]


def test_the_sample_course_sends_no_mail(sample_instructor, settings):
    settings.EMAIL_CONFIGURED = True
    course, client = sample_instructor.course, make_client(sample_instructor)
    membership = Membership.objects.create(course=course, name="Eve", email="eve@example.edu")
    client.post(reverse("courses:links", args=[course.pk]), {"mail": "", "who": "all"})
    client.post(reverse("courses:membership-link", args=[course.pk, membership.pk]), {"mail": ""})
    assert (Job.objects.count(), SignInLink.objects.count()) == (0, 1)


def test_the_sample_instructor_cannot_reset_or_erase_a_real_account(sample_instructor, outsider):
    course, client = sample_instructor.course, make_client(sample_instructor)
    arguments = [course.pk, join_by_code(outsider, course, "Ana", "", None).pk]
    client.post(reverse("courses:membership-link", args=arguments))
    assert not SignInLink.objects.exists()
    client.post(reverse("courses:erase", args=arguments), {"word": "erase"})
    assert not User.objects.get(pk=outsider.pk).memberships.exists()


def test_a_sample_account_cannot_enter_a_real_course(sample_instructor, course, instructor):
    user = sample_instructor.user
    join_url = reverse("courses:join", query={"code": course.join_code})
    assert "sample account" in make_client(user).post(join_url, {"name": "Eve"}).text
    membership = Membership.objects.create(course=course, name="Eve", role=Role.INSTRUCTOR)
    assert "sample account" in use_link(user, instructor, membership).text
    assert user.memberships.get() == sample_instructor


def test_a_sample_account_cannot_rename_itself_into_a_real_one(db):
    user = create_empty_sample_course().user
    user.set_password(PASSWORD)
    user.save()
    fields = {"name": "New Name", "username": "demo", "current_password": PASSWORD}
    make_client(user).post(reverse("courses:account"), fields)
    user.refresh_from_db()
    assert (user.name, user.username) == ("New Name", "sample:instructor")
