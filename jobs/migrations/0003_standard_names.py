"""Give models, fields and constraints standard names. No row changes."""

from django.db import migrations, models


class Migration(migrations.Migration):
    # Earlier data migrations of the other apps use the old names, so they must run first.
    dependencies = [
        ("jobs", "0002_priority_and_budget"),
        ("courses", "0005_convert_mail_jobs"),
        ("grading", "0013_typed_total_maximum"),
    ]

    operations = [
        migrations.RemoveConstraint("job", "one_active_job_a_key"),
        migrations.RemoveIndex("job", "jobs_job_state_2f8a47_idx"),
        migrations.RemoveIndex("job", "jobs_job_client_f2010d_idx"),
        migrations.RemoveIndex("job", "jobs_job_owner_i_25c3a8_idx"),
        migrations.RenameField("job", "lane", "queue_name"),
        migrations.RenameField("heartbeat", "lane", "queue_name"),
        migrations.RenameField("heartbeat", "until", "expires_at"),
        migrations.RenameField("schedule", "due", "due_at"),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "queue_name", "queued_at"], name="jobs_job_state_9f0d06_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["client", "queue_name", "started_at"], name="jobs_job_client_7d071b_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["owner", "queue_name", "started_at"], name="jobs_job_owner_i_4b8bd6_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("state__in", ["queued", "running"]), models.Q(("key", ""), _negated=True)
                ),
                fields=("key",),
                name="unique_active_job_key",
            ),
        ),
    ]
