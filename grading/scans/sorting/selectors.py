"""Reads the layouts of printed papers, who has a paper on record, and the pages that need a person."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from courses.models import Membership, Role
from exports.pdf.page_layout import PaperLayout
from grading.models import (
    Assignment,
    AssignmentInstance,
    PrintedLayout,
    PrintedPaper,
    ScanBatch,
    ScanPage,
)
from grading.models.scans import NUMBERED_PAGE_STATUSES, STUDENT_PAGE_STATUSES
from grading.scans.sorting.rules import have_same_page_breaks

Status = ScanPage.Status

# A person must assign or discard a page with one of these.
UNRESOLVED_STATUSES = (Status.DUPLICATE, Status.UNREADABLE, Status.FOREIGN)


class _LazyLayouts(Mapping[str, PaperLayout]):
    """Loads one layout for each lookup, so that memory does not grow with the number of papers."""

    def __init__(self, rows: QuerySet[PrintedLayout]) -> None:
        self._rows = rows

    def __getitem__(self, token: str) -> PaperLayout:
        if row := self._rows.filter(token=token).first():
            return row.paper_layout
        raise KeyError(token)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows.values_list("token", flat=True))

    def __len__(self) -> int:
        return self._rows.count()


def load_layouts(assignment: Assignment) -> Mapping[str, PaperLayout]:
    """Return the layouts, by token, of every paper that `assignment` uses or could adopt.

    A page of a run that is not adopted is thus read, and needs no second upload. Each lookup is a query.
    """
    return _LazyLayouts(get_course_layouts(assignment))


def get_course_layouts(assignment: Assignment) -> QuerySet[PrintedLayout]:
    """Return the layouts of the course's print runs, and of those that its instructors made outside any."""
    users = Membership.objects.filter(course=assignment.course_id, role=Role.INSTRUCTOR).values("user")
    is_adoptable = Q(paper__print_run__course=None, paper__print_run__created_by__in=users)
    return PrintedLayout.objects.filter(Q(paper__print_run__course=assignment.course_id) | is_adoptable)


def find_coded_layout(assignment: Assignment, page: ScanPage) -> PrintedLayout | None:
    """Return the layout that the QR code of `page` names, if `assignment` uses it and it has that page."""
    if (code := page.code) is None:
        return None
    rows = PrintedLayout.objects.filter(token=code.token, paper__print_run__assignment=assignment)
    layout = rows.select_related("paper").first()
    return layout if layout and layout.paper_layout.find_page(code.page_number) else None


def get_paper_holders(assignment: Assignment, paper: PrintedPaper) -> QuerySet[AssignmentInstance]:
    """Return the instances of the students who have `paper`, or another with its code, on record."""
    return assignment.assignment_instances.filter(paper__code=paper.code, membership__role=Role.STUDENT)


def get_placed_pages(instance: AssignmentInstance) -> QuerySet[ScanPage]:
    return instance.scan_pages.filter(status=Status.PLACED)


def find_placed_original(page: ScanPage, instance: AssignmentInstance) -> ScanPage | None:
    """Return the other page that `instance` has with the page number of `page`."""
    return get_placed_pages(instance).filter(page_number=page.page_number).exclude(pk=page.pk).first()


def get_numbered_pages(instance: AssignmentInstance) -> QuerySet[ScanPage]:
    """Return the placed pages and the duplicates of `instance`, which all have its recorded paper's code."""
    return instance.scan_pages.filter(status__in=NUMBERED_PAGE_STATUSES)


def can_mix_layout(instance: AssignmentInstance, layout: PrintedLayout) -> bool:
    """Return whether a page with `layout` can join the pages of `instance`, who has that paper."""
    others = PrintedLayout.objects.filter(pk__in=get_numbered_pages(instance).values("layout"))
    return all(
        have_same_page_breaks(layout.paper_layout, other.paper_layout)
        for other in others.exclude(pk=layout.pk)
    )


