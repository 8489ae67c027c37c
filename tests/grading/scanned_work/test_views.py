import io
from datetime import timedelta

import pytest
from django.utils import timezone
from PIL import Image

from grading.models import AssignmentInstance, ReleasePolicy, ScanPage
from grading.scanned_work.selectors import list_work_images
from tests.factories import make_client
from tests.grading.factories import get_problem_instance
from tests.grading.scan_factories import IMAGE_SIZE, make_exam, make_scan_page, place_page


@pytest.fixture
def exam(course, student, classmate):
    now = timezone.now()
    return make_exam(
        course, release="manual", opens_at=now - timedelta(days=2), due_at=now - timedelta(days=1)
    )


def get_image_size(person, url):
    return Image.open(io.BytesIO(make_client(person).get(url).content)).size


def test_crops_have_their_stated_size(exam, student, instructor):
    page = place_page(exam, student)
    [image] = list_work_images(get_problem_instance(exam, student, 2))
    assert get_image_size(instructor, image.url) == (image.width, image.height) == (1260, 636)
    assert get_image_size(instructor, page.get_image_url(answer=1)) == (1110, 132)
    assert get_image_size(instructor, page.get_image_url(answer=3)) == IMAGE_SIZE


def test_an_unregistered_page_is_shown_whole_and_turned(exam, assistant):
    page = make_scan_page(exam, ScanPage.Status.UNREADABLE, quarter_turns=1)
    assert get_image_size(assistant, page.get_image_url(answer=1)) == IMAGE_SIZE[::-1]


def test_a_student_sees_only_their_own_pages_and_only_after_release(exam, student, classmate):
    page = place_page(exam, student)
    duplicate = make_scan_page(exam, ScanPage.Status.DUPLICATE, assignment_instance=page.assignment_instance)
    AssignmentInstance.objects.update(solutions_seen=True)
    assert make_client(student).get(page.get_image_url()).status_code == 404

    exam.released_at = timezone.now()
    exam.save()
    assert make_client(student).get(page.get_image_url()).status_code == 200
    assert make_client(student).get(duplicate.get_image_url()).status_code == 404
    assert make_client(classmate).get(page.get_image_url()).status_code == 404


def test_a_student_sees_their_pages_after_an_automatic_release(exam, student):
    page = place_page(exam, student)
    AssignmentInstance.objects.update(solutions_seen=True)
    exam.release = ReleasePolicy.CLOSED
    exam.save()
    assert make_client(student).get(page.get_image_url()).status_code == 200
