"""Showing and serving uploaded files. The access rules test who may fetch them."""

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.template.loader import render_to_string
from django.urls import reverse

from grading.models import WrittenSubmission
from grading.uploads.presenters import get_page_url, prefetch_files
from grading.uploads.queries import fetch_file_rows
from tests.grading.uploads.samples import make_notebook, make_photograph, make_plot_output
from tests.grading.written_factories import make_answer_file, make_written_submission


def get_download_url(file):
    return reverse("grading:answer-file", args=[file.pk])


def render_work(written_submission, **context):
    return render_to_string(
        "grading/written/work.html", {"written_submission": written_submission, **context}
    )


@pytest.fixture
def file(problem):
    return make_answer_file(problem, "Ada Lovelace.jpeg")


def test_a_download_is_never_active_content(client, student, upload):
    content = b"<script>alert(1)</script>"
    client.force_login(student.user)
    response = client.get(get_download_url(upload('a";b.html', content)))
    assert (response.content, response["Content-Type"]) == (content, "text/plain")
    assert response["Content-Disposition"] == 'attachment; filename="a_b.txt"'
    assert response["Content-Security-Policy"] == "sandbox; default-src 'none'"
    assert response["X-Content-Type-Options"] == "nosniff"
    assert "no-store" in response["Cache-Control"]


def test_a_cached_image_is_used_only_after_access_is_checked(
    client, instructor, classmate, file, django_assert_max_num_queries
):
    url = get_page_url(file.pages.get())
    client.force_login(instructor.user)
    # On PostgreSQL the content is a row too.
    with django_assert_max_num_queries(4 if connection.vendor == "postgresql" else 3):
        response = client.get(url)
    assert (response["Content-Type"], response["Cache-Control"]) == ("image/jpeg", "private, no-cache")
    assert response["Content-Security-Policy"] == "sandbox; default-src 'none'"
    headers = {"If-None-Match": response["ETag"]}
    assert client.get(url, headers=headers).status_code == 304
    client.force_login(classmate.user)
    assert client.get(url, headers=headers).status_code == 404


def test_only_staff_see_a_dropped_students_file(client, student, instructor, file):
    student.dropped = True
    student.save()
    for membership, expected in ((student, 404), (instructor, 200)):
        client.force_login(membership.user)
        assert client.get(get_download_url(file)).status_code == expected


def test_anonymous_grading_hides_the_name_from_staff(client, homework, problem, student, instructor, file):
    homework.is_graded_anonymously = True
    homework.save()
    for membership, name in ((student, file.name), (instructor, f"answer-{file.pk.hex[:8]}.jpeg")):
        client.force_login(membership.user)
        assert client.get(get_download_url(file))["Content-Disposition"] == f'attachment; filename="{name}"'
    work = make_written_submission(problem, files=[file])
    assert file.name in render_work(work)
    assert file.name not in render_work(work, is_anonymous=True)


def test_lost_content_is_reported(client, student, file):
    default_storage.delete(file.content.storage_name)
    client.force_login(student.user)
    assert "restore it from a backup" in client.get(get_download_url(file)).text


def test_prefetched_work_is_shown_without_a_query(problem, file, upload, django_assert_num_queries):
    output = {"output_type": "stream", "text": "<img src=x>"}
    notebook = upload("a.ipynb", make_notebook(output, make_plot_output(make_photograph("PNG"))))
    make_written_submission(problem, files=[file, notebook])
    work = WrittenSubmission.objects.get()
    with django_assert_num_queries(3):
        prefetch_files([work])
        html = render_work(work)
    assert "&lt;img src=x&gt;" in html
    assert f'src="{get_page_url(notebook.pages.get())}" width="120" height="80"' in html
    assert "<math" in html


def test_the_raw_query_loads_the_rows_that_the_orm_does(file, assistant, outsider):
    instance = file.problem_instance.assignment_instance
    expected = (instance.assignment, instance.membership, assistant, file.pages.get().image)
    rows = fetch_file_rows(file.pk, assistant.user_id, 1)
    assert (rows, rows.viewer.course) == (expected, assistant.course)
    assert fetch_file_rows(file.pk, assistant.user_id, 2).page_image is None
    assert fetch_file_rows(file.pk, outsider.pk, 1) is None
