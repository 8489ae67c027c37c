"""Print a variant of a problem with its solution."""

import argparse
import secrets
from html import unescape

from bayes_engine import Problem, ProblemError, Variant, bank, load_problem
from bayes_engine.formulas.compiler import suggest_name
from bayes_engine.problems.data_tables import format_data_tables
from bayes_practice.exceptions import CommandFailedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("slug", metavar="SLUG", help="a built-in problem, or a problem file")
    parser.add_argument("--seed", type=int, help="the same seed gives the same numbers")
    parser.add_argument("--question-only", action="store_true", help="leave out the solution")


def find_problem(name: str) -> Problem:
    """Return the built-in problem or problem file `name`. Raises `CommandFailedError`."""
    if name in bank():
        return bank()[name]
    if name.lower().endswith((".toml", ".zip")):
        return load_problem(name)
    raise CommandFailedError(f"There is no problem called {name}{suggest_name(name, bank()) or '.'}")


def _format_marking(variant: Variant) -> list[str]:
    if variant.problem.has_parts:
        return [
            line
            for part in variant.parts
            for line in (
                f"\n### ({part.letter}) {part.name}, worth {float(part.points):g}\n",
                *_format_marking(part),
            )
        ]
    lines = [f"- {points:g}: {text}" for points, text in variant.rubric]
    if variant.accepted_ranges:
        lines.append(f"Accepted: {variant.describe_accepted_answers()}")
    return lines + [
        f"- {name} gives {variant.format_answer(value)}: {variant.render_feedback(name)}".removesuffix(": ")
        for name, value in variant.mistakes.items()
    ]


def run_command(args: argparse.Namespace) -> int:
    seed = secrets.randbelow(1_000_000) if args.seed is None else args.seed
    try:
        variant = find_problem(args.slug).draw(seed)
        remark = "the same for every student" if variant.problem.is_fixed else f"seed {seed}"
        sections = [f"# {variant.problem.title} ({remark})", variant.question]
        if data_tables := format_data_tables(variant, truncate_large=True):
            sections.append(unescape(data_tables))
        if not args.question_only:
            sections += [
                "## Solution",
                variant.solution,
                "## Marking",
                "\n".join(_format_marking(variant)).strip(),
            ]
    except ProblemError as error:
        raise CommandFailedError(str(error)) from None
    print(*sections, sep="\n\n")
    return 0
