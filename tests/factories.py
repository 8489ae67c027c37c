"""Factories and shared fixtures: one course with sections A and B, and people inside and outside it.

A fixture with a role is a `Membership`, whose account is `.user`. `outsider` and `guest` are `User` rows.
"""

import pytest
from django.contrib.auth.hashers import make_password
from django.test import Client

from courses.models import Course, Membership, Role, Section, User

PASSWORD = "posterior odds 31"


def make_user(username, **fields):
    fields = {"name": username.replace("_", " ").title(), "email": f"{username}@example.edu", **fields}
    return User.objects.create(username=username, password=make_password(PASSWORD), **fields)


def make_membership(course, username, role=Role.STUDENT, **fields):
    user = make_user(username, is_instructor=role == Role.INSTRUCTOR)
    return Membership.objects.create(
        course=course, user=user, role=role, name=user.name, email=user.email, **fields
    )


def add_students(course, count, section=None):
    """Create and return `count` unclaimed student memberships in `course`."""
    start = course.memberships.count()
    return Membership.objects.bulk_create(
        Membership(
            course=course,
            name=f"Student {n:05}",
            email=f"s{n}@example.edu",
            student_id=f"9{n:06}",
            section=section,
        )
        for n in range(start, start + count)
    )


def make_client(person):
    """Return a test client signed in as a `Membership` or `User`, or an anonymous one for None."""
    client = Client()
    if person is not None:
        client.force_login(person.user if isinstance(person, Membership) else person)
    return client


@pytest.fixture
def course(db):
    return Course.objects.create(title="STAT 310", term="Spring 2027", time_zone="America/Chicago")


@pytest.fixture
def section_a(course):
    return Section.objects.create(course=course, name="A")


@pytest.fixture
def section_b(course):
    return Section.objects.create(course=course, name="B")


@pytest.fixture
def instructor(course):
    return make_membership(course, "instructor", Role.INSTRUCTOR)


@pytest.fixture
def assistant(course, section_a):
    """Limited to section A, where `student` is."""
    membership = make_membership(course, "assistant", Role.ASSISTANT)
    membership.limited_to.add(section_a)
    return membership


@pytest.fixture
def other_assistant(course, section_b):
    """Limited to section B, so it must not see `student`."""
    membership = make_membership(course, "other_assistant", Role.ASSISTANT)
    membership.limited_to.add(section_b)
    return membership


@pytest.fixture
def student(course, section_a):
    return make_membership(course, "student", section=section_a, student_id="00417")


@pytest.fixture
def classmate(course, section_b):
    """Another student of the course, in section B."""
    return make_membership(course, "classmate", section=section_b, student_id="00418")


@pytest.fixture
def unclaimed(course, section_a):
    """A membership in section A that has no account."""
    return Membership.objects.create(
        course=course, name="Renée O'Neil", email="ro3@example.edu", student_id="10419", section=section_a
    )


@pytest.fixture
def other_course(db):
    return Course.objects.create(title="STAT 520")


@pytest.fixture
def other_instructor(other_course):
    return make_membership(other_course, "other_instructor", Role.INSTRUCTOR)


@pytest.fixture
def outsider(db):
    """An account in no course."""
    return make_user("outsider")


@pytest.fixture
def administrator(db):
    return make_user("administrator", is_instructor=True, is_administrator=True)


@pytest.fixture
def guest(db):
    return User.objects.create_user("guest:fixture", is_guest=True)
