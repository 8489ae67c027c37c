"""Groups the pages that wait for a student to be confirmed, and proposes that student."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q, QuerySet

from courses.models import Membership, Role
from grading.models import Assignment, PrintedPaper, ScanPage
from grading.models.scans import STUDENT_PAGE_STATUSES
from grading.scans.sorting.selectors import get_paper_holders
from scanning.identities import (
    find_proposed_index,
    group_pages,
    is_single_copy,
    rank_students,
    read_student_id,
)

Status = ScanPage.Status

MAX_CANDIDATES = 3
MIN_CANDIDATE_PROBABILITY = 0.02


class PagePosition(NamedTuple):
    """A position in the order of upload."""

    batch_id: int = 0
    page_index: int = 0


@dataclass(frozen=True)
class IdentityGroup:
    """Unidentified pages that seem to have one writer, in the order of upload."""

    pages: list[ScanPage]
    # None for loose spare sheets.
    paper: PrintedPaper | None
    proposal: Membership | None
    # Other students for whom there is some evidence, the most probable first.
    candidates: list[Membership]


def get_written_id(student: Membership) -> str:
    """Return the ID that `student` would write on a paper."""
    return student.student_id or student.declared_id


def load_roster(assignment: Assignment) -> list[Membership]:
    """Return every student of the course. Leaving out a section would match its IDs to other students."""
    return list(Membership.objects.filter(course=assignment.course_id, role=Role.STUDENT).order_by("pk"))


def get_unidentified_pages(assignment: Assignment) -> QuerySet[ScanPage]:
    pages = ScanPage.objects.filter(batch__assignment=assignment, status=Status.UNIDENTIFIED)
    return pages.order_by("batch", "index")


def iter_groups(
    assignment: Assignment, roster: Sequence[Membership], start: PagePosition
) -> Iterator[IdentityGroup]:
    """Yield the groups whose first page is at or after `start`. Versions are loaded on demand."""
    is_ahead = Q(batch__gt=start.batch_id) | Q(batch=start.batch_id, index__gte=start.page_index)
    groups_by_code = {}
    rows = get_unidentified_pages(assignment).filter(is_ahead).values_list("pk", "layout__paper__code")
    for page_id, code in rows:
        if code not in groups_by_code:
            groups_by_code[code] = {row.pages[0].pk: row for row in _group_version(assignment, roster, code)}
        if group := groups_by_code[code].get(page_id):
            yield group


def find_next_group(
    assignment: Assignment, roster: Sequence[Membership], students: Container[Membership], start: PagePosition
) -> IdentityGroup | None:
    """Return the first group from `start` on that proposes one of `students`, or nobody."""
    groups = iter_groups(assignment, roster, start)
    return next((group for group in groups if group.proposal is None or group.proposal in students), None)


def _group_version(
    assignment: Assignment, roster: Sequence[Membership], code: str | None
) -> Iterator[IdentityGroup]:
    rows = get_unidentified_pages(assignment).filter(layout__paper__code=code)
    pages = list(rows.prefetch_related("batch", "layout__paper__print_run"))
    if not pages:
        return
    paper = pages[0].layout.paper if pages[0].layout else None
    numbers, holder_ids, is_photocopied = [page.page_number for page in pages], [], True
    if paper:
        holder_ids = list(get_paper_holders(assignment, paper).values_list("membership", flat=True))
        placed = ScanPage.objects.filter(
            batch__assignment=assignment, status=Status.PLACED, layout__paper__code=code
        ).values_list("page_number", flat=True)
        is_photocopied = paper.print_run.is_shared or not is_single_copy([*numbers, *placed])
    known_ids = holder_ids or ([paper.membership_id] if paper and paper.membership_id else [])
    known = [student for student in roster if student.pk in known_ids] if len(known_ids) <= 2 else []
    readings = [page.reading.id_probabilities for page in pages]
    student_ids = list(map(get_written_id, roster))
    for indexes, ranking in group_pages(numbers, readings, student_ids, is_photocopied=is_photocopied):
        members = [pages[index] for index in indexes]
        likely = [
            roster[index]
            for index, probability in ranking[:MAX_CANDIDATES]
            if probability >= MIN_CANDIDATE_PROBABILITY and student_ids[index]
        ]
        proposed_index = find_proposed_index(ranking)
        proposal = None if proposed_index is None else roster[proposed_index]
        # A person who took a named page from its student has rejected that proposal.
        if paper and paper.membership_id and len(known) == 1 and not any(row.decided_at for row in members):
            proposal = known[0]
        candidates = [student for student in dict.fromkeys([*likely, *known]) if student != proposal]
        yield IdentityGroup(members, paper, proposal, candidates)


def describe_id_mismatch(page: ScanPage, group: IdentityGroup, roster: Sequence[Membership]) -> str:
    """Return why `page` alone does not support the proposal of its `group`, or "" if it does."""
    if group.paper and group.paper.membership_id:
        return ""
    reading = page.reading.id_probabilities
    if not (text := read_student_id(reading)):
        return "No ID was read"
    ranking = rank_students([reading], list(map(get_written_id, roster)))
    is_matched = bool(ranking) and roster[ranking[0][0]] == group.proposal and ranking[0][1] >= 0.5
    return "" if is_matched else f"Read as {text}"


def find_front_page(page: ScanPage, neighbours: Sequence[ScanPage]) -> ScanPage | None:
    """Return the one of `list_neighbour_pages` whose back `page` probably is, or None if it is ambiguous.

    A scanner that omits blank backs shifts the duplex pairs, so a later page cannot outweigh an earlier one.
    """
    if page.code is not None or page.assignment_instance_id is not None or not neighbours:
        return None
    is_one_student = len({neighbour.assignment_instance_id for neighbour in neighbours}) == 1
    return neighbours[0] if is_one_student or neighbours[0].index < page.index else None


def list_neighbour_pages(page: ScanPage, students: QuerySet[Membership]) -> list[ScanPage]:
    """Return the pages of `students` next to `page` in its file, its other side in a duplex scan first."""
    neighbours = page.batch.pages.filter(
        index__in=(page.index - 1, page.index + 1),
        status__in=STUDENT_PAGE_STATUSES,
        assignment_instance__membership__in=students.order_by().values("pk"),
    ).select_related("assignment_instance__membership")
    return sorted(neighbours, key=lambda neighbour: neighbour.index // 2 != page.index // 2)
