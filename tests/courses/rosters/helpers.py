"""Submit an import's preview page as a browser would."""

from html.parser import HTMLParser

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.factories import make_client


class _FormParser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.forms = [{}]
        self.select_name = None

    def handle_starttag(self, tag, attrs):
        attributes, values = dict(attrs), self.forms[-1]
        if tag == "form":
            self.forms.append({})
        elif tag == "select":
            self.select_name = attributes["name"]
        elif tag == "option" and ("selected" in attributes or self.select_name not in values):
            values[self.select_name] = attributes["value"]
        elif tag == "input" and "name" in attributes and attributes.get("type") != "file":
            if attributes.get("type") not in ("checkbox", "radio"):
                values[attributes["name"]] = attributes.get("value", "")
            elif "checked" in attributes:
                values[attributes["name"]] = attributes.get("value", "on")


def get_form_values(response, field_name="carried"):
    """Return the values of the form that has the field `field_name`, without buttons and one-use keys."""
    parser = _FormParser()
    parser.feed(response.text)
    values = next(form for form in parser.forms if field_name in form)
    return {
        name: value
        for name, value in values.items()
        if name not in ("csrfmiddlewaretoken", "idempotency_key")
    }


class RosterImportPage:
    """One browser tab on the roster import."""

    def __init__(self, instructor, content):
        self.client, self.course_id = make_client(instructor), instructor.course_id
        upload = SimpleUploadedFile("class", content.encode() if isinstance(content, str) else content)
        self.response = self.client.post(reverse("courses:roster", args=[self.course_id]), {"file": upload})

    def update_preview(self, **values):
        url = reverse("courses:roster", args=[self.course_id])
        self.response = self.client.post(url, get_form_values(self.response) | values)

    def confirm_import(self, **values):
        url = reverse("courses:apply-roster", args=[self.course_id])
        plan = self.response.context.get("plan")
        data = get_form_values(self.response) | {"previewed": plan.digest if plan else ""} | values
        self.response = self.client.post(url, data)

    @property
    def can_confirm(self):
        return 'name="previewed"' in self.response.text


def post_roster_preview(instructor, text):
    url = reverse("courses:roster", args=[instructor.course_id])
    return make_client(instructor).post(url, {"file": SimpleUploadedFile("class.csv", text.encode())})


def post_roster_import(instructor, page, **values):
    url = reverse("courses:apply-roster", args=[instructor.course_id])
    return make_client(instructor).post(
        url, get_form_values(page) | {"previewed": page.context["plan"].digest, **values}
    )
