"""Searches a course's students, and matches those who joined by code with roster entries.

A roster entry is a membership whose details staff entered, imported or confirmed. A student who joined by
code is unconfirmed: their name and student ID are self-declared.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import Count, Q, QuerySet

from courses.models import Course, Membership, User
from courses.rules import IDENTIFIER_FIELDS, get_match_key, get_name_words, is_same_name, normalize_text
from courses.selectors import get_visible_sections, get_visible_students, has_role_outside

# The condition for each value of `StudentFilterForm.show`.
STATUS_FILTERS = {
    "": Q(dropped=False),
    "unclaimed": Q(dropped=False, user=None),
    "extra": Q(dropped=False, time_multiplier__gt=1),
    "dropped": Q(dropped=True),
}
ROLE_OUTSIDE_MESSAGE = (
    "This account also has a role outside the course, so the course's staff cannot issue a link for it. "
    "The site's operator can recover the account, or an instructor can detach it from the enrolment."
)


def search_students(students: QuerySet[Membership], filters: Mapping[str, Any]) -> list[int]:
    """Return the IDs of the `students` that match `filters`, the cleaned data of a `StudentFilterForm`."""
    students = students.filter(STATUS_FILTERS[filters.get("show", "")])
    if filters.get("section"):
        students = students.filter(section=filters["section"])
    words = [normalize_text(word) for word in filters.get("q", "").split()]
    if not words:
        return list(students.values_list("pk", flat=True))
    # Filtered in Python, because neither database ignores accents without an extension.
    rows = students.values_list("pk", "name", *IDENTIFIER_FIELDS, "declared_id")
    texts = ((pk, " ".join(map(normalize_text, details))) for pk, *details in rows)
    return [pk for pk, text in texts if all(word in text for word in words)]


def count_by_status(students: QuerySet[Membership]) -> dict[str, int]:
    """Return `enrolled_count`, `unclaimed_count`, `extra_count` and `dropped_count`, in one query."""
    counts = {
        f"{status or 'enrolled'}_count": Count("pk", filter=condition)
        for status, condition in STATUS_FILTERS.items()
    }
    return students.aggregate(**counts)


def get_unclaimed_students(staff: Membership) -> QuerySet[Membership]:
    """Return the enrolled roster entries that `staff` may see and that have no account."""
    return get_visible_students(staff).filter(user=None, unconfirmed=False)


def find_link_rejection_reason(membership: Membership) -> str:
    """Return why no sign-in link may be issued or used for `membership`, or an empty string."""
    if membership.dropped:
        return "This person has been dropped from the course."
    if membership.user and has_role_outside(membership.user, membership.course):
        return ROLE_OUTSIDE_MESSAGE
    return ""


def should_erase_account(student: Membership) -> bool:
    """Return whether erasing `student` also deletes their account, which then has no other role."""
    return student.user is not None and not has_role_outside(student.user, student.course)


@dataclass(frozen=True)
class UnconfirmedStudent:
    """A student who joined by code, and the roster entry that matches their details, if any."""

    membership: Membership
    roster_entry: Membership | None
    # Set only without a `roster_entry`: a student on the roster who has the same name.
    same_name_student: Membership | None = None
    # Another unconfirmed account claims the same roster entry, student ID or name.
    has_competing_claim: bool = False

    @property
    def is_disputed(self) -> bool:
        """Whether the matching entry is unavailable: it has an account, is dropped or belongs to staff."""
        entry = self.roster_entry
        return bool(entry and (entry.user_id or entry.dropped or entry.is_staff))

    @property
    def name_differs(self) -> bool:
        entry = self.roster_entry
        return entry is not None and not is_same_name(self.membership.name, entry.name)

    @property
    def needs_review(self) -> bool:
        """Whether this may be a second account or a typing error, which "select all" must skip."""
        return (
            self.name_differs
            or self.has_competing_claim
            or self.same_name_student is not None
            or self.membership.dropped
        )

    @property
    def section_id(self) -> int | None:
        """The section that the student would be in after confirmation."""
        return (self.roster_entry.section_id if self.roster_entry else None) or self.membership.section_id


def get_unconfirmed_students(course: Course, added: Sequence[Membership] = ()) -> list[UnconfirmedStudent]:
    """Return the unconfirmed students. A dropped one is included if an enrolled student has their details.

    `added` holds unsaved roster entries to match as well, for the preview of an import.
    """
    unconfirmed = course.memberships.filter(unconfirmed=True).select_related("user", "section")
    memberships = list(unconfirmed.order_by("name", "pk"))
    if not memberships:
        return []
    entries = [*course.memberships.filter(unconfirmed=False).select_related("section"), *added]
    entries_by_key = {
        (field, get_match_key(field, getattr(entry, field))): entry
        for entry in entries
        for field in IDENTIFIER_FIELDS
    }
    entries_by_key |= {
        ("name", get_match_key("name", entry.name)): entry for entry in entries if not entry.user_id
    }
    entries_by_name = {get_name_words(entry.name): entry for entry in entries if entry.is_student}
    students = []
    for membership in memberships:
        entry = _find_roster_entry(membership, entries_by_key)
        if not membership.dropped or (entry and entry.is_student and not entry.dropped):
            same_name_student = None if entry else entries_by_name.get(get_name_words(membership.name))
            students.append(UnconfirmedStudent(membership, entry, same_name_student))
    return _detect_competing_claims(students)


def _find_roster_entry(
    membership: Membership, entries_by_key: Mapping[tuple[str, str], Membership]
) -> Membership | None:
    """Return the entry that matches the most reliable detail of `membership` or its account."""
    user = membership.user or User()
    for field, value in [
        ("email", user.verified_email),
        ("username", user.verified_email),
        ("student_id", membership.declared_id),
        ("email", user.email),
        ("username", user.email),
    ]:
        if value and (entry := entries_by_key.get((field, get_match_key(field, value)))):
            return entry
    # Two people can have the same username or name, so these do not match if the student IDs differ.
    for field, value in [("username", user.username), ("name", membership.name)]:
        entry = entries_by_key.get((field, get_match_key(field, value)))
        if value and entry and not (entry.student_id and membership.declared_id):
            return entry
    return None


def _detect_competing_claims(students: list[UnconfirmedStudent]) -> list[UnconfirmedStudent]:
    """Return copies of `students` with `has_competing_claim` set."""

    def get_claims(student: UnconfirmedStudent) -> set[object]:
        if student.roster_entry:
            return {id(student.roster_entry)}  # An unsaved Membership is not hashable.
        name_words = get_name_words(student.membership.name)
        student_id = get_match_key("student_id", student.membership.declared_id)
        return {name_words, student_id} if student_id else {name_words}

    counts = Counter(
        claim for student in students if not student.membership.dropped for claim in get_claims(student)
    )
    return [
        replace(student, has_competing_claim=any(counts[claim] > 1 for claim in get_claims(student)))
        for student in students
    ]


def get_visible_unconfirmed_students(staff: Membership) -> list[UnconfirmedStudent]:
    """Return the students whom `staff` may confirm. An assistant gets those enrolled in their sections."""
    students = get_unconfirmed_students(staff.course)
    if staff.is_instructor or not students:
        return students
    is_limited = staff.limited_to.exists()
    section_ids = {section.pk for section in get_visible_sections(staff)} if is_limited else None
    return [
        student
        for student in students
        if not student.membership.dropped and (section_ids is None or student.section_id in section_ids)
    ]


def get_confirmation_key(student: UnconfirmedStudent) -> str:
    """Return a key for the match as displayed. It changes if the match or the account's address does."""
    email = student.membership.user.email if student.membership.user else ""
    return f"{student.membership.pk} {student.roster_entry.pk if student.roster_entry else ''} {email}"


def select_confirmable_students(staff: Membership, keys: Collection[str]) -> list[UnconfirmedStudent]:
    """Return the undisputed students whom `staff` may confirm and whose confirmation key is in `keys`."""
    return [
        student
        for student in get_visible_unconfirmed_students(staff)
        if get_confirmation_key(student) in keys and not student.is_disputed
    ]
