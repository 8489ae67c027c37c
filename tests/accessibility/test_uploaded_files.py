"""Each kind of uploaded file, as the grading page shows it."""

from django.urls import reverse
from django.utils import timezone

from grading.uploads.services import store_upload
from tests.grading.factories import get_problem_instance
from tests.grading.uploads.samples import make_notebook, make_pdf, make_photograph, make_plot_output
from tests.grading.written_factories import make_written_homework, make_written_submission


def test_every_kind_of_file_is_accessible(auditor, course, student, instructor):
    homework = make_written_homework(course)
    problem = get_problem_instance(homework, student)
    output = {"output_type": "stream", "text": "mean  sd\n0.31  0.02"}
    contents = {
        f"{'IMG_0001' * 10}.jpg": make_photograph(orientation=6),
        "answer.pdf": make_pdf(page_count=2),
        "model.R": b"draws <- rbeta(1000, 2, 3)\n# " + b"x" * 200,
        "analysis.ipynb": make_notebook(output, make_plot_output(make_photograph("PNG"))),
    }
    files = [store_upload(problem, name, content, timezone.now()) for name, content in contents.items()]
    make_written_submission(problem, files=files)
    auditor.sign_in_as(instructor)
    auditor.audit_paths(reverse("grading:grade-submission", args=[course.pk, homework.pk, problem.pk]))
    page = auditor.page
    with page.expect_popup() as popup:
        page.locator(".answer-page").first.click()
    popup.value.wait_for_function("document.images[0]?.naturalHeight === 120")
    popup.value.close()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download model.R").click()
    assert download.value.path().read_bytes() == contents["model.R"]
