"""Regrades and voids of problems with parts, and of answers with part credit."""

import pytest

from bayes_engine import bank
from grading.delivery.late_entries.services import decide_late_entries
from grading.models import Assignment, LateEntry, ProblemInstance, Regrade
from grading.problem_sets.selectors import get_outdated_assignments
from grading.regrades.selectors import count_effects
from grading.regrades.services import confirm_regrade, get_regrade_preview, propose_regrade
from grading.scores.services import reopen_quizzes
from tests.factories import make_client, make_membership
from tests.grading.factories import get_assignment_url, get_problem_instance, make_submission
from tests.grading.marks_helpers import (
    build_url,
    create_override,
    extract_main_text,
    get_past_time,
    get_points,
)
from tests.grading.regrades.helpers import get_page_text
from tests.grading.study_helpers import (
    STUDY_ENTRY,
    WRONG_MEAN_SOURCE,
    WRONG_ODDS_SOURCE,
    get_part_points,
    make_study_assignment,
    publish_study,
    submit_study_answers,
)
from tests.parts import STUDY_PARAMS, STUDY_SOURCE

SELECT_ALL_SOURCE = """
title = "Which summaries?"
topic = "intervals"
level = 1
answer = { kind = "multiple", shuffle = false }
question = "Which of these describe the centre of <<n>> draws?"

[draw]
n = "integer(10, 99)"

[[step]]
name = "centres"
value = "['mean', 'median']"
show = "The others describe the spread."
""" + "".join(
    f'[[option]]\nid = "{name}"\ntext = "The {name}"\nfeedback = "Consider the {name}."\n'
    for name in ("mean", "median", "range", "variance")
)


def post_change(instructor, assignment, action, part=""):
    prefix = f"item{assignment.assignment_problems.first().pk}"
    data = {f"{prefix}-action": action, f"{prefix}-part": part, f"{prefix}-reason": "A reason"}
    return make_client(instructor).post(build_url("regrade", assignment), data, follow=True)


def propose_correction(instructor, assignment, source=STUDY_SOURCE, **options):
    version = publish_study(assignment.course, source)
    first_part = assignment.assignment_problems.first()
    regrade = propose_regrade(
        first_part, "mend", version, "A reason", instructor, is_whole_problem=True, **options
    )
    return Regrade.objects.get(pk=regrade.pk)


def confirm_latest(instructor, *, allows_decreases=False):
    confirm_regrade(Regrade.objects.latest("pk"), instructor, allows_decreases=allows_decreases)
    regrade = Regrade.objects.latest("pk")
    assert regrade.applied_at, regrade.error
    return regrade


def close_assignment(assignment):
    Assignment.objects.filter(pk=assignment.pk).update(due_at=get_past_time(seconds=0))
    assignment.refresh_from_db()


def test_correcting_one_part_leaves_the_others_and_moves_all_to_one_version(course, instructor, student):
    homework = make_study_assignment(course, WRONG_ODDS_SOURCE)
    submit_study_answers(homework, student, "0.6", "1.5", "A")
    assert get_part_points(homework, student) == [2, 0, 1]
    version = publish_study(course)
    assert list(get_outdated_assignments(course.problems.get())) == [homework]

    preview = extract_main_text(post_change(instructor, homework, "mend:coin-study", "odds"))
    assert "Part (a): no key or mark changes. Part (b): the key changes for 1 student." in preview
    assert "1(b) 3.00 1.50 Attempt 1 was right, but was marked wrong." in preview
    assert "You chose part" not in preview
    regrade = confirm_latest(instructor)

    assert get_part_points(homework, student) == [2, 1, 1]
    assert count_effects(regrade)["rises"] == 1
    assert "Problem 1(b) was regraded. The mark went from 3 of 4 to 4 of 4." in get_page_text(
        student, build_url("my-marks", course)
    )
    assert get_page_text(student, get_assignment_url(homework, "problem", 1)).count("first marked wrong") == 1
    get_problem_instance(homework, make_membership(course, "newcomer"))
    assert set(ProblemInstance.objects.values_list("variant__version", flat=True)) == {version.pk}
    assert not get_outdated_assignments(course.problems.get())


