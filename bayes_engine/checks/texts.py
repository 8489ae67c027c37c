"""Checks a variant's texts and figures for broken markup, omitted parameters and missing text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from bayes_engine.checks.advice import AdvisoryError
from bayes_engine.documents import DocumentError, check_markdown
from bayes_engine.documents.delimiters import find_formulas
from bayes_engine.documents.parser import parse_document
from bayes_engine.documents.render_cache import replace_numbers
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.formula import Template
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.formulas.phrases import Numeral
from bayes_engine.formulas.values import is_equal
from bayes_engine.marking_scheme import get_key_options
from bayes_engine.precision import round_decimals
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.validation import collect_dependencies, resolve_word_dependencies
from bayes_engine.problems.variant import Variant

_CODE = re.compile(r"```.*?```|`.*?`", re.DOTALL)
_RAW_LATEX = re.compile(r"\\[a-zA-Z]+|[_^]\{")
_PLACEHOLDER = re.compile(r"<<|>>")
_UNROUNDED = re.compile(r"(?<!\d)(?:\d*\.0*[1-9]\d{8,}|[1-9]\d*\.\d{9,})")


def _list_with_parts(variant: Variant) -> list[Variant]:
    return [variant, *variant.parts] if variant.problem.has_parts else [variant]


def iter_templates(variant: Variant) -> Iterator[tuple[Variant, Template]]:
    """Yield every text template that a student can see, after `variant` or the part that it belongs to."""
    for section in _list_with_parts(variant):
        yield from ((section, template) for template in _iter_own_templates(section))


def _iter_own_templates(variant: Variant) -> Iterator[Template]:
    """Yield the templates of one part, or the scenario and closing of a problem with parts."""
    problem = variant.problem
    yield from (problem.question, problem.label)
    if not problem.parent:
        yield problem.closing
    for step in () if problem.has_parts else problem.steps:
        yield from (step.ask, step.show)
    yield from (text for _, text in problem.rubric)
    yield from (problem.options[option.id].text for option in variant.options)
    yield from iter_feedback_templates(variant)


def iter_feedback_templates(variant: Variant) -> Iterator[Template]:
    """Yield the feedback of each wrong option and each mistake of the part `variant`."""
    problem = variant.problem
    yield from (
        problem.options[option.id].feedback
        for option in variant.options
        if option.id not in get_key_options(variant.key)
    )
    for mistake in problem.mistakes:
        if (
            mistake.feedback
            and mistake.name in variant.scheme.mistakes
            and mistake.is_applicable(variant.scope)
        ):
            yield mistake.feedback


def _find_text_defect(text: str, prose: str, is_fixed: bool) -> str | None:
    if match := _UNROUNDED.search(text):
        return f"shows the unrounded number {match[0]}"
    # A fixed question has no numbers to insert, so its >> is meant as typed.
    if not is_fixed and (match := _PLACEHOLDER.search(prose)):
        return f"leaves a stray {match[0]}"
    if match := _RAW_LATEX.search(prose):
        return f"shows the raw LaTeX {match[0]}"
    return None


@lru_cache(maxsize=512)
def _find_markdown_defect(text: str, is_fixed: bool) -> tuple[type[ProblemError], str] | None:
    """Return the class and cause of the worst defect in `text`. One that is shown as typed is only advice."""
    try:
        check_markdown(text)
    except DocumentError as defect:
        try:
            check_markdown(text, allows_literal_markup=True)
        except DocumentError as error:
            return ProblemError, str(error)
        return AdvisoryError, str(defect)
    cause = _find_text_defect(text, _get_prose(replace_numbers(text)), is_fixed)
    return (AdvisoryError, cause) if cause else None


@lru_cache(maxsize=512)
def _get_prose(markdown: str) -> str:
    return _CODE.sub("", parse_document(markdown).prose)


def _find_markup(text: str) -> str | None:
    """Return what the plain `text` would show literally, although its author meant it as markup."""
    if "<!--" in text:
        return "shows a comment"
    if formulas := find_formulas(text):
        return f"shows the raw LaTeX {text[formulas[0].start : formulas[0].end][:80]}"
    return None


def _find_rounded_parameters(variant: Variant) -> Iterator[ProblemError]:
    question = variant.problem.question
    for part in question.evaluate_phrase(variant.text_scope).parts:
        if isinstance(part, Numeral) and part.decimals is not None:
            printed = round_decimals(part.scaled, part.decimals)
            if not is_equal(printed, part.scaled):
                cause = f"shows {part.scaled} as {printed}, but the key must follow from what is shown"
                yield ProblemError(question.location, cause)


def _has_exact_question(variant: Variant) -> bool:
    """Return whether a key is calculated from the question's numbers, which are then printed in full."""
    return variant.problem.has_parts or variant.answer_type.is_numeric


