"""Reads the forms of a page, as a browser would submit them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

CSRF_FIELD = "csrfmiddlewaretoken"


@dataclass
class Form:
    method: str = "get"
    url: str = ""
    csrf_token: str = ""
    # The values that a browser would submit without any input.
    fields: dict[str, str] = field(default_factory=dict)
    # Checkboxes and radio buttons that are not checked.
    unchecked: dict[str, str] = field(default_factory=dict)
    file_fields: list[str] = field(default_factory=list)
    buttons: list[tuple[str, str]] = field(default_factory=list)
    is_htmx: bool = False


class FormParser(HTMLParser):
    def __init__(self, page_url):
        super().__init__()
        self.page_url = page_url
        self.forms = {}
        self.open_form = None
        # The form and the field name of the open <select> or <textarea>.
        self.open_field = None

    def handle_starttag(self, tag, attribute_pairs):
        attributes = {name: value or "" for name, value in attribute_pairs}
        if tag == "form":
            form = self.open_form = self.forms.setdefault(attributes.get("id") or len(self.forms), Form())
            form.method = attributes.get("method", "get").lower()
            form.url = urldefrag(urljoin(self.page_url, attributes.get("action", ""))).url
        elif tag == "option" and self.open_field:
            form, name = self.open_field
            if "selected" in attributes or not form.fields[name]:
                form.fields[name] = attributes.get("value", "")
        owner_id = attributes.get("form")
        form = self.forms.setdefault(owner_id, Form()) if owner_id else self.open_form
        if form and attributes.keys() & {"hx-get", "hx-post"}:
            form.is_htmx = True
        if form and "name" in attributes and "disabled" not in attributes:
            self.add_control(form, tag, attributes)

    def add_control(self, form, tag, attributes):
        name, value, input_type = attributes["name"], attributes.get("value", ""), attributes.get("type")
        if name == CSRF_FIELD:
            form.csrf_token = value
        elif tag == "button":
            form.buttons.append((name, value))
        elif input_type == "file":
            form.file_fields.append(name)
        elif input_type in ("checkbox", "radio"):
            (form.fields if "checked" in attributes else form.unchecked).setdefault(name, value or "on")
        elif tag in ("input", "select", "textarea"):
            form.fields[name] = value
            self.open_field = None if tag == "input" else (form, name)

    def handle_data(self, text):
        if self.open_field and self.lasttag == "textarea":
            form, name = self.open_field
            form.fields[name] += text.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag == "form":
            self.open_form = None
        elif tag in ("select", "textarea"):
            self.open_field = None


def parse_forms(response):
    """Return the forms in the <main> element of a test client's `response`."""
    if response.streaming or "html" not in response.get("Content-Type", ""):
        return []
    parser = FormParser(response.wsgi_request.get_full_path())
    parser.feed(response.text.partition("<main")[2])
    return list(parser.forms.values())


def fill_form(form):
    """Return the fields of `form` with its first button, and with text in the usual required fields."""
    required = {name: "x" for name in form.fields if name.endswith(("title", "name", "reason"))}
    filled = {name: value or required.get(name, "") for name, value in form.fields.items()}
    return filled | dict(form.buttons[:1])
