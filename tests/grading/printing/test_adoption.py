"""Paper work takes the problems and numbers of the papers that were printed for it."""

import pytest

from bayes_engine.problem_sets import SetEntry
from courses.memberships.services import erase_student
from courses.relations import transfer_references
from grading.assignments import services
from grading.course.services import close_course, copy_course_with_contents, purge_course
from grading.issuing.services import get_or_issue_instance
from grading.models import Assignment, PrintedProblem, PrintRun, ProblemInstance
from jobs.testing import run_jobs
from practice.models import IssuedVariant
from tests.factories import make_client, make_membership
from tests.grading.factories import SLUGS, get_assignment_url, get_problem_instance, make_assignment, make_set
from tests.grading.marks_helpers import create_override, extract_main_text, get_past_time, get_points
from tests.grading.printing.helpers import (
    assert_has_paper,
    build_runs_data,
    choose_runs,
    complete_print_run,
    download_texts,
    edit_problem,
    get_issued_content,
    get_printed_content,
    make_paper_work,
    queue_print_run,
    reprint_run,
)
from tests.practice.authoring.samples import SEEDS_SOURCE, create_published_problem

QUESTION = "Which papers do the students take?"
PAST = {"opens_at": get_past_time(days=3), "due_at": get_past_time(days=1)}


def assert_adopted(assignment, *runs):
    assert set(assignment.print_runs.all()) == set(runs)
    for paper in (paper for run in runs for paper in run.papers.exclude(membership=None)):
        assert_has_paper(assignment, paper.membership, paper)


def set_entries(problem_set, *problems):
    problem_set.set_entries(map(SetEntry.model_validate, problems))
    problem_set.save()


def test_results_and_the_dispute_page_show_the_named_paper(problem_set, instructor, student):
    run = complete_print_run(instructor, problem_set)
    exam = make_paper_work(problem_set, **PAST)
    assert_adopted(exam, run)
    create_override(exam, student, 5)
    paper = run.papers.get(membership=student)
    variant = paper.problems.get(number=1).variant.engine_variant
    for page in (
        make_client(student).get(get_assignment_url(exam)),
        make_client(instructor).get(get_assignment_url(exam, "student-work", student.pk)),
    ):
        assert f"version {paper.code}" in extract_main_text(page)
        assert variant.format_answer(variant.key).strip("$") in extract_main_text(page)
    assert IssuedVariant.objects.count() == 6


def test_a_draft_says_which_papers_it_will_take_and_takes_them(problem_set, instructor):
    draft, client = make_paper_work(problem_set, published=False), make_client(instructor)
    run = complete_print_run(instructor, problem_set)
    set_entries(problem_set, "beta-sd")
    assert "those edits are left out" in extract_main_text(client.get(draft.get_absolute_url()))
    client.post(get_assignment_url(draft, "trial"))
    response = client.post(get_assignment_url(draft, "assignment-state"), {"action": "publish"}, follow=True)
    assert "with the problems and numbers of the papers printed on" in response.text
    assert_adopted(draft, run)


def test_a_problem_edited_after_printing_is_adopted_as_printed(course, instructor, student):
    problem = create_published_problem(instructor)
    problem_set, printed_version = make_set(course, [problem.slug]), problem.published
    run = complete_print_run(instructor, problem_set)
    edit_problem(problem, SEEDS_SOURCE.replace("Sprouting seeds", "Sprouting beans"))
    exam = make_paper_work(problem_set)
    assert_adopted(exam, run)
    assert exam.assignment_problems.get().version == printed_version != problem.published


def test_runs_for_each_section_are_adopted_together(problem_set, instructor, section_a, section_b):
    runs = [
        complete_print_run(instructor, problem_set, section=section.pk) for section in (section_a, section_b)
    ]
    assert_adopted(make_paper_work(problem_set), *runs)


def test_a_problem_edited_between_two_sections_runs_is_offered_for_a_regrade(
    course, instructor, student, classmate
):
    problem = create_published_problem(instructor)
    problem_set = make_set(course, [problem.slug])
    first = complete_print_run(instructor, problem_set, section=student.section_id)
    edit_problem(problem, SEEDS_SOURCE.replace("You plant", "You sow"))
    second, exam = (
        complete_print_run(instructor, problem_set, section=classmate.section_id),
        make_paper_work(problem_set),
    )
    assert_adopted(exam, first, second)
    assert "There is a newer version" in extract_main_text(
        make_client(instructor).get(exam.get_absolute_url())
    )


