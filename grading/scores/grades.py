"""Load what scoring needs of written work and of rubric grades, and find the students who have marks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from courses.models import Membership
from grading.models import Assignment, AssignmentInstance, Grade, PaperAnswer, ScanPage, WrittenSubmission
from grading.models.scans import STUDENT_PAGE_STATUSES
from grading.rules.rubrics import calculate_rubric_credit, calculate_rubric_points
from grading.rules.scoring import ZERO, ManualWork
from practice.models import Submission

# A condition on grades: it has no item, adjustment or comment.
IS_EMPTY_GRADE = Q(
    ~Exists(Grade.items.through.objects.filter(grade=OuterRef("pk"))), adjustment=0, comment=""
)


class GradeRecords(NamedTuple):
    # By problem instance id.
    manual_work: Mapping[int, ManualWork]
    # The part credit that graders gave, by submission id.
    granted_credits: Mapping[int, float]


def iter_grade_points(
    grades: QuerySet[Grade], *columns: str
) -> Iterator[tuple[tuple[Any, ...], Decimal, Decimal]]:
    """Yield each grade's values of `columns`, its rubric points and the rubric's maximum, in one query."""
    # One row for each item of each grade. SQLite would add decimals as floats.
    rows = grades.values_list(
        "pk", "adjustment", "problem_instance__assignment_problem__rubric__maximum", *columns, "items__points"
    )
    item_points = defaultdict(list)
    for row in rows:
        item_points[row[:-1]].append(row[-1] or ZERO)
    for (_, adjustment, maximum, *values), points in item_points.items():
        yield tuple(values), calculate_rubric_points(points, adjustment, maximum), maximum


def load_grade_records(instances: QuerySet[AssignmentInstance], *, has_written_work: bool) -> GradeRecords:
    """Return the records of `instances`. A grade of a version that is no longer current is omitted."""
    in_instances = {"problem_instance__assignment_instance__in": instances}
    current_ids, manual_work, granted_credits = {}, {}, {}
    if has_written_work:
        current = WrittenSubmission.objects.filter(is_current=True, **in_instances)
        for pk, problem_id, received_at in current.values_list("pk", "problem_instance", "received_at"):
            current_ids[problem_id], manual_work[problem_id] = pk, ManualWork(received_at)
    columns = ("problem_instance", "submission", "written_submission")
    for (problem_id, submission_id, written_id), points, maximum in iter_grade_points(
        Grade.objects.filter(is_detached=False, **in_instances), *columns
    ):
        credit = calculate_rubric_credit(points, maximum)
        if submission_id:
            granted_credits[submission_id] = credit
        elif written_id == current_ids.get(problem_id):
            manual_work[problem_id] = manual_work.get(problem_id, ManualWork())._replace(credit=credit)
    return GradeRecords(manual_work, granted_credits)


def get_current_grades() -> QuerySet[Grade]:
    """Return every grade except those of written work or of a reading that has since been replaced."""
    current_work = WrittenSubmission.objects.filter(
        problem_instance=OuterRef("problem_instance"), is_current=True
    )
    return Grade.objects.filter(
        Q(written_submission__is_current=True) | Q(~Exists(current_work), written_submission=None),
        is_detached=False,
    )


def build_later_attempt_condition(prefix: str = "") -> Exists:
    """Return the condition that a submission has a successor. `prefix` is the lookup path to it."""
    later_attempts = Submission.objects.filter(
        variant=OuterRef(f"{prefix}variant"), number__gt=OuterRef(f"{prefix}number")
    )
    return Exists(later_attempts)


def get_marked_students(assignment: Assignment, condition: Q | None = None) -> QuerySet[Membership]:
    """Return those whose `assignment` has a rubric grade, a scan, or an override that meets `condition`."""
    overrides = assignment.overrides.filter(condition or Q())
    grades = Grade.objects.filter(problem_instance__assignment_instance__assignment=assignment)
    return Membership.objects.filter(
        Q(pk__in=overrides.values("membership"))
        | Q(pk__in=grades.values("problem_instance__assignment_instance__membership"))
        | Q(pk__in=get_scanned_instances(assignment).values("membership"))
    )


def get_scanned_instances(assignment: Assignment) -> QuerySet[AssignmentInstance]:
    """Return the instances of `assignment` that have a scanned page or a typed answer."""
    pages = ScanPage.objects.filter(assignment_instance=OuterRef("pk"), status__in=STUDENT_PAGE_STATUSES)
    answers = PaperAnswer.objects.filter(problem_instance__assignment_instance=OuterRef("pk"))
    return assignment.assignment_instances.filter(Exists(pages) | Exists(answers))
