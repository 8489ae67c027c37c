import pytest

from tests.grading.scan_factories import make_batch, make_exam


@pytest.fixture
def exam(course, student, classmate, instructor):
    return make_exam(course)


@pytest.fixture
def batch(exam):
    return make_batch(exam)
