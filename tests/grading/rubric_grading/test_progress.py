"""The progress page, the list of submissions, and the links to them."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from grading.models import Extension, Grade
from tests.factories import add_students, make_client
from tests.grading.factories import get_edit_data, get_problem_instance
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    get_points,
    make_closed_assignment,
    make_paper_assignment,
)
from tests.grading.previews.helpers import post_and_confirm
from tests.grading.rubric_grading.mistake_helpers import (
    MISTAKE,
    SLUG,
    get_groups_url,
    make_mistake_assignment,
    post_decision,
    submit_mistake,
)
from tests.grading.written_factories import PAPER_TASK, make_grade, make_written_submission
from tests.queries import capture_statements


@pytest.fixture
def others(course):
    """Four students who are in no section."""
    return add_students(course, 4)


@pytest.fixture
def homework(course, instructor, assistant, student, classmate, others):
    """Two are graded, one is left, one has an extension, one has a typed mark, and one handed nothing in."""
    homework = make_mistake_assignment(course, slug=PAPER_TASK, late_hours=12)
    instances = [get_problem_instance(homework, member) for member in (student, classmate, *others)]
    make_written_submission(instances[0], received_at=get_past_time(hours=20))
    for instance in instances[1:4]:
        make_written_submission(instance)
    make_grade(instances[0], assistant, adjustment=5)
    make_grade(instances[1], instructor, range(len(instances[1].assignment_problem.problem.rubric)))
    extend_deadline(homework, others[1])
    create_override(homework, others[2], 1, assignment_problem=instances[0].assignment_problem)
    return homework


def extend_deadline(assignment, student):
    due_at = timezone.now() + timedelta(days=1)
    Extension.objects.create(assignment=assignment, membership=student, due_at=due_at)


def get_problem_url(name, assignment, **query):
    return build_url(name, assignment, assignment.assignment_problems.first().pk, **query)


def get_progress(staff, assignment):
    return make_client(staff).get(build_url("grading-progress", assignment)).context["rows"][0]


def list_students(staff, assignment, **query):
    rows = make_client(staff).get(get_problem_url("problem-submissions", assignment, **query)).context["rows"]
    return [row.student for row in rows]


def test_counts_and_means_before_the_late_penalty(homework, instructor, assistant):
    row = get_progress(instructor, homework)
    assert (row.handed_in_count, row.graded_count, row.left_count, row.not_due_count) == (4, 3, 2, 1)
    assert row.overall == (2, Decimal("7.5"))
    assert dict(row.graders) == {assistant.user.name: (1, 5), instructor.user.name: (1, 10)}
    assert get_progress(assistant, homework).total_count == 1


def test_replaced_work_is_left_again_and_in_no_mean(homework, instructor, classmate):
    make_written_submission(get_problem_instance(homework, classmate), "Another argument")
    row = get_progress(instructor, homework)
    assert (row.left_count, row.overall) == (3, (1, 5))


def test_the_list_is_filtered(homework, instructor, assistant, student, classmate, others):
    item = get_problem_instance(homework, classmate).grades.get().items.first()
    assert list_students(instructor, homework, state="ungraded") == [*others[:2], others[3]]
    assert set(list_students(instructor, homework, state="graded")) == {student, classmate, others[2]}
    assert list_students(instructor, homework, grader=assistant.user_id) == [student]
    assert list_students(instructor, homework, item=item.pk) == [classmate]
    assert list_students(instructor, homework, q=others[3].name) == [others[3]]
    response = make_client(assistant).get(get_problem_url("problem-submissions", homework))
    assert f"Graded Late 4 {assistant.user.name}" in extract_main_text(response)


def test_wrong_answers_are_listed_by_mistake(course, instructor, student, classmate):
    homework = make_mistake_assignment(course)
    submit_mistake(homework, student)
    submit_mistake(homework, classmate, "joint-for-conditional")
    assert list_students(instructor, homework, mistake=MISTAKE) == [student]


def test_hidden_names_are_neither_shown_searched_nor_sorted(homework, instructor, student, classmate, others):
    client, students = make_client(instructor), [student, classmate, *others]
    for _ in range(2):
        client.post(build_url("anonymous-grading", homework), {"action": "hide"})
    assert homework.audit_entries.filter(text__startswith="Hid students").count() == 1
    assert get_edit_data(instructor, homework)["is_graded_anonymously"] is True
    expected = sorted(students, key=lambda member: get_problem_instance(homework, member).variant_id)
    assert list_students(instructor, homework, q=student.name) == expected
    text = client.get(get_problem_url("problem-submissions", homework)).text
    assert [member.name for member in students[1:] if member.name in text] == []


def test_zeros_go_only_to_closed_work_and_later_work_is_ungraded(homework, instructor, others):
    url, absent = get_problem_url("missing-work", homework), others[3]
    get_problem_instance(homework, others[1]).written_submissions.all().delete()
    assert "1 student will get 0" in make_client(instructor).post(url, {"action": "give"}).text
    post_and_confirm(make_client(instructor), url, {"action": "give"})
    assert Grade.objects.get(graded_by=None).problem_instance == get_problem_instance(homework, absent)
    row = get_progress(instructor, homework)
    assert (row.left_count, row.zero_count, row.overall) == (1, 1, (2, Decimal("7.5")))
    assert get_points(homework, absent) == (0, 10)
    page = make_client(instructor).get(homework.get_absolute_url(), {"q": absent.student_id})
    assert "Marked 0 of 10" in extract_main_text(page)
    make_written_submission(get_problem_instance(homework, absent))
    row = get_progress(instructor, homework)
    assert (row.left_count, row.zero_count) == (2, 0)


def test_zeros_stay_within_sections_and_can_be_withdrawn(homework, instructor, assistant):
    url = get_problem_url("missing-work", homework)
    steps = [
        (assistant, "give", 2),
        (instructor, "give", 3),
        (assistant, "withdraw", 3),
        (instructor, "withdraw", 2),
    ]
    for staff, action, grade_count in steps:
        post_and_confirm(make_client(staff), url, {"action": action})
        assert Grade.objects.count() == grade_count


def test_staff_pages_say_what_is_left(homework, course, instructor, assistant):
    assert "Grade (2 left)" in make_client(instructor).get(homework.get_absolute_url()).text
    assert "1 written answer to grade" in make_client(instructor).get(course.get_absolute_url()).text
    assert "written answer" not in make_client(assistant).get(course.get_absolute_url()).text


def test_an_automatic_release_warns_of_ungraded_work(course, instructor, student):
    quiz = make_mistake_assignment(course, "quiz", PAPER_TASK)
    make_written_submission(get_problem_instance(quiz, student))
    assert "1 written answer is still ungraded" in make_client(instructor).get(quiz.get_absolute_url()).text


def test_work_with_only_a_total_links_to_the_marks_grid(course, instructor):
    paper = make_paper_assignment(course)
    response = make_client(instructor).get(build_url("grading-progress", paper))
    assert build_url("enter-marks", paper) in response.text


def test_the_number_of_queries_does_not_depend_on_the_class(course, instructor):
    homework, client = make_closed_assignment(course, problems=[SLUG, PAPER_TASK]), make_client(instructor)
    list_urls = [
        build_url("problem-submissions", homework, row.pk) for row in homework.assignment_problems.all()
    ]
    urls = [
        course.get_absolute_url(),
        build_url("grading-progress", homework),
        get_groups_url(homework),
        *list_urls,
    ]
    query_counts = []
    for student_count in (2, 6):
        for index, member in enumerate(add_students(course, student_count)):
            submit_mistake(homework, member)
            make_written_submission(instance := get_problem_instance(homework, member, 2))
            if index % 2:
                make_grade(instance, instructor, [0])
        post_decision(instructor, homework, MISTAKE, "0.5")
        with capture_statements() as statements:
            assert {client.get(url).status_code for url in urls} == {200}
        query_counts.append(len(statements))
    assert query_counts[0] == query_counts[1]
