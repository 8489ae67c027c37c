"""A typed total keeps its maximum, whatever later happens to the student's problems."""

from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection

from courses.memberships.services import claim_membership
from grading.assignments.max_points import set_max_points
from grading.models import ScoreOverride
from tests.factories import make_client, make_membership
from tests.grading.factories import get_assignment_url, get_problem_instance, make_set, make_submission
from tests.grading.marks_helpers import (
    build_url,
    get_past_time,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import get_course_total
from tests.grading.printing.helpers import (
    POOLED_ENTRIES,
    choose_runs,
    complete_print_run,
    make_paper_work,
    record_version,
    regrade_problem,
)
from tests.grading.regrades.helpers import regrade_first_problem
from tests.historical_models import get_historical_apps


def make_past_exam(saved):
    return make_paper_work(saved, opens_at=get_past_time(days=3), due_at=get_past_time(days=1))


def type_mark(staff, assignment, student, text, was="", problem="all"):
    data = {f"mark-{student.pk}": text, f"was-{student.pk}": was}
    assert (
        make_client(staff).post(build_url("enter-marks", assignment, problem=problem), data).status_code
        == 302
    )


def test_opening_the_assignment_after_a_void_leaves_the_total(course, instructor, student):
    saved = make_set(course, POOLED_ENTRIES)
    run, exam = complete_print_run(instructor, saved, what="worksheet"), make_past_exam(saved)
    choose_runs(instructor, exam, run)
    regrade_problem(instructor, get_problem_instance(exam, student, 2).assignment_problem, "void")
    new_student = make_membership(course, "new_student")
    type_mark(instructor, exam, new_student, "6")

    make_client(new_student).get(get_assignment_url(exam))
    assert get_points(exam, new_student) == (6, 7)


def test_a_merge_after_a_void_leaves_the_total(course, instructor, unclaimed):
    new_student = make_membership(course, "new_student", unconfirmed=True)
    exam = make_past_exam(make_set(course))
    type_mark(instructor, exam, unclaimed, "2")
    regrade_problem(instructor, exam.assignment_problems.last(), "void")

    claim_membership(unclaimed, new_student.user)
    assert get_points(exam, course.memberships.get(user=new_student.user)) == (2, 2)


def test_recording_a_version_with_a_void_problem_leaves_the_total(course, instructor, student):
    saved = make_set(course, POOLED_ENTRIES)
    run, exam = complete_print_run(instructor, saved, what="versions", versions=2), make_past_exam(saved)
    type_mark(instructor, exam, student, "7")
    printed = run.papers.first()
    regrade_problem(
        instructor, exam.assignment_problems.get(version=printed.problems.get(number=2).version), "void"
    )

    record_version(instructor, exam, student, printed.code)
    assert exam.assignment_instances.get(membership=student).paper == printed
    assert get_points(exam, student) == (7, 7)


def test_printing_leaves_the_maximum_of_missing_work(course, instructor):
    saved, students = make_set(course, POOLED_ENTRIES), [make_membership(course, f"s{n}") for n in range(8)]
    exam = make_past_exam(saved)
    regrade_problem(instructor, exam.assignment_problems.all()[1], "void")
    for student in students:
        type_mark(instructor, exam, student, "M")
    before = [get_points(exam, student) for student in students]

    assert complete_print_run(instructor, saved).assignment == exam
    assert [get_points(exam, student) for student in students] == before


def test_a_void_applies_once_the_total_is_withdrawn(course, instructor, student, classmate):
    homework = make_closed_assignment(course)
    for membership in (student, classmate):
        make_submission(get_problem_instance(homework, membership), received_at=get_past_time(days=2))
    type_mark(instructor, homework, student, "1.5")
    regrade_problem(instructor, homework.assignment_problems.last(), "void")
    assert get_points(homework, student) == (1.5, 2)

    type_mark(instructor, homework, student, "", was="1.5")
    assert get_course_total(student) == get_course_total(classmate) == 100


@pytest.mark.parametrize(("scale_marks", "expected"), [(True, (3, 4)), (False, (1.5, 4))])
def test_new_points_change_a_maximum_that_includes_a_void_problem(
    course, instructor, student, scale_marks, expected
):
    exam = make_past_exam(make_set(course))
    type_mark(instructor, exam, student, "1.5")
    regrade_problem(instructor, exam.assignment_problems.last(), "void")

    set_max_points(exam, None, points_by_position={0: Decimal(3)}, scale_marks=scale_marks)
    assert get_points(exam, student) == expected


def test_a_void_problem_can_be_marked_for_a_student_whose_mark_was_retained(course, instructor, student):
    exam = make_past_exam(make_set(course))
    first, second = exam.assignment_problems.all()
    type_mark(instructor, exam, student, "1", problem=first.pk)
    type_mark(instructor, exam, student, "0", problem=second.pk)
    regrade_first_problem(instructor, exam, "void")

    type_mark(instructor, exam, student, "0.5", was="1", problem=first.pk)
    assert get_points(exam, student) == (0.5, 2)


def test_the_migration_stores_the_maximum_that_each_total_had(course, instructor, student, classmate):
    essay, exam = make_paper_assignment(course, points=20), make_past_exam(make_set(course, POOLED_ENTRIES))
    exam.assignment_problems.filter(position=0).update(void=True)
    exam.assignment_problems.first().problem_instances.filter(
        assignment_instance__membership=classmate
    ).update(void=False)
    pairs = [
        (essay, student),
        (exam, student),
        (exam, classmate),
        (exam, make_membership(course, "new_student")),
    ]
    for assignment, membership in pairs:
        assignment.overrides.create(membership=membership, points=5, reason="Marked")

    migration = import_module("grading.migrations.0013_typed_total_maximum")
    migration.store_maxima(get_historical_apps(), SimpleNamespace(connection=connection))
    assert list(ScoreOverride.objects.order_by("pk").values_list("possible", flat=True)) == [20, 6, 7, 6]
