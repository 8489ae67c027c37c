"""Every input of every URL, set to what people paste by accident. None may cause a server error.

The inputs are the path arguments, the fields of the page's forms, and each query parameter or POST field that
the view reads. The last group includes the fields that only htmx or a script sends.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from unittest.mock import patch
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.http import QueryDict
from django.urls import reverse

from tests.access.forms import CSRF_FIELD, fill_form, parse_forms
from tests.access.test_every_url import RULES, FixtureLookup, choose_role
from tests.factories import make_client

MARKUP = "<x-odd>"
ODD_VALUES = ("1\0", "9" * 30, "²", f'"{MARKUP}' + "ẞ💥" * 3000)
ODD_PATH_ARGUMENTS = ("0", "9" * 30)
MAX_FORM_COUNT = 4
# Links from mail and course platforms often carry a parameter that no view reads.
TRACKING_PARAMETER = "utm_source"
FRAMEWORK_FIELDS = {CSRF_FIELD, "idempotency_key"}


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict = field(default_factory=dict)
    body: dict = field(default_factory=dict)
    file_fields: tuple = ()
    is_htmx: bool = False

    def send_with(self, client):
        """Return the response. The writes are rolled back, so every request starts from the same rows."""
        url = f"{self.path}?{urlencode(self.query, doseq=True)}"
        headers = {"HX-Request": "true"} if self.is_htmx else {}
        with transaction.atomic():
            if self.method == "post":
                response = client.post(url, self.body, headers=headers)
            else:
                response = client.get(url, headers=headers)
            transaction.set_rollback(True)
        return response


@contextmanager
def record_reads():
    """Yield a list of (QueryDict, key) for each key that is looked up, whether or not it is present."""
    reads = []

    def wrap_method(method):
        def record_read(query_dict, key, *arguments, **options):
            reads.append((query_dict, key))
            return method(query_dict, key, *arguments, **options)

        return record_read

    methods = {
        name: wrap_method(getattr(QueryDict, name)) for name in ("__getitem__", "getlist", "__contains__")
    }
    with patch.multiple(QueryDict, **methods):
        yield reads


def build_form_request(form, rule_data):
    parts, fields = urlsplit(form.url), fill_form(form)
    fields |= {name: value for name, value in rule_data.items() if name in fields | form.unchecked}
    if form.method == "get":
        return Request("get", parts.path, fields, is_htmx=form.is_htmx)
    return Request(
        "post", parts.path, dict(parse_qsl(parts.query)), fields, (*form.file_fields,), form.is_htmx
    )


def select_distinct_names(names):
    """Keep one of each numbered series, such as mark-1, mark-2."""
    by_pattern = {"".join(filter(str.isalpha, name)): name for name in sorted(names, reverse=True)}
    return sorted(set(by_pattern.values()) - FRAMEWORK_FIELDS)


def generate_odd_requests(client, baseline, tested_inputs):
    """Yield (description, request) with one odd value each, since a second would hide the first.

    An input in the set `tested_inputs` is skipped, and the others are added to it.
    """
    with record_reads() as reads:
        response = baseline.send_with(client)
    if response.status_code == 405:
        return
    assert find_error(response) is None, baseline
    received = response.wsgi_request
    for part, query_dict in (("query", received.GET), ("body", received.POST)):
        values = getattr(baseline, part)
        for name in select_distinct_names({*values, *(key for read, key in reads if read is query_dict)}):
            if (baseline.path, part, name) in tested_inputs:
                continue
            tested_inputs.add((baseline.path, part, name))
            for value in ODD_VALUES:
                yield f"{part} {name}={value[:9]!r}", replace(baseline, **{part: values | {name: value}})
    for name in baseline.file_fields:
        for value in ODD_VALUES:
            upload = SimpleUploadedFile(f"{MARKUP}.csv", value.encode())
            yield f"file {name}={value[:9]!r}", replace(baseline, body=baseline.body | {name: upload})


def generate_odd_paths(name, arguments):
    for key, value in arguments.items():
        if isinstance(value, int | str):
            yield from (reverse(name, kwargs=arguments | {key: odd}) for odd in ODD_PATH_ARGUMENTS)


def find_error(response):
    if response.status_code >= 500:
        return f"status {response.status_code}: {response.exc_info and response.exc_info[1]!r}"
    if "html" in response.get("Content-Type", "") and MARKUP.encode() in response.getvalue():
        return "markup was not escaped"
    return None


@pytest.mark.parametrize("name", sorted(RULES))
def test_odd_input_causes_no_server_error(name, request, db):
    rule, fixtures = RULES[name], FixtureLookup(request)
    client = make_client(getattr(fixtures, choose_role(rule)))
    client.raise_request_exception = False
    arguments, query, data = rule.args(fixtures), rule.query(fixtures), rule.data(fixtures)
    path = reverse(name, kwargs=arguments)
    page_request = Request("get", path, query)
    page = page_request.send_with(client)
    main_request = Request("post", path, query, data) if page.status_code == 405 else page_request

    tracked = replace(main_request, query=query | {TRACKING_PARAMETER: ODD_VALUES[-1]}).send_with(client)
    assert tracked.status_code == main_request.send_with(client).status_code != 405
    assert find_error(tracked) is None

    forms = {(form.url, form.method, *list(form.fields)[:1]): form for form in parse_forms(page)}
    baselines = [build_form_request(form, data) for form in list(forms.values())[:MAX_FORM_COUNT]]
    if data or page.status_code == 405:
        baselines.append(Request("post", path, query, data))
    baselines, tested_inputs = [page_request, *baselines], set()
    cases = [
        case for baseline in baselines for case in generate_odd_requests(client, baseline, tested_inputs)
    ]
    cases += [("path", replace(main_request, path=odd)) for odd in generate_odd_paths(name, arguments)]
    errors = [
        f"{odd.method} {odd.path} with {description}: {error}"
        for description, odd in cases
        if (error := find_error(odd.send_with(client)))
    ]
    assert errors == []


def test_inputs_that_no_form_shows_are_found(client, db):
    baseline = Request("get", reverse("practice:calculator"))
    descriptions = [description for description, _ in generate_odd_requests(client, baseline, set())]
    assert {"query entry='²'", "query past='²'", "query result='²'"} <= set(descriptions)
