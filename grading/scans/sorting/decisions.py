"""Applies a person's decisions about scanned pages: to assign, unassign, discard, restore or keep them."""

from collections.abc import Callable, Collection, Sequence

from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from courses.models import Membership
from courses.selectors import get_visible_students
from grading.issuing.services import get_or_issue_instance
from grading.models import (
    Assignment,
    AssignmentInstance,
    AuditEntry,
    Grade,
    PaperAnswer,
    PrintedLayout,
    ScanPage,
)
from grading.models.scans import NUMBERED_PAGE_STATUSES, STUDENT_PAGE_STATUSES
from grading.previews.rules import GradePreview
from grading.printing.adoption.services import apply_paper_change, record_student_papers
from grading.scanned_work.grades import update_scan_digests
from grading.scanned_work.services import remove_page_answers
from grading.scans.sorting.rules import get_page_reference, parse_page_reference
from grading.scans.sorting.selectors import (
    describe_layout_conflict,
    find_coded_layout,
    find_placed_original,
    find_student_layout,
    get_numbered_pages,
    get_visible_pages,
)
from grading.scans.sorting.services import lock_scan_pages, place_page, replace_page, sort_page
from scanning.duplicates import have_conflicting_readings

Status = ScanPage.Status

STALE_MESSAGE = "Someone else has just changed one of these pages. Check it as it now is."


class DecisionError(Exception):
    """The decision cannot be applied. The message is written for staff."""


class StalePageError(DecisionError):
    """A page changed after the form that shows it was rendered."""


type Decision = Callable[[PageEditor, list[ScanPage]], None]