def test_a_run_that_is_still_queued_is_adopted_and_printed_with_the_same_numbers(problem_set, instructor):
    run = queue_print_run(instructor, problem_set)
    exam = make_paper_work(problem_set)
    run_jobs()
    assert_adopted(exam, run)
    assert PrintedProblem.objects.count() == 6


def test_a_large_class_is_given_its_papers_by_a_worker(problem_set, instructor, monkeypatch):
    monkeypatch.setattr(services, "MAX_PROBLEMS_PER_REQUEST", 0)
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    assert not exam.assignment_instances.exists()
    run_jobs()
    assert exam.assignment_instances.count() == 2
    assert_adopted(exam, run)


@pytest.mark.parametrize("second", [{}, {"what": "versions", "versions": 2}])
def test_several_runs_are_asked_about_with_none_preselected(problem_set, instructor, student, second):
    first, _ = (
        complete_print_run(instructor, problem_set),
        complete_print_run(instructor, problem_set, **second),
    )
    exam, client = make_paper_work(problem_set, **PAST), make_client(instructor)
    create_override(exam, student, 5)
    assert QUESTION in extract_main_text(client.get(exam.get_absolute_url()))
    options = client.get(get_assignment_url(exam, "printed-papers")).context["runs_form"].options
    assert [option.is_checked for option in options] == [False, False]
    for page in (
        make_client(student).get(get_assignment_url(exam)),
        client.get(get_assignment_url(exam, "student-work", student.pk)),
    ):
        assert "on record" in extract_main_text(page)
        assert 'class="question"' not in page.text
        assert "Worked solution" not in page.text

    choose_runs(instructor, exam, first)
    assert_adopted(exam, first)
    assert QUESTION not in extract_main_text(client.get(exam.get_absolute_url()))
    assert not IssuedVariant.objects.filter(problem_instance=None, printed_problems=None).exists()


def test_the_dispute_page_names_no_problem_until_the_paper_is_known(problem_set, instructor, student):
    set_entries(problem_set, {"pool": list(SLUGS), "pick": 1})
    run, _ = complete_print_run(instructor, problem_set), complete_print_run(instructor, problem_set)
    exam, client = make_paper_work(problem_set, **PAST), make_client(instructor)
    text = extract_main_text(client.get(get_assignment_url(exam, "student-work", student.pk)))
    assert "Problem 1" in text
    assert [title for title in map(str, exam.assignment_problems.all()) if title in text] == []

    choose_runs(instructor, exam, run)
    title = run.papers.get(membership=student).problems.get().variant.problem.title
    assert f"1. {title}" in extract_main_text(
        client.get(get_assignment_url(exam, "student-work", student.pk))
    )


def test_choosing_another_run_replaces_problems_points_and_numbers(problem_set, instructor):
    first = complete_print_run(instructor, problem_set)
    set_entries(problem_set, {"problem": "beta-sd", "points": 7})
    second, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    assert "different problems or points" in extract_main_text(choose_runs(instructor, exam, first, second))
    for run in (first, second, first):
        choose_runs(instructor, exam, run)
        assert_adopted(exam, run)


def test_marks_for_problems_keep_a_run_with_other_problems_out(problem_set, instructor, student):
    first = complete_print_run(instructor, problem_set)
    exam = make_paper_work(problem_set)
    create_override(
        exam, student, 1, assignment_problem=get_problem_instance(exam, student).assignment_problem
    )
    set_entries(problem_set, "beta-sd")
    response = choose_runs(instructor, exam, complete_print_run(instructor, problem_set))
    assert "already has marks or regrades, and these papers have different problems" in extract_main_text(
        response
    )
    assert_adopted(exam, first)


def test_marks_for_problems_survive_the_choice_of_a_run(course, instructor, student):
    problem_set = make_set(course)
    used_run, _ = complete_print_run(instructor, problem_set), complete_print_run(instructor, problem_set)
    exam = make_paper_work(problem_set)
    create_override(
        exam, student, 1, assignment_problem=get_problem_instance(exam, student).assignment_problem
    )
    choose_runs(instructor, exam, used_run)
    assert_adopted(exam, used_run)
    assert get_points(exam, student) == (1, 2)


