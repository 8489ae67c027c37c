import zipfile

from django.urls import reverse

from bayes_practice.backups import archive
from jobs.models import JobFile
from jobs.testing import run_jobs
from practice.models import LabRun
from tests.factories import make_client
from tests.grading.factories import get_problem_instance, make_assignment
from tests.grading.grade_exports.test_exports import download_marks
from tests.jobs.test_budget import PRACTICE_SHEET_URL
from tests.practice.lab.test_lab import SHORT_RUN, TARGET_URL, complete_run


def test_a_restore_keeps_graded_runs_and_drops_disposable_draws_and_files(
    transactional_db, student, instructor, tmp_path
):
    problem_instance = get_problem_instance(
        make_assignment(student.course, problems=["tune-the-proposal"]), student
    )
    client, graded_url = (
        make_client(student),
        reverse("grading:lab-problem", args=[problem_instance.variant_id]),
    )
    (graded,) = complete_run(client, graded_url, {"scale": "1"}).context["presenters"]
    (disposable,) = complete_run(client, TARGET_URL, SHORT_RUN).context["presenters"]
    client.get(PRACTICE_SHEET_URL)
    run_jobs()
    download_marks(instructor, "csv")
    assert JobFile.objects.count() == 3

    archive.write_backup(tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        archive.replace_rows(backup)

    assert (list(LabRun.objects.all()), JobFile.objects.count()) == ([graded.run], 0)
    assert client.get(graded_url).context["presenters"][0].draws.tolist() == graded.draws.tolist()
    assert "no longer kept" in client.get(TARGET_URL, {"run": disposable.run.pk}).text
    assert complete_run(client, TARGET_URL, SHORT_RUN).text.count('class="plot"') == 5
