"""What staff have recorded about papers is neither replaced nor discarded by another action."""

from decimal import Decimal

from courses.memberships.services import erase_student
from grading.assignments.max_points import set_max_points
from grading.assignments.selectors import can_unpublish
from grading.issuing.services import get_or_issue_instance
from tests.grading.factories import make_set
from tests.grading.marks_helpers import get_points
from tests.grading.printing.helpers import (
    assert_has_paper,
    choose_runs,
    complete_print_run,
    make_paper_work,
    record_version,
    reprint_run,
)


def swap_paper(instructor, student, classmate):
    """Return an exam in which `student` took the paper of `classmate`, its run and that paper."""
    problem_set = make_set(instructor.course)
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    assert can_unpublish(exam)
    paper = run.papers.get(membership=classmate)
    record_version(instructor, exam, student, paper.code, run.papers.get(membership=student).code)
    return exam, run, paper


def test_erasing_a_student_keeps_the_paper_that_a_classmate_took(instructor, student, classmate):
    exam, run, paper = swap_paper(instructor, student, classmate)
    erase_student(classmate)

    assert paper.problems.count() == 2
    assert_has_paper(exam, student, paper)
    key = reprint_run(instructor, run)["key"]
    assert paper.code in key
    assert classmate.name not in key


def test_a_recorded_code_prevents_unpublishing(instructor, student, classmate):
    exam, _, _ = swap_paper(instructor, student, classmate)
    assert not can_unpublish(exam)


def test_a_run_chosen_from_another_set_prevents_unpublishing(course, instructor, student):
    run, exam = (
        complete_print_run(instructor, make_set(course, ["beta-sd"])),
        make_paper_work(make_set(course)),
    )
    choose_runs(instructor, exam, run)
    assert not can_unpublish(exam)
    assert exam.audit_entries.filter(text__startswith="Marked out of: 2 → 1").exists()


def test_named_papers_printed_after_unnamed_versions_are_not_recorded_as_taken(course, instructor, student):
    problem_set = make_set(course)
    complete_print_run(instructor, problem_set, what="versions", versions=3)
    exam = make_paper_work(problem_set)
    complete_print_run(instructor, exam)
    assert get_or_issue_instance(exam, student).paper is None


def test_named_papers_printed_after_spare_papers_are_on_record(course, instructor, student):
    exam = make_paper_work(make_set(course))
    complete_print_run(instructor, exam, what="versions", versions=2)
    assert_has_paper(exam, student, complete_print_run(instructor, exam).papers.get())


def test_another_run_of_the_same_problems_keeps_edited_points(course, instructor, student):
    problem_set = make_set(course)
    complete_print_run(instructor, problem_set)
    exam = make_paper_work(problem_set)
    set_max_points(exam, None, points_by_position={0: Decimal(10)})

    run = complete_print_run(instructor, problem_set)
    choose_runs(instructor, exam, run)
    assert get_or_issue_instance(exam, student).paper == run.papers.get()
    assert get_points(exam, student) == (0, 11)