class PageEditor:
    """Changes pages on behalf of `staff`, inside `apply_decision`. Its methods raise `DecisionError`."""

    def __init__(self, assignment: Assignment, staff: Membership) -> None:
        self.assignment, self.staff = assignment, staff
        # What the changes delete or overwrite. Any entry makes them need a confirmation.
        self.warnings: list[str] = []
        self.changed_instances: set[AssignmentInstance] = set()

    def load_pages(self, references: Collection[str]) -> list[ScanPage]:
        """Return the pages that `references` name, if `get_page_reference` still gives those."""
        page_ids = list(filter(None, map(parse_page_reference, references)))
        students = get_visible_students(self.staff, include_dropped=True)
        rows = get_visible_pages(self.assignment, students).filter(pk__in=page_ids)
        pages = list(rows.select_related("batch", "layout__paper", "assignment_instance__membership"))
        if not pages or set(map(get_page_reference, pages)) != set(references):
            raise StalePageError(STALE_MESSAGE)
        return pages

    def assign_pages(self, pages: Sequence[ScanPage], student: Membership) -> None:
        """Give each of `pages` to `student` as its `page_number`, or as extra working if that is None."""
        if any(page.image_id is None for page in pages):
            raise DecisionError("This page has no image, so it cannot be assigned.")
        layouts = {page: self._get_coded_layout(page) for page in pages}
        sources = self._detach_pages(pages, student)
        for source in sources:
            if source.membership_id != student.pk:
                self._clear_unused_paper(source, can_clear_named=True)
        instance = get_or_issue_instance(self.assignment, student)
        # A page without a code takes the layout of the paper that the others record.
        for page in sorted(pages, key=lambda page: layouts[page] is None):
            if layout := layouts[page]:
                self._record_paper(instance, layout)
                page.layout = layout
            else:
                page.layout = _get_student_layout(instance, page.page_number) if page.page_number else None
            self._attach_page(page, instance)
        self._log_decision("Assigned", pages, instance)

    def unassign_pages(self, pages: Sequence[ScanPage]) -> None:
        """Take `pages` from their student, so that they wait for a person again."""
        for source in self._detach_pages(pages, None):
            self._clear_unused_paper(source, can_clear_named=False)

    def discard_pages(self, pages: Sequence[ScanPage]) -> None:
        """Set `pages` aside. Each retains its student, for `restore_pages` and for erasure."""
        self._warn_about_losses(pages)
        for page in pages:
            if page.status == Status.REPEATED:
                raise DecisionError("This page was uploaded before, so there is nothing to discard.")
            remove_page_answers(page)
            self._mark_decided(page)
            page.status = Status.DISCARDED
            page.save()
            self._log_decision("Discarded", [page], page.assignment_instance)

    def restore_pages(self, pages: Sequence[ScanPage]) -> None:
        """Undo `discard_pages`. A page returns to its student only if they still have its paper on record."""
        for page in pages:
            if page.status != Status.DISCARDED:
                raise StalePageError(STALE_MESSAGE)
            self._mark_decided(page)
            instance = page.assignment_instance
            if instance and (page.page_number is None or _has_page_paper(instance, page)):
                self._attach_page(page, instance)
            else:
                sort_page(self.assignment, page, can_place=False)
            self._log_decision("Restored", [page], instance)

    def keep_scan(self, pages: Sequence[ScanPage]) -> None:
        """Place the duplicate among `pages`, and discard the other one, which is the placed scan of it."""
        new = next((page for page in pages if page.status == Status.DUPLICATE), None)
        instance = new and new.assignment_instance
        if not (new and instance):
            raise StalePageError(STALE_MESSAGE)
        old = find_placed_original(new, instance)
        if set(pages) != set(filter(None, (old, new))):
            raise StalePageError(STALE_MESSAGE)
        self._mark_decided(new)
        if old:
            self._mark_decided(old)
            if have_conflicting_readings(old.reading, new.reading):
                self._warn_about_losses([old])
            replace_page(old, new)
            self._log_decision("Discarded", [old], instance)
        else:
            place_page(new, instance)
        self._log_decision("Kept", [new], instance)

    def _get_coded_layout(self, page: ScanPage) -> PrintedLayout | None:
        """Return the layout of a numbered page that has a QR code. Its reading is valid for no other."""
        if page.page_number is None or page.code is None:
            return None
        layout = find_coded_layout(self.assignment, page)
        if layout is None:
            raise DecisionError(
                "This is not a page of this assignment's papers. It can only be extra working."
            )
        if page.page_number != page.code.page_number:
            raise DecisionError(f"Its QR code says that this is page {page.code.page_number}.")
        return layout

    def _detach_pages(
        self, pages: Sequence[ScanPage], recipient: Membership | None
    ) -> set[AssignmentInstance]:
        """Take `pages` from their students, and return the instances that lose a numbered page.

        The objects in `pages` keep their `page_number` and `layout`.
        """
        self._warn_about_losses(pages)
        sources = set()
        for page in pages:
            self._mark_decided(page)
            if source := page.assignment_instance:
                if page.status in NUMBERED_PAGE_STATUSES:
                    sources.add(source)
                detached = ScanPage.objects.get(pk=page.pk)
                if source.membership != recipient:
                    _delete_page_grades(detached)
                remove_page_answers(detached)
                self._log_decision("Removed", [page], source)
                self._mark_decided(detached)
                sort_page(self.assignment, detached, can_place=False)
        return sources

    def _attach_page(self, page: ScanPage, instance: AssignmentInstance) -> None:
        self.changed_instances.add(instance)
        if page.page_number:
            place_page(page, instance)
        else:
            page.assignment_instance, page.status = instance, Status.EXTRA
            page.save()

    def _record_paper(self, instance: AssignmentInstance, layout: PrintedLayout) -> None:
        """Make the paper of `layout` the one on record for `instance`."""
        if conflict := describe_layout_conflict(instance, layout):
            raise DecisionError(conflict)
        student, paper = instance.membership, layout.paper
        old_code = instance.paper.code if instance.paper else ""
        if old_code == paper.code:
            return
        if paper.membership_id not in (None, student.pk):
            self.warnings.append(f"Version {paper.code} was printed for someone other than {student}.")
        if old_code:
            self.warnings.append(f"{student} has version {old_code} on record. It becomes {paper.code}.")
        elif student.overrides.filter(assignment=self.assignment).exists() or _has_grades(instance):
            self.warnings.append(f"{student} already has marks, and now gets version {paper.code}.")
        record_student_papers(self.assignment, {student.pk: paper}, {student.pk: old_code}, self.staff.user)
        instance.refresh_from_db()

    def _clear_unused_paper(self, instance: AssignmentInstance, *, can_clear_named: bool) -> None:
        """Remove the record of a paper of which `instance` has nothing left: the student did not take it."""
        paper, student = instance.paper, instance.membership
        if paper is None or paper.print_run.is_shared:
            return
        if paper.membership_id == student.pk and not can_clear_named:
            return
        answers = PaperAnswer.objects.filter(problem_instance__assignment_instance=instance)
        if not (get_numbered_pages(instance).exists() or answers.exists()):
            self.warnings.append(f"{student} will no longer have version {paper.code} on record.")
            codes = {student.pk: paper.code}
            record_student_papers(self.assignment, {student.pk: None}, codes, self.staff.user)

    def _warn_about_losses(self, pages: Sequence[ScanPage]) -> None:
        owners = {page.assignment_instance for page in pages if page.status in STUDENT_PAGE_STATUSES}
        for instance in filter(None, owners):
            answers = PaperAnswer.objects.filter(page__in=pages, page__assignment_instance=instance)
            marked = answers.exclude(state__in=(PaperAnswer.State.PENDING, PaperAnswer.State.TYPED))
            if count := marked.count():
                self.warnings.append(f"{instance.membership} loses {count} marked answer{pluralize(count)}.")
            if _has_grades(instance):
                self.warnings.append(f"Work of {instance.membership} may need rubric grading again.")

    def _mark_decided(self, page: ScanPage) -> None:
        page.decided_by, page.decided_at = self.staff.user, timezone.now()
        if page.assignment_instance:
            self.changed_instances.add(page.assignment_instance)

    def _log_decision(
        self, verb: str, pages: Sequence[ScanPage], instance: AssignmentInstance | None
    ) -> None:
        scans = ", ".join(f"{page.index + 1} of “{page.batch}”" for page in pages)
        AuditEntry.objects.create(
            assignment=self.assignment,
            membership_id=instance.membership_id if instance else None,
            text=f"{verb} scanned page{pluralize(len(pages))} {scans}.",
            created_by=self.staff.user,
        )


