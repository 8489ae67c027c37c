"""One assignment with every newer kind of problem, through submission, regrades, exports and backups."""

import io
import zipfile
from decimal import Decimal

import pytest
from django.db import connection

from bayes_engine import bank, parse_problem
from bayes_engine.parts import group_parts
from bayes_practice.backups import archive
from grading.assignments.services import publish_assignment
from grading.course.services import close_course, copy_course_with_contents, purge_course
from grading.grade_exports.archive import write_archive
from grading.issuing.services import get_or_issue_instance
from grading.models import Regrade
from grading.queries import fetch_problem_instances
from jobs.testing import run_jobs
from practice.authoring.services import create_problem
from practice.lab.services import pregenerate_variants
from practice.models import (
    IssuedVariant,
    ProblemVersion,
    StoredFile,
    load_file_content,
    load_part,
    load_problem_version,
)
from tests.bayes_engine.attachments.samples import GENERATED_SOURCE, ILLUSTRATED_FILES, ILLUSTRATED_SOURCE
from tests.bayes_engine.factories import make_multiple_problem
from tests.factories import make_client, make_membership
from tests.fixed_questions import TWO_PART_SOURCE
from tests.grading.factories import get_assignment_url, make_assignment, start_quiz
from tests.grading.marks_helpers import build_url, get_points
from tests.grading.printing.helpers import regrade_problem
from tests.practice.authoring.samples import create_published_problem
from tests.practice.lab.test_parts import SAMPLED

TOTAL_POINTS = Decimal(24)


@pytest.fixture
def entries(instructor):
    """Twelve problems for each student, at 2 points each."""
    illustrated = create_problem(instructor, "Trees", ILLUSTRATED_SOURCE, "", ILLUSTRATED_FILES)
    problem = parse_problem(ILLUSTRATED_SOURCE, illustrated.slug, files=ILLUSTRATED_FILES)
    illustrated.published, illustrated.published_number = ProblemVersion.from_problem(problem), 1
    illustrated.save()
    sources = (GENERATED_SOURCE, TWO_PART_SOURCE, SAMPLED.source, make_multiple_problem().source)
    own_slugs = [illustrated.slug, *(create_published_problem(instructor, text).slug for text in sources)]
    slugs = ["beta-posterior", "write-the-kernel", "discrete-posterior", *own_slugs]
    return [
        *({"pool": [slug], "points": 2} for slug in slugs),
        {"pool": ["beta-binomial-study", "beta-mean"], "pick": 2, "points": 2},
        {
            "pool": ["disease-after-positive", "which-is-conjugate"],
            "pick": 2,
            "points": 2,
            "grade_working": True,
        },
    ]


def submit_keys(assignment, student):
    """Submit the key of every part through the student's pages, and return the rows."""
    client, rows = make_client(student), fetch_problem_instances(get_or_issue_instance(assignment, student))
    if assignment.is_quiz:
        assert start_quiz(assignment, student)
    for row in rows:
        variant = row.variant.engine_variant
        text = variant.format_entry(variant.key)
        if assignment.is_quiz:
            url = get_assignment_url(assignment, "draft", row.number)
            assert client.post(url, {"answer": text, "sequence": 1}).json()["saved"]
        else:
            suffix = row.part_letter and f"-{row.part_letter}"
            data = {"action": f"answer{suffix}", f"answer{suffix}": text}
            assert client.post(get_assignment_url(assignment, "problem", row.number), data).status_code < 400
    assert client.get(get_assignment_url(assignment)).status_code == 200
    return rows


def assert_pages_render(instructor, assignment, student):
    urls = [
        build_url("student-work", assignment, student.pk),
        *(build_url(name, assignment) for name in ("item-analysis", "regrade", "enter-marks")),
        build_url("gradebook", assignment.course),
        assignment.get_absolute_url(),
    ]
    assert [url for url in urls if make_client(instructor).get(url).status_code != 200] == []
    assert make_client(student).get(get_assignment_url(assignment)).status_code == 200


