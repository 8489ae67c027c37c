"""Changes to memberships: joining, claiming, confirming, editing, dropping and erasing.

Self-declared details never attach an account to an existing membership. That requires the membership's
sign-in link, or confirmation by staff.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.forms import ModelForm
from django.utils import timezone

from courses.memberships.selectors import (
    UnconfirmedStudent,
    get_unclaimed_students,
    select_confirmable_students,
    should_erase_account,
)
from courses.models import Course, Membership, Role, Section, SignInLink, User
from courses.rate_limits import RateLimit, RateLimitError
from courses.relations import delete_with_attached_rows, transfer_references
from courses.rules import IDENTIFIER_FIELDS, ActionRejectedError, get_match_key
from courses.selectors import is_sample_account

JOIN_CODE_FAILURE_LIMIT = RateLimit("wrong join codes", 20, timedelta(minutes=10))
# Appended to the name of a dropped membership that keeps the records which a merge could not move.
DUPLICATE_SUFFIX = " (duplicate enrolment)"

# Arguments: `source`, a roster entry, and `target`, the unconfirmed student who gets its details and work.
memberships_merging = Signal()
# Argument: `student`. Sent in the transaction, before anything is deleted.
student_erasing = Signal()
# Argument: `course`, which is locked. Sent in the transaction, before students are dropped, moved or erased.
enrolments_changing = Signal()


def try_join_code(user: User, code: str) -> Course | None:
    """Return the open course that has `code`. Otherwise count a failure for `user`, and return None.

    Raise `RateLimitError` if `user` has had too many failures.
    """
    if JOIN_CODE_FAILURE_LIMIT.get_count(str(user.pk)) >= JOIN_CODE_FAILURE_LIMIT.max_count:
        raise RateLimitError("You have tried too many join codes. Try again in ten minutes.")
    course = Course.objects.filter(join_code=code, joining_open=True, deleted_at=None).first()
    if course is None:
        JOIN_CODE_FAILURE_LIMIT.consume(str(user.pk))
    return course


def check_can_join(user: User, course: Course) -> None:
    """Raise `ActionRejectedError` if `user` may not join `course`, whether by code or by link."""
    if course.archived_at:
        raise ActionRejectedError(
            "This course is archived, so nobody can join it. Its instructor can unarchive it."
        )
    if is_sample_account(user) and not course.is_sample:
        raise ActionRejectedError(
            "A sample account cannot join a real course. Sign out and use your own account."
        )


def join_by_code(
    user: User, course: Course, name: str, student_id: str, section: Section | None
) -> Membership:
    """Return the membership of `user` in `course`, creating an unconfirmed student if there is none.

    Raise `ActionRejectedError` as `check_can_join` does.
    """
    check_can_join(user, course)
    details = {"name": name, "declared_id": student_id, "section": section, "unconfirmed": True}
    return Membership.objects.get_or_create(course=course, user=user, defaults=details)[0]


def claim_membership(membership: Membership, user: User) -> None:
    """Attach `user` to the unclaimed `membership`. The caller must have locked the course.

    An existing unconfirmed membership of `user` is merged with it, or replaced by a staff invitation. Raise
    `ActionRejectedError` if `user` has any other membership in the course, or may not join it.
    """
    check_can_join(user, membership.course)
    existing = user.memberships.filter(course_id=membership.course_id).first()
    if existing and existing.unconfirmed and membership.is_student:
        _merge_memberships(existing, membership)
        return
    if existing and is_replaced_by_invitation(existing, membership):
        # The row is kept for its graded work, which a staff membership may not own.
        Membership.objects.filter(pk=existing.pk).update(user=None, dropped=True, unconfirmed=False)
    elif existing:
        raise ActionRejectedError(
            "This account is already enrolled in the course. Sign out to use the link for another account."
        )
    membership.user = user
    membership.save(update_fields=["user"])
    if membership.is_instructor and not membership.course.is_sample:
        User.objects.filter(pk=user.pk).update(is_instructor=True)


def is_replaced_by_invitation(existing: Membership, invitation: Membership) -> bool:
    """Return whether accepting `invitation` ends `existing`, which must be dropped or created by code."""
    has_joined_by_code = existing.unconfirmed or existing.confirmed_at is not None
    return invitation.is_staff and (existing.dropped or has_joined_by_code)


@transaction.atomic
def confirm_students(staff: Membership, keys: Iterable[str]) -> tuple[int, list[Membership]]:
    """Confirm the students with the confirmation `keys`, merging each with their roster entry, if any.

    Return the number confirmed, and the entries that remain as duplicates because their work conflicted.
    Raise `ActionRejectedError` if two of the students claim the same details.
    """
    staff.course.lock()
    students = select_confirmable_students(staff, set(keys))
    _reject_competing_claims(students)
    duplicates = []
    for student in students:
        membership = student.membership
        if student.roster_entry is None:
            membership.student_id, membership.email = membership.declared_id, _get_roster_email(membership)
            _mark_confirmed(membership, staff)
            membership.save()
        elif _merge_memberships(membership, student.roster_entry, staff):
            duplicates.append(student.roster_entry)
    return len(students), duplicates


@transaction.atomic
def confirm_as_roster_entry(staff: Membership, membership_id: int, entry_id: int) -> list[Membership]:
    """Merge the unconfirmed student `membership_id` with the roster entry `entry_id`.

    Return a list with the entry if it remains as a duplicate, or else an empty list. Raise
    `ActionRejectedError` if the student is already confirmed or the entry is not available.
    """
    staff.course.lock()
    membership = staff.course.memberships.filter(pk=membership_id, unconfirmed=True).first()
    entry = get_unclaimed_students(staff).filter(pk=entry_id).first()
    if membership is None or entry is None:
        raise ActionRejectedError(
            "Nothing was confirmed, because the student or the roster entry has changed since the page "
            "was shown."
        )
    return [entry] if _merge_memberships(membership, entry, staff) else []


def _get_roster_email(membership: Membership) -> str:
    """Return the account's address, to store on confirmation. With a mail server, it must be verified."""
    user = membership.user or User()
    return user.verified_email if settings.EMAIL_CONFIGURED else user.email


