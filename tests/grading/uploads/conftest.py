import pytest
from django.utils import timezone

from grading.uploads.services import store_upload
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.written_factories import PAPER_TASK


@pytest.fixture
def homework(course, student):
    return make_assignment(course, problems=[{"pool": [PAPER_TASK], "points": 5}])


@pytest.fixture
def problem(homework, student):
    return get_problem_instance(homework, student)


@pytest.fixture
def upload(problem):
    return lambda name, content: store_upload(problem, name, content, timezone.now())
