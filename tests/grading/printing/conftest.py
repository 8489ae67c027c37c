import pytest

from tests.grading.factories import make_set
from tests.grading.printing.helpers import POOLED_ENTRIES


@pytest.fixture
def problem_set(course, instructor, student, classmate):
    """A set with a pool, in a course with one student in each of two sections."""
    return make_set(course, POOLED_ENTRIES, title="Midterm")
