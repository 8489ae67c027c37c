"""Rubrics across regrades, republishing and copies of the course."""

from decimal import Decimal

import pytest

from bayes_engine import bank, parse_problem
from grading.assignments.max_points import set_max_points
from grading.assignments.services import publish_assignment, unpublish_assignment
from grading.course.services import copy_course_with_contents
from grading.models import Grade, Rubric
from grading.regrades.services import confirm_regrade, propose_regrade
from grading.rubrics.additions import add_item, add_saved_comment
from grading.rubrics.changes import calculate_item_fingerprint
from grading.rubrics.presenters import present_rubric_items
from grading.rubrics.source_items import format_masked_item
from practice.models import ProblemVersion
from practice.templatetags.problems import render_inline
from tests.factories import make_client
from tests.grading.factories import SLUGS, WRONG_ANSWER, get_problem_instance, make_submission
from tests.grading.marks_helpers import build_url, extract_main_text, get_points, make_closed_assignment
from tests.grading.written_factories import PAPER_TASK, make_grade


def build_source(*indexes, old="", new=""):
    """Return the task with only its rubric items at `indexes`, and with `old` replaced by `new`."""
    head, *items = bank()[PAPER_TASK].source.split("[[rubric]]")
    return "[[rubric]]".join([head, *(f"{items[index]}\n" for index in indexes)]).replace(old, new)


def regrade_to(proof, instructor, source):
    version = ProblemVersion.from_problem(parse_problem(source, PAPER_TASK))
    regrade = propose_regrade(proof.assignment_problems.get(), "mend", version, "Corrected", instructor)
    confirm_regrade(regrade, instructor, allows_decreases=False)
    regrade.refresh_from_db()
    return regrade


def list_texts(rubric, proof, student):
    return [
        row.text
        for row in present_rubric_items(rubric.items.all(), get_problem_instance(proof, student).variant)
    ]


def test_items_have_the_students_numbers_or_none(proof, rubric, student):
    variant = get_problem_instance(proof, student).variant.engine_variant
    assert list_texts(rubric, proof, student) == [text for _, text in variant.rubric]
    second = present_rubric_items(rubric.items.all(), rubric.assignment_problem)[1]
    assert second.text.endswith("and finds … (1).")


def test_every_item_in_the_bank_can_be_shown_without_numbers():
    parts = [part for problem in bank().values() for part in problem.parts]
    texts = [format_masked_item(part, index) for part in parts for index in range(len(part.rubric))]
    assert len(texts) > 50
    assert [text for text in texts if "$" in render_inline(text) or "doc-error" in render_inline(text)] == []


def test_graded_items_keep_their_meaning_when_a_regrade_reorders_and_removes_them(
    proof, rubric, instructor, student
):
    make_grade(get_problem_instance(proof, student), instructor, [0, 3])
    expected = list_texts(rubric, proof, student)
    regrade = regrade_to(proof, instructor, build_source(1, 0))
    assert "Update the rubric" in make_client(instructor).get(regrade.get_absolute_url()).text
    assert (list_texts(rubric, proof, student), get_points(proof, student)[0]) == (expected, 2)


def test_a_corrected_formula_reaches_the_graded_item(proof, rubric, instructor, student):
    make_grade(get_problem_instance(proof, student), instructor, [1])
    regrade_to(
        proof, instructor, build_source(3, 2, 1, 0, old="finds <<once | figures(3)>>", new="finds <<7>>")
    )
    assert list_texts(rubric, proof, student)[1].endswith("finds 7 (1).")


def test_a_reworded_item_is_replaced_only_knowingly(proof, rubric, instructor, student):
    make_grade(get_problem_instance(proof, student), instructor, [0])
    regrade_to(proof, instructor, build_source(1, 2, 3, 0, old="Says that the report", new="Notes that it"))
    client, url = make_client(instructor), build_url("edit-rubric", proof, rubric.assignment_problem_id)
    first_item = extract_main_text(client.get(url)).partition("Item 2")[0]
    assert "In 1 grade From an earlier version of the problem" in first_item
    assert "Says that the report" in first_item
    item = Rubric.objects.get().items.first()
    values = {"points": "2", "source_index": "3", "was": calculate_item_fingerprint(item)}
    client.post(
        url, {"action": f"save:item{item.pk}", **{f"item{item.pk}-{k}": v for k, v in values.items()}}
    )
    assert list_texts(rubric, proof, student)[0].startswith("Notes that it")
    assert get_points(proof, student)[0] == 1


