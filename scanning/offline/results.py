"""Grades the stored pages, and writes the CSV files."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from bayes_engine.tables import Cell, write_csv
from exports.pdf.manifest import ScannablePaper
from scanning.offline.marking import Answer, mark_copy
from scanning.offline.placement import Page, PageSorter, PageStatus, PaperCopy
from scanning.offline.store import IndexedFile, PageStore, ScanIndex, get_image_path, replace_file
from scanning.offline.worksheets import OK, Worksheet

_COPY_COLUMNS = ("student", "student_id", "version")
ANSWER_COLUMNS = (
    *_COPY_COLUMNS,
    *("problem", "page", "reading", "confirmed", "probability", "status"),
    *("points", "max_points", "verdict", "mistake", "note", "id"),
)
PAGE_COLUMNS = ("file", "position", "status", *_COPY_COLUMNS, "page", "confirmed", "note", "image", "id")
TOTAL_COLUMNS = (*_COPY_COLUMNS, "total", "max_points", "points_so_far", "open_answers", "note")

type Row = dict[str, Cell]


@dataclass(frozen=True)
class ScanResults:
    files: Sequence[IndexedFile]
    # In the order of pages.csv.
    pages: Sequence[Page]
    copies: Sequence[PaperCopy]
    # Those of each copy that has a page, in the order of answers.csv.
    answers: Sequence[Answer]

    def list_typing_errors(self) -> Iterator[str]:
        for page in self.pages:
            if page.typing_error:
                yield f"pages.csv, id {page.stored.id}: {page.typing_error}"
        for answer in self.answers:
            if answer.typing_error:
                yield f"answers.csv, {describe_copy(answer.copy)}, {answer.label}: {answer.typing_error}"


def open_worksheets(directory: Path) -> tuple[Worksheet, Worksheet]:
    """Return pages.csv and answers.csv as they are now. Raises `OutputDirectoryError`."""
    return Worksheet(directory / "pages.csv", PAGE_COLUMNS), Worksheet(
        directory / "answers.csv", ANSWER_COLUMNS
    )


def update_results(papers: Mapping[str, ScannablePaper], store: PageStore, index: ScanIndex) -> ScanResults:
    """Grade every page in `store`, and rewrite pages.csv, answers.csv and totals.csv."""
    page_sheet, answer_sheet = open_worksheets(store.directory)
    files = list(index.files.values())
    stored_pages = [(file, page) for file in files for page in store.load_pages(file.id)]
    pages, copies = PageSorter(papers, index.roster, page_sheet).sort_pages(stored_pages)
    answers = [answer for copy in copies if copy.scans for answer in mark_copy(copy, answer_sheet)]
    copy_pages = [page for copy in copies for _, scans in sorted(copy.scans.items()) for page in scans]
    ordered_pages = {page.stored.id: page for page in [*copy_pages, *pages]}
    results = ScanResults(files, list(ordered_pages.values()), copies, answers)
    page_sheet.save_rows(_build_page_rows(results, page_sheet))
    answer_sheet.save_rows(map(_build_answer_row, answers))
    totals = ([row.get(column) for column in TOTAL_COLUMNS] for row in _build_total_rows(results))
    replace_file(store.directory / "totals.csv", write_csv([TOTAL_COLUMNS, *totals]))
    return results


def describe_copy(copy: PaperCopy) -> str:
    student = copy.student.label if copy.is_student_confirmed else _describe_proposal(copy)
    return f"{student}, version {copy.paper.paper.code}"


def _describe_proposal(copy: PaperCopy) -> str:
    return f"Not confirmed: {copy.student.label}" if copy.student.label else "Not confirmed"


def _build_copy_cells(copy: PaperCopy) -> Row:
    """A proposed student has no `student_id`, so that a lookup by ID never finds unconfirmed points."""
    name, student_id = copy.student if copy.is_student_confirmed else (_describe_proposal(copy), "")
    return {"student": name, "student_id": student_id, "version": copy.paper.paper.code}


def _build_answer_row(answer: Answer) -> Row:
    return _build_copy_cells(answer.copy) | {
        "problem": answer.label,
        "page": answer.page_number,
        "reading": answer.edited_reading or answer.reading,
        "probability": None if answer.probability is None else round(answer.probability, 4),
        "status": answer.status,
        "points": None if answer.points is None else answer.points.normalize(),
        "max_points": answer.max_points.normalize(),
        "verdict": answer.describe_verdict(),
        "mistake": answer.verdict.mistake if answer.verdict else None,
        "note": answer.typing_error or answer.note,
        "id": answer.id,
    }


def _build_page_rows(results: ScanResults, worksheet: Worksheet) -> Iterator[Row]:
    """Yield the failed files, the pages of each copy with its missing ones, and the other pages."""
    for file in results.files:
        if not file.is_complete:
            note = file.error or "Scanning was interrupted. Give this file again."
            yield {"file": file.name, "status": "error", "note": note, "id": file.id}
    listed_ids = set()
    for copy in results.copies:
        for number in range(1, len(copy.paper.layout.pages) + 1):
            for page in copy.scans.get(number, ()):
                listed_ids.add(page.stored.id)
                yield _build_page_row(page, worksheet)
            if number not in copy.scans:
                yield _build_copy_cells(copy) | {
                    "status": "missing",
                    "page": number,
                    "id": f"{copy.id}-{number}",
                }
    yield from (
        _build_page_row(page, worksheet) for page in results.pages if page.stored.id not in listed_ids
    )


def _build_page_row(page: Page, worksheet: Worksheet) -> Row:
    stored = page.stored
    name, student_id = page.student or ("", "")
    if page.typing_error and worksheet.get_cell(stored.id).lower() == OK:
        # Otherwise the next run would take the "ok" to confirm a proposal that nobody has seen.
        name, student_id = "", worksheet.get_cell(stored.id, "student_id")
    return {
        "file": page.file.name,
        "position": stored.index + 1,
        "status": page.status,
        "student": name,
        "student_id": student_id,
        "version": page.paper.paper.code if page.paper else "",
        "page": page.number,
        "note": page.typing_error or stored.error,
        "image": "" if stored.error else get_image_path(stored.id),
        "id": stored.id,
    }


def _build_total_rows(results: ScanResults) -> Iterator[Row]:
    """Yield a row for each copy. It has a total only once nothing about it is open."""
    answers_by_copy: defaultdict[int, list[Answer]] = defaultdict(list)
    for answer in results.answers:
        answers_by_copy[id(answer.copy)].append(answer)
    copy_counts = Counter(copy.student for copy in results.copies if copy.scans and copy.is_student_confirmed)
    extra_counts = Counter(page.student for page in results.pages if page.status == PageStatus.EXTRA)
    for copy in results.copies:
        if not (answers := answers_by_copy[id(copy)]):
            yield _build_copy_cells(copy) | {"note": "No page of this paper has been scanned."}
            continue
        points = sum((answer.points or Decimal(0) for answer in answers), Decimal(0)).normalize()
        open_count = sum(answer.points is None for answer in answers)
        pending_reason = ""
        if not copy.is_student_confirmed:
            pending_reason = "Confirm the student in pages.csv."
        elif copy.student.student_id and copy_counts[copy.student] > 1:
            pending_reason = "This student has pages of more than one paper. Correct that in pages.csv."
        yield _build_copy_cells(copy) | {
            "total": None if open_count or pending_reason else points,
            "max_points": sum((answer.max_points for answer in answers), Decimal(0)).normalize(),
            "points_so_far": points,
            "open_answers": open_count,
            "note": pending_reason or ("Has extra working." if extra_counts[copy.student] else ""),
        }
