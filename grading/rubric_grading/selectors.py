"""Which problem instances can be graded, are ready and are ungraded. The queue and its counts share these.

Every condition is a correlated subquery on an index, so a query with a limit never reads the whole class.
"""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.lookups import IsNull

from courses.models import Membership
from grading.models import (
    Assignment,
    AssignmentProblem,
    Extension,
    Grade,
    PaperAnswer,
    ProblemInstance,
    ProblemInstanceRemedy,
    Remedy,
    ScoreOverride,
    SectionSchedule,
    WrittenSubmission,
)
from grading.models.scans import REVIEW_STATES
from grading.rules.rubrics import can_have_readings, is_part_credit
from grading.scanned_work.selectors import get_scanned_pages
from grading.scores.grades import build_later_attempt_condition, get_current_grades
from practice.models import Submission

_STUDENT = OuterRef("assignment_instance__membership")

# A condition on problem instances: the student has handed in written work online.
HAS_ONLINE_WORK = Exists(WrittenSubmission.objects.filter(problem_instance=OuterRef("pk"), is_current=True))

_READINGS = PaperAnswer.objects.filter(problem_instance=OuterRef("pk"))
_GRADES = Grade.objects.filter(problem_instance=OuterRef("pk"), is_detached=False)
# Conditions on problem instances of paper work. A rubric grade that predates the reading counts instead.
HAS_READING = Exists(_READINGS)
_HAS_MANUAL_GRADE = Exists(_GRADES.filter(submission=None))
ACCEPTS_PAPER_PART_CREDIT = Q(~_HAS_MANUAL_GRADE, ~Exists(_READINGS.filter(state__in=REVIEW_STATES)))
_IS_OF_CURRENT_SCAN = Q(scan_digest=None) | Q(scan_digest=OuterRef("scan_digest"))
HAS_GRADE_OF_OTHER_SCAN = Exists(_GRADES.filter(~_IS_OF_CURRENT_SCAN))


def get_gradable_instances(
    assignment_problem: AssignmentProblem, students: QuerySet[Membership], *, for_readings: bool = False
) -> QuerySet[ProblemInstance]:
    """Return the instances of `students` for which a grade is expected, whether or not they have one.

    It omits excused students, void and credited parts, and `written` parts without work. Of an auto-graded
    part it returns only the answers that are not right. On paper it returns those only `for_readings`, and
    otherwise the instances that no reading marks.
    """
    assignment = assignment_problem.assignment
    excusals = Extension.objects.filter(membership=_STUDENT, assignment=assignment, excused=True)
    credits = ProblemInstanceRemedy.objects.filter(problem_instance=OuterRef("pk"), kind=Remedy.CREDIT)
    instances = ProblemInstance.objects.filter(
        Q(void=False) if assignment_problem.void else Q(void=False) | Q(void=None),
        Exists(students.filter(pk=_STUDENT)),
        ~Exists(excusals),
        ~Exists(credits),
        assignment_problem=assignment_problem,
    )
    if is_part_credit(assignment_problem):
        return instances.filter(_build_wrong_answer_condition(assignment))
    if can_have_readings(assignment_problem):
        if for_readings:
            return instances.filter(ACCEPTS_PAPER_PART_CREDIT, _build_wrong_answer_condition(assignment))
        return instances.filter(~HAS_READING | _HAS_MANUAL_GRADE)
    if assignment_problem.expects_online_work and not assignment.is_paper:
        return instances.filter(HAS_ONLINE_WORK)
    return instances


def _build_wrong_answer_condition(assignment: Assignment) -> Q:
    attempts = Submission.objects.filter(variant=OuterRef("variant"))
    # On paper, a blank answer can have working beside it.
    if not assignment.is_paper:
        attempts = attempts.exclude(text="")
    if assignment.is_quiz:
        attempts = attempts.filter(~build_later_attempt_condition())
    right_attempts = attempts.filter(
        Q(correct=True, regraded_submission=None)
        | Q(regraded_submission__correct=True)
        | Q(regraded_submission__retains_credit=True)
    )
    return Q(Exists(attempts), ~Exists(right_attempts))


def build_graded_condition() -> Exists:
    """Return the condition on problem instances that one has a grade of its current version or scan."""
    return Exists(get_current_grades().filter(_IS_OF_CURRENT_SCAN, problem_instance=OuterRef("pk")))


def build_overridden_condition(assignment_problem: AssignmentProblem) -> Exists:
    """Return the condition on problem instances that a typed mark for the problem or the total counts."""
    later_overrides = ScoreOverride.objects.filter(
        Q(assignment_problem=OuterRef("assignment_problem"))
        | Q(IsNull(OuterRef("assignment_problem"), True), assignment_problem=None),
        membership=OuterRef("membership"),
        assignment=assignment_problem.assignment_id,
        pk__gt=OuterRef("pk"),
    )
    overrides = ScoreOverride.objects.filter(
        Q(assignment_problem=assignment_problem) | Q(assignment_problem=None),
        ~Exists(later_overrides),
        membership=_STUDENT,
        assignment=assignment_problem.assignment_id,
        points__isnull=False,
    )
    return Exists(overrides)


def filter_ungraded(
    instances: QuerySet[ProblemInstance], assignment_problem: AssignmentProblem
) -> QuerySet[ProblemInstance]:
    """Return those of `instances` that have neither a grade of their current work nor a typed mark."""
    return instances.filter(~build_graded_condition(), ~build_overridden_condition(assignment_problem))


def filter_ready(
    instances: QuerySet[ProblemInstance], assignment: Assignment, now: datetime
) -> QuerySet[ProblemInstance]:
    """Return those of `instances` that are past the student's own due date, or in a finalized quiz.

    Paper work is ready unless it waits for a scanned page. The caller finalizes expired quizzes first.
    """
    if assignment.is_paper:
        is_started = HAS_READING | Exists(_GRADES)
        return instances.filter(Q(is_scanned=True) | is_started | ~Exists(get_scanned_pages(assignment)))
    # A deadline includes its whole minute.
    minute = now.replace(second=0, microsecond=0)
    is_past_due = Q(pk__in=[])
    if assignment.due_at < minute:
        later_dates = {"assignment": assignment, "due_at__gte": minute}
        section = OuterRef("assignment_instance__membership__section")
        is_past_due = Q(
            ~Exists(Extension.objects.filter(membership=_STUDENT, **later_dates)),
            ~Exists(SectionSchedule.objects.filter(section=section, **later_dates)),
        )
    if assignment.is_homework:
        return instances.filter(is_past_due)
    # A quiz that was never started is never finalized, but its paper tasks may have been handed in.
    is_absent = is_past_due & Q(assignment_instance__started_at=None)
    return instances.filter(Q(assignment_instance__marked_at__isnull=False) | is_absent)


def find_previous_graded_id(
    problem_instance: ProblemInstance, grader: Membership, students: QuerySet[Membership]
) -> int | None:
    """Return the instance of `students` that `grader` graded before `problem_instance`, or else last."""
    grades = Grade.objects.filter(
        problem_instance__assignment_problem=problem_instance.assignment_problem_id,
        problem_instance__assignment_instance__membership__in=students,
        graded_by=grader.user_id,
    ).order_by("pk")
    if own_grade := grades.filter(problem_instance=problem_instance).first():
        grades = grades.filter(pk__lt=own_grade.pk)
    return grades.values_list("problem_instance", flat=True).last()
