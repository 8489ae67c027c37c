"""A corrected key for work that is marked by hand."""

import pytest

from bayes_engine import bank
from grading.models import AssignmentInstance
from practice.models import ProblemVersion
from tests.factories import make_client, make_membership
from tests.grading.factories import get_assignment_url, get_problem_instance
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_points,
    make_closed_assignment,
)
from tests.grading.printing.helpers import complete_print_run, download_texts
from tests.grading.regrades.helpers import (
    WITHOUT_MEAN,
    create_choice_version,
    get_page_text,
    issue_wrong_choice,
    propose_first_problem_regrade,
    regrade_first_problem,
)
from tests.grading.regrades.test_regrades import create_edited_version, issue_wrong_key


@pytest.fixture
def exam(course, instructor, student, classmate):
    """The student has a mark for the first problem and the classmate a total. Two others have neither."""
    make_membership(course, "unmarked")
    absent = make_membership(course, "absent")
    exam = issue_wrong_key(make_closed_assignment(course, "paper"))
    create_override(exam, student, 0, assignment_problem=exam.assignment_problems.first())
    create_override(exam, classmate, 1)
    create_override(exam, absent, 0, missing=True)
    return exam


@pytest.fixture
def corrected(db):
    return ProblemVersion.from_problem(bank()["beta-mean"])


def test_the_preview_lists_both_keys_and_the_marks_to_check(exam, instructor, student, corrected):
    issued_variant = get_problem_instance(exam, student).variant
    old_key, new_key = (
        issued_variant.engine_variant.answer,
        corrected.problem.recompute_variant(issued_variant.params).answer,
    )
    text = get_page_text(
        instructor, propose_first_problem_regrade(instructor, exam, "mend", corrected).get_absolute_url()
    )
    assert "Keys that change 4 To re-mark by hand 2" in text
    assert "2 marks were given by hand against the old key, and do not change by themselves" in text
    assert f"Student {old_key} {new_key} Re-mark The mark for this problem" in text
    assert "No mark changes" not in text


def test_the_grids_hold_exactly_the_students_to_recheck(exam, instructor, student, classmate, corrected):
    client, address = (
        make_client(instructor),
        regrade_first_problem(instructor, exam, "mend", corrected).get_absolute_url(),
    )
    assert (get_points(exam, student), get_points(exam, classmate)) == ((0, 2), (1, 2))
    links = client.get(address).context["grid_links"]
    for link, expected in zip(links, (student, classmate), strict=True):
        response = client.get(link.url)
        assert [line.student for line in response.context["rows"]] == [expected]
        assert (
            f"and is now {get_problem_instance(exam, expected).variant.engine_variant.answer}"
            in extract_main_text(response)
        )
    client.post(links[0].url, {f"was-{student.pk}": "0", f"mark-{student.pk}": "1"})
    assert get_points(exam, student) == (1, 2)
    text = extract_main_text(client.get(address))
    assert "Re-marked The mark for this problem" in text
    assert "Re-mark The total" in text


def test_a_reworded_question_needs_no_recheck(exam, instructor, corrected):
    regrade_first_problem(instructor, exam, "mend", corrected)
    regrade = propose_first_problem_regrade(
        instructor, exam, "mend", create_edited_version("botanist", "gardener")
    )
    assert "No mark changes" in get_page_text(instructor, regrade.get_absolute_url())


@pytest.mark.parametrize("regrade_id", ["", "x", "999999"])
def test_an_unknown_regrade_does_not_limit_the_grid(exam, instructor, regrade_id):
    response = make_client(instructor).get(build_url("enter-marks", exam, regrade=regrade_id))
    assert len(response.context["rows"]) == 4


def test_the_page_links_to_the_print_run_that_has_the_corrected_key(exam, instructor, student, corrected):
    run = complete_print_run(instructor, exam)
    regrade = regrade_first_problem(instructor, exam, "mend", corrected)
    assert run.get_absolute_url() in make_client(instructor).get(regrade.get_absolute_url()).text
    assert (
        get_problem_instance(exam, student).variant.engine_variant.answer
        in download_texts(instructor, run)["key"]
    )


def test_a_student_whose_paper_is_not_on_record_is_shown_no_key(exam, instructor, student, corrected):
    complete_print_run(instructor, exam)
    create_override(exam, student, 1, assignment_problem=exam.assignment_problems.last())
    AssignmentInstance.objects.filter(membership=student).update(paper=None)
    regrade = regrade_first_problem(instructor, exam, "mend", corrected)
    assert "Student No paper is on record" in get_page_text(instructor, regrade.get_absolute_url())
    text = get_page_text(student, get_assignment_url(exam))
    assert "Problem 1 0 of 1" in text
    assert "Worked solution" not in text


def test_credit_completes_the_marks_of_a_paper_and_is_noted_in_its_key(course, instructor, student):
    exam = issue_wrong_choice(make_closed_assignment(course, "paper"), {student: WITHOUT_MEAN})
    run = complete_print_run(instructor, exam)
    create_override(exam, student, 1, assignment_problem=exam.assignment_problems.last())
    regrade_first_problem(instructor, exam, "mend", create_choice_version("mean"))
    assert get_points(exam, student) == (2, 2)
    assert "Full points." in get_page_text(student, get_assignment_url(exam))
    assert "The right option was not printed" in download_texts(instructor, run)["key"]
