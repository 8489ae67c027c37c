"""Finds the line of a problem file that an error refers to. `tomllib` does not record positions."""

import re
from collections import Counter
from functools import lru_cache

from bayes_engine.errors import ProblemError

_TOML_POSITION = re.compile(r"\(at line (\d+), column \d+\)$")
_HEADING = re.compile(r"(\[\[?) *([\w.]+) *\]")
_ENTRY = re.compile(r"""([\w-]+) *=(?: *["']([\w-]+)["'])?""")
_LONG_QUOTES = re.compile("'''|\"\"\"")
_LAST_PART = re.compile(r"\.[^.\[]*$|\[\d+\]$")


def find_error_line(error: ProblemError, source: str) -> int | None:
    """Return the 1-based line of `error.field` in `source`, or of its nearest parent field, or None."""
    if not error.field:
        position = _TOML_POSITION.search(error.cause)
        return int(position[1]) if position else None
    lines, field, substitution_count = _map_fields_to_lines(source), error.field[:200], 1
    while substitution_count and field not in lines:
        field, substitution_count = _LAST_PART.subn("", field)
    return lines.get(field)


@lru_cache(maxsize=1)
def _map_fields_to_lines(source: str) -> dict[str, int]:
    lines: dict[str, int] = {}
    table_counts: Counter[str] = Counter()
    table = open_quotes = ""
    for line_number, line in enumerate(map(str.strip, source.split("\n")), 1):
        if not open_quotes and line.startswith("#"):
            continue
        if not open_quotes and (heading := _HEADING.match(line)):
            parent, dot, name = heading[2][:200].rpartition(".")
            table = (
                f"{parent}[{table_counts[parent]}].{name}" if table_counts[parent] else parent + dot + name
            )
            lines.setdefault(table, line_number)
            if heading[1] == "[[":
                table_counts[table] += 1
                table += f"[{table_counts[table]}]"
                lines[table] = line_number
        elif not open_quotes and (entry := _ENTRY.match(line)):
            lines.setdefault(f"{table}.{entry[1]}".lstrip("."), line_number)
            # The checks refer to a mistake or a story by its name, not its index.
            if entry[1] == "name" and entry[2]:
                lines.setdefault(f"{table.partition('[')[0]}.{entry[2]}", line_number)
        for quotes in _LONG_QUOTES.findall(line):
            open_quotes = "" if quotes == open_quotes else open_quotes or quotes
    return lines
