"""Sets and assignments with parts, graded working and credit for working at three figures."""

from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from bayes_engine.problem_sets import MAX_ANSWERS, SetError, dump_set, load_set, parse_set
from grading.models import AssignmentProblem
from grading.rules.dates import calculate_effective_dates
from grading.rules.scoring import Attempt, calculate_possible_points, calculate_problem_score
from grading.scores.services import finalize_and_get_score
from tests.factories import make_client
from tests.grading.factories import (
    get_assignment_url,
    get_edit_data,
    get_problem_instance,
    make_assignment,
    make_set,
    make_submission,
)
from tests.grading.problem_sets.test_problem_sets import submit_set_form

STUDY = "beta-binomial-study"


def test_a_problem_with_parts_brings_its_points_into_a_set(instructor):
    data = {"way": "pick", "problems": [STUDY, "beta-mean"]}
    page = make_client(instructor).post(reverse("grading:new-set"), data, follow=True)
    assert [entry.points for entry in page.context["problem_set"].entries] == [7, 1]
    assert "(a) 2" in page.text


def test_a_set_file_defaults_to_the_points_of_the_parts(instructor, tmp_path):
    path = tmp_path / "set.toml"
    path.write_text(
        f'title = "T"\nproblems = ["{STUDY}", {{ problem = "{STUDY}", points = 1, grade_working = true }}]'
    )
    loaded, problems = load_set(path)
    assert [(entry.points, entry.grade_working) for entry in loaded.problems] == [(7, False), (1, True)]
    assert parse_set(dump_set(loaded).encode(), "set.toml").apply_default_points(problems) == loaded
    data = {"way": "load", "file": SimpleUploadedFile("set.toml", path.read_bytes())}
    page = make_client(instructor).post(reverse("grading:new-set"), data, follow=True)
    assert page.context["problem_set"].entries == list(loaded.problems)


def test_a_set_with_too_many_parts_is_refused(tmp_path):
    path = tmp_path / "set.toml"
    path.write_text(f'title = "T"\nproblems = {[STUDY] * 126}')
    with pytest.raises(SetError, match=f"at most {MAX_ANSWERS} parts, and this one can give 504"):
        load_set(path)


def test_grading_the_working_gives_part_credit_with_no_authoring(course, instructor, student):
    problem_set, client = make_set(course, [{"problem": "beta-mean", "points": 3}]), make_client(instructor)
    assert "(c) 1" in submit_set_form(client, problem_set, working_0="on").text
    assert "second parameter" in client.get(reverse("grading:preview-set", args=[problem_set.pk])).text
    problem_set.refresh_from_db()
    homework = make_assignment(course, problem_set=problem_set)
    rows = [get_problem_instance(homework, student, number) for number in (1, 2, 3)]
    assert [row.label for row in rows] == ["1(a)", "1(b)", "1(c)"]
    a, b, x, n = (rows[0].variant.params[name] for name in "abxn")
    for row, text in zip(rows, (a + x, b + n, f"{a + x}/{a + x + b + n}"), strict=True):
        make_submission(row, str(text))
    assert [score.points for score in finalize_and_get_score(homework, student).problems] == [1, 0, 1]
    assert "in 3 parts" in client.get(homework.get_absolute_url()).text


def test_a_pool_gives_each_student_every_part_of_one_problem(course, student, classmate):
    homework = make_assignment(course, problems=[{"pool": [STUDY, "beta-mean"], "points": 7}, "mcse"])
    assert calculate_possible_points(homework, list(homework.assignment_problems.all())) == 8
    for membership in (student, classmate):
        rows = homework.assignment_instances.get(membership=membership).problem_instances.order_by("number")
        assert [row.label for row in rows] in (["1", "2"], ["1(a)", "1(b)", "1(c)", "1(d)", "2"])
        assert finalize_and_get_score(homework, membership).possible == 8


def test_credit_for_three_figures_applies_to_stored_answers(course, instructor, student):
    homework = make_assignment(course, problems=[{"problem": "beta-mean", "points": 2}])
    submission = make_submission(get_problem_instance(homework, student), "0.001").submission
    type(submission).objects.update(is_rounding_error=True)
    assert finalize_and_get_score(homework, student).points == 0
    data = get_edit_data(instructor, homework) | {"rounding_credit": 75}
    client, url = make_client(instructor), get_assignment_url(homework, "edit-assignment")
    preview = client.post(url, data)
    assert finalize_and_get_score(homework, student).points == 0
    client.post(url, data | {"preview_token": preview.context["preview"].token})
    homework.refresh_from_db()
    assert finalize_and_get_score(homework, student).points == Decimal("1.5")


@pytest.mark.parametrize(
    ("kind", "credits", "hint_counts", "expected"),
    [
        ("homework", [0.5, 0.25], [0, 0], "2"),
        ("homework", [0.5, 1], [0, 1], "3.6"),
        ("homework", [0.75, 1], [0, 5], "3"),
        ("homework", [1 / 3], [1], "1.2"),
        ("homework", [0, 0, 0, 0.5], [0] * 4, "0"),
        ("quiz", [0.5, 0.25], [0, 0], "1"),
    ],
)
def test_homework_counts_the_best_attempt_and_a_quiz_the_last(course, kind, credits, hint_counts, expected):
    assignment = make_assignment(course, kind, published=False)
    attempts = [
        Attempt(credit == 1, assignment.opens_at, hint_count, partial_credit=credit % 1)
        for credit, hint_count in zip(credits, hint_counts, strict=True)
    ]
    dates = calculate_effective_dates(assignment)
    score = calculate_problem_score(assignment, AssignmentProblem(points=Decimal(4)), dates, attempts)
    assert score.points == Decimal(expected)
