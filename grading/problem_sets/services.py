"""Creates, updates, copies and deletes saved problem sets."""

from collections.abc import Sequence

from django.db import transaction
from django.dispatch import Signal

from bayes_engine import Problem
from bayes_engine.problem_format.topics import list_topics
from bayes_engine.problem_sets import ProblemSet, SetEntry
from grading.models import PrintRun, SavedSet
from grading.problem_sets.permissions import ProblemSetScope
from grading.problem_sets.rules import SetEditError, build_entry, validate_entries
from grading.problem_sets.selectors import get_available_problems

DEFAULT_TITLE = "Problem set"

STALE_SET_MESSAGE = (
    "The set was changed in another tab or by someone else, so your change was not saved. "
    "The page now shows the current set."
)


# Sent with `scope` and `problem_set`. `grading.printing`, which this package cannot import, responds with a
# new print run, or with None if the set cannot be printed.
worksheet_requested = Signal()


def create_set_from_slugs(scope: ProblemSetScope, title: str, slugs: list[str]) -> SavedSet:
    """Save and return a set with one entry for each of `slugs`.

    Raises `SetEditError` if there are more than `MAX_PROBLEMS`.
    """
    problem_set = scope.build_set()
    problem_set.title = title or DEFAULT_TITLE
    problems = get_available_problems(scope.course)
    problem_set.set_entries(validate_entries([build_entry([slug], problems) for slug in slugs], problems))
    problem_set.save()
    return problem_set


def create_set_from_problems(scope: ProblemSetScope, problems: Sequence[Problem]) -> SavedSet:
    """Save and return a set of `problems`, named after their topics if there are at most two."""
    topics = list_topics(problems).values()
    title = "; ".join(topics) if len(topics) <= 2 else ""
    return create_set_from_slugs(scope, title, [problem.slug for problem in problems])


def import_set(scope: ProblemSetScope, content: ProblemSet) -> SavedSet:
    """Save and return a set with the `content` of a set file."""
    problem_set = scope.build_set()
    problem_set.set_content(content)
    problem_set.save()
    return problem_set


@transaction.atomic
def save_set(problem_set: SavedSet, entries: list[SetEntry]) -> None:
    """Save `problem_set` with `entries`.

    Raises `SetEditError` if its revision is stale or it has too many problems.
    """
    if not SavedSet.objects.select_for_update().filter(pk=problem_set.pk, revision=problem_set.revision):
        raise SetEditError(STALE_SET_MESSAGE)
    if entries != problem_set.entries:
        problem_set.set_entries(validate_entries(entries, get_available_problems(problem_set.course)))
    problem_set.save()


def copy_set(problem_set: SavedSet, scope: ProblemSetScope) -> SavedSet:
    """Save and return a copy of `problem_set` in `scope`. Within one scope, its title ends in "(copy)"."""
    target = scope.build_set()
    if target.course_id == problem_set.course_id:
        problem_set.title = f"{problem_set.title[:190]} (copy)"
    return problem_set.copy_to(target.course, target.owner)


def delete_set(problem_set: SavedSet) -> None:
    """Delete `problem_set`. Raises `SetEditError` if a draft assignment uses it."""
    if draft := problem_set.assignments.filter(published_at=None).first():
        raise SetEditError(f"The draft “{draft}” uses this set. Publish or delete the draft first.")
    problem_set.delete()


def request_worksheet(scope: ProblemSetScope, problem_set: SavedSet) -> PrintRun | None:
    """Start and return a print run of one worksheet, or return None if the set cannot be printed."""
    responses: Sequence[tuple[object, object]] = worksheet_requested.send(
        SavedSet, scope=scope, problem_set=problem_set
    )
    return next((print_run for _, print_run in responses if isinstance(print_run, PrintRun)), None)