def test_later_parts_are_regraded_with_the_part_that_was_chosen(course, instructor, student, classmate):
    homework = make_study_assignment(course, WRONG_MEAN_SOURCE)
    submit_study_answers(homework, student, None, "1.5", "A")
    submit_study_answers(homework, classmate, "0.45", "0.818", "B")
    publish_study(course)
    preview = extract_main_text(post_change(instructor, homework, "mend:coin-study", "mean"))
    assert "You chose part (a), but the correction changes other parts." in preview
    confirm_latest(instructor, allows_decreases=True)
    assert get_part_points(homework, student) == [0, 1, 1]
    # The old key is now one slip, from which the later answers follow.
    assert get_part_points(homework, classmate) == [0, 1, 1]
    assert "Problems 1(a), 1(b) and 1(c) were regraded." in get_page_text(
        instructor, build_url("student-work", homework, classmate.pk)
    )


def test_a_correction_that_changes_only_follow_through_is_regraded(course, instructor, student):
    # This bypasses the mean, so nothing is carried, and the key is the same.
    homework = make_study_assignment(
        course, STUDY_SOURCE.replace('"mean / failure"', '"(a + x) / (b + n - x)"')
    )
    submit_study_answers(homework, student, "0.55", "1.22")
    assert get_part_points(homework, student) == [0, 0, 0]
    regrade = propose_correction(instructor, homework)
    preview = get_page_text(instructor, regrade.get_absolute_url())
    assert "Part (b): the key stays, but the mark changes for 1 student" in preview
    confirm_latest(instructor)
    assert get_part_points(homework, student) == [0, 1, 0]


@pytest.mark.parametrize(("allows_decreases", "expected"), [(False, [2, 1, 0]), (True, [2, 0, 0])])
def test_a_gain_in_one_part_does_not_hide_a_decrease_in_another(
    course, instructor, student, allows_decreases, expected
):
    source = WRONG_MEAN_SOURCE.replace('"mean / failure"', '"(b + n - x) / (a + x)"')
    homework = make_study_assignment(course, source)
    submit_study_answers(homework, student, "0.6", "0.667")
    close_assignment(homework)
    assert get_part_points(homework, student) == [0, 1, 0]
    regrade = propose_correction(instructor, homework)
    assert "3 of 4 with the higher mark kept, or 2 of 4 with it lowered" in get_page_text(
        instructor, regrade.get_absolute_url()
    )
    [change] = get_regrade_preview(regrade, allows_decreases=allows_decreases).changes
    assert (change.total_before, change.total_after) == (25, 25 * sum(expected))
    confirm_latest(instructor, allows_decreases=allows_decreases)
    assert get_part_points(homework, student) == expected
    assert f"from 1 of 4 to {sum(expected)} of 4" in get_page_text(student, build_url("my-marks", course))


def test_a_decrease_that_an_override_hides_is_not_confirmed_with_another_part(course, instructor, student):
    homework = make_study_assignment(course, WRONG_MEAN_SOURCE)
    submit_study_answers(homework, student, None, "0.818", "B")
    odds = homework.assignment_problems.get(part="odds")
    create_override(homework, student, 1, assignment_problem=odds)
    propose_correction(instructor, homework)
    confirm_latest(instructor, allows_decreases=True)
    create_override(homework, student, None, assignment_problem=odds)
    assert get_part_points(homework, student)[1] == 1


@pytest.mark.parametrize(("allows_decreases", "expected"), [(False, 1), (True, 0)])
def test_part_credit_is_marked_again_and_a_decrease_is_a_choice(
    course, instructor, student, classmate, allows_decreases, expected
):
    homework = make_study_assignment(course, SELECT_ALL_SOURCE.replace("'median']", "'range']"))
    make_submission(get_problem_instance(homework, student), "C")
    make_submission(get_problem_instance(homework, classmate), "B")
    assert [get_points(homework, member)[0] for member in (student, classmate)] == [1, 0]
    propose_correction(instructor, homework, SELECT_ALL_SOURCE)
    confirm_latest(instructor, allows_decreases=allows_decreases)
    assert [get_points(homework, member)[0] for member in (student, classmate)] == [expected, 1]
    page = get_page_text(student, get_assignment_url(homework, "problem", 1))
    assert ("You keep the part credit" if expected else "first earned 25% of the credit") in page

    propose_correction(instructor, homework, SELECT_ALL_SOURCE + "# A second correction\n")
    confirm_latest(instructor, allows_decreases=True)
    assert get_points(homework, student)[0] == expected