def test_a_deleted_item_of_the_problem_can_be_added_again_once(proof, rubric, instructor):
    rubric.items.first().delete()
    data = {"action": "add-source-item:0", "version": rubric.assignment_problem.version_id}
    for _ in range(2):
        make_client(instructor).post(build_url("edit-rubric", proof, rubric.assignment_problem_id), data)
    assert [item.source_index for item in rubric.items.all()] == [1, 2, 3, 0]


def test_a_rubric_without_grades_follows_the_regrade(proof, rubric, instructor):
    add_item(rubric, "Unclear", Decimal(-1))
    regrade_to(proof, instructor, build_source(1, 0))
    assert ([item.points for item in rubric.items.all()], Rubric.objects.get().maximum) == ([-1, 3, 2], 5)


def test_a_paper_task_can_become_written_but_not_the_reverse(proof, instructor, student):
    paper_source = bank()[PAPER_TASK].source
    written_source = paper_source.replace('kind = "paper"', 'kind = "written"')
    assert regrade_to(proof, instructor, written_source).applied_at
    assert not proof.assignment_problems.get().expects_online_work
    proof.assignment_problems.update(expects_online_work=True)
    assert "Keep it a written answer" in regrade_to(proof, instructor, paper_source).error


def test_part_credit_keeps_its_share_when_the_points_change(course, instructor, student):
    homework = make_closed_assignment(course, problems=[{"pool": [SLUGS[0]], "points": 4}])
    problem = get_problem_instance(homework, student)
    make_submission(problem, WRONG_ANSWER, homework.opens_at)
    make_grade(problem, instructor, adjustment=1, submission=problem.variant.submissions.get())
    set_max_points(homework, None, points_by_position={0: Decimal(10)})
    assert get_points(homework, student) == (Decimal("2.5"), 10)


def test_republishing_with_another_set_keeps_the_rubric(proof, rubric):
    add_item(rubric, "Unclear", Decimal(-1))
    unpublish_assignment(proof)
    proof.problem_set = make_closed_assignment(proof.course, problems=[SLUGS[0], PAPER_TASK]).problem_set
    publish_assignment(proof)
    first, second = proof.assignment_problems.all()
    assert (first.problem.slug, second.rubric, second.rubric.items.count()) == (SLUGS[0], rubric, 5)


@pytest.mark.parametrize("copy_count", [1, 2])
def test_a_copy_has_the_rubric_without_grades_or_names(proof, rubric, instructor, unclaimed, copy_count):
    proof.course.assignments.update(regrade_request_days=3, is_graded_anonymously=True)
    rubric.items.filter(source_index=0).update(points=4)
    add_item(rubric, "Same slip as Renée's", Decimal(-1))
    for text in ("Define each symbol.", "See me, Ms O’Neil."):
        add_saved_comment(rubric, text)
    make_grade(get_problem_instance(proof, unclaimed), instructor, [0])
    for _ in range(copy_count):
        course = copy_course_with_contents(instructor, "Next", "Spring", 200)
        instructor = course.memberships.get(user=instructor.user)
    draft = course.assignments.get()
    publish_assignment(draft)
    copy = draft.assignment_problems.get().rubric
    assert [item.points for item in copy.items.all()] == [4, 3, 3, 2, -1]
    assert (copy.items.last().text, copy.saved_comments.get().text) == (
        "Same slip as [name]'s",
        "Define each symbol.",
    )
    assert (draft.regrade_request_days, draft.is_graded_anonymously) == (3, True)
    assert (Grade.objects.count(), rubric.items.count(), rubric.saved_comments.count()) == (1, 5, 2)