def test_typed_totals_keep_their_maximum(problem_set, instructor, student):
    runs = []
    for points in (7, 8):
        set_entries(problem_set, {"problem": "beta-sd", "points": points})
        runs.append(complete_print_run(instructor, problem_set))
    set_entries(problem_set, {"problem": "beta-mean", "points": 7})
    exam = make_paper_work(problem_set)
    create_override(exam, student, 6)
    assert "out of 8 points, but marks were entered out of 7" in extract_main_text(
        choose_runs(instructor, exam, runs[1])
    )
    choose_runs(instructor, exam, runs[0])
    assert_adopted(exam, runs[0])
    assert exam.overrides.get().points == 6


def test_a_student_with_two_papers_gets_neither(problem_set, instructor, student, classmate):
    class_run, single_run = (
        complete_print_run(instructor, problem_set),
        complete_print_run(instructor, problem_set, student=student.pk),
    )
    exam = make_paper_work(problem_set)
    choose_runs(instructor, exam, class_run, single_run)
    assert_has_paper(exam, classmate, class_run.papers.get(membership=classmate))
    assert not get_or_issue_instance(exam, student).has_known_variants
    page = extract_main_text(make_client(instructor).get(get_assignment_url(exam, "printed-papers")))
    assert f"{class_run.papers.get(membership=student).code}, {single_run.papers.get().code}" in page


def test_printing_the_set_after_publishing_gives_the_assignment_its_papers(
    problem_set, instructor, assistant, other_assistant
):
    exam = make_paper_work(problem_set)
    runs = [complete_print_run(assistant, problem_set), complete_print_run(other_assistant, problem_set)]
    assert_adopted(exam, *runs)
    later_run = complete_print_run(instructor, problem_set)
    assert_adopted(exam, *runs)
    assert "does not use these papers yet" in extract_main_text(
        make_client(instructor).get(later_run.get_absolute_url())
    )
    assert QUESTION in extract_main_text(make_client(instructor).get(exam.get_absolute_url()))


def test_a_run_is_not_adopted_if_it_is_separate_or_its_students_have_marks(problem_set, instructor, student):
    exam = make_paper_work(problem_set)
    complete_print_run(instructor, problem_set, is_separate="on")
    assert QUESTION not in extract_main_text(make_client(instructor).get(exam.get_absolute_url()))
    create_override(exam, student, 1)
    complete_print_run(instructor, problem_set)
    assert not exam.print_runs.exists()


def test_a_later_student_has_no_paper_until_one_is_printed(problem_set, course, instructor):
    complete_print_run(instructor, problem_set)
    exam, late_student = make_paper_work(problem_set), make_membership(course, "late")
    assert "1 student has no paper on record" in extract_main_text(
        make_client(instructor).get(exam.get_absolute_url())
    )
    assert not get_or_issue_instance(exam, late_student).has_known_variants
    assert_has_paper(
        exam, late_student, complete_print_run(instructor, exam, student=late_student.pk).papers.get()
    )


def test_a_paper_printed_after_the_marking_is_not_recorded_as_taken(problem_set, instructor, student):
    complete_print_run(instructor, problem_set, what="versions", versions=2)
    exam = make_paper_work(problem_set)
    create_override(exam, student, 3)
    complete_print_run(instructor, exam)
    assert not get_or_issue_instance(exam, student).has_known_variants


def test_a_worksheet_needs_confirmation_and_is_then_recorded_for_everyone(
    problem_set, course, instructor, student, classmate
):
    run = complete_print_run(instructor, problem_set, what="worksheet")
    exam = make_paper_work(problem_set)
    assert not exam.print_runs.exists()
    choose_runs(instructor, exam, run)
    for membership in (student, classmate, make_membership(course, "late")):
        assert_has_paper(exam, membership, run.papers.get())


@pytest.mark.parametrize("kind", ["homework", "quiz"])
def test_online_work_never_takes_printed_numbers(problem_set, course, instructor, kind):
    complete_print_run(instructor, problem_set)
    online = make_assignment(course, kind, None, problem_set=problem_set)
    complete_print_run(instructor, problem_set)
    assert not online.print_runs.exists()
    assert not ProblemInstance.objects.filter(variant__printed_problems__isnull=False).exists()
    assert make_client(instructor).get(get_assignment_url(online, "printed-papers")).status_code == 404