@pytest.mark.parametrize(("allows_decreases", "expected"), [(False, 0.5), (True, 0)])
def test_credit_for_working_at_three_figures_is_retained_in_the_same_way(
    course, instructor, student, allows_decreases, expected
):
    homework = make_study_assignment(course, rounding_credit=50)
    # The odds are 111/3 = 37, or 37.5 from a mean of 0.974.
    submit_study_answers(homework, student, None, "37.5", params={"a": 12, "b": 2, "n": 100, "x": 99})
    assert get_part_points(homework, student) == [0, 0.5, 0]
    assert "worked at three figures, which earns 50%" in get_page_text(
        instructor, build_url("student-work", homework, student.pk)
    )
    propose_correction(instructor, homework, WRONG_ODDS_SOURCE)
    confirm_latest(instructor, allows_decreases=allows_decreases)
    assert get_part_points(homework, student) == [0, expected, 0]


def test_one_part_or_the_whole_problem_is_voided_and_restored(course, instructor, student):
    homework = make_study_assignment(course)
    submit_study_answers(homework, student, "0.6", "77", "A")
    for action, part, expected in [
        ("void", "odds", (3, 3)),
        ("void", "", (0, 0)),
        ("restore", "mean", (2, 2)),
        ("restore", "", (3, 4)),
    ]:
        post_change(instructor, homework, action, part)
        confirm_latest(instructor, allows_decreases=True)
        assert get_points(homework, student) == expected
    assert homework.audit_entries.filter(text="Voided: A coin study, part (b). A reason").exists()


def test_a_void_part_still_counts_for_a_student_whom_it_would_lower(course, instructor, student, classmate):
    homework = make_study_assignment(course)
    submit_study_answers(homework, student, "0.123", "1.5")
    submit_study_answers(homework, classmate, "0.6", "77")
    post_change(instructor, homework, "void", "odds")
    confirm_latest(instructor)
    assert [get_points(homework, member) for member in (student, classmate)] == [(1, 4), (2, 3)]
    assert "Part (b) is already void." in extract_main_text(post_change(instructor, homework, "void", "odds"))


@pytest.mark.parametrize(("remedy", "expected"), [("credit", (3, 4)), ("void", (2, 3))])
def test_a_remedy_applies_only_to_the_part_that_lacked_the_option(
    course, instructor, student, remedy, expected
):
    source = STUDY_SOURCE.replace("shuffle = false", "options = 2").replace(
        "option = [", 'option = [\n    { id = "even", text = "Neither", feedback = "Compare again." },'
    )
    homework = make_study_assignment(course, source.replace("'yes' if", "'even' if"))
    options_parameter = homework.assignment_problems.last().problem.options_parameter
    submit_study_answers(
        homework, student, "0.6", None, "B", params=STUDY_PARAMS | {options_parameter: ["even", "no"]}
    )
    propose_correction(instructor, homework, source, remedy=remedy)
    confirm_latest(instructor)
    assert get_points(homework, student) == expected


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            STUDY_SOURCE.replace('name = "odds"\nquestion', 'name = "ratio"\nquestion').replace(
                '{ kind = "number" }', '{ kind = "number", step = "odds" }'
            ),
            "This version has the parts mean, ratio, bet, but students were given the parts mean, odds, bet.",
        ),
        (SELECT_ALL_SOURCE, "This version has one question without parts"),
    ],
    ids=["renamed", "removed"],
)
def test_a_version_with_other_parts_is_refused(course, instructor, student, source, message):
    homework = make_study_assignment(course)
    publish_study(course, source)
    assert message in extract_main_text(post_change(instructor, homework, "mend:coin-study"))


