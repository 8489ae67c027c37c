"""Compares a class list with a course's roster, and applies the differences in one transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from django.db import transaction

from courses.memberships.selectors import get_unconfirmed_students
from courses.memberships.services import enrolments_changing
from courses.models import Course, Membership, Section, SignInLink
from courses.rosters.parsing import Roster, RosterError, RowError, StudentRecord
from courses.rosters.parsing.records import STUDENT_FIELD_LABELS
from courses.rules import IDENTIFIER_FIELDS, calculate_digest, get_match_key, is_same_name


@dataclass(frozen=True)
class FieldChange:
    field: str
    old: str
    new: str

    @property
    def label(self) -> str:
        return STUDENT_FIELD_LABELS[self.field]


@dataclass
class RosterImportPlan:
    """The changes that an import makes. `absent` are enrolled but not listed; `dropped` are the reverse."""

    new: list[StudentRecord] = field(default_factory=list)
    changed: list[tuple[Membership, list[FieldChange]]] = field(default_factory=list)
    unchanged_count: int = 0
    absent: list[Membership] = field(default_factory=list)
    dropped: list[Membership] = field(default_factory=list)
    new_sections: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """Identifies every change, so that only the plan that was previewed is applied."""
        state = [
            self.new,
            [(membership.pk, changes) for membership, changes in self.changed],
            [membership.pk for membership in self.absent],
            [membership.pk for membership in self.dropped],
        ]
        return calculate_digest(state)

    @property
    def moved_membership_ids(self) -> list[int]:
        """The existing students whose section changes, and with it perhaps their dates and grades."""
        return [
            membership.pk
            for membership, changes in self.changed
            if any(change.field == "section" for change in changes)
        ]


class StalePlanError(Exception):
    """The course's memberships have changed since the plan was previewed."""


def plan_roster_import(course: Course, roster: Roster) -> RosterImportPlan:
    """Return the changes that importing `roster` would make. Raise `RosterError` for an ambiguous row."""
    # An unconfirmed student's details are self-declared, so no row is matched with them.
    memberships = list(
        course.memberships.filter(unconfirmed=False).select_related("section", "user").order_by("name", "pk")
    )
    matches = _match_rows(roster, memberships)
    plan = RosterImportPlan(notes=list(roster.notes))
    sections = {name.lower() for name in course.sections.values_list("name", flat=True)}
    for row, student in roster.by_row.items():
        membership = matches.get(row)
        if membership and membership.is_staff:
            plan.notes.append(f"Row {row} was left out: {membership.name} is on the course's staff.")
            continue
        if student.section and student.section.lower() not in sections:
            sections.add(student.section.lower())
            plan.new_sections.append(student.section)
        if membership is None:
            plan.new.append(student)
        elif changes := _find_changes(membership, student):
            plan.changed.append((membership, changes))
        else:
            plan.unchanged_count += 1
        if membership and membership.dropped:
            plan.dropped.append(membership)
    matched_ids = {membership.pk for membership in matches.values()}
    plan.absent = [
        membership
        for membership in memberships
        if membership.is_student and not membership.dropped and membership.pk not in matched_ids
    ]
    return plan


@transaction.atomic
def import_roster(
    course: Course,
    roster: Roster,
    *,
    drop: Collection[int] = (),
    restore: bool = False,
    expected_digest: str | None = None,
) -> RosterImportPlan:
    """Apply `roster` to `course`, and return the applied plan.

    `drop` has the IDs of the absent students to drop. `restore` restores the listed students who were
    dropped. Raise `StalePlanError` if `expected_digest` is given and differs from the plan's digest.
    """
    course.lock()
    plan = plan_roster_import(course, roster)
    if expected_digest not in (None, plan.digest):
        raise StalePlanError
    enrolments_changing.send(None, course=course)
    Section.objects.bulk_create(Section(course=course, name=name) for name in plan.new_sections)
    sections = {section.name.lower(): section for section in course.sections.all()}
    for membership, changes in plan.changed:
        for change in changes:
            setattr(
                membership,
                change.field,
                sections[change.new.lower()] if change.field == "section" else change.new,
            )
    # An upsert, because bulk_update's CASE expressions take seconds for a large class.
    Membership.objects.bulk_create(
        [membership for membership, _ in plan.changed],
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=list(STUDENT_FIELD_LABELS),
    )
    Membership.objects.bulk_create(
        _build_membership(course, student, sections.get(student.section.lower())) for student in plan.new
    )
    # Revoke the links that may have been sent to the incorrect address.
    readdressed = [
        membership
        for membership, changes in plan.changed
        if any(change.field == "email" and change.old for change in changes)
    ]
    SignInLink.objects.filter(membership__in=readdressed).delete()
    droppable = set(drop)
    plan.absent = [membership for membership in plan.absent if membership.pk in droppable]
    plan.dropped = plan.dropped if restore else []
    course.memberships.filter(pk__in=[membership.pk for membership in plan.absent]).update(dropped=True)
    course.memberships.filter(pk__in=[membership.pk for membership in plan.dropped]).update(dropped=False)
    return plan


