"""Decide which feedback a student may see, and since when."""

from datetime import datetime

from django.db.models import Max, Q

from courses.models import Membership
from courses.selectors import requires_confirmation
from grading.models import Assignment
from grading.rules.dates import calculate_effective_dates
from grading.rules.scoring import Score
from grading.scores.release import GradeRelease, are_solutions_held, is_released_paper
from grading.scores.student_dates import get_enrolled_students, get_student_dates

# Stands for the total among row numbers, which count from 1.
TOTAL_NUMBER = 0


def get_released_numbers(
    release: GradeRelease, assignment: Assignment, student: Membership, score: Score
) -> set[int]:
    """Return the row numbers, with `TOTAL_NUMBER`, whose feedback `student` may see."""
    if not release.is_released(assignment, score.dates) or (
        assignment.is_quiz and requires_confirmation(student)
    ):
        return set()
    problems = [problem.assignment_problem for problem in score.problems]
    if assignment.is_homework:
        return {
            number
            for number, subset in enumerate([problems, *([problem] for problem in problems)])
            if release.is_released(assignment, score.dates, subset)
        }
    if score.has_results and not are_solutions_held(assignment, release.now):
        return set(range(len(problems) + 1))
    return {TOTAL_NUMBER}


def get_release_time(assignment: Assignment, student: Membership, score: Score) -> datetime:
    """Return the end of the last thing that held back the results of `student`, who has `score`.

    For paper work that was released early, it is the due time, which can be in the future.
    """
    times = [score.dates.closes_at, assignment.released_at]
    times += assignment.outages.aggregate(Max("resolved_at")).values()
    times += student.extensions.filter(assignment=assignment).values_list("granted_at", flat=True)
    is_total_only = is_released_paper(assignment) and not score.problems
    if assignment.has_shared_keys if assignment.is_homework else not is_total_only:
        times += [assignment.last_held_at, *_list_class_finish_times(assignment)]
    return max(filter(None, times))


def _list_class_finish_times(assignment: Assignment) -> list[datetime]:
    """Return when the class, and each section and student with other dates, stopped delaying the release."""
    schedules = [None, *assignment.section_schedules.all()]
    times = [calculate_effective_dates(assignment, schedule=schedule).closes_at for schedule in schedules]
    students = get_enrolled_students(assignment).filter(
        Q(time_multiplier__gt=1) | Q(pk__in=assignment.extensions.values("membership"))
    )
    for row in get_student_dates(assignment, students):
        if row.extension.pk:
            times.append(row.extension.granted_at)
        if not row.dates.excused:
            times.append(row.assignment_instance.submitted_at or row.dates.closes_at)
    return times