def _get_student_layout(instance: AssignmentInstance, page_number: int) -> PrintedLayout:
    student, layout = instance.membership, find_student_layout(instance)
    if instance.paper is None:
        raise DecisionError(
            f"{student} has no paper on record. Record the version code under Printed papers first."
        )
    if layout is None:
        raise DecisionError(f"The paper of {student} was not printed for scanning. Type its answers instead.")
    if layout.paper_layout.find_page(page_number) is None:
        page_count = len(layout.paper_layout.pages)
        raise DecisionError(f"The paper of {student} has {page_count} page{pluralize(page_count)}.")
    return layout


def _delete_page_grades(page: ScanPage) -> None:
    """Delete the rubric grades of the parts on `page`, which were given for another student's work."""
    if page.status == Status.PLACED and (layout := page.page_layout):
        Grade.objects.filter(
            problem_instance__assignment_instance=page.assignment_instance,
            problem_instance__number__in=[region.number for region in layout.work_regions],
        ).delete()


def _has_grades(instance: AssignmentInstance) -> bool:
    return instance.problem_instances.filter(grades__isnull=False).exists()


def _has_page_paper(instance: AssignmentInstance, page: ScanPage) -> bool:
    if not (page.layout and instance.paper) or page.layout.paper.code != instance.paper.code:
        return False
    return not describe_layout_conflict(instance, page.layout)


def apply_decision(
    assignment: Assignment,
    staff: Membership,
    references: Collection[str],
    decide: Decision,
    token: str = "",
) -> GradePreview | None:
    """Call `decide` with the pages that `references` name, and commit its changes.

    If they delete or overwrite something and `token` does not confirm it, return their preview instead.
    Raises `DecisionError` and `AdoptionError`.
    """

    def run_decision() -> PageEditor:
        lock_scan_pages(assignment)
        editor = PageEditor(assignment, staff)
        decide(editor, editor.load_pages(references))
        for instance in editor.changed_instances:
            update_scan_digests(instance)
        return editor

    # Most decisions only add pages, as an upload does. Scoring them twice would slow down each Enter.
    with transaction.atomic():
        dry_run = run_decision()
        if not dry_run.warnings:
            return None
        transaction.set_rollback(True)
    students = Membership.objects.filter(pk__in=[row.membership_id for row in dry_run.changed_instances])
    return apply_paper_change(assignment, lambda: run_decision().warnings, token, students)


def rotate_page(page: ScanPage, quarter_turns: int) -> None:
    """Store the clockwise `quarter_turns` of `page`. A registered page is upright, and stays as it is."""
    ScanPage.objects.filter(pk=page.pk, is_registered=False).update(quarter_turns=quarter_turns % 4)