def _build_membership(course: Course, student: StudentRecord, section: Section | None = None) -> Membership:
    identifiers = {name: getattr(student, name) for name in IDENTIFIER_FIELDS}
    return Membership(course=course, name=student.label[:200], section=section, **identifiers)


def find_matching_unconfirmed_students(
    course: Course, new_students: Iterable[StudentRecord] = ()
) -> list[Membership]:
    """Return the unconfirmed students, dropped or not, who match an unclaimed entry or `new_students`."""
    unconfirmed_students = get_unconfirmed_students(
        course, [_build_membership(course, student) for student in new_students]
    )
    return [
        student.membership
        for student in unconfirmed_students
        if student.roster_entry and not student.is_disputed
    ]


def _find_changes(membership: Membership, student: StudentRecord) -> list[FieldChange]:
    """Return the fields that `student` changes. An empty cell changes nothing: every export omits some."""
    changes = []
    for name in STUDENT_FIELD_LABELS:
        old, new = str(getattr(membership, name) or ""), getattr(student, name)
        is_same = old == new if name == "name" else get_match_key(name, old) == get_match_key(name, new)
        if new and (not is_same or len(new) > len(old)):
            changes.append(FieldChange(name, old, new))
    return changes


def _get_identifier_keys(person: Membership | StudentRecord) -> dict[str, str]:
    return {
        name: get_match_key(name, getattr(person, name))
        for name in IDENTIFIER_FIELDS
        if getattr(person, name)
    }


def _get_name_key(person: Membership | StudentRecord) -> str:
    return get_match_key("name", person.name)


def _has_conflicting_identifier(membership: Membership, student: StudentRecord) -> bool:
    known = _get_identifier_keys(membership)
    return any(known.get(name, key) != key for name, key in _get_identifier_keys(student).items())


def _can_be_same_person(membership: Membership, student: StudentRecord) -> bool:
    """Compare two people with the same name, ignoring a self-declared e-mail address."""
    return not _has_conflicting_identifier(
        membership, replace(student, email="") if _has_self_declared_email(membership) else student
    )


def _has_self_declared_email(membership: Membership) -> bool:
    """Return whether `membership.email` was copied from the account that joined by code."""
    return bool(membership.confirmed_at and membership.user and membership.email == membership.user.email)


def _is_ambiguous_match(membership: Membership, student: StudentRecord) -> bool:
    """Return whether `student`, who shares an identifier with `membership`, may be someone else."""
    if _has_conflicting_identifier(membership, student):
        return _get_name_key(membership) != _get_name_key(student)
    is_unverified = _has_self_declared_email(membership) and not (
        membership.user and membership.user.verified_email
    )
    shared_fields = _get_identifier_keys(membership).keys() & _get_identifier_keys(student).keys()
    return is_unverified and shared_fields == {"email"} and not is_same_name(membership.name, student.name)


def _match_rows(roster: Roster, memberships: list[Membership]) -> dict[int, Membership]:
    """Return each row's membership, matched by an identifier or else by name. Raise `RosterError`."""
    by_key = {
        key: membership for membership in memberships for key in _get_identifier_keys(membership).items()
    }
    matches: dict[int, Membership] = {}
    errors: dict[int, str] = {}
    for row, student in roster.by_row.items():
        candidates = list(
            dict.fromkeys(by_key[key] for key in _get_identifier_keys(student).items() if key in by_key)
        )
        if len(candidates) > 1:
            errors[row] = (
                f"it has details of both {candidates[0].name} and {candidates[1].name}, "
                "who are in the course."
            )
        elif candidates and _is_ambiguous_match(candidates[0], student):
            errors[row] = (
                f"it shares an ID, e-mail or username with {candidates[0].name}, but the other details "
                "differ. If it is the same person, correct them on the People page first."
            )
        elif candidates:
            matches[row] = candidates[0]
    matched = set(matches.values())
    by_name = defaultdict(list)
    for membership in memberships:
        if membership.is_student and membership not in matched:
            by_name[_get_name_key(membership)].append(membership)
    for row, student in roster.by_row.items():
        if row not in matches and row not in errors:
            candidates = [
                membership
                for membership in by_name[_get_name_key(student)]
                if _can_be_same_person(membership, student)
            ]
            if len(candidates) > 1:
                errors[row] = f"several students in the course are called {student.name}. Add the student ID."
            elif candidates:
                matches[row] = candidates[0]
    first_row: dict[Membership, int] = {}
    for row, membership in sorted(matches.items()):
        if first_row.setdefault(membership, row) != row:
            errors[row] = (
                f"both it and row {first_row[membership]} could be {membership.name}, who is in the course."
            )
    if errors:
        raise RosterError(RowError(row, message) for row, message in errors.items())
    return matches
