"""Find and render the problem's own items of a rubric, across the versions of the problem."""

from contextlib import suppress
from decimal import Decimal

from bayes_engine import Problem, ProblemError
from bayes_engine.formulas.formula import Template
from grading.models import AssignmentProblem, Rubric, RubricItem
from grading.rules.scoring import CENT, ZERO
from practice.models import IssuedVariant, PartRow, load_part

# Replaces each of a student's numbers in a text that is about no single student.
NUMBER_PLACEHOLDER = "…"


def list_source_points(problem: Problem) -> list[Decimal]:
    """Return the points of each item of the problem's own rubric, as they can be stored."""
    return [max(Decimal(str(points)).quantize(CENT), CENT) for points, _ in problem.rubric]


def calculate_default_maximum(assignment_problem: AssignmentProblem) -> Decimal:
    """Return the total of the problem's own rubric or, if it has none, its points in the assignment."""
    total = sum(list_source_points(assignment_problem.problem), ZERO)
    return total or assignment_problem.points or Decimal(1)


def build_source_items(rubric: Rubric, assignment_problem: AssignmentProblem) -> list[RubricItem]:
    """Return an unsaved item of `rubric` for each item of the problem's own rubric."""
    version_id = assignment_problem.version_id
    return [
        RubricItem(rubric=rubric, points=points, source_version_id=version_id, source_index=index)
        for index, points in enumerate(list_source_points(assignment_problem.problem))
    ]


def _load_source(item: RubricItem, part: PartRow) -> tuple[Problem, int]:
    """Return the version of `part` that `item` was taken from, and the item's index in its rubric."""
    assert item.source_version_id is not None
    assert item.source_index is not None
    return load_part(item.source_version_id, part.step_parts, part.part), item.source_index


def _mask_formulas(template: Template) -> str:
    return template.replace_formulas(NUMBER_PLACEHOLDER)


def find_source_index(item: RubricItem, part: PartRow, problem: Problem) -> int | None:
    """Return the index of `item` in the rubric of `problem`, which is any version of `part`, or None.

    An item matches one with the same text, or the only one that differs in nothing but its formulas.
    """
    source, source_index = _load_source(item, part)
    old_templates, templates = ([template for _, template in row.rubric] for row in (source, problem))
    for get_key in (lambda template: template.text, _mask_formulas):
        old_keys, keys = list(map(get_key, old_templates)), list(map(get_key, templates))
        key = old_keys[source_index]
        if old_keys == keys and get_key is not _mask_formulas:
            return source_index
        if old_keys.count(key) == keys.count(key) == 1:
            return keys.index(key)
    return None


def list_absent_items(rubric: Rubric, assignment_problem: AssignmentProblem) -> list[RubricItem]:
    """Return, unsaved, the problem's own items that `rubric` lacks: deleted ones, or new in a regrade."""
    present = {
        find_source_index(item, assignment_problem, assignment_problem.problem)
        for item in rubric.items.filter(text="")
    }
    return [
        item for item in build_source_items(rubric, assignment_problem) if item.source_index not in present
    ]


def format_masked_item(problem: Problem, index: int) -> str:
    """Return the Markdown of the item at `index` of `problem`, without any student's numbers."""
    text = _mask_formulas(problem.rubric[index][1])
    if any(map(str.isalpha, text)):
        return text
    return f"The problem’s item {index + 1}, whose wording differs between students"


def render_source_text(item: RubricItem, part: PartRow) -> str:
    """Return the Markdown of `item`: in the student's numbers if `part` is their variant, or else in none.

    If the student's version lacks the item, it is rendered by the version that it was taken from.
    """
    source, source_index = _load_source(item, part)
    if isinstance(part, IssuedVariant):
        with suppress(ProblemError):
            variant, index = part.engine_variant, find_source_index(item, part, part.problem)
            if index is None:
                variant = source.restore_variant(part.params, variant.scheme, variant.data)
                index = source_index
            return variant.render_text(variant.problem.rubric[index][1])
    return format_masked_item(source, source_index)
