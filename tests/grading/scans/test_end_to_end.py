"""A paper is printed, filled in, scanned, uploaded and reviewed, with nothing replaced by a fake."""

import pytest

from benchmarks.simulation.answers import format_field_texts
from benchmarks.simulation.files import save_pages
from benchmarks.simulation.handwriting import fill_paper
from grading.models import PaperAnswer, PrintedLayout
from jobs.models import Job
from jobs.testing import run_jobs
from tests.factories import make_client
from tests.grading.factories import get_problem_instance
from tests.grading.marks_helpers import build_url, extract_main_text, get_points, make_closed_assignment
from tests.grading.printing.helpers import print_and_download
from tests.grading.scan_factories import confirm_reading
from tests.grading.scanned_work.helpers import release_exam
from tests.grading.scans.batches.helpers import upload_files

DPI = 150


@pytest.mark.slow
def test_a_printed_and_scanned_paper_reaches_the_gradebook(course, instructor, student, tmp_path):
    exam = make_closed_assignment(course, "paper", problems=["which-is-conjugate", "beta-mean"])
    client = make_client(instructor)
    files = print_and_download(client, build_url("print-assignment", exam), cover="on")
    pdf = next(
        content for name, content in files.items() if name.startswith("1-") and "solutions" not in name
    )
    choice, mean = (get_problem_instance(exam, student, number) for number in (1, 2))
    # A posterior mean of 17 is wrong for every variant.
    entries = {1: format_field_texts(choice.variant.engine_variant), 2: ["17"]}
    pages = fill_paper(pdf, PrintedLayout.objects.get().paper_layout, entries, dpi=DPI, seed=4)
    stack = tmp_path / "stack.pdf"
    # Upside down and in reverse order. Random scanner defects would send some variants to review.
    save_pages(stack, [page[::-1, ::-1] for page in reversed(pages)], DPI)

    upload_files(exam, instructor, {stack.name: stack.read_bytes()})
    run_jobs()
    assert list(choice.assignment_instance.scan_pages.values_list("status", flat=True)) == ["placed"] * 2
    assert PaperAnswer.objects.get(pk=choice.pk).state == PaperAnswer.State.ACCEPTED
    card = client.get(build_url("review-answers", exam), follow=True).context["card"]
    assert (card.row, card.answer.text) == (mean, "17")

    confirm_reading(mean, "17", instructor)
    assert get_points(exam, student) == (1, 2)
    release_exam(exam)
    assert "50.00" in extract_main_text(client.get(build_url("gradebook", course)))
    client.get(build_url("export-marks", course, format="csv"))
    run_jobs()
    spreadsheet = Job.objects.get(files__name__endswith=".csv").files.get()
    assert "50" in client.get(spreadsheet.get_absolute_url()).getvalue().decode().splitlines()[-1]