def _mark_confirmed(membership: Membership, staff: Membership) -> None:
    """Record on `membership`, without saving, that `staff` has confirmed its details."""
    membership.unconfirmed, membership.declared_id = False, ""
    membership.confirmed_by, membership.confirmed_at = staff.user, timezone.now()


def _reject_competing_claims(students: list[UnconfirmedStudent]) -> None:
    claimed: set[Membership | str] = set()
    for student in students:
        membership, entry = student.membership, student.roster_entry
        details = (get_match_key("student_id", membership.declared_id), _get_roster_email(membership))
        claims: set[Membership | str] = {entry} if entry else set(filter(None, details))
        if claims & claimed:
            raise ActionRejectedError(
                f"“{membership}” and another student gave the same details. Select only one."
            )
        claimed |= claims


def _merge_memberships(student: Membership, entry: Membership, staff: Membership | None = None) -> bool:
    """Move the details and work of the roster `entry` to `student`. Return whether work conflicted.

    After a conflict `entry` remains, dropped, with the conflicting rows; otherwise it is deleted. `staff` is
    who confirmed the student, or None if the student used the entry's link.
    """
    memberships_merging.send(None, source=entry, target=student)
    for field in ("name", *IDENTIFIER_FIELDS):
        setattr(student, field, getattr(entry, field))
    student.section_id = entry.section_id or student.section_id
    student.time_multiplier = max(student.time_multiplier, entry.time_multiplier)
    student.unconfirmed, student.declared_id, student.dropped = False, "", False
    if staff:
        _mark_confirmed(student, staff)
    SignInLink.objects.filter(membership=entry).delete()
    has_conflict = transfer_references(entry, student) > 0
    if has_conflict:
        entry.name = entry.name[: 200 - len(DUPLICATE_SUFFIX)] + DUPLICATE_SUFFIX
        entry.email = entry.student_id = entry.username = ""
        entry.dropped = True
        entry.save()
    else:
        entry.delete()
    student.save()
    return has_conflict


@transaction.atomic
def save_membership(form: ModelForm[Membership], instructor: Membership) -> bool:
    """Validate and save the bound `form` with the course locked. Return whether it was valid.

    Giving an unconfirmed student an identifier confirms them. Changing the address revokes the sign-in link.
    """
    membership = form.instance
    membership.course.lock()
    if membership.pk:
        membership.refresh_from_db()  # It may have been claimed since it was read.
    if not form.is_valid():
        return False
    if membership.unconfirmed and any(getattr(membership, field) for field in IDENTIFIER_FIELDS):
        _mark_confirmed(membership, instructor)
    form.save()
    if "email" in form.changed_data:
        SignInLink.objects.filter(membership=membership).delete()
    return True


def move_students(course: Course, students: QuerySet[Membership], section: Section | None) -> None:
    """Set the section of `students`, with `course` locked. The caller must be in a transaction."""
    course.lock()
    students.update(section=section)


@transaction.atomic
def set_dropped(actor: Membership, memberships: QuerySet[Membership], dropped: bool) -> int:
    """Drop or restore `memberships`, and return the number updated.

    `actor` is skipped, and a dropped `actor` changes nothing, so a course always keeps an instructor.
    """
    actor.course.lock()
    if not Membership.objects.filter(pk=actor.pk, dropped=False).exists():
        return 0
    enrolments_changing.send(None, course=actor.course)
    return memberships.exclude(pk=actor.pk).update(dropped=dropped)


@transaction.atomic
def detach_account(membership: Membership) -> None:
    """Remove the account from `membership`, so that another can claim it and its work with a new link.

    Raise `ActionRejectedError` for an instructor.
    """
    membership.course.lock()
    if membership.role == Role.INSTRUCTOR:
        raise ActionRejectedError(
            "An instructor's account cannot be detached. Drop them and invite them again."
        )
    SignInLink.objects.filter(membership=membership).delete()
    Membership.objects.filter(pk=membership.pk).update(user=None, unconfirmed=False, declared_id="")


@transaction.atomic
def erase_student(student: Membership) -> None:
    """Delete `student` with all their work, and their account if it has no other role."""
    student.course.lock()
    student.refresh_from_db()
    account = student.user if should_erase_account(student) else None
    enrolments_changing.send(None, course=student.course)
    student_erasing.send(None, student=student)
    delete_with_attached_rows(Membership.objects.filter(pk=student.pk))
    if account:
        account.delete()
