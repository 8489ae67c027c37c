"""Finds the sets of the ready course that an instructor has adopted."""

from bayes_engine.syllabus import load_syllabus
from grading.models import SavedSet
from grading.problem_sets.permissions import ProblemSetScope


def get_adopted_sets(scope: ProblemSetScope) -> dict[str, SavedSet]:
    """Return the sets of `scope` that have the title of a syllabus item, by the item's name."""
    names = {item.content.title: item.name for item in load_syllabus()}
    saved_sets = (scope.course or scope.user).sets.filter(title__in=names).order_by("pk")
    return {names[saved_set.title]: saved_set for saved_set in saved_sets}
