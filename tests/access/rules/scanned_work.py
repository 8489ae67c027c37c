from tests.access.rule import STAFF_OF_STUDENT, Rule
from tests.grading.scan_factories import make_exam, place_page


def create_page(fixtures):
    student = fixtures.student
    return {"page_id": place_page(make_exam(fixtures.course), student).pk}


RULES = {"grading:scan-image": Rule(STAFF_OF_STUDENT, create_page)}
