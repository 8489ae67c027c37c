"""Periodic tasks were named by their module and function. They now have explicit names."""

from django.db import migrations

NEW_NAMES = {
    ("bayes_practice.idempotency.tasks", "prune_form_submissions"): "prune-form-submissions",
    ("courses.tasks", "prune"): "prune-accounts",
    ("courses.tasks", "schedule_mail"): "schedule-mail",
    ("grading.course.deletion", "resume_purges"): "resume-course-purges",
    ("grading.tasks", "mark_expired_quizzes"): "finalize-expired-quizzes",
    ("jobs.tasks", "sweep"): "recover-expired-jobs",
    ("jobs.tasks", "prune"): "prune-jobs",
    ("jobs.tasks", "delete_inaccessible_jobs"): "delete-inaccessible-jobs",
    ("practice.lab.tasks", "prune_the_lab"): "prune-lab",
}


def rename_schedules(apps, schema_editor):
    for path, name in NEW_NAMES.items():
        apps.get_model("jobs", "Schedule").objects.filter(name=".".join(path)).update(name=name)


def restore_schedule_names(apps, schema_editor):
    for path, name in NEW_NAMES.items():
        apps.get_model("jobs", "Schedule").objects.filter(name=name).update(name=".".join(path))


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_versioned_json")]

    operations = [migrations.RunPython(rename_schedules, restore_schedule_names)]
