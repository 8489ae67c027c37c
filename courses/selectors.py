"""Queries that several features share: visible students, roles, confirmation and the sample course."""

from django.db.models import QuerySet

from courses.models import Course, Membership, Role, Section, User
from jobs.enums import Priority

# The sign-up and account forms reject a colon, so nobody else can have a username with this prefix.
SAMPLE_USERNAME_PREFIX = "sample:"
# The generated students have addresses at this reserved domain.
SAMPLE_EMAIL_SUFFIX = "@example.invalid"


def get_visible_sections(membership: Membership) -> QuerySet[Section]:
    """Return the course's sections, or for a limited assistant only the assigned ones."""
    sections = Section.objects.filter(course_id=membership.course_id)
    section_ids = get_allowed_section_ids(membership)
    return sections.filter(pk__in=section_ids) if section_ids else sections


def get_visible_students(membership: Membership, *, include_dropped: bool = False) -> QuerySet[Membership]:
    """Return the students whose work `membership` may see, ordered by name. A student sees only their own."""
    students = Membership.objects.filter(course_id=membership.course_id, role=Role.STUDENT).order_by(
        "name", "pk"
    )
    if not include_dropped:
        students = students.filter(dropped=False)
    if membership.is_student:
        return students.filter(pk=membership.pk)
    section_ids = get_allowed_section_ids(membership)
    return students.filter(section_id__in=section_ids) if section_ids else students


def can_staff_see_student(staff: Membership, student: Membership) -> bool:
    """Return whether `student` is among the staff member's `get_visible_students`, including dropped ones."""
    section_ids = get_allowed_section_ids(staff)
    is_in_section = not section_ids or student.section_id in section_ids
    return student.course_id == staff.course_id and student.is_student and is_in_section


def get_allowed_section_ids(membership: Membership) -> list[int]:
    """Return the IDs of the sections that an assistant is limited to. An empty list means no limit."""
    if membership.role != Role.ASSISTANT:
        return []
    return list(membership.limited_to.values_list("pk", flat=True))


def has_roster(course_id: int) -> bool:
    """Return whether the course has an active student whom staff imported, added or confirmed."""
    return Membership.objects.filter(
        course_id=course_id, role=Role.STUDENT, unconfirmed=False, dropped=False
    ).exists()


def requires_confirmation(membership: Membership) -> bool:
    """Return whether staff must confirm `membership` before it can start a timed quiz.

    That applies to an unconfirmed student in a course with a roster. A confirmed one needs no query.
    """
    return membership.unconfirmed and has_roster(membership.course_id)


def has_role_outside(user: User, course: Course) -> bool:
    """Return whether `user` has a site-wide role or a membership in a course other than `course`.

    A dropped membership counts, because it has marks and can be restored. For the sample course every real
    account counts, so that its staff can neither reset nor erase one.
    """
    if course.is_sample and not is_sample_account(user):
        return True
    return user.is_instructor or user.is_administrator or user.memberships.exclude(course=course).exists()


def get_owner_priority(owner: User) -> Priority:
    """Return the priority of the jobs of `owner`. `COURSE` requires a role that signing up does not give."""
    if owner.is_guest:
        return Priority.GUEST
    if owner.is_instructor or owner.is_administrator:
        return Priority.COURSE
    is_enrolled = any(
        not requires_confirmation(membership) for membership in owner.memberships.filter(dropped=False)
    )
    return Priority.COURSE if is_enrolled else Priority.ACCOUNT


def get_recoverable_users(login: str) -> list[User]:
    """Return the accounts that `login` may mean. If any has verified the address, omit the others."""
    users = User.objects.find_by_login(login)
    return [user for user in users if user.verified_email] or users


def is_sample_account(user: User) -> bool:
    """Return whether `user` is a sample account, whose password is public and which gets no site-wide role.

    A sample instructor that an upgrade found in real use, and left as an instructor, is not one.
    """
    return user.username.startswith(SAMPLE_USERNAME_PREFIX) and not user.is_instructor


def get_sample_accounts() -> QuerySet[User]:
    """Return the sample accounts, without any that has a membership in a real course."""
    accounts = User.objects.filter(username__startswith=SAMPLE_USERNAME_PREFIX, is_instructor=False)
    return accounts.exclude(memberships__course__is_sample=False)


def get_sample_course() -> Course | None:
    """Return the sample course, or None if there is none or it is being deleted."""
    return Course.objects.filter(is_sample=True, deleted_at=None).first()


def count_real_students(course: Course) -> int:
    """Return how many students were added to the sample `course` after it was generated."""
    return course.memberships.filter(role=Role.STUDENT).exclude(email__endswith=SAMPLE_EMAIL_SUFFIX).count()
