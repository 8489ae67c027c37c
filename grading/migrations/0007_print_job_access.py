"""Give earlier print jobs the course and students from which access to their files is decided."""

from django.db import migrations


def add_access_fields(apps, schema_editor):
    printings = apps.get_model("grading", "Printing").objects.exclude(job=None).select_related("job")
    for printing in printings:
        job = printing.job
        job.payload["course"] = printing.course_id
        if job.result is not None:
            job.result["student_ids"] = list(
                printing.papers.exclude(member=None).values_list("member", flat=True)
            )
        job.save(update_fields=["payload", "result"])


class Migration(migrations.Migration):
    dependencies = [("grading", "0006_late_windows_and_time_additions"), ("jobs", "0002_priority_and_budget")]

    operations = [migrations.RunPython(add_access_fields, migrations.RunPython.noop)]
