"""Count the students who missed each positive rubric item, and who were given each other item."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from grading.models import Assignment, RubricItem
from grading.rubrics.selectors import STUDENT_PATH
from grading.rules.scoring import Score
from grading.scores.grades import build_later_attempt_condition, get_current_grades


def count_rubric_errors(
    assignment: Assignment, scores: Mapping[int, Score]
) -> dict[int, dict[RubricItem, int]]:
    """Return each item's nonzero count, by assignment problem id. `scores` is by student id.

    An item that stands for a named mistake is omitted, because the mistake is counted. A student with full
    credit has missed nothing, and a grade that an override replaces is ignored.
    """
    items = defaultdict(list)
    mistake_item_ids = set()
    for item in RubricItem.objects.filter(rubric__assignment_problem__assignment=assignment).select_related(
        "rubric"
    ):
        if item.mistake:
            mistake_item_ids.add(item.pk)
        else:
            items[item.rubric.assignment_problem_id].append(item)
    applied = _load_applied_items(assignment) if items else {}
    counts = defaultdict[int, dict[RubricItem, int]](dict)
    for student_id, score in scores.items():
        for problem in score.problems:
            problem_id = problem.assignment_problem.pk
            item_ids = applied.get((student_id, problem_id))
            # A decision on a whole group did not consider the other items.
            if not item_ids or item_ids <= mistake_item_ids or problem.overridden or problem.is_credited:
                continue
            credits = [problem.manual_work.credit, *(attempt.granted_credit for attempt in problem.attempts)]
            for item in items[problem_id]:
                if _is_error(item, item_ids, has_full_credit=1 in credits):
                    counts[problem_id][item] = counts[problem_id].get(item, 0) + 1
    return counts


def _is_error(item: RubricItem, applied_ids: Collection[int | None], *, has_full_credit: bool) -> bool:
    is_applied = item.pk in applied_ids
    return not (is_applied or has_full_credit) if item.points > 0 else is_applied


def _load_applied_items(assignment: Assignment) -> dict[tuple[int, int], set[int | None]]:
    """Return the item ids by student id and assignment problem id. A grade without items gives None."""
    grades = get_current_grades().filter(problem_instance__assignment_instance__assignment=assignment)
    if assignment.is_quiz:
        grades = grades.filter(~build_later_attempt_condition("submission__"))
    applied = defaultdict(set)
    rows = grades.values_list(STUDENT_PATH, "problem_instance__assignment_problem", "items")
    for student_id, problem_id, item_id in rows:
        applied[student_id, problem_id].add(item_id)
    return applied