def test_graded_working_is_regraded_unless_its_steps_differ(course, instructor, student):
    entry = STUDY_ENTRY | {"grade_working": True}
    homework = make_study_assignment(course, WRONG_ODDS_SOURCE, problems=[entry])
    names = [row.part for row in homework.assignment_problems.all()]
    submit_study_answers(homework, student, *("1.5" if name == "odds" else None for name in names))
    renamed = propose_correction(instructor, homework, STUDY_SOURCE.replace("failure", "miss"))
    assert "Keep the names and order of these steps" in renamed.error
    propose_correction(instructor, homework)
    confirm_latest(instructor)
    assert [points > 0 for points in get_part_points(homework, student)] == [name == "odds" for name in names]


@pytest.mark.parametrize("kind", ["distribution", "expression", "table", "multiple"])
def test_an_edit_that_changes_no_key_is_reported_as_such_for_each_answer_type(
    course, instructor, student, kind
):
    source = next((problem.source for problem in bank().values() if problem.kind == kind), SELECT_ALL_SOURCE)
    homework = make_study_assignment(course, source)
    problem_instance = get_problem_instance(homework, student)
    variant = problem_instance.variant.engine_variant
    assert variant.problem.kind == kind
    make_submission(problem_instance, variant.format_entry(variant.key))
    counts = count_effects(propose_correction(instructor, homework, source + "\n# A comment\n"))
    assert (counts["all"], counts["changed_keys"], counts["falls"]) == (1, 0, 0)
    confirm_latest(instructor)
    page = get_page_text(instructor, build_url("student-work", homework, student.pk))
    assert "Mark 4 of 4" in page
    assert "Right" in page


def test_a_quiz_is_regraded_with_the_final_entries_to_earlier_parts(course, instructor, student):
    quiz = make_study_assignment(course, WRONG_ODDS_SOURCE, "quiz")
    submit_study_answers(quiz, student)
    for number, text in enumerate(["0.7", "2.33"], 1):
        ProblemInstance.objects.filter(number=number).update(draft=text, draft_at=get_past_time(minutes=58))
    quiz.assignment_instances.update(started_at=get_past_time(minutes=59))
    assert get_part_points(quiz, student) == [0, 0, 0]
    regrade = propose_correction(instructor, quiz)
    assert "right by follow-through under the new key" in get_page_text(
        instructor, regrade.get_absolute_url()
    )
    confirm_latest(instructor)
    assert get_part_points(quiz, student) == [0, 1, 0]


def test_only_the_changed_part_of_paper_work_is_marked_again_by_hand(course, instructor, student):
    exam = make_study_assignment(course, WRONG_ODDS_SOURCE, "paper")
    submit_study_answers(exam, student)
    for part in exam.assignment_problems.all():
        create_override(exam, student, 1, assignment_problem=part)
    propose_correction(instructor, exam)
    response = make_client(instructor).get(confirm_latest(instructor).get_absolute_url())
    [link] = response.context["grid_links"]
    assert "Re-mark 1 answer to (b)" in extract_main_text(response)
    assert "Problem 1(b): the key was 3.00, and is now 1.50" in get_page_text(instructor, link.url)
    assert get_part_points(exam, student) == [1, 1, 1]


@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_new_entry_for_an_earlier_part_leaves_retained_credit(course, instructor, student, is_reopened):
    quiz = make_study_assignment(course, WRONG_ODDS_SOURCE, "quiz")
    submit_study_answers(quiz, student)
    ProblemInstance.objects.filter(number=2).update(draft="3", draft_at=get_past_time(minutes=58))
    quiz.assignment_instances.update(started_at=get_past_time(minutes=59))
    assert get_part_points(quiz, student) == [0, 1, 0]
    propose_correction(instructor, quiz)
    confirm_latest(instructor)
    assert get_part_points(quiz, student) == [0, 1, 0]
    make_client(student).post(get_assignment_url(quiz, "draft", 1), {"answer": "0.6", "sequence": 1})
    if is_reopened:
        reopen_quizzes(quiz.assignment_instances.all())
    else:
        decide_late_entries(quiz, [LateEntry.objects.get().pk], instructor, accept=True)
    assert get_part_points(quiz, student) == [2, 1, 0]