def describe_layout_conflict(instance: AssignmentInstance, layout: PrintedLayout) -> str:
    """Return why the student of `instance` cannot get a page with `layout`, or "" if they can."""
    student, code = instance.membership, layout.paper.code
    if instance.paper and instance.paper.code != code and get_numbered_pages(instance).exists():
        return (
            f"{student} already has pages of version {instance.paper.code}, and these are of version {code}. "
            "Check the name. If the earlier pages are someone else's, unassign them first, under Placed."
        )
    if not can_mix_layout(instance, layout):
        return (
            f"{student} already has pages of a printing of version {code} with other page breaks. "
            "Assign this page as extra working, and type its answers."
        )
    return ""


def find_student_layout(instance: AssignmentInstance) -> PrintedLayout | None:
    """Return the layout of the student's placed pages, or else the newest one of their recorded paper."""
    if instance.paper is None:
        return None
    layouts = PrintedLayout.objects.filter(
        paper__code=instance.paper.code, paper__print_run__assignment=instance.assignment_id
    ).order_by("pk")
    return layouts.filter(pk__in=get_numbered_pages(instance).values("layout")).last() or layouts.last()


def get_visible_pages(assignment: Assignment, students: QuerySet[Membership]) -> QuerySet[ScanPage]:
    """Return the pages of `students`, and the pages that belong to no student, in the order of upload."""
    is_visible = Q(assignment_instance=None) | Q(
        assignment_instance__membership__in=students.order_by().values("pk")
    )
    return ScanPage.objects.filter(is_visible, batch__assignment=assignment).order_by("batch", "index")


def list_paper_pages(page: ScanPage) -> list[ScanPage]:
    """Return the pages that would move with `page`: the rest of its paper, or of its duplicate scan."""
    if page.assignment_instance is None or page.status not in NUMBERED_PAGE_STATUSES:
        return []
    is_related = Q(status=Status.DUPLICATE, batch=page.batch_id)
    if page.status == Status.PLACED:
        is_related = Q(status__in=NUMBERED_PAGE_STATUSES) | Q(status=Status.EXTRA, code_text="")
    others = page.assignment_instance.scan_pages.filter(is_related).exclude(pk=page.pk)
    return list(others.select_related("batch").order_by("-status", "page_number", "index"))


def list_student_pages(
    assignment: Assignment, students: Sequence[Membership]
) -> list[tuple[Membership, list[tuple[UUID, int | None]]]]:
    """Return each of `students` with the id and the page number of each of their pages."""
    pages = ScanPage.objects.filter(
        batch__assignment=assignment,
        assignment_instance__membership__in=students,
        status__in=STUDENT_PAGE_STATUSES,
    ).order_by("-status", "page_number", "batch", "index")
    by_student = defaultdict(list)
    for student_id, pk, number in pages.values_list("assignment_instance__membership", "pk", "page_number"):
        by_student[student_id].append((pk, number))
    return [(student, by_student[student.pk]) for student in students]


def list_rescanned_batches(assignment: Assignment, students: QuerySet[Membership]) -> list[ScanBatch]:
    """Return the batches with several pages that can repeat a placed page, with `has_duplicates` set."""
    pages = get_visible_pages(assignment, students).order_by()
    duplicate_counts = Counter(pages.filter(status=Status.DUPLICATE).values_list("batch", flat=True))
    columns = ("layout__paper__code", "page_number")
    placed = set(pages.filter(status=Status.PLACED).values_list(*columns))
    unidentified = pages.filter(status=Status.UNIDENTIFIED).values_list("batch", *columns)
    counts = duplicate_counts + Counter(row[0] for row in unidentified if row[1:] in placed)
    batches = assignment.scan_batches.filter(pk__in=[pk for pk, count in counts.items() if count > 1])
    return list(
        batches.annotate(has_duplicates=Exists(pages.filter(batch=OuterRef("pk"), status=Status.DUPLICATE)))
    )