def render_texts(variant: Variant) -> Iterator[tuple[SourceLocation, str]]:
    """Yield the field and the Markdown of each text of `variant` and of its parts."""
    for section, template in iter_templates(variant):
        full_precision = template is section.problem.question and _has_exact_question(section)
        yield template.location, section.render_text(template, full_precision)
    for part in variant.parts:
        if part.grid:
            yield part.problem.table.location / "columns", part.grid.format_markdown()


def find_rendering_errors(variant: Variant) -> Iterator[ProblemError]:
    """Yield an error for each text or figure of `variant` that would be displayed incorrectly."""
    problem, root = variant.problem, SourceLocation(variant.problem.file)
    for location, text in render_texts(variant):
        if defect := _find_markdown_defect(text, problem.is_fixed):
            error_class, cause = defect
            yield error_class(location, cause)
    for section in filter(_has_exact_question, _list_with_parts(variant)):
        yield from _find_rounded_parameters(section)
    if markup := _find_markup(problem.title):
        yield AdvisoryError(root / "title", f"{markup}; a title is plain text, so write θ for \\theta")
    for index, name in enumerate(problem.figures):
        labels = list(variant.render_figure(name).iter_labels())
        joined = " ".join(labels)
        markups = filter(None, map(_find_markup, labels))
        if label_defect := _find_text_defect(joined, joined, problem.is_fixed) or next(markups, None):
            yield AdvisoryError(root / "figure" / index, f"{label_defect}; labels and alt are plain text")


def find_omitted_parameters(problem: Problem) -> Iterator[ProblemError]:
    """Yield an error for each parameter of one part's key that the student can neither read nor derive."""
    if not problem.answer_type.is_numeric or problem.needs_sampler or problem.tolerance:
        return
    visible_parts = problem.root.parts[: problem.part_index + 1]
    texts = [
        problem.root.question,
        *(text for part in visible_parts for text in (part.question, *part.table.iter_formulas())),
        *(formula for figure in problem.question_figures for formula in figure.iter_formulas()),
    ]
    key_columns = {
        name
        for _, formula in problem.step_sequence.formulas
        for name in formula.names
        if name in problem.attached_values
    }
    for story in problem.stories.values():
        word_dependencies = resolve_word_dependencies(story, SourceLocation(problem.file, "words"))
        visible_names = {"story", *problem.downloadable_names}.union(
            *(collect_dependencies(text, word_dependencies) for text in texts)
        )
        for name, formula in story.draws.items():
            if formula.names <= visible_names and not any(
                FUNCTIONS[function_name].is_random for function_name in formula.functions
            ):
                visible_names.add(name)
        for name in sorted((problem.key_inputs | key_columns) - visible_names):
            yield ProblemError(problem.question.location, f"never shows {name}, which the key depends on")


def find_missing_texts(part: Problem) -> Iterator[ProblemError]:
    """Yield advice for each step of `part` that has no hint or no working, unless the problem is fixed."""
    if part.answer_type.is_manually_graded and part.closing.text:
        return
    for step in () if part.is_fixed else part.steps:
        if part.answer_type.is_numeric and not step.ask.text:
            yield AdvisoryError(step.ask.location, "is missing; hints are made from it")
        if not step.show.text:
            yield AdvisoryError(step.show.location, "is missing; the solution is made from it")
