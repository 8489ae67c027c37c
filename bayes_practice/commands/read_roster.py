"""Print the students of a class list as they would be imported."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from bayes_engine.tables import TableError
from bayes_practice.exceptions import CommandFailedError
from courses.rosters.parsing import read_roster_file
from courses.rosters.parsing.cli_options import add_choice_arguments, get_choices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, xlsx, xls or ods")
    add_choice_arguments(parser)


def run_command(args: argparse.Namespace) -> int:
    try:
        roster = read_roster_file(args.file, get_choices(args))
    except TableError as error:
        raise CommandFailedError(f"{args.file}: {error}") from error
    for note in roster.notes:
        print(note, file=sys.stderr)
    listing = json.dumps([asdict(student) for student in roster.students], ensure_ascii=False, indent=2)
    sys.stdout.buffer.write(f"{listing}\n".encode())
    return 0
