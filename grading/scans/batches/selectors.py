"""Reads an assignment's uploaded files, and counts what its scans still need."""

from dataclasses import dataclass
from typing import Literal

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.models import Assignment, Grade, PaperAnswer, PrintedPaper, ScanBatch, ScanPage
from grading.scanned_work.selectors import get_review_queue, get_student_answers
from grading.scans.sorting.page_counts import PageCounts, count_scan_pages
from grading.scans.sorting.selectors import UNRESOLVED_STATUSES, get_visible_pages
from jobs.models import Job

State = PaperAnswer.State

_IS_UNFINISHED = Q(completed_at=None, error="")
_IS_FAILED = Q(completed_at=None) & ~Q(error="")


def get_unfinished_batches(assignment: Assignment) -> QuerySet[ScanBatch]:
    """Return the batches that a job has still to read, oldest first."""
    return assignment.scan_batches.filter(_IS_UNFINISHED)


def get_batches_with_counts(assignment: Assignment) -> QuerySet[ScanBatch]:
    """Return the batches with `stored_count` and `repeated_count`: failed, unfinished, then newest."""
    batches = assignment.scan_batches.select_related("uploaded_by").annotate(
        stored_count=Count("pages"),
        repeated_count=Count("pages", filter=Q(pages__status=ScanPage.Status.REPEATED)),
    )
    return batches.alias(is_failed=_IS_FAILED, is_unfinished=_IS_UNFINISHED).order_by(
        "-is_failed", "-is_unfinished", "-pk"
    )


def has_scannable_papers(assignment: Assignment) -> bool:
    return PrintedPaper.objects.filter(print_run__assignment=assignment).exclude(scan_secret="").exists()


@dataclass(frozen=True)
class UnresolvedScans:
    """What keeps the marks of `assignment` from being complete."""

    assignment: Assignment
    # Of files.
    unfinished_count: int
    failed_count: int
    # Of pages. The first are those with `UNRESOLVED_STATUSES`.
    page_count: int
    unidentified_count: int
    # Of answers.
    review_count: int

    @property
    def description(self) -> str:
        """Such as "2 scanned pages to sort and 1 answer to review". It is empty if nothing is unresolved."""
        items = [
            (self.unfinished_count + self.failed_count, "file", "of scans to finish reading"),
            (self.page_count + self.unidentified_count, "scanned page", "to sort"),
            (self.review_count, "answer", "to review"),
        ]
        phrases = [f"{count} {noun}{pluralize(count)} {action}" for count, noun, action in items if count]
        return str(get_text_list([*phrases], "and"))


def count_unresolved_scans(assignment: Assignment, students: QuerySet[Membership]) -> UnresolvedScans:
    """Count the files, and the pages and answers that are of `students` or of nobody yet."""
    return UnresolvedScans(
        assignment,
        **assignment.scan_batches.aggregate(
            unfinished_count=Count("pk", filter=_IS_UNFINISHED), failed_count=Count("pk", filter=_IS_FAILED)
        ),
        **get_visible_pages(assignment, students).aggregate(
            page_count=Count("pk", filter=Q(status__in=UNRESOLVED_STATUSES)),
            unidentified_count=Count("pk", filter=Q(status=ScanPage.Status.UNIDENTIFIED)),
        ),
        review_count=get_review_queue(assignment, students).count(),
    )


def find_paper_step(assignment: Assignment, students: QuerySet[Membership]) -> Literal["print", "scans", ""]:
    """Return the step that `assignment` needs before its grading, or "" if none or it is not paper work."""
    if not assignment.is_paper:
        return ""
    if assignment.scan_batches.exists():
        return "scans" if count_unresolved_scans(assignment, students).description else ""
    # Staff who have begun to grade or enter marks without scans need neither step.
    grades = Grade.objects.filter(problem_instance__assignment_instance__assignment=assignment)
    if assignment.released_at or grades.exists() or assignment.overrides.exists():
        return ""
    if not assignment.print_runs.exists():
        return "print"
    return "scans" if has_scannable_papers(assignment) else ""


def list_unresolved_scans(staff: Membership) -> list[UnresolvedScans]:
    """Return the counts for each assignment of the course that has scans, unless the course is archived."""
    if staff.course.archived_at:
        return []
    has_batches = Exists(ScanBatch.objects.filter(assignment=OuterRef("pk")))
    assignments = staff.course.assignments.filter_visible().filter(has_batches)
    return [count_unresolved_scans(assignment, get_visible_students(staff)) for assignment in assignments]


@dataclass(frozen=True)
class ScanStatus:
    """The progress of an assignment's scans, among the students whom the viewer can see."""

    # The active or failed job of the unfinished batches.
    job: Job | None
    unresolved: UnresolvedScans
    pages: PageCounts
    accepted_count: int
    # Confirmed or typed.
    reviewed_count: int

    @property
    def has_pages(self) -> bool:
        return any(self.pages.by_status.values())

    @property
    def has_work(self) -> bool:
        return any([self.has_pages, self.reviewed_count, self.unresolved.failed_count])

    @property
    def next_step(self) -> str:
        """The first step before grading that has work left, or an empty string."""
        unresolved = self.unresolved
        counts = {
            "pages": unresolved.page_count,
            "identities": unresolved.unidentified_count,
            "review": unresolved.review_count,
            "files": unresolved.unfinished_count + unresolved.failed_count,
            "missing": self.pages.incomplete_count,
            "typing": 0 if self.has_pages else self.pages.absent_count,
        }
        return next((step for step, count in counts.items() if count), "")


def load_scan_status(assignment: Assignment, students: QuerySet[Membership]) -> ScanStatus:
    """The job is read before its results, so that the page either shows all of them or keeps polling."""
    jobs = Job.objects.filter(pk__in=get_unfinished_batches(assignment).values("job"))
    return ScanStatus(
        jobs.exclude(state=Job.State.DONE).first(),
        count_unresolved_scans(assignment, students),
        count_scan_pages(assignment, students),
        **get_student_answers(assignment, students).aggregate(
            accepted_count=Count("pk", filter=Q(state=State.ACCEPTED)),
            reviewed_count=Count("pk", filter=Q(state__in=[State.CONFIRMED, State.TYPED])),
        ),
    )
