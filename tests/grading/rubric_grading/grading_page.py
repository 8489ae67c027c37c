"""Work to grade, and a client that uses the grading page as a browser does."""

import re
from html import unescape

from tests.factories import make_client
from tests.grading.factories import get_problem_instance
from tests.grading.marks_helpers import build_url
from tests.grading.written_factories import make_written_submission

SCRIPT_HEADERS = {"Accept": "application/json"}


def hand_in_work(assignment, students):
    """Hand in work for each of `students`, and return their problem instances in queue order."""
    instances = [get_problem_instance(assignment, student) for student in students]
    for instance in instances:
        make_written_submission(instance, f"The argument of instance {instance.pk}.")
    return sorted(instances, key=lambda instance: instance.variant_id)


def build_submission_url(instance, name="grade-submission", **query):
    return build_url(name, instance.assignment_instance.assignment, instance.pk, **query)


def build_queue_url(instance, **query):
    assignment = instance.assignment_instance.assignment
    return build_url("grade-problem", assignment, instance.assignment_problem_id, **query)


def extract_hidden_values(html):
    form = html.partition('id="grade-form"')[2]
    return dict(re.findall(r'<input type="hidden" name="(?!csrf)(\w+)" value="(\w*)"', form))


class GradingPage:
    """One tab of one grader. `response` is the page that it shows."""

    def __init__(self, grader, url):
        self.client = make_client(grader)
        self.response = self.client.get(url, follow=True)

    @property
    def submission(self):
        return self.response.context["submission"]

    @property
    def url(self):
        return unescape(re.search(r'id="grade-form"[^>]* action="([^"]+)"', self.response.text)[1])

    def build_data(self, item_indexes=(), **fields):
        item_ids = [self.submission.items[index].item.pk for index in item_indexes]
        return extract_hidden_values(self.response.text) | {"items": item_ids, "action": "save"} | fields

    def submit(self, item_indexes=(), **fields):
        self.response = self.client.post(self.url, self.build_data(item_indexes, **fields), follow=True)
        return self.response