@pytest.mark.parametrize("kind", ["homework", "quiz"])
def test_keys_earn_full_points_before_and_after_a_regrade(clock, course, instructor, student, entries, kind):
    assignment = make_assignment(course, kind, entries)
    run_jobs()
    submit_keys(assignment, student)
    submit_keys(assignment, instructor)
    clock.advance(days=2)
    assert get_points(assignment, student) == (TOTAL_POINTS, TOTAL_POINTS)
    for first_part, *_ in group_parts(assignment.assignment_problems.all()):
        problem = first_part.version.problem
        edited = parse_problem(f"{problem.source}\n# edited", problem.slug, files=problem.files)
        regrade_problem(instructor, first_part, Regrade.Action.REKEY, ProblemVersion.from_problem(edited))
        assert set(first_part.regrades.get().changes.values_list("is_key_changed", flat=True)) == {False}
    assert get_points(assignment, student) == (TOTAL_POINTS, TOTAL_POINTS)
    assert_pages_render(instructor, assignment, student)


@pytest.mark.parametrize(
    ("slug", "right_formula", "wrong_formula"),
    [
        ("beta-posterior", '"Beta(a_post, b_post)"', '"Beta(a_post + 50, b_post)"'),
        ("write-the-kernel", '"a - 1 + x"', '"a + 50 + x"'),
    ],
)
def test_a_regrade_corrects_a_key_for_current_and_later_students(
    clock, course, instructor, student, slug, right_formula, wrong_formula
):
    source = bank()[slug].source
    problem = create_published_problem(instructor, source.replace(right_formula, wrong_formula, 1))
    corrected = parse_problem(source, problem.slug)
    quiz = make_assignment(course, "quiz", [problem.slug])
    (row,) = fetch_problem_instances(get_or_issue_instance(quiz, student))
    variant = corrected.given(**row.variant.params)
    start_quiz(quiz, student)
    data = {"answer-1": variant.format_entry(variant.key), "action": "save"}
    make_client(student).post(get_assignment_url(quiz), data)
    clock.advance(hours=2)
    assert get_points(quiz, student) == (0, 1)
    regrade_problem(
        instructor, row.assignment_problem, Regrade.Action.REKEY, ProblemVersion.from_problem(corrected)
    )
    assert get_points(quiz, student) == (1, 1)
    page = make_client(instructor).get(row.assignment_problem.regrades.get().get_absolute_url())
    assert "right under the new key" in page.text
    (new_row,) = fetch_problem_instances(get_or_issue_instance(quiz, make_membership(course, "newcomer")))
    assert new_row.variant.problem.source == source


@pytest.mark.django_db(transaction=True)
def test_a_restored_backup_has_the_same_points_and_files(course, instructor, student, entries, tmp_path):
    homework = make_assignment(course, problems=entries)
    run_jobs()
    submit_keys(homework, student)
    archive.write_backup(tmp_path / "site.zip")
    with zipfile.ZipFile(tmp_path / "site.zip") as backup:
        archive.replace_rows(backup)
    connection.check_constraints()
    for loader in (load_file_content, load_problem_version, load_part):
        loader.cache_clear()
    assert get_points(homework, student) == (TOTAL_POINTS, TOTAL_POINTS)
    assert_pages_render(instructor, homework, student)
    output = io.BytesIO()
    write_archive(course, output, lambda completed, total: None)
    with zipfile.ZipFile(output) as course_archive:
        files = {name.rpartition("/")[2]: course_archive.read(name) for name in course_archive.namelist()}
    assert ILLUSTRATED_FILES.items() <= files.items()


def test_a_copy_outlives_its_course_and_deleting_both_leaves_nothing(course, instructor, student, entries):
    make_assignment(course, problems=entries)
    run_jobs()
    own_slugs = list(course.problems.values_list("slug", flat=True))
    copy = copy_course_with_contents(instructor, "Next year", "2028", 0)
    close_course(course)
    purge_course(course)
    homework, newcomer = copy.assignments.get(), make_membership(copy, "newcomer")
    publish_assignment(homework)
    run_jobs()
    submit_keys(homework, newcomer)
    assert get_points(homework, newcomer) == (TOTAL_POINTS, TOTAL_POINTS)
    pregenerate_variants(copy.problems.get(published__title=SAMPLED.title).published, 1)
    run_jobs()
    close_course(copy)
    purge_course(copy)
    assert not IssuedVariant.objects.exists()
    assert not ProblemVersion.objects.filter(slug__in=own_slugs).exists()
    assert not StoredFile.objects.exists()
