import pytest

from grading.rubrics.services import get_or_create_rubric
from tests.grading.written_factories import make_written_homework


@pytest.fixture
def proof(course):
    """Closed homework of 5 points, whose rubric has items of 2, 3, 3 and 2."""
    return make_written_homework(course)


@pytest.fixture
def rubric(proof):
    return get_or_create_rubric(proof.assignment_problems.get())
