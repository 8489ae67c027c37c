"""Find one problem's submissions, and load what their list shows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from courses.memberships.selectors import search_students
from courses.models import Membership
from grading.models import AssignmentProblem, Grade, PaperAnswer, ProblemInstance
from grading.rubric_grading.groups.selectors import load_wrong_answers
from grading.rubric_grading.presenters import get_submission_label
from grading.rubric_grading.progress.selectors import get_instance_grades
from grading.rubric_grading.selectors import (
    HAS_GRADE_OF_OTHER_SCAN,
    build_overridden_condition,
    filter_ready,
    filter_ungraded,
    get_gradable_instances,
)
from grading.rules.rubrics import is_part_credit
from grading.rules.scoring import ProblemScore
from grading.scores.selectors import get_scores


@dataclass(frozen=True)
class SubmissionListRow:
    """One student's work on the problem."""

    problem_instance: ProblemInstance
    score: ProblemScore
    is_graded: bool
    # A typed mark for the problem or the total counts instead of any grade.
    is_overridden: bool
    is_ready: bool
    grader_names: Sequence[str]
    paper_answer: PaperAnswer | None
    is_scan_changed: bool

    @property
    def student(self) -> Membership:
        return self.problem_instance.assignment_instance.membership

    @property
    def is_missing(self) -> bool:
        """Whether the problem must be handed in online and was not, so that it needs no grade."""
        assignment = self.problem_instance.assignment_instance.assignment
        is_expected = self.score.assignment_problem.expects_online_work and not assignment.is_paper
        return is_expected and not self.score.has_answer

    @property
    def label(self) -> str:
        return get_submission_label(self.problem_instance)


def is_wrong_answer_list(problem: AssignmentProblem, filters: Mapping[str, Any]) -> bool:
    """Return whether the list with `filters` holds wrong answers, as opposed to work that needs a grade."""
    return is_part_credit(problem) or bool(filters.get("readings") or filters.get("mistake"))


def find_submission_ids(
    problem: AssignmentProblem, students: QuerySet[Membership], filters: Mapping[str, Any]
) -> list[int]:
    """Return the ids of the problem instances that match `filters`, the data of a `SubmissionFilterForm`.

    They are ordered by name, or as in the queue if names are hidden.
    """
    if filters.get("q") or filters.get("section"):
        students = students.filter(pk__in=search_students(students, filters))
    instances = get_gradable_instances(problem, students)
    if is_wrong_answer_list(problem, filters):
        # A homework attempt can have part credit although a later one is right.
        answers = load_wrong_answers([problem.assignment], [problem.pk], students)
        mistake = filters.get("mistake")
        instances = ProblemInstance.objects.filter(
            pk__in={row.problem_instance_id for row in answers if not mistake or row.mistake == mistake}
        )
    elif filters.get("q"):
        # A search also finds a student who handed nothing in, whose work staff may have received otherwise.
        instances = problem.problem_instances.filter(assignment_instance__membership__in=students)
    if state := filters.get("state"):
        is_ungraded = Q(pk__in=filter_ungraded(instances, problem))
        instances = instances.filter(is_ungraded if state == "ungraded" else ~is_ungraded)
    lookups = {"graded_by": filters.get("grader"), "items": filters.get("item")}
    if lookups := {name: value for name, value in lookups.items() if value}:
        instances = instances.filter(
            pk__in=get_instance_grades(instances).filter(**lookups).values("problem_instance")
        )
    name_order = [] if problem.assignment.is_graded_anonymously else ["assignment_instance__membership__name"]
    return list(instances.order_by(*name_order, "variant").values_list("pk", flat=True))


def load_submission_rows(
    problem: AssignmentProblem, instance_ids: Sequence[int], now: datetime
) -> list[SubmissionListRow]:
    """Return a row for each of `instance_ids`, in order. Raises `UnfinalizedQuizError`."""
    assignment, instances = problem.assignment, ProblemInstance.objects.filter(pk__in=instance_ids)
    students = Membership.objects.filter(pk__in=instances.values("assignment_instance__membership"))
    scores = get_scores([assignment], students, now)
    ready_ids = set(filter_ready(instances, assignment, now).values_list("pk", flat=True))
    overridden = instances.filter(build_overridden_condition(problem))
    overridden_ids = set(overridden.values_list("pk", flat=True))
    grader_names = _load_grader_names(get_instance_grades(instances))
    instances_by_id = (
        instances.select_related("assignment_instance__membership", "assignment_instance__assignment")
        .annotate(is_scan_changed=HAS_GRADE_OF_OTHER_SCAN)
        .in_bulk()
    )
    answers = PaperAnswer.objects.in_bulk(instance_ids) if assignment.is_paper else {}
    rows = []
    for pk in filter(instances_by_id.__contains__, instance_ids):
        instance = instances_by_id[pk]
        problem_scores = scores[instance.assignment_instance.membership_id][assignment.pk].problems
        score = next(row for row in problem_scores if row.assignment_problem == problem)
        names = sorted(grader_names.get(pk, set()) - {""})
        rows.append(
            SubmissionListRow(
                instance,
                score,
                pk in grader_names,
                pk in overridden_ids,
                pk in ready_ids,
                names,
                answers.get(pk),
                instance.is_scan_changed,
            )
        )
    return rows


def _load_grader_names(grades: QuerySet[Grade]) -> Mapping[int, set[str]]:
    names = defaultdict(set)
    for instance_id, name in grades.values_list("problem_instance", "graded_by__name"):
        names[instance_id].add(name or "")
    return names
