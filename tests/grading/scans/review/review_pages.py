"""Opens and posts the pages on which staff review and type answers."""

from grading.models import PaperAnswer
from tests.access.forms import FormParser
from tests.factories import add_students
from tests.grading.factories import WRONG_ANSWER, get_problem_instance
from tests.grading.scan_factories import make_exam, place_page


def make_pending_answers(course, count, text=WRONG_ANSWER, slug="disease-after-positive"):
    """Return an exam of one problem, and the rows of `count` new students in the order of the queue."""
    students = add_students(course, count)
    exam = make_exam(course, [slug])
    for student in students:
        place_page(exam, student, texts={1: text} if text is not None else {}, probability=0.5)
    rows = (get_problem_instance(exam, student) for student in students)
    return exam, sorted(rows, key=lambda row: row.variant_id)


def read_entries(response):
    """Return the fields of the form on `response` that has answers. A table has only its last cell."""
    parser = FormParser(response.wsgi_request.path)
    parser.feed(response.text)
    forms = (form.fields for form in parser.forms.values())
    return next(fields for fields in forms if any(name.startswith("variant-") for name in fields))


def post_entries(client, page, texts, **fields):
    """Post the form of `page` with `texts`, by problem instance, and follow any redirect."""
    data = read_entries(page) | {f"answer-{row.pk}": text for row, text in texts.items()} | fields
    return client.post(page.wsgi_request.get_full_path(), data, follow=True)


def get_reading(row):
    """Return the state and the text of the answer to `row`, or None."""
    return PaperAnswer.objects.filter(pk=row.pk).values_list("state", "text").first()
