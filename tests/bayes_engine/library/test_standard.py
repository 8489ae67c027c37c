import re

import pytest

from bayes_engine import bank
from bayes_engine.checks import check_problem
from bayes_engine.checks.texts import iter_templates
from bayes_engine.formulas.phrases import Numeral
from bayes_engine.problems.bank import LIBRARY_DIRECTORY

every_problem = pytest.mark.parametrize("slug", list(bank()))

PLURAL_NOUN = re.compile(r" ([a-z-]+[^su\W]s|people|children|mice|are|were|have)\b")
NOT_PLURAL = {
    "is",
    "was",
    "has",
    "does",
    "as",
    "this",
    "its",
    "means",
    "gives",
    "times",
    "says",
    "lies",
    "germinates",
}
DOUBLE_SIGN = re.compile(r"[-+−] [-−]\d|\\times -\d")
WRONG_ARTICLE = re.compile(r"\b[Aa] (8|1[18](?![\d\u202f]))|\b[Aa]n [2-79]")


@every_problem
def test_the_checker_finds_no_error(slug):
    problem = bank()[slug]
    report = check_problem(problem, draws=8 if problem.needs_sampler or problem.tolerance else 40)
    assert [str(error) for error in report.errors] == []


@every_problem
def test_a_problem_has_examples_a_closing_and_named_mistakes(slug):
    problem = bank()[slug]
    assert (LIBRARY_DIRECTORY / problem.topic / f"{slug}.toml").exists()
    assert len(problem.spec.story) not in (1, 2)
    if not problem.answer_type.is_manually_graded:
        assert problem.spec.example
        assert problem.spec.closing
        assert len(problem.mistake_names) >= 2


@every_problem
def test_numbers_fit_the_words_around_them(slug):
    problem = bank()[slug]
    for seed in range(3 if problem.needs_sampler or problem.tolerance else 40):
        variant = problem.draw(seed)
        for section, template in iter_templates(variant):
            text = section.render_text(template)
            assert not DOUBLE_SIGN.search(text), text
            assert not WRONG_ARTICLE.search(text), text
            parts = template.evaluate_phrase(variant.text_scope).parts
            for index, part in enumerate(parts):
                if part == Numeral(1.0):
                    following = "".join(
                        later if isinstance(later, str) else "#" for later in parts[index + 1 :]
                    )
                    noun = PLURAL_NOUN.match(following.replace("\n", " "))
                    assert not noun or noun[1] in NOT_PLURAL, text
