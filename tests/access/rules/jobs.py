from jobs.models import Job
from tests.access.rule import STUDENT, Rule


def create_job(fixtures, state=Job.State.QUEUED):
    return {
        "pk": Job.objects.create(
            name="sample", queue_name="bulk", owner=fixtures.student.user, state=state
        ).pk
    }


def create_job_file(fixtures):
    args = create_job(fixtures, Job.State.DONE)
    file = Job.objects.get(**args).files.create(name="draws.csv", content_type="text/csv")
    return {**args, "file_pk": file.pk}


RULES = {
    "jobs:detail": Rule(STUDENT, create_job),
    "jobs:progress": Rule(STUDENT, create_job),
    "jobs:retry": Rule(STUDENT, lambda fixtures: create_job(fixtures, Job.State.FAILED)),
    "jobs:download": Rule(STUDENT, create_job_file),
}
