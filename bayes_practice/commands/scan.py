"""Grade scans of papers made by print, with no server or database.

OUT gets answers.csv, pages.csv, totals.csv and review.html, which shows what needs a person. Type in the
"confirmed" columns and run the command again with the same OUT, with more scans or with none.
"""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from bayes_engine.tables import TableError
from bayes_practice.exceptions import CommandFailedError
from courses.rosters.parsing.cli_options import add_choice_arguments, get_choices
lazy from courses.rosters.parsing import read_roster_file
lazy from exports.pdf.manifest import ManifestError, read_scannable_papers
lazy from scanning.offline.batches import find_scan_files, scan_new_files
lazy from scanning.offline.results import ScanResults, open_worksheets, update_results
lazy from scanning.offline.review_sheet import write_review_sheet
lazy from scanning.offline.store import OutputDirectoryError, PageStore, Student


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST", help="manifest.json, as print wrote it")
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="PDF, TIFF, JPEG or PNG, or a directory of them"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the directory to write to")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="the students who took unnamed versions")
    parser.add_argument("--processes", type=int, metavar="N", help="by default one a core, and at most 3")
    add_choice_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    # NumPy's threads would only spin while the worker processes scan. It reads this when it is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if args.processes is not None and args.processes < 1:
        raise CommandFailedError(f"--processes must be at least 1, not {args.processes}.")
    try:
        return grade_scans(args)
    except (ManifestError, OutputDirectoryError) as error:
        raise CommandFailedError(str(error)) from error
    except PermissionError as error:
        raise CommandFailedError(
            f"{error.filename2 or error.filename}: {error.strerror}. If a spreadsheet has it open, close it."
        ) from error


def grade_scans(args: argparse.Namespace) -> int:
    papers, store = read_scannable_papers(args.manifest), PageStore(args.out)
    index = store.load_index(papers)
    # A CSV file that cannot be read is reported before the scans, which take minutes.
    open_worksheets(args.out)
    if args.roster:
        index.roster = read_students(args)
    paths = find_scan_files(args.files, args.out, print_warning)
    if not paths and (args.files or not index.files):
        raise CommandFailedError("No scan was given. Give PDF, TIFF, JPEG or PNG files after the manifest.")
    layouts = {token: paper.layout for token, paper in papers.items()}
    known_ids = {file.id for file in index.files.values() if file.is_complete}
    errors = scan_new_files(paths, layouts, store, index, args.processes, show_progress)
    results = update_results(papers, store, index)
    write_review_sheet(results, args.out)
    errors += [
        f"{page.file.name}, page {page.stored.index + 1}: {page.stored.error}"
        for page in results.pages
        if page.stored.error and page.file.id not in known_ids
    ]
    errors += results.list_typing_errors()
    errors += [
        f"{path} is not read. Save it as {path.stem}.csv, and move it out of the directory."
        for name in ("answers", "pages")
        for suffix in (".xlsx", ".xls", ".ods", ".numbers")
        if (path := args.out / f"{name}{suffix}").exists()
    ]
    for error in errors:
        print_warning(error)
    print_summary(results, args.out)
    return int(bool(errors))


def read_students(args: argparse.Namespace) -> list[Student]:
    try:
        roster = read_roster_file(args.roster, get_choices(args))
    except TableError as error:
        raise CommandFailedError(f"{args.roster}: {error}") from error
    for note in roster.notes:
        print_warning(note)
    return [Student(student.label, student.student_id) for student in roster.students]


def print_summary(results: ScanResults, output_directory: Path) -> None:
    missing = ["missing" for copy in results.copies for _ in copy.missing_numbers]
    print(f"Pages: {format_counts([*(page.status for page in results.pages), *missing])}.")
    print(f"Answers: {format_counts(answer.status for answer in results.answers)}.")
    print(f"Open {output_directory / 'review.html'} to see what needs a person. Points are in totals.csv.")


def format_counts(statuses: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in Counter(statuses).most_common()) or "none"


def print_warning(message: str) -> None:
    print(message, file=sys.stderr)


def show_progress(page_count: int) -> None:
    if sys.stderr.isatty():
        print(f"{page_count:,} pages scanned", end="\r", file=sys.stderr)
