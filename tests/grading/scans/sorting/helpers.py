from grading.models import PrintedLayout, ScanPage
from grading.scans.sorting.rules import get_page_reference
from tests.access.forms import parse_forms
from tests.grading.factories import get_assignment_url


def list_version_layouts(exam):
    return list(PrintedLayout.objects.filter(paper__print_run__assignment=exam).order_by("pk"))


def get_references(*pages):
    return [get_page_reference(ScanPage.objects.get(pk=page.pk)) for page in pages]


def list_states(*pages):
    """Return the stored status and student of each of `pages`."""
    stored = [ScanPage.objects.get(pk=page.pk) for page in pages]
    return [
        (page.status, page.assignment_instance and page.assignment_instance.membership) for page in stored
    ]


def post_decision(client, action, page, *other_pages, **data):
    url = get_assignment_url(page.batch.assignment, "scan-page", page.pk)
    return client.post(
        url, {"action": action, "pages": get_references(page, *other_pages)} | data, follow=True
    )


def confirm_preview(client, response):
    data = dict(response.wsgi_request.POST.lists()) | {"preview_token": response.context["preview"].token}
    return client.post(response.wsgi_request.get_full_path(), data, follow=True)


def submit_group(client, response, **data):
    """Submit the form of the identities page `response`, as Enter does."""
    [form] = parse_forms(response)
    return client.post(
        form.url, form.fields | {"pages": response.context["checked_references"]} | data, follow=True
    )
