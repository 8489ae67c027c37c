"""Reads the examples in the authors' manual. As a script, regenerates its table of functions."""

import re
from pathlib import Path

from bayes_engine.formulas.functions.registry import group_formula_functions

ROOT = Path(__file__).parents[3]
MANUAL_DIRECTORY = ROOT / "docs" / "author"
MARKER = "<!-- The rest is written by: python -m tests.practice.authoring.manual -->\n\n"


def read_page(name):
    return (MANUAL_DIRECTORY / name).read_text(encoding="utf-8")


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", read_page("tutorial.md"), re.DOTALL)


def build_functions_page():
    """Return functions.md with its tables generated from the registered formula functions."""
    tables = "\n".join(
        f"## {group}\n\n| Function | Gives |\n|---|---|\n"
        + "".join(f"| `{function.usage}` | {function.summary} |\n" for function in functions)
        for group, functions in group_formula_functions().items()
    )
    return read_page("functions.md").partition(MARKER)[0] + MARKER + tables


if __name__ == "__main__":
    (MANUAL_DIRECTORY / "functions.md").write_text(build_functions_page(), encoding="utf-8")
