"""Changes to courses, their join codes and their sections."""

from django.db import transaction
from django.forms import ModelForm

from courses.models import Course, Membership, Role, Section, User, generate_join_code
from courses.rules import ActionRejectedError


@transaction.atomic
def create_course(creator: User, title: str, term: str = "", time_zone: str = "UTC") -> Membership:
    """Create a course, and return the instructor membership of `creator` in it."""
    course = Course.objects.create(title=title, term=term, time_zone=time_zone)
    return Membership.objects.create(course=course, user=creator, role=Role.INSTRUCTOR, name=str(creator))


@transaction.atomic
def copy_course(instructor: Membership, title: str, term: str = "") -> Membership:
    """Copy a course's time zone, sections and instructors. Return the new membership of `instructor`.

    Students and assistants are not copied, and the copy gets a new join code.
    """
    source = instructor.course
    course = Course.objects.create(title=title, term=term, time_zone=source.time_zone)
    Section.objects.bulk_create(
        Section(course=course, name=section.name) for section in source.sections.all()
    )
    instructors = source.memberships.filter(role=Role.INSTRUCTOR, dropped=False, user__is_instructor=True)
    Membership.objects.bulk_create(
        Membership(course=course, user_id=old.user_id, role=old.role, name=old.name, email=old.email)
        for old in instructors
    )
    return course.memberships.get(user=instructor.user)


def update_join_code(course: Course, *, is_open: bool, renew: bool = False) -> None:
    """Turn joining by code on or off. With `renew`, also replace the code."""
    course.joining_open = is_open
    if renew:
        course.join_code = generate_join_code()
    course.save(update_fields=["joining_open", "join_code"])


@transaction.atomic
def save_section(form: ModelForm[Section]) -> bool:
    """Validate and save the bound `form` with the course locked. Return whether it was valid.

    The form checks that the name is unique in any letter case, which no constraint enforces.
    """
    form.instance.course.lock()
    if not form.is_valid():
        return False
    form.save()
    return True


def delete_empty_section(section: Section) -> None:
    """Delete `section`. Raise `ActionRejectedError` if it has an assistant or an enrolled student.

    The caller must be in a transaction.
    """
    section.course.lock()
    # An assistant with no remaining section would see every student.
    if section.assistants.exists() or section.memberships.filter(dropped=False).exists():
        raise ActionRejectedError(f"Move the students and assistants of “{section}” to other sections first.")
    section.delete()
