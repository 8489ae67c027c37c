"""The raw SQL of the grading page loads what the ORM would, and its queue query reads indexes only."""

import re
from uuid import MAX, NIL

import pytest
from django.db import connection
from django.utils import timezone

from grading.models import Extension, GradingClaim, PaperAnswer, SectionSchedule
from grading.queries import fetch_submission_rows
from grading.rubric_grading.claims import CLAIM_DURATION, claim_instance
from grading.rubric_grading.queries import (
    delete_claim,
    fetch_files,
    fetch_grading_rows,
    fetch_membership,
    fetch_unclaimed_id,
    upsert_claim,
)
from grading.rubric_grading.queue import GradingQueue
from grading.rubrics.queries import (
    fetch_grade,
    fetch_paper_part,
    fetch_rubric,
    fetch_saved_comments,
    lock_current_work,
)
from tests.grading.marks_helpers import create_override
from tests.grading.rubric_grading.grading_page import hand_in_work
from tests.grading.test_queries import get_column_values
from tests.grading.written_factories import (
    make_answer_file,
    make_grade,
    make_written_homework,
    make_written_submission,
)


@pytest.fixture
def homework(course, student, classmate):
    return make_written_homework(course)


def test_rows_match_the_orm(course, homework, student, instructor):
    (instance,) = hand_in_work(homework, [student])
    problem = instance.assignment_problem
    assert not any(fetch_grading_rows(instance.pk)[5:])
    work = make_written_submission(instance, files=[make_answer_file(instance) for _ in range(2)])
    grade = make_grade(instance, instructor, [0], adjustment="0.5")
    claim_instance(instance, instructor)
    expected_rows = [
        instance,
        Extension.objects.create(assignment=homework, membership=student),
        SectionSchedule.objects.create(assignment=homework, section=student.section),
        problem.rubric,
        work,
        grade,
        GradingClaim.objects.get(grader=instructor),
        instance.regrade_requests.create(
            assignment_instance=instance.assignment_instance, text="Why?", points_before=1
        ),
        create_override(homework, student, 1, assignment_problem=problem),
        create_override(homework, student, 2),
        PaperAnswer.objects.create(problem_instance=instance, state=PaperAnswer.State.TYPED),
    ]
    assert get_column_values(*fetch_grading_rows(instance.pk)) == get_column_values(*expected_rows)
    assert [(file, file.content, file.page_list) for file in fetch_files(work)] == [
        (file, file.content, list(file.pages.all())) for file in work.files.all()
    ]
    comments = [problem.rubric.saved_comments.create(text=text) for text in "ba"]
    assert fetch_saved_comments(problem.rubric.pk) == comments
    assert fetch_rubric(problem.pk) == (problem.rubric, list(problem.rubric.items.all()))
    assert (fetch_grade(instance.pk, None), fetch_grade(instance.pk, 1)) == (grade, None)
    assert get_column_values(*fetch_paper_part(instance.pk)) == get_column_values(instance, expected_rows[-1])
    assert fetch_membership(course.pk, instructor.user_id) == instructor


def test_current_work_matches_the_orm(homework, student):
    (instance,) = hand_in_work(homework, [student])
    make_written_submission(instance, "A second version")
    for _ in range(2):
        expected = instance.written_submissions.filter(is_current=True).first()
        (row,) = fetch_submission_rows(instance.assignment_instance)
        assert get_column_values(row.written_submission) == get_column_values(expected)
        assert lock_current_work(instance.pk) == (expected and expected.pk)
        instance.written_submissions.update(is_current=False)


def test_claims_match_the_orm(homework, student, classmate, instructor, assistant):
    instances, now = hand_in_work(homework, [student, classmate]), timezone.now()
    first_id, expires_at = instances[0].pk, now + CLAIM_DURATION
    candidates = GradingQueue(instances[0].assignment_problem, instructor).get_instances(now)
    compiled = candidates.values("id", "variant_id").query.sql_with_params()
    for grader, time, expected_index in [
        (instructor, now, 0),
        (assistant, now, 1),
        (assistant, expires_at, 0),
    ]:
        upsert_claim(first_id, grader, expires_at)
        assert list(GradingClaim.objects.values_list()) == [(first_id, grader.pk, expires_at)]
        claims = GradingClaim.objects.filter(expires_at__gt=time).exclude(grader=instructor)
        expected = candidates.exclude(grading_claim__in=claims).order_by("variant_id").first()
        assert expected == instances[expected_index]
        assert fetch_unclaimed_id(compiled, (NIL, MAX), instructor, time) == expected.pk
    for grader, expected_count in [(instructor, 1), (assistant, 0)]:
        delete_claim(first_id, grader)
        assert GradingClaim.objects.count() == expected_count


def test_the_next_submission_is_found_in_index_order(homework, assistant):
    plan = []

    def explain_statement(execute, sql, params, many, context):
        if "grading_gradingclaim" in sql:
            prefix = "EXPLAIN QUERY PLAN" if connection.vendor == "sqlite" else "EXPLAIN"
            execute(f"{prefix} {sql}", params, many, context)
            plan.extend(row[-1] for row in context["cursor"].fetchall())
        return execute(sql, params, many, context)

    if connection.vendor == "postgresql":
        # Sorting two rows is cheaper than any index.
        connection.cursor().execute("SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off")
    with connection.execute_wrapper(explain_statement):
        GradingQueue(homework.assignment_problems.get(), assistant).find_next_id(None, timezone.now())
    assert any("problem_instance_queue_idx" in step for step in plan)
    assert [step for step in plan if re.search(r"^SCAN|TEMP B-TREE|Sort", step)] == []
