"""An assertion that a phrase is absent always passes once the product rewords the phrase.

So every literal whose absence a test asserts must still occur somewhere that could make the test fail: in the
product's templates, scripts, problem files, string literals or URLs, or in another literal of the test's own
module, such as its input or a positive assertion.
"""

import ast
import re
from functools import cache
from pathlib import Path

import pytest
from django.urls import is_valid_path

from tests.factories import make_client
from tests.grading.factories import (
    assert_hides_key,
    get_assignment_url,
    get_key_fragments,
    get_problem_instance,
    make_assignment,
    make_submission,
)

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("bayes_engine", "bayes_practice", "courses", "exports", "grading", "jobs", "practice", "scanning")
ASSET_PATTERNS = ("templates/**/*.*", "static/js/*.js", "bayes_engine/**/*.toml", "exports/**/*.typ")
COMMENT = re.compile(r"{#.*?#}|^\s*(//|#) .*", re.MULTILINE)
# Text that only Python, a library or an injection can produce. The product cannot reword it.
EXTERNAL_TEXTS = {"Traceback", 'href="javascript', " style=", "<code><i>"}
ABSENCE_MATCHERS = {"to_be_hidden", "not_to_be_visible", "not_to_be_attached"}
TEXT_MATCHERS = {"not_to_contain_text", "not_to_have_text"}


def is_text(node):
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def get_text(node):
    return node.value.decode(errors="replace") if isinstance(node.value, bytes) else node.value


def is_empty(node):
    return ast.unparse(node) in ("0", "[]", "False", "None")


def find_absent_literals(node, *, is_negated=False, variables=None):
    """Yield each literal whose absence the expression `node` requires.

    `variables` maps a comprehension's variable to the literals that it iterates over.
    """
    variables = variables or {}
    match node:
        case ast.UnaryOp(op=ast.Not()):
            is_negated = not is_negated
        case ast.Compare(ops=[ast.Eq() | ast.Is()], comparators=[expected]) if is_empty(expected):
            is_negated = not is_negated
        case ast.Compare(left=needle, ops=[ast.In() | ast.NotIn() as operator]):
            if isinstance(operator, ast.In) == is_negated:
                yield from filter(is_text, variables.get(ast.unparse(needle), [needle]))
            return
        case ast.Call(func=ast.Attribute(attr="count" | "get_by_text"), args=[needle]) if is_negated:
            yield from filter(is_text, [needle])
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            loops = node.generators
            variables = variables | {
                ast.unparse(loop.target): getattr(loop.iter, "elts", []) for loop in loops
            }
    for child in ast.iter_child_nodes(node):
        yield from find_absent_literals(child, is_negated=is_negated, variables=variables)


def find_asserted_absences(tree):
    """Yield the literals of the negative `assert` statements and Playwright expectations in `tree`."""
    for node in ast.walk(tree):
        match node:
            case ast.Assert(test=expression):
                yield from find_absent_literals(expression)
            case ast.Call(func=ast.Attribute(attr=matcher), args=[needle]) if matcher in TEXT_MATCHERS:
                yield from filter(is_text, [needle])
            case ast.Call(func=ast.Attribute(attr=matcher, value=subject), args=arguments) if (
                matcher in ABSENCE_MATCHERS or (matcher == "to_have_count" and is_empty(arguments[0]))
            ):
                yield from find_absent_literals(subject, is_negated=True)
                keywords = (part for part in ast.walk(subject) if isinstance(part, ast.keyword))
                yield from (part.value for part in keywords if part.arg == "name" and is_text(part.value))


def collapse_whitespace(text):
    return re.sub(r"\s+", " ", text)


def join_literals(tree, excluded=()):
    """Return the string literals of `tree` as one text, without docstrings and the nodes in `excluded`."""
    excluded = {*excluded, *(node.value for node in ast.walk(tree) if isinstance(node, ast.Expr))}
    return "\n".join(
        collapse_whitespace(get_text(node))
        for node in ast.walk(tree)
        if is_text(node) and node not in excluded
    )


@cache
def read_product_text():
    modules = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    assets = [path for pattern in ASSET_PATTERNS for path in ROOT.glob(pattern)]
    return "\n".join(
        [join_literals(ast.parse(path.read_text())) for path in modules if "migrations" not in path.parts]
        + [collapse_whitespace(COMMENT.sub("", path.read_text())) for path in assets]
    )


def read_imported_data(tree):
    """Return the literals of the test data modules that `tree` imports."""
    names = {node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    paths = [ROOT / f"{name.replace('.', '/')}.py" for name in names if name.endswith((".samples", ".cast"))]
    return "\n".join(join_literals(ast.parse(path.read_text())) for path in paths if path.exists())


def find_vacuous_literals(source, product_text):
    """Return (line number, text) of each absent literal in the test module `source` that cannot occur."""
    tree = ast.parse(source)
    literals = list(find_asserted_absences(tree))
    if not literals:
        return []
    possible_text = "\n".join([product_text, join_literals(tree, literals), read_imported_data(tree)])
    return [
        (literal.lineno, text)
        for literal in literals
        if collapse_whitespace(text := get_text(literal)) not in possible_text
        and not (text in EXTERNAL_TEXTS or is_valid_path(text))
    ]


def test_every_absent_literal_can_occur():
    vacuous = [
        f"{path.relative_to(ROOT)}:{line_number}: {text!r}"
        for path in sorted((ROOT / "tests").rglob("*.py"))
        for line_number, text in find_vacuous_literals(path.read_text(), read_product_text())
    ]
    assert vacuous == [], "Use the product's current wording, or assert in that module where the text appears"


@pytest.mark.parametrize(
    "statement",
    [
        'assert "Old phrase" not in page',
        'assert b"Old phrase" not in page',
        'assert ok and not ("Old phrase" in page)',
        'assert page.count("Old phrase") == 0',
        'assert not any(part in page for part in ("Kept phrase", "Old phrase"))',
        'assert all("Old phrase" not in page for page in pages)',
        'assert [part for part in ["Old phrase"] if part in page] == []',
        'expect(page.get_by_text("Old phrase")).to_be_hidden()',
        'expect(page.get_by_role("link", name="Old phrase")).to_have_count(0)',
        'expect(page).not_to_contain_text("Old phrase")',
    ],
)
def test_a_reworded_phrase_is_reported(statement):
    assert find_vacuous_literals(statement, "Kept phrase, New phrase") == [(1, "Old phrase")]
    assert find_vacuous_literals(statement, "Kept phrase, Old phrase") == []
    assert find_vacuous_literals(f'{statement}\nassert "Old phrase" in other', "Kept phrase") == []


def test_the_key_leak_check_detects_a_worked_solution(course, student):
    homework = make_assignment(course, release="finished")
    problem_instance = get_problem_instance(homework, student)
    make_submission(problem_instance)
    page = make_client(student).get(get_assignment_url(homework, "problem", 1))
    heading, _, written_key = get_key_fragments(problem_instance)
    assert (heading in page.text, written_key in page.text) == (True, True)
    with pytest.raises(AssertionError):
        assert_hides_key(page, problem_instance)
