"""Check problem files for errors in marking and rendering; by default, the built-in bank."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bayes_engine import Problem, ProblemError, bank, load_problem
from bayes_engine.checks import FULL_DRAW_COUNT, CheckReport, check_problem
from bayes_engine.problems.bank import LIBRARY_DIRECTORY
from bayes_practice.exceptions import CommandFailedError
from exports.pdf.renderer import find_print_error

MAX_DRAWS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="problem files, or slugs of built-in problems"
    )
    parser.add_argument(
        "--draws", type=int, default=FULL_DRAW_COUNT, metavar="N", help="per problem (%(default)s)"
    )
    parser.add_argument("--reasons", action="store_true", help="also list why draws were rejected")
    parser.add_argument(
        "--strict", action="store_true", help="count advice as errors, as for built-in problems"
    )


def _format_statistics(problem: Problem, report: CheckReport) -> str:
    statistics = [f"{len(problem.parts)} parts"] if problem.has_parts else []
    if problem.is_fixed:
        return ", ".join([*statistics, "the same for every student"])
    statistics.append(f"{report.acceptance_rate:.0%} of draws kept")
    if (rate := report.best_fixed_answer_rate) is not None:
        statistics += [f"{report.distinct_count} distinct", f"best fixed answer {rate:.1%}"]
    return ", ".join(statistics)


def _check_named_problem(name: str, draws: int, show_reasons: bool, is_strict: bool) -> tuple[bool, str]:
    """Check the built-in problem or file `name`. Return whether it passed, and the text of its report."""
    is_built_in = name in bank() or Path(name).resolve().is_relative_to(LIBRARY_DIRECTORY.resolve())
    try:
        problem = bank()[name] if name in bank() else load_problem(name)
        report = check_problem(
            problem, draws, print_check=find_print_error, is_strict=is_strict or is_built_in
        )
    except ProblemError as error:
        return False, f"ERROR {name}\n      {error}"
    details = [str(error) for error in report.errors] + [f"advice: {advice}" for advice in report.advice]
    details += [f"note: {note}" for note in report.notes]
    if show_reasons:
        details += [f"rejected {count} times: {reason}" for reason, count in report.rejections.most_common()]
    heading = f"{'ERROR' if report.errors else 'ok   '} {report.slug}: {_format_statistics(problem, report)}"
    return not report.errors, "\n      ".join([heading, *details])


def run_command(args: argparse.Namespace) -> int:
    if not 1 <= args.draws <= MAX_DRAWS:
        raise CommandFailedError(f"--draws must be from 1 to {MAX_DRAWS:,}, not {args.draws}.")
    names, failure_count = args.files or list(bank()), 0
    with ProcessPoolExecutor() as executor:
        map_function = map if len(names) == 1 else executor.map
        for has_passed, text in map_function(
            partial(_check_named_problem, draws=args.draws, show_reasons=args.reasons, is_strict=args.strict),
            names,
        ):
            failure_count += not has_passed
            print(text, flush=True)
    print(f"{len(names)} checked, {failure_count} with errors")
    return 1 if failure_count else 0
