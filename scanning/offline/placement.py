"""Accounts for every stored page, and gathers the pages into each student's copy of a paper."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from exports.pdf.manifest import ScannablePaper
from exports.pdf.page_layout import SPARE_SHEET_TOKEN
from scanning.duplicates import have_conflicting_readings
from scanning.identities import find_proposed_index, group_pages, is_single_copy, read_student_id
from scanning.offline.store import IndexedFile, StoredPage, Student
from scanning.offline.worksheets import OK, Worksheet
from scanning.readings import UNKNOWN, PageKind, PageReading

DISCARD = "discard"
_PAGE_ASSIGNMENT = re.compile(r"([A-Z0-9]{3}-[A-Z0-9]{3})\s+(\d{1,3})(?:\s+(.+))?", re.IGNORECASE)
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


class PageStatus(StrEnum):
    PLACED = "placed"
    # Its student is only a proposal, or is unknown.
    UNIDENTIFIED = "unidentified"
    # A spare sheet, or other working that a person gave to a student.
    EXTRA = "extra"
    # Another scan of a placed page, with the same answers or with different ones.
    DUPLICATE = "duplicate"
    CONFLICT = "conflict"
    # It has the pixels of an earlier page.
    REPEATED = "repeated"
    UNREADABLE = "unreadable"
    FOREIGN = "foreign"
    BLANK = "blank"
    DISCARDED = "discarded"


class TypingError(ValueError):
    """The text in a `confirmed` cell cannot be used. The message says what to type."""


@dataclass
class Page:
    """A stored page, and what is known or was decided about it."""

    stored: StoredPage
    file: IndexedFile
    status: PageStatus = PageStatus.UNREADABLE
    paper: ScannablePaper | None = None
    number: int | None = None
    # Only a proposal if `status` is UNIDENTIFIED.
    student: Student | None = None
    # Whether the layout and the readings of page `number` of `paper` apply to the image.
    is_aligned: bool = False
    typing_error: str = ""

    @property
    def reading(self) -> PageReading:
        return self.stored.reading if self.is_aligned else PageReading()


@dataclass
class PaperCopy:
    """The sheets of one paper that one student wrote on."""

    paper: ScannablePaper
    student: Student
    is_student_confirmed: bool = True
    # By page number, its scans. The first is the one that is read.
    scans: dict[int, list[Page]] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """Depends on the student's ID only, so that it survives a roster that is given later."""
        first_page_id = next((scans[0].stored.id for scans in self.scans.values()), "")
        owner = _normalize_id(self.student.student_id) or self.student.name
        text = f"{self.paper.layout.token} {owner if self.is_student_confirmed else first_page_id}"
        return f"v{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:14]}"

    @property
    def missing_numbers(self) -> list[int]:
        return [number for number in range(1, len(self.paper.layout.pages) + 1) if number not in self.scans]


