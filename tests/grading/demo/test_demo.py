import io
import re
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.core.management import call_command
from django.urls import reverse

from bayes_practice.cli import main
from courses.accounts.tokens import get_setup_path
from courses.models import Course, Membership, User
from courses.services import create_course
from grading.demo.services import create_empty_sample_course, enrol_sample_users, reset_sample_passwords
from grading.models import AnswerFile, Grade, RegradeRequest, SavedSet
from grading.scores.gradebook import Gradebook
from jobs.testing import run_jobs
from practice.models import IssuedVariant, Submission
from tests.factories import PASSWORD, make_client
from tests.grading.marks_helpers import build_url
from tests.historical_models import get_historical_apps


def run_demo_command():
    output = io.StringIO()
    call_command("demo", stdout=output)
    return dict(re.findall(r"(sample:\w+) +(\w+)$", output.getvalue(), re.MULTILINE))


@pytest.mark.slow
def test_the_sample_course_is_populated_once_and_leaves_real_data_unchanged(course, instructor, student):
    first = run_demo_command()
    sample = Course.objects.exclude(pk=course.pk).get()
    rows = Gradebook(sample).load_rows(sample.memberships.filter(role="student"))
    states = {mark.state for row in rows for mark in row.marks}
    assert states == {
        "scored",
        "missing",
        "excused",
        "unrecorded",
        "scheduled",
        "open",
        "underway",
        "unmarked",
    }
    teacher = User.objects.get(username="sample:instructor")
    assert teacher.check_password(first["sample:instructor"])
    assert (teacher.is_administrator, teacher.is_instructor) == (False, False)
    for assignment in sample.assignments.all():
        for page in (
            build_url("item-analysis", assignment),
            build_url("student-work", assignment, rows[0].student.pk),
        ):
            assert make_client(teacher).get(page).status_code == 200
    report = sample.assignments.get(title__startswith="Report 1")
    [progress] = make_client(teacher).get(build_url("grading-progress", report)).context["rows"]
    assert (progress.graded_count, progress.left_count, len(progress.graders)) == (18, 14, 2)
    scans = make_client(teacher).get(build_url("scans", sample.assignments.get(title="Paper quiz")))
    status = scans.context["status"]
    assert (status.pages.placed_count, status.unresolved.page_count) == (35, 1)
    assert 0 < status.unresolved.review_count == 3 * 35 - status.accepted_count < 3 * 35
    assert RegradeRequest.objects.get().replied_at is None

    create_course(teacher, "A real course")
    answers = Submission.objects.count()
    second = run_demo_command()
    assert (Course.objects.count(), Submission.objects.count()) == (3, answers)
    assert second.keys() == {"sample:assistant", "sample:student"}
    assert second["sample:student"] != first["sample:student"]
    assert User.objects.get(pk=teacher.pk).check_password(first["sample:instructor"])
    assert User.objects.get(pk=student.user_id).check_password(PASSWORD)
    assert course.memberships.count() == 2

    assert main(["remove-sample"]) == 0
    assert set(Course.objects.values_list("title", flat=True)) == {course.title, "A real course"}
    assert set(User.objects.all()) == {instructor.user, student.user, teacher}
    assert (IssuedVariant.objects.count(), Submission.objects.count()) == (0, 0)
    assert (AnswerFile.objects.count(), Grade.objects.count()) == (0, 0)


@pytest.fixture
def sample_course(db):
    """The sample course's people, without their work."""
    course = create_empty_sample_course().course
    enrol_sample_users(course)
    return course


def test_the_administrator_removes_the_sample_course_and_its_accounts(sample_course, administrator, outsider):
    Membership.objects.create(course=sample_course, user=outsider, name="Ana")
    client, url = make_client(administrator), reverse("grading:remove-sample-course")
    assert url in client.get(reverse("courses:site")).text
    assert "1 of its students is not a sample student" in client.get(url).text
    client.post(url, {"title": sample_course.title})
    run_jobs()
    assert (Course.objects.count(), set(User.objects.all())) == (0, {administrator, outsider})


def test_the_command_requires_force_to_delete_real_students(sample_course, capsys):
    Membership.objects.create(course=sample_course, name="Ana")
    assert main(["remove-sample"]) == 1
    assert "--force" in capsys.readouterr().err
    assert sample_course.memberships.filter(dropped=False).count() == 39
    assert main(["remove-sample", "--force"]) == 0
    assert (Course.objects.count(), User.objects.count()) == (0, 0)


@pytest.fixture
def old_sample_instructor(sample_course):
    """The state that release 0.1.0 left after `--demo` on a new site."""
    Course.objects.update(is_sample=False)
    User.objects.filter(username="sample:instructor").update(is_instructor=True, is_administrator=True)
    return User.objects.get(is_administrator=True)


def run_migration(user):
    [name] = [
        file.stem for file in Path(apps.get_app_config("grading").path).glob("migrations/*_sample_*.py")
    ]
    import_module(f"grading.migrations.{name}").restrict_sample_accounts(get_historical_apps(), None)
    user.refresh_from_db()


def test_the_upgrade_demotes_the_sample_instructor_and_restores_the_setup_link(old_sample_instructor):
    user = old_sample_instructor
    assert get_setup_path() is None
    run_migration(user)
    assert (user.is_instructor, user.is_administrator, Course.objects.get().is_sample) == (False, False, True)
    make_client(None).post(get_setup_path(), {"name": "Olga", "username": "olga", "password": PASSWORD})
    assert User.objects.get(is_administrator=True).username == "olga"


@pytest.mark.parametrize("use", ["course", "set", "students"])
def test_the_upgrade_keeps_a_sample_instructor_who_is_in_real_use(use, old_sample_instructor, sample_course):
    user = old_sample_instructor
    if use == "course":
        url = create_course(user, "STAT 310").course.get_absolute_url()
    elif use == "set":
        url = SavedSet.objects.create(owner=user, title="Mine").get_absolute_url()
    else:
        Membership.objects.create(course=sample_course, name="Ana", email="ana@example.edu")
        url = sample_course.get_absolute_url()
    run_migration(user)
    assert (user.is_instructor, user.is_administrator) == (True, False)
    assert reset_sample_passwords(sample_course)["sample:instructor"] == ""
    assert main(["remove-sample", "--force"]) == 0
    assert make_client(user).get(url).status_code == 200
    make_client(user).post(get_setup_path())
    assert User.objects.get(is_administrator=True) == user
    assert create_empty_sample_course().user.username == "sample:instructor_2"


def test_the_upgrade_leaves_a_renamed_sample_instructor_alone(old_sample_instructor):
    user = old_sample_instructor
    User.objects.filter(pk=user.pk).update(username="olga")
    run_migration(user)
    assert (user.is_instructor, user.is_administrator, get_setup_path()) == (True, True, None)
