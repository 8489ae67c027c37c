"""Work on a problem with parts through changes of points, course copies, archives, merges and erasure."""

import csv
import io
import json
from decimal import Decimal
from zipfile import ZipFile

from courses.memberships.services import _merge_memberships, erase_student
from grading.assignments.max_points import set_max_points
from grading.course.services import copy_course_with_contents
from grading.grade_exports.archive import write_archive
from practice.models import IssuedVariant, Submission
from tests.grading.marks_helpers import create_override, get_points
from tests.grading.study_helpers import (
    STUDY_ENTRY,
    get_part_points,
    make_study_assignment,
    submit_study_answers,
)


def test_new_points_are_divided_among_the_parts_and_scale_their_overrides(course, student):
    homework = make_study_assignment(course, problems=[STUDY_ENTRY, "beta-mean"])
    submit_study_answers(homework, student, "0.6")
    create_override(homework, student, 0.5, assignment_problem=homework.assignment_problems.get(part="odds"))
    set_max_points(homework, None, points_by_position={0: Decimal(10), 1: Decimal(1)})
    assert list(homework.assignment_problems.values_list("points", flat=True)) == [5, 2.5, 2.5, 1]
    assert get_part_points(homework, student) == [5, 1.25, 0, 0]
    assert get_points(homework, student) == (6.25, 11)


def test_a_course_copy_has_each_problem_once_with_its_total_points(course, instructor):
    entries = [STUDY_ENTRY, {"pool": ["beta-mean", "disease-after-positive"], "grade_working": True}]
    homework = make_study_assignment(course, problems=entries, rounding_credit=40)
    set_max_points(homework, None, points_by_position={0: Decimal(6)})
    copy = copy_course_with_contents(instructor, "Next year", "2028", 364).assignments.get()
    assert [(entry.pool, entry.points, entry.grade_working) for entry in copy.problem_set.entries] == [
        (("coin-study",), 6, False),
        (("beta-mean", "disease-after-positive"), 1, True),
    ]
    assert copy.rounding_credit == 40


def test_the_archive_names_each_part_and_records_follow_through(course, student):
    submit_study_answers(make_study_assignment(course), student, "0.7", "2.33")
    output = io.BytesIO()
    write_archive(course, output, lambda completed, total: None)
    with ZipFile(output) as archive:
        items, submissions = (
            list(csv.DictReader(io.StringIO(archive.read(f"records/{name}.csv").decode("utf-8-sig"))))
            for name in ("items", "submissions")
        )
    assert [row["part"] for row in items] == ["mean", "odds", "bet"]
    assert [row["is_follow_through"] for row in submissions] == ["false", "true"]
    assert json.loads(submissions[1]["earlier_answers"]) == {"mean": "0.7"}


def test_merging_keeps_every_part_and_erasure_leaves_none(course, student, unclaimed):
    homework = make_study_assignment(course)
    submit_study_answers(homework, unclaimed, "0.7", "2.33")
    homework.assignment_instances.filter(membership=unclaimed).update(started_at=homework.opens_at)
    assert not _merge_memberships(student, unclaimed)
    merged = course.memberships.get(user=student.user)
    assert get_part_points(homework, merged) == [0, 1, 0]
    assert IssuedVariant.objects.count() == 3
    erase_student(merged)
    assert not IssuedVariant.objects.exists()
    assert not Submission.objects.exists()
