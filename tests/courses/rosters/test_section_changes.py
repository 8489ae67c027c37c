"""A class list that moves students between sections goes through the grade preview."""

from datetime import timedelta

from django.utils import timezone

from courses.models import Membership
from grading.models import SectionSchedule
from tests.courses.rosters.helpers import RosterImportPage, get_form_values
from tests.grading.factories import get_problem_instance, make_assignment, make_submission
from tests.grading.previews.helpers import find_preview_token, get_course_total


def test_section_change_that_lowers_a_grade_imports_nothing_until_confirmed(
    course, instructor, student, section_a
):
    now = timezone.now()
    homework = make_assignment(course, opens_at=now - timedelta(days=2), due_at=now - timedelta(days=1))
    SectionSchedule.objects.create(assignment=homework, section=section_a, due_at=now - timedelta(hours=1))
    for number in (1, 2):
        make_submission(get_problem_instance(homework, student, number), received_at=now - timedelta(hours=2))
    page = RosterImportPage(instructor, "Name,ID,Section\nStudent,00417,Evening\nAna Li,1001,Evening")
    page.confirm_import()

    [change] = page.response.context["preview"].changes
    assert (change.student, change.total_before, change.total_after) == (student, 100, 0)
    assert get_course_total(student) == 100
    assert not course.sections.filter(name="Evening").exists()

    data = get_form_values(page.response) | {"preview_token": find_preview_token(page.response)}
    assert page.client.post(page.response.request["PATH_INFO"], data).status_code == 302
    assert get_course_total(student) == 0
    assert Membership.objects.filter(section__name="Evening").count() == 2