def test_a_second_assignment_takes_only_a_run_made_for_it(problem_set, instructor):
    first_run, first = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    assert not make_paper_work(problem_set, withdrawn_at=get_past_time(days=1)).print_runs.exists()
    second_run = complete_print_run(instructor, problem_set)
    assert_adopted(make_paper_work(problem_set), second_run)
    assert_adopted(first, first_run)


def test_a_second_assignment_does_not_take_a_run_that_the_first_left_unused(problem_set, instructor):
    _, used_run = complete_print_run(instructor, problem_set), complete_print_run(instructor, problem_set)
    choose_runs(instructor, make_paper_work(problem_set), used_run)
    assert not make_paper_work(problem_set).print_runs.exists()


def test_students_get_new_numbers_when_their_run_is_removed(problem_set, instructor, student):
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    printed = get_printed_content(run.papers.get(membership=student))
    choose_runs(instructor, exam)
    assert not ProblemInstance.objects.filter(variant__printed_problems__isnull=False).exists()
    assert len(get_issued_content(exam, student)) == 3
    assert get_printed_content(run.papers.get(membership=student)) == printed


@pytest.mark.parametrize("action", ["unpublish", "delete"])
def test_the_record_outlives_the_assignment(problem_set, instructor, action):
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    before = download_texts(instructor, run)
    make_client(instructor).post(get_assignment_url(exam, "assignment-state"), {"action": action})
    assert not ProblemInstance.objects.exists()
    assert reprint_run(instructor, run) == before
    if action == "delete":
        exam = make_paper_work(problem_set, published=False)
    services.publish_assignment(Assignment.objects.get())
    assert_adopted(exam, run)


def test_a_stale_page_does_not_undo_a_colleagues_choice(problem_set, instructor):
    first, second = complete_print_run(instructor, problem_set), complete_print_run(instructor, problem_set)
    exam, client = make_paper_work(problem_set), make_client(instructor)
    stale, repeated = (build_runs_data(instructor, exam, run) for run in (second, first))
    choose_runs(instructor, exam, first)
    assert "were changed after you opened the page" in extract_main_text(
        client.post(get_assignment_url(exam, "printed-papers"), stale)
    )
    assert client.post(get_assignment_url(exam, "printed-papers"), repeated).status_code == 302
    assert_adopted(exam, first)
    assert exam.audit_entries.count() == 2


def test_an_assistant_cannot_choose_runs(problem_set, instructor, assistant):
    run, exam = complete_print_run(instructor, problem_set, what="worksheet"), make_paper_work(problem_set)
    data = build_runs_data(instructor, exam, run)
    assert make_client(assistant).post(get_assignment_url(exam, "printed-papers"), data).status_code == 403


def test_a_run_of_the_instructors_own_set_can_be_chosen(problem_set, course, instructor, student):
    run = complete_print_run(instructor, problem_set.copy_to(None, instructor.user), what="worksheet")
    exam = make_paper_work(problem_set)
    choose_runs(instructor, exam, run)
    assert_has_paper(exam, student, run.papers.get())
    assert PrintRun.objects.get().course == course


def test_merging_keeps_the_named_paper(problem_set, course, instructor, unclaimed):
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    paper, new_student = run.papers.get(membership=unclaimed), make_membership(course, "joiner")
    get_or_issue_instance(exam, new_student)
    assert transfer_references(unclaimed, new_student) == 0
    assert_has_paper(exam, new_student, paper)


def test_merging_two_students_who_have_the_worksheet_does_not_conflict(
    problem_set, instructor, student, unclaimed
):
    run, exam = complete_print_run(instructor, problem_set, what="worksheet"), make_paper_work(problem_set)
    choose_runs(instructor, exam, run)
    assert transfer_references(unclaimed, student) == 0
    assert_has_paper(exam, student, run.papers.get())


def test_erasing_a_student_takes_their_paper_and_no_other(problem_set, instructor, student, classmate):
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    erase_student(student)
    assert_has_paper(exam, classmate, run.papers.get())
    assert IssuedVariant.objects.count() == 3


def test_a_course_copy_has_no_papers_and_deletion_leaves_none(problem_set, course, instructor):
    run, exam = complete_print_run(instructor, problem_set), make_paper_work(problem_set)
    copied = copy_course_with_contents(instructor, "Next term", "", 100).assignments.get()
    services.publish_assignment(copied)
    assert not copied.print_runs.exists()
    assert_adopted(exam, run)
    close_course(course)
    purge_course(course)
    assert (PrintRun.objects.count(), IssuedVariant.objects.count()) == (0, 0)
