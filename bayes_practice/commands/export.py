"""Export variants of a problem set as Moodle XML or as a Canvas QTI package."""

import argparse
import sys
from pathlib import Path

from bayes_engine import ProblemError
from bayes_engine.documents import DocumentError
from bayes_engine.problem_sets import SetError, load_set
from bayes_practice.exceptions import CommandFailedError
from bayes_practice.site_secrets.offline_partition import find_graded_partition
from exports.lms.moodle import export_moodle
from exports.lms.qti import export_qti
from exports.lms.question_groups import ExportError

FORMATS = {"moodle": export_moodle, "canvas": export_qti}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", type=Path, metavar="SET.toml", help="a title and a list of problems")
    parser.add_argument("--to", choices=FORMATS, required=True, help="the platform")
    parser.add_argument("--variants", type=int, default=20, metavar="N", help="of each problem (default 20)")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=".xml for Moodle, .zip for Canvas"
    )


def run_command(args: argparse.Namespace) -> int:
    try:
        export = FORMATS[args.to](*load_set(args.set), args.variants, find_graded_partition())
        with args.out.open("xb") as file:
            file.write(export.data)
    except (SetError, ProblemError, DocumentError, ExportError) as error:
        raise CommandFailedError(str(error)) from error
    except OSError as error:
        raise CommandFailedError(f"{args.out}: {error.strerror}") from error
    for note in export.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {export.question_count} questions to {args.out}.")
    return 0
