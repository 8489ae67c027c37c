"""The manual's links, source paths and Python examples match the repository."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
SOURCE_PATH = re.compile(
    r"`((?:bayes_engine|bayes_practice|benchmarks|courses|exports|grading|jobs|practice|static|templates|tests)"
    r"/[a-z0-9_./]*)`"
)

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def read_prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def get_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", read_prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in get_anchors(target))


@for_each_page
def test_every_link_has_a_target(page):
    links = re.findall(r"\]\(([\w./#-]+)\)", re.sub(r"`[^`\n]*`", "", read_prose(page)))
    assert [link for link in links if not is_valid_link(page, link)] == []


@for_each_page
def test_every_source_path_exists(page):
    assert [path for path in SOURCE_PATH.findall(read_prose(page)) if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme = read_prose(ROOT / "README.md")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES if page.name != "README.md"]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_the_python_api_examples_run(capsys):
    text = (ROOT / "docs" / "author" / "python-api.md").read_text(encoding="utf-8")
    examples = re.findall(r"(?s)```python\n(.*?)```", text)
    assert len(examples) == 4
    for example in examples:
        exec(example, {})
    assert "mean=0.2" in capsys.readouterr().out
