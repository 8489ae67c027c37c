"""Staff record which unnamed version each student took."""

import pytest

from grading.issuing.services import get_or_issue_instance
from grading.models import ProblemInstance
from grading.printing.adoption.forms import normalize_code
from tests.factories import make_client
from tests.grading.factories import get_assignment_url
from tests.grading.marks_helpers import create_override, extract_main_text, get_points
from tests.grading.previews.helpers import find_preview_token
from tests.grading.printing.helpers import (
    assert_has_paper,
    build_version_data,
    complete_print_run,
    get_issued_content,
    get_printed_content,
    make_paper_work,
    record_version,
)


@pytest.fixture
def versions(problem_set, instructor):
    return list(
        complete_print_run(instructor, problem_set, what="versions", versions=2).papers.order_by("pk")
    )


@pytest.fixture
def exam(problem_set, versions):
    return make_paper_work(problem_set)


@pytest.mark.parametrize(
    ("text", "expected"), [("K7Q-F2M", "K7Q-F2M"), (" k7q f2m", "K7Q-F2M"), ("k7q–f2m", "K7Q-F2M"), (" ", "")]
)
def test_a_code_is_normalized(text, expected):
    assert normalize_code(text) == expected


def test_students_who_took_one_version_have_its_numbers(exam, versions, instructor, student, classmate):
    assert not get_or_issue_instance(exam, student).has_known_variants
    for membership in (student, classmate):
        record_version(instructor, exam, membership, versions[0].code.lower())
        assert_has_paper(exam, membership, versions[0])
    record_version(instructor, exam, student, versions[1].code, was=versions[0].code)
    assert_has_paper(exam, student, versions[1])
    assert_has_paper(exam, classmate, versions[0])
    assert student.audit_entries.last().text == f"Paper version: {versions[0].code} → {versions[1].code}."


def test_a_cleared_version_is_not_printed_for_the_student_again(exam, versions, instructor, student):
    record_version(instructor, exam, student, versions[0].code)
    record_version(instructor, exam, student, "", was=versions[0].code)
    assert not get_or_issue_instance(exam, student).has_known_variants
    assert get_issued_content(exam, student) != get_printed_content(versions[0])


def test_an_unknown_code_is_refused_and_what_was_typed_is_kept(
    problem_set, exam, versions, instructor, student, classmate
):
    unused = complete_print_run(instructor, problem_set, what="worksheet").papers.get()
    data = build_version_data(student, versions[0].code) | build_version_data(classmate, "AAA-111")
    response = make_client(instructor).post(get_assignment_url(exam, "printed-papers"), data)
    assert "No paper of this assignment has the version code AAA-111." in extract_main_text(response)
    assert f'value="{versions[0].code}" list' in response.text
    assert "from a print run that this assignment does not use" in extract_main_text(
        record_version(instructor, exam, student, unused.code)
    )
    assert not exam.assignment_instances.exclude(paper=None).exists()


def test_a_stale_page_neither_overwrites_nor_clears_a_code(exam, versions, instructor, assistant, student):
    record_version(instructor, exam, student, versions[0].code)
    response = record_version(assistant, exam, student, versions[1].code)
    assert f"Someone else has just recorded {versions[0].code}" in extract_main_text(response)
    for unchanged in ("", versions[0].code):
        assert record_version(assistant, exam, student, unchanged).status_code == 302
    assert_has_paper(exam, student, versions[0])
    assert student.audit_entries.count() == 1


def test_an_assistant_records_only_their_own_students(exam, versions, assistant, student, classmate):
    for membership in (student, classmate):
        record_version(assistant, exam, membership, versions[0].code)
    assert [
        assignment_instance.membership
        for assignment_instance in exam.assignment_instances.exclude(paper=None)
    ] == [student]


def test_a_version_with_other_problems_previews_the_marks_that_stop_counting(
    problem_set, instructor, student
):
    papers = complete_print_run(instructor, problem_set, what="versions", versions=20).papers.all()
    by_problems = {tuple(row[1] for row in get_printed_content(paper)): paper for paper in papers}
    first, second, *_ = by_problems.values()
    exam = make_paper_work(problem_set)
    record_version(instructor, exam, student, first.code)
    for problem_instance in ProblemInstance.objects.filter(assignment_instance__membership=student):
        create_override(
            exam,
            student,
            problem_instance.assignment_problem.points,
            assignment_problem=problem_instance.assignment_problem,
        )
    data = build_version_data(student, second.code, first.code)
    assert find_preview_token(make_client(instructor).post(get_assignment_url(exam, "printed-papers"), data))
    assert_has_paper(exam, student, first)
    record_version(instructor, exam, student, second.code, first.code)
    assert_has_paper(exam, student, second)
    assert get_points(exam, student) == (4, 7)


def test_a_student_can_take_an_unnamed_paper_or_a_classmates(problem_set, instructor, student, classmate):
    exam = make_paper_work(problem_set)
    named = complete_print_run(instructor, exam).papers.get(membership=classmate)
    unnamed = complete_print_run(instructor, exam, what="versions", versions=1).papers.get()
    assert_has_paper(exam, classmate, named)
    for paper in (unnamed, named):
        record_version(instructor, exam, student, paper.code, get_or_issue_instance(exam, student).paper.code)
        assert_has_paper(exam, student, paper)
    assert_has_paper(exam, classmate, named)


def test_recorded_versions_keep_the_assignment_published(exam, versions, instructor, student):
    record_version(instructor, exam, student, versions[0].code)
    make_client(instructor).post(get_assignment_url(exam, "assignment-state"), {"action": "unpublish"})
    assert_has_paper(exam, student, versions[0])