class PageSorter:
    """Places pages by their codes and by what a person typed in `worksheet`."""

    def __init__(self, papers: Mapping[str, ScannablePaper], roster: Sequence[Student], worksheet: Worksheet):
        self.papers, self.worksheet = papers, worksheet
        self.papers_by_code = {paper.paper.code: paper for paper in papers.values()}
        named_students = [student for paper in papers.values() if (student := _get_named_student(paper))]
        named_ids = {_normalize_id(student.student_id) for student in named_students} - {""}
        self.roster = named_students + [
            student for student in roster if _normalize_id(student.student_id) not in named_ids
        ]
        # Without a roster, these are the IDs that were read or typed so far.
        self.unlisted_students: dict[str, Student] = {}

    def sort_pages(
        self, stored_pages: Sequence[tuple[IndexedFile, StoredPage]]
    ) -> tuple[list[Page], list[PaperCopy]]:
        """Return every page with its status, and the copies. A named paper with no page is a copy too."""
        pages, digests = [], set()
        # A spreadsheet drops the leading zeros of an ID, so without a roster its cells give the spelling.
        for _, stored in stored_pages:
            text = read_student_id(stored.reading.id_probabilities)
            self.unlisted_students.setdefault(_normalize_id(text), Student(student_id=text))
        for file, stored in stored_pages:
            page = Page(stored, file)
            if stored.digest in digests and stored.kind != PageKind.BLANK and not stored.error:
                page.status = PageStatus.REPEATED
            else:
                self._place_by_code(page)
                try:
                    self._apply_typed_text(page)
                except TypingError as error:
                    page.typing_error = str(error)
                    if page.status == PageStatus.PLACED:
                        page.status, page.student = PageStatus.UNIDENTIFIED, None
            digests.add(stored.digest)
            pages.append(page)
        return pages, self._gather_confirmed_copies(pages) + self._propose_copies(pages)

    def _place_by_code(self, page: Page) -> None:
        stored, code = page.stored, page.stored.code
        page.is_aligned = stored.is_registered
        if not code:
            page.status = PageStatus.BLANK if stored.kind == PageKind.BLANK else PageStatus.UNREADABLE
        elif code.token == SPARE_SHEET_TOKEN:
            page.status = PageStatus.UNIDENTIFIED
        elif (paper := self.papers.get(code.token)) and paper.layout.find_page(code.page_number):
            page.paper, page.number, page.student = paper, code.page_number, _get_named_student(paper)
            page.status = PageStatus.PLACED if page.student else PageStatus.UNIDENTIFIED
        else:
            page.status, page.is_aligned = PageStatus.FOREIGN, False

    def _apply_typed_text(self, page: Page) -> None:
        text = self.worksheet.get_cell(page.stored.id)
        if not text or (text.lower() == OK and page.status in (PageStatus.PLACED, PageStatus.BLANK)):
            return
        if text.lower() == DISCARD:
            page.status, page.student = PageStatus.DISCARDED, None
            return
        paper, number, student = page.paper, page.number, None
        if text.lower() == OK:
            # The proposal that the person saw counts, since more pages or a roster can change it.
            text = self.worksheet.get_cell(page.stored.id, "student_id")
            if not text:
                raise TypingError(f"No student is proposed. Type a student ID, or “{DISCARD}”.")
        elif match := _PAGE_ASSIGNMENT.fullmatch(text):
            paper, number, text = self.papers_by_code.get(match[1].upper()), int(match[2]), match[3]
            if not paper or not paper.layout.find_page(number):
                raise TypingError(f"The manifest has no version {match[1]} with a page {number}.")
            if not text and not (student := _get_named_student(paper)):
                raise TypingError(f"That version is unnamed. Add the student ID, as in “{match[0]} 123456”.")
        page.student = student or self._find_student(text)
        page.is_aligned &= paper is page.paper and number == page.number
        page.paper, page.number = paper, number
        page.status = PageStatus.PLACED if paper else PageStatus.EXTRA

    def _find_student(self, text: str) -> Student:
        if _ROUNDED_NUMBER.fullmatch(text):
            raise TypingError("The spreadsheet has rounded this student ID. Type it after an apostrophe.")
        key = _normalize_id(text)
        if not self.roster:
            if not any(map(str.isdigit, text)):
                raise TypingError(f"Type a student ID, “{OK}” or “{DISCARD}”. Names need --roster.")
            return self.unlisted_students.setdefault(key, Student(student_id=text))
        matches = [student for student in self.roster if text == student.student_id] or [
            student for student in self.roster if key in map(_normalize_id, student)
        ]
        if len(matches) != 1:
            count = "More than one student" if matches else "No student"
            raise TypingError(f"{count} on the roster has the student ID or name “{text}”.")
        return matches[0]

    def _gather_confirmed_copies(self, pages: Sequence[Page]) -> list[PaperCopy]:
        copies = {
            (token, student): PaperCopy(paper, student)
            for token, paper in self.papers.items()
            if (student := _get_named_student(paper))
        }
        for page in pages:
            if not (page.status == PageStatus.PLACED and page.paper and page.student and page.number):
                continue
            copy = copies.setdefault(
                (page.paper.layout.token, page.student), PaperCopy(page.paper, page.student)
            )
            copy.scans.setdefault(page.number, []).append(page)
        for copy in copies.values():
            for first, *others in copy.scans.values():
                for other in others:
                    is_conflict = have_conflicting_readings(first.reading, other.reading)
                    other.status = PageStatus.CONFLICT if is_conflict else PageStatus.DUPLICATE
        return list(copies.values())

    def _propose_copies(self, pages: Sequence[Page]) -> list[PaperCopy]:
        """Set the proposed student of each unidentified page, and return the copies that they form."""
        pages_by_token: defaultdict[str, list[Page]] = defaultdict(list)
        placed_numbers: defaultdict[str, list[int | None]] = defaultdict(list)
        for page in pages:
            token = page.paper.layout.token if page.paper else SPARE_SHEET_TOKEN
            if page.status == PageStatus.UNIDENTIFIED:
                pages_by_token[token].append(page)
            elif page.status == PageStatus.PLACED:
                placed_numbers[token].append(page.number)
        student_ids, copies = [student.student_id for student in self.roster], []
        for token, version_pages in pages_by_token.items():
            cells = [page.reading.id_probabilities for page in version_pages]
            numbers = [page.number for page in version_pages]
            # Pages that are already placed also show that there is more than one copy.
            is_photocopied = not is_single_copy(numbers + placed_numbers[token])
            for indexes, ranking in group_pages(numbers, cells, student_ids, is_photocopied=is_photocopied):
                group, student = [version_pages[index] for index in indexes], None
                if (proposed_index := find_proposed_index(ranking)) is not None:
                    student = self.roster[proposed_index]
                elif not self.roster:
                    texts = {read_student_id(cells[index]) for index in indexes} - {""}
                    if len(texts) == 1 and UNKNOWN not in (text := texts.pop()):
                        student = Student(student_id=text)
                for page in group:
                    page.student = student
                if token != SPARE_SHEET_TOKEN:
                    scans = {page.number: [page] for page in group if page.number}
                    copies.append(PaperCopy(self.papers[token], student or Student(), False, scans))
        return copies


def _get_named_student(paper: ScannablePaper) -> Student | None:
    return Student(paper.paper.name, paper.paper.student_id) if paper.paper.name else None


def _normalize_id(text: str) -> str:
    """Ignore case and leading zeros, which a spreadsheet removes, and the ".0" that pandas appends."""
    return text.casefold().removesuffix(".0").lstrip("0") or text
