"""The choices of how a class list is read, as command-line options."""

import argparse
import shlex

from bayes_engine.tables import TableError
from bayes_engine.tables.encodings import normalize_encoding
from bayes_engine.tables.readers import SEPARATORS
from courses.rosters.parsing import cells
from courses.rosters.parsing.interpretation import Interpretation
from courses.rosters.parsing.layout import FIELD_LABELS
from courses.rosters.parsing.row_selection import EXCLUDED_ROWS, parse_row_numbers
from courses.rosters.parsing.sections import SECTION_CELLS, SPLIT, WHOLE, get_group_prefix
from courses.rosters.parsing.settings import EXCLUDE, INCLUDE, NONE, Choices, Setting

MAX_LISTED_QUESTIONS = 20
MAX_LISTED_OPTIONS = 30
# The prefix of a setting's name, for each noun in --include-NOUN and --exclude-NOUN.
_PREFIXES = {"role": "role", "status": "status", "group": "section_group"}


def add_choice_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that override detection to `parser`. `get_choices` reads their values."""
    group = parser.add_argument_group("how the class list is read", "By default, each is detected.")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--encoding", type=normalize_encoding, help="such as cp1250, mac_roman or shift_jis")
    group.add_argument(
        "--separator", type=lambda text: SEPARATORS.get(text, text), choices=list(SEPARATORS.values())
    )
    group.add_argument("--header-row", metavar="N", help="the row that names the columns, or none")
    group.add_argument(
        "--column",
        action="append",
        type=_parse_column,
        metavar="FIELD=COLUMN",
        help=f"COLUMN is a letter, a heading or none; FIELD is one of {', '.join(FIELD_LABELS)}",
    )
    for verb, effect in ((INCLUDE, "read"), (EXCLUDE, "leave out")):
        group.add_argument(
            f"--{verb}-rows", action="extend", type=_parse_rows, metavar="3,7-9", help=f"{effect} these rows"
        )
        for noun in _PREFIXES:
            target = "the groups named so as sections" if noun == "group" else f"the rows with this {noun}"
            group.add_argument(f"--{verb}-{noun}", action="append", metavar="TEXT", help=f"{effect} {target}")
    group.add_argument("--section-cells", choices=[SPLIT, WHOLE], help="whether “A, B” is two groups or one")
    group.add_argument(
        "--section", action="append", metavar="CELL=NAME", help="the section for a cell that lists several"
    )


def _parse_column(text: str) -> tuple[str, str]:
    field, _, column = text.partition("=")
    if field not in FIELD_LABELS or not column:
        raise argparse.ArgumentTypeError(
            f"expected FIELD=COLUMN, with FIELD one of {', '.join(FIELD_LABELS)}"
        )
    return f"column_{field}", column


def _parse_rows(text: str) -> list[int]:
    try:
        return sorted(parse_row_numbers(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def get_choices(args: argparse.Namespace) -> Choices:
    """Return the choices given by the options of `add_choice_arguments`."""
    choices = {
        name: getattr(args, name) for name in ("sheet", "encoding", "separator", "header_row", SECTION_CELLS)
    }
    choices.update(args.column or ())
    choices[EXCLUDED_ROWS] = ",".join(map(str, args.exclude_rows or ()))
    choices.update({f"row_{number}": INCLUDE for number in args.include_rows or ()})
    for verb in (INCLUDE, EXCLUDE):
        for noun, prefix in _PREFIXES.items():
            for text in map(cells.clean_cell, getattr(args, f"{verb}_{noun}") or ()):
                choices[f"{prefix}:{get_group_prefix(text) if noun == 'group' else text.casefold()}"] = verb
    for text in args.section or ():
        cell, _, section = cells.clean_cell(text).rpartition("=")
        choices[f"section:{cell.casefold()}"] = section
    return {name: value for name, value in choices.items() if value}


def format_option(name: str, value: str) -> str:
    """Return the option that gives `value` to the setting `name`, quoted for a shell."""
    prefix, _, key = name.partition(":")
    if noun := next((noun for noun in _PREFIXES if _PREFIXES[noun] == prefix), None):
        return f"--{value}-{noun} {shlex.quote(key)}"
    if prefix == "section":
        return f"--section {shlex.quote(f'{key}={value}')}"
    if name.startswith("column_"):
        return f"--column {shlex.quote(f'{name.removeprefix("column_")}={value}')}"
    if name.startswith("row_"):
        return f"--{value}-rows {name.removeprefix('row_')}"
    option = "exclude-rows" if name == EXCLUDED_ROWS else name.replace("_", "-")
    return f"--{option} {shlex.quote(value)}"


def check_choices(interpretation: Interpretation, choices: Choices) -> None:
    """Raise `TableError` if a question is open, or if one of `choices` applies to nothing in the file."""
    if questions := interpretation.questions:
        lines = [_format_question(setting) for setting in questions[:MAX_LISTED_QUESTIONS]]
        if len(questions) > MAX_LISTED_QUESTIONS:
            lines.append(f"There are {len(questions) - MAX_LISTED_QUESTIONS:,} more questions.")
        raise TableError("\n".join(lines))
    known = {*interpretation.settings, EXCLUDED_ROWS, *(f"row_{number}" for number in interpretation.rows)}
    for name, value in choices.items():
        if name not in known:
            raise TableError(f"The option {format_option(name, value)} applies to nothing in this file.")


def _format_question(setting: Setting) -> str:
    if not setting.options:
        return f"{setting.question} Check --exclude-rows."
    options = {format_option(setting.name, value): label for value, label in setting.options.items()}
    lines = [f"  {option:<32}  {label}" for option, label in options.items()]
    if len(lines) > MAX_LISTED_OPTIONS:
        lines[MAX_LISTED_OPTIONS:] = [f"  and {len(lines) - MAX_LISTED_OPTIONS:,} more"]
    return "\n".join([f"{setting.question} Give one of these options:", *lines])


def describe_settings(interpretation: Interpretation) -> list[str]:
    """Return one line for each decision, except for the fields that have no column."""
    return [
        f"{setting.label}: {setting.value_label}"
        for setting in interpretation.settings.values()
        if not (setting.name.startswith("column_") and setting.value == NONE)
    ]
