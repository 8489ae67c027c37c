"""Print a problem set as PDF papers and solutions, with no server or database.

Papers go to OUT/papers and solutions to OUT/solutions. OUT also gets merged files for a copier, an answer
key, and a manifest from which --repeat prints the same papers again and `scan` grades them.
"""

import argparse
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from bayes_engine import Problem, ProblemError, VariantPartition
from bayes_engine.problem_sets import ProblemSet, SetError, load_set, pick_problems
from bayes_engine.tables import TableError
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.site_secrets.offline_partition import find_graded_partition
from courses.rosters.parsing import StudentRecord, read_roster_file
from courses.rosters.parsing.cli_options import add_choice_arguments, get_choices
from courses.rosters.parsing.settings import Choices
from exports.pdf.manifest import ManifestError, append_layouts, read_manifest, write_manifest
from exports.pdf.papers import (
    MAX_PAPERS,
    SPARE_SHEET_NAME,
    Cover,
    Paper,
    Question,
    find_unprintable_reason,
    generate_scan_secret,
    generate_version_codes,
)
from exports.pdf.renderer import print_papers
from exports.pdf.staging import stage_output

OUTPUT_NAMES = (
    "manifest.json",
    "papers",
    "solutions",
    "copier",
    "key",
    "papers.zip",
    "solutions.zip",
    SPARE_SHEET_NAME,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "set", nargs="?", type=Path, metavar="SET.toml", help="a title and a list of problems"
    )
    recipient_group = parser.add_mutually_exclusive_group(required=True)
    recipient_group.add_argument(
        "--roster", type=Path, metavar="FILE", help="one named paper for each student"
    )
    recipient_group.add_argument(
        "--versions", type=int, metavar="N", help="N unnamed papers; 1 is a worksheet"
    )
    recipient_group.add_argument(
        "--repeat", type=Path, metavar="MANIFEST", help="the papers of an earlier run"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the directory to write to")
    add_choice_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    if (args.set is None) == (args.repeat is None):
        raise CommandFailedError("Give a set file with --roster or --versions, or --repeat with no set file.")
    try:
        if args.repeat:
            cover, problems, papers = read_manifest(args.repeat, partial(print, file=sys.stderr))
            return write_print_run(args.out, cover, problems, papers, len(papers))
        problem_set, problems = load_set(args.set)
        errors = [
            f"{name}: {reason}"
            for name, problem in problems.items()
            if (reason := find_unprintable_reason(problem))
        ]
        if errors:
            raise CommandFailedError(
                "\n".join([f"{args.set}: some problems cannot be done on paper.", *errors])
            )
        students = load_recipients(args.roster, args.versions, get_choices(args))
        cover = Cover(problem_set.title, problem_set.instructions, problem_set.paper)
        drawn_papers = draw_papers(problem_set, problems, students, find_graded_partition())
        return write_print_run(args.out, cover, problems, drawn_papers, len(students))
    except (SetError, ProblemError, ManifestError) as error:
        raise CommandFailedError(str(error)) from error
    except OSError as error:
        raise CommandFailedError(f"{error.filename or args.out}: {error.strerror}") from error


def load_recipients(
    roster_file: Path | None, version_count: int, choices: Choices
) -> Sequence[StudentRecord]:
    """Return the students of `roster_file`, or without one `version_count` unnamed students."""
    if roster_file is None:
        if not 1 <= version_count <= MAX_PAPERS:
            raise CommandFailedError(f"--versions must be from 1 to {MAX_PAPERS:,}, not {version_count}.")
        return [StudentRecord()] * version_count
    try:
        roster = read_roster_file(roster_file, choices)
    except TableError as error:
        raise CommandFailedError(f"{roster_file}: {error}") from error
    if len(roster.by_row) > MAX_PAPERS:
        raise CommandFailedError(f"{roster_file}: one run prints at most {MAX_PAPERS:,} papers.")
    for note in roster.notes:
        print(note, file=sys.stderr)
    return roster.students


def draw_papers(
    problem_set: ProblemSet,
    problems: dict[str, Problem],
    students: Sequence[StudentRecord],
    partition: VariantPartition | None,
) -> Iterator[Paper]:
    """Yield one paper for each of `students`, with variants drawn from `partition`."""
    for student, code in zip(students, generate_version_codes(len(students)), strict=True):
        picks = pick_problems(problem_set, secrets.randbits(128))
        questions = tuple(
            Question(
                problem_set.problems[pick.entry].apply_to(problems[pick.name]).draw(partition=partition),
                pick.points,
            )
            for pick in picks
        )
        scan_secret = generate_scan_secret() if problem_set.paper.scannable else ""
        yield Paper(questions, code, student.label, student.student_id, scan_secret)


def write_print_run(
    output_directory: Path,
    cover: Cover,
    problems: dict[str, Problem],
    papers: Iterable[Paper],
    paper_count: int,
) -> int:
    """Render `papers` and their manifest into `output_directory`, and return the exit status.

    Raises `CommandFailedError` if the directory holds an earlier print run.
    """
    # An earlier run may have been distributed, and these files are the only record of its answer keys.
    if any(
        path.is_file() or any(path.glob("*")) for path in (output_directory / name for name in OUTPUT_NAMES)
    ):
        raise CommandFailedError(
            f"{output_directory} holds an earlier print run. Choose another directory, or delete that one."
        )
    with stage_output(output_directory) as directory:
        papers = write_manifest(cover, problems, papers, directory / "manifest.json")
        result = print_papers(cover, papers, paper_count, directory, show_progress)
        append_layouts(directory / "manifest.json", result.layouts)
    for error in result.errors:
        print(error, file=sys.stderr)
    print(f"Printed {len(result.papers)} of {paper_count} papers to {output_directory / 'papers'}.")
    if result.papers:
        solutions, key, manifest = (output_directory / name for name in ("solutions", "key", "manifest.json"))
        print(f"Keep from students: {solutions}, {key} and {manifest}.")
    return int(bool(result.errors))


def show_progress(completed: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"{completed} of {total}", end="\r", file=sys.stderr)
