"""Go through the marks import as a browser would."""

from grading.previews.views import TOKEN_FIELD
from tests.courses.rosters.helpers import get_form_values
from tests.factories import make_client
from tests.grading.marks_helpers import build_url, make_upload
from tests.grading.previews.helpers import find_preview_token


class ImportPage:
    """One browser tab. `response` is the page that it shows."""

    def __init__(self, marker, assignment, content, **query):
        self.client, self.url = make_client(marker), build_url("import-marks", assignment, **query)
        self.response = self.client.post(self.url, {"file": make_upload(content)})

    @property
    def plan(self):
        return self.response.context["plan"]

    @property
    def question_names(self):
        return [question.name for question in self.plan.questions]

    @property
    def changed_marks(self):
        return [change.mark for change in self.plan.changes]

    @property
    def can_confirm(self):
        return find_preview_token(self.response) is not None

    def choose(self, **choices):
        self.response = self.client.post(self.url, get_form_values(self.response) | choices)
        return self

    def confirm(self, **choices):
        """Press the confirm button, or post a made-up token if the page has none."""
        return self.choose(**{TOKEN_FIELD: find_preview_token(self.response) or "0"}, **choices)
